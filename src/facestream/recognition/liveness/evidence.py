"""What one frame says of whether its face is live."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from facestream.records import Floats
from facestream.times import SECOND, Time

FEWEST_FRAMES = 4
"""It takes two pairs of frames to measure relief."""
_A_MOMENT = SECOND // 3

Patch: TypeAlias = NDArray[np.uint8]
"""A small grey picture of a face."""


class Step(NamedTuple):
    """How a face differs from the frame before, once the two lie over each other."""

    mismatch: float = 0
    """Over the whole face: 0 for the same picture, and about 1 for a stranger."""
    flicker: float = 0
    """At a usual place in the face. Noise raises this, and a blink does not."""


@dataclass(frozen=True, slots=True, eq=False)
class Evidence:
    """It holds pictures and a feature of the face, so it is never stored."""

    time: Time
    appearance: float
    """The networks' chance, from 0 to 1, that this frame shows a live face."""
    relief: float
    """How much the face has changed since earlier frames in ways that a picture cannot, as a multiple of noise."""
    parallax: float
    """How far a usual point of the head has slipped from where a sheet would have taken it, in pixels of `head`."""
    cover: float
    """How much the cheeks, nose or chin have changed, as when something crosses them: about a share of their light."""
    step: Step
    after_cut: bool
    """Whether the evidence starts afresh here: the face is another, or has just jumped as when a photo is swapped."""
    turn: float
    """How far the nose lies to the person's own left, in eye distances."""
    size: float
    """Of the face, in pixels."""
    head: Patch = field(repr=False)
    patch: Patch = field(repr=False)
    """The face alone, laid over the first since the last cut."""
    feature: Floats = field(repr=False)


def since_last_cut(evidence: Sequence[Evidence]) -> Sequence[Evidence]:
    """Give the evidence of the face that is there now. What came before a cut says nothing of it."""
    start = max((number for number, own in enumerate(evidence) if own.after_cut), default=0)
    return evidence[start:]


def frames_to_compare(run: Sequence[Evidence]) -> list[list[Evidence]]:
    """Give sets of four frames: two earlier neighbours, and the newest two. A short run has none."""
    if len(run) < FEWEST_FRAMES:
        return []
    starts = range(len(run) - FEWEST_FRAMES + 1)
    a_moment_ago = max((start for start in starts if run[-1].time - run[start + 1].time >= _A_MOMENT), default=0)
    # Quick movements show against a moment ago, and slow ones against the beginning.
    return [[*run[start : start + 2], *run[-2:]] for start in {0, a_moment_ago}]
