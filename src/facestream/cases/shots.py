"""What a worker is asked to take out of a file, and what it gives back."""

from collections.abc import Sequence
from typing import NamedTuple

from facestream.inference.serving import loading
from facestream.records import Box, Recording
from facestream.times import Time
from facestream.vision.models import Recipe


class Shot(NamedTuple):
    """A sighting whose frame is wanted. That lies from `start` up to but not including `end`."""

    sighting: str
    start: Time
    end: Time
    box: Box
    crop: bytes
    sharp: bool = False
    """Whether the scene stays sharp, so that only the other faces that are found are hidden."""


class WholeFrame(NamedTuple):
    """A frame in which other people's faces are hidden."""

    time: Time
    jpeg: bytes
    preview: bytes
    """Smaller, for the printed record."""


class Missing(NamedTuple):
    """Why there is no frame."""

    code: str
    """Its words are under `caseFile.noFrame.`."""
    error: str = ""
    """The message of the error behind it, if there was one."""


class Grabbed(NamedTuple):
    sha256: str
    """Of the file, which is as it was counted."""
    frames: dict[str, WholeFrame | Missing]
    """By sighting."""


def grab_in_worker(recipe: Recipe, recording: Recording, rate: float, shots: Sequence[Shot]) -> Grabbed:
    """As `grabbing.grab`, which is imported here so that only a worker pays for loading OpenCV."""
    with loading():
        from facestream.cases.grabbing import grab
    return grab(recipe, recording, rate, shots)
