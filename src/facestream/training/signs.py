"""Giving a fine-tuned pack its parent's signs of an unreadable face. Without them, junk gathers on records."""

import shutil
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from facestream.inference.local import LocalModelRunner
from facestream.records import Floats, Image
from facestream.training.junk import junk_centres, ways_to_spoil
from facestream.vision.embedder import Embedder, Embedding, as_aligned
from facestream.vision.legibility import Legibility, junk_file_name, junk_file_of
from facestream.vision.models import Recipe

PEOPLE_WANTED = 40
_PEOPLE_FOR_LENGTH = 16
# A mean over fewer would be too like their own faces.
_FEWEST_FOR_JUNK = 20
# About twice as many as do pass.
_SHARE_NEAREST_TO_PASSING = 0.08


def carry_signs_over(parent: Recipe, tuned: Recipe, crops: Sequence[Image], mean: Floats | None) -> float | None:
    """Write the tuned pack's junk centres in its folder, and give its `full_length`.

    `crops` are of different people, and `mean` is that of the parent's space.
    """
    if parents_junk := junk_file_of(parent.pack):
        file = tuned.pack.folder / junk_file_name(tuned.pack.embedder)
        if len(crops) < _FEWEST_FOR_JUNK:
            shutil.copyfile(parents_junk, file)
        else:
            moved = None if mean is None else mean + _mean_feature(tuned, crops) - _mean_feature(parent, crops)
            mean, centres = junk_centres(tuned, crops, moved)
            np.savez(file, mean=mean, centres=centres)
    full_length = parent.pack.embedder.full_length
    if full_length is None:
        return None
    # Training changes the lengths of clear and of spoiled faces differently, and it is the spoiled that must not pass.
    spoiled = [spoil(crop) for spoil in ways_to_spoil() for crop in crops[:_PEOPLE_FOR_LENGTH]]
    before = _nearness_to_passing(_embed(parent, spoiled), Legibility(parent.pack), spoiled)
    answers = _embed(tuned, spoiled)
    # The new centres were made from these very ways of spoiling, and flatter. The parent's no longer quite fit.
    after = fmean(_nearness_to_passing(answers, Legibility(pack), spoiled) for pack in (tuned.pack, parent.pack))
    return round(full_length * after / before, 2)


def _nearness_to_passing(answers: Sequence[Embedding], legibility: Legibility, spoiled: Sequence[Image]) -> float:
    """The `full_length` under which a spoiled face would pass, on average over those that come nearest."""
    embedded = zip(answers, spoiled, strict=True)
    limits = np.array([own.length / legibility.share_needed(own.feature, crop) for own, crop in embedded])
    return float(limits[limits >= np.quantile(limits, 1 - _SHARE_NEAREST_TO_PASSING)].mean())


def _mean_feature(recipe: Recipe, crops: Sequence[Image]) -> Floats:
    return np.asarray(np.mean([own.feature for own in _embed(recipe, crops)], axis=0))


def _embed(recipe: Recipe, crops: Sequence[Image]) -> list[Embedding]:
    embedder = Embedder(LocalModelRunner(recipe), recipe.pack.embedder, recipe.embedder_file)
    return embedder.embed([as_aligned(crop) for crop in crops])
