"""What one frame says of whether its face is live."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from facestream.records import Floats
from facestream.times import Time


@dataclass(frozen=True, slots=True, eq=False)
class Evidence:
    """It holds a picture and a feature of the face, so it is never stored."""

    time: Time
    appearance: float
    """The networks' chance, from 0 to 1, that this frame shows a live face."""
    relief: float
    """How much the face has changed since an earlier frame, in ways that a picture cannot."""
    continues: bool
    """Whether it is the face of the evidence before it."""
    turn: float
    """How far the nose lies to the person's own left, in eye distances."""
    size: float
    """Of the face, in pixels."""
    patch: NDArray[np.uint8] = field(repr=False)
    feature: Floats = field(repr=False)
