"""What a repack asks of the writer."""

from enum import StrEnum

from facestream.matching.fits import Fit
from facestream.records import ModelId, SightingId
from facestream.vision.pack import Pack
from facestream.writer.requests import Request


class Begin(Request, frozen=True):
    """It is answered with the repack's id. If one to the same model is under way, that goes on."""

    action = "begin_repack"
    pack: Pack
    model: ModelId


class Stage(Request, frozen=True):
    """Keep these features, in base64, beside those in use. Whatever has gone or changed meanwhile is passed over."""

    action = "stage_features"
    repack: str
    sightings: dict[SightingId, str]
    documents: dict[str, dict[str, dict[str, str]]]
    """By the name of their `Holder`, then by key, and then by picture."""


class Switch(Request, frozen=True):
    """Put the new fit in force, if everything has its new feature. It is answered with an `Outcome`."""

    action = "switch_pack"
    changes_fit = True
    repack: str
    fit: Fit
    space: str
    """In base64."""
    reached: int
    """The commit up to which everything is known to have its new feature."""


class Outcome(StrEnum):
    SWITCHED = "switched"
    BEHIND = "behind"
    """More has come. The writer holds its intake for a moment, in which to stage that and ask again."""


class Abandon(Request, frozen=True):
    """It is answered with the name of the pack that is given up."""

    action = "abandon_repack"
