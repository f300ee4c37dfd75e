"""How far the change between two views of a face is one that no picture can show.

A picture that is moved, tilted or bent changes by a smooth warp. On a head, the nose slides over the cheeks, and the
eyes, brows and lips move by themselves. So the best smooth warp is taken out, with changes of light and focus, and
what remains is searched for small parts that have moved. Noise and glare leave a remainder too, but not one of motion.
"""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from facestream.records import Floats, Pixels
from facestream.vision.embedder import align

Patch: TypeAlias = NDArray[np.uint8]

_HEIGHT = 104
_WIDTH = 96
_ROWS, _COLUMNS = np.mgrid[:_HEIGHT, :_WIDTH].astype(np.float32)
_ACROSS = (_COLUMNS - 48) / 32
_DOWN = (_ROWS - 52) / 38
_INSIDE = _ACROSS**2 + _DOWN**2 < 1


def patch_of(image: Pixels, landmarks: Floats) -> Patch:
    """Give the face upright, in grey and at one size."""
    return np.asarray(cv2.cvtColor(align(image, landmarks)[32 : 32 + _HEIGHT, 24 : 24 + _WIDTH], cv2.COLOR_BGR2GRAY))


def relief_between(earlier: Patch, later: Patch) -> float:
    one, other = (cv2.GaussianBlur(own, (0, 0), 1) for own in (earlier, later))
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-4)
    try:
        correlation, _ = cv2.findTransformECC(
            one, other, np.eye(3, dtype=np.float32), cv2.MOTION_HOMOGRAPHY, stop, _INSIDE.astype(np.uint8), 3
        )
    except cv2.error:
        return 0
    return 1 - float(correlation)
