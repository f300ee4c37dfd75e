"""Noticing, from brightness alone, that a picture shows nothing new, before paying to convert it."""

import av
import cv2
import numpy as np

from facestream.records import Image
from facestream.sources.planes import plane_of

_EIGHT_BIT_LUMA = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray")
# A speck is at most a fifth of the smallest face across, so a face that comes or moves changes many.
_SPECKS_A_FACE = 5
_FEWEST_SPECKS = 5
_LEAST_CHANGE = 5


class Stillness:
    """Compares a stream's pictures by a shrunken copy of their brightness, whose pixels are called specks."""

    def __init__(self, smallest_face: int) -> None:
        self._halvings = min((smallest_face // _SPECKS_A_FACE).bit_length() - 1, 4)
        self._kept: Image | None = None

    def shows_nothing_new(self, picture: av.VideoFrame) -> bool:
        """Whether a picture is all but the same as the last one that showed something new.

        Comparing with that one lets slow changes add up. The first picture is new, and so is any whose format or size
        cannot be judged.
        """
        if picture.format.name not in _EIGHT_BIT_LUMA or min(picture.width, picture.height) < 1 << self._halvings:
            return False
        specks = plane_of(picture, 0)
        for _ in range(self._halvings):
            specks = np.asarray(cv2.resize(specks, None, fx=0.5, fy=0.5))
        is_same = (
            self._kept is not None
            and self._kept.shape == specks.shape
            and int(np.count_nonzero(cv2.absdiff(specks, self._kept) > _LEAST_CHANGE)) < _FEWEST_SPECKS
        )
        if not is_same:
            self._kept = specks
        return is_same
