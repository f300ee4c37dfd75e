"""What one frame says of whether its face is live."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from facestream.records import Floats
from facestream.times import Time

FEWEST_FRAMES = 4
"""It takes two pairs of frames to measure relief."""

Patch: TypeAlias = NDArray[np.uint8]
"""A small grey picture of a face."""


@dataclass(frozen=True, slots=True, eq=False)
class Evidence:
    """It holds a picture and a feature of the face, so it is never stored."""

    time: Time
    appearance: float
    """The networks' chance, from 0 to 1, that this frame shows a live face."""
    relief: float
    """How much the face has changed since earlier frames in ways that a picture cannot, as a multiple of noise."""
    mismatch: float
    """How unlike the frame before it is, from 0 to about 1."""
    after_cut: bool
    """Whether the evidence starts afresh here: the face is another, or has just jumped as when a photo is swapped."""
    turn: float
    """How far the nose lies to the person's own left, in eye distances."""
    size: float
    """Of the face, in pixels."""
    patch: Patch = field(repr=False)
    """Laid over the first since the last cut."""
    feature: Floats = field(repr=False)


def since_last_cut(evidence: Sequence[Evidence]) -> Sequence[Evidence]:
    """Give the evidence of the face that is there now. What came before a cut says nothing of it."""
    start = max((number for number, own in enumerate(evidence) if own.after_cut), default=0)
    return evidence[start:]
