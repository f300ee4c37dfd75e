"""How bright a picture is, to tell a camera that has gone black."""

import numpy as np

from facestream.records import Pixels
from facestream.vision.pixels import overview

_SAMPLES_A_SIDE = 16
# Not the very brightest, since a black picture often has the time stamped on it in white.
_SHARE_DARKER = 0.9


def brightness(image: Pixels) -> int:
    """Give the level, from 0 to 255, that only a tenth of the picture is above. A few hundred pixels are read."""
    image = overview(image)
    height, width = image.shape[:2]
    down = max(height // _SAMPLES_A_SIDE, 1)
    across = max(width // _SAMPLES_A_SIDE, 1)
    levels = np.sort(image[down // 2 :: down, across // 2 :: across].max(axis=2), axis=None)
    return int(levels[int(_SHARE_DARKER * len(levels))])
