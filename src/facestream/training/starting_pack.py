"""The pack that a training aligns with, may fine-tune, and is compared with."""

from typing import NamedTuple

from facestream.index.space import Space
from facestream.matching.fits import default_fit
from facestream.records import Calibration
from facestream.settings import Settings
from facestream.vision.models import ModelPaths, Recipe, locate_models
from facestream.vision.pack import DEFAULT_PACK, load_pack


class PackFit(NamedTuple):
    space: Space
    calibration: Calibration


class StartingPack(NamedTuple):
    recipe: Recipe
    paths: ModelPaths
    fit: PackFit | None
    """The one that it ships with."""


def starting_pack(settings: Settings) -> StartingPack:
    """Load the pack that the settings name. Its weights are needed here, so a site's pool is not used."""
    pack = load_pack(settings.pack or DEFAULT_PACK)
    paths = locate_models(pack, settings.models)
    recipe = Recipe(pack, paths, settings.smallest_face)
    if shipped := default_fit(pack, settings.code_bits):
        fit, space = shipped
        return StartingPack(recipe, paths, PackFit(space, fit.calibration))
    return StartingPack(recipe, paths, None)
