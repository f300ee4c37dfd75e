"""A decoded picture that stays in the decoder's planes, and is converted to BGR only where it is looked at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import av
import cv2
import numpy as np

from facestream.records import Image

# Each has a plane of brightness, and two of colour at half its width and height.
_FORMATS = ("yuv420p", "yuvj420p")
# A part is converted in whole blocks, which gives the very pixels that converting the whole would.
_BLOCK = 16


def plane_of(picture: av.VideoFrame, number: int) -> Image:
    """Give one plane of a picture of 8 bits, without copying it."""
    plane: Any = picture.planes[number]
    return np.frombuffer(plane, np.uint8).reshape(-1, abs(plane.line_size))[: plane.height, : plane.width]


@dataclass(frozen=True, eq=False)
class Planes:
    """A `LazyImage`. Pickled, it is smaller than its BGR."""

    planes: tuple[Image, ...]
    halves: tuple[Image, ...]
    """The planes at half their size. That costs a third as much while they are still in the processor's cache."""
    format: str
    colour_space: int
    colour_range: int

    @classmethod
    def of(cls, picture: av.VideoFrame) -> "Planes | None":
        """Give a picture's planes, or None if they are of another format, or cannot be halved exactly."""
        if picture.format.name not in _FORMATS or picture.width % 4 or picture.height % 4:
            return None
        # Such a picture is stored from the bottom up.
        if picture.planes[0].line_size < 0:
            return None
        planes = tuple(plane_of(picture, number) for number in range(3))
        halves = tuple(np.asarray(cv2.resize(plane, None, fx=0.5, fy=0.5), np.uint8) for plane in planes)
        return cls(planes, halves, picture.format.name, picture.colorspace, picture.color_range)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.planes[0].shape, 3)

    def __getitem__(self, part: tuple[slice, slice]) -> Image:
        top, bottom, _ = part[0].indices(self.shape[0])
        left, right, _ = part[1].indices(self.shape[1])
        if bottom <= top or right <= left:
            return np.empty((max(bottom - top, 0), max(right - left, 0), 3), np.uint8)
        rows = _whole_blocks(top, bottom)
        # FFmpeg rounds otherwise in a piece that is narrower than a block, as the last of a row can be.
        columns = _whole_blocks(max(min(left, self.shape[1] - _BLOCK), 0), right)
        brightness, *colours = self.planes
        pieces = [brightness[rows, columns], *(colour[_half(rows), _half(columns)] for colour in colours)]
        blocks = self._converted(pieces)
        return blocks[top - rows.start : bottom - rows.start, left - columns.start : right - columns.start]

    def halved(self) -> Image:
        return self._converted(self.halves)

    def _converted(self, planes: Sequence[Image]) -> Image:
        height, width = planes[0].shape
        picture = av.VideoFrame(width, height, self.format)
        picture.colorspace = self.colour_space
        picture.color_range = self.colour_range
        for number, plane in enumerate(planes):
            plane_of(picture, number)[:] = plane
        return np.asarray(picture.reformat(format="bgr24", threads=1).to_ndarray(), np.uint8)


def _whole_blocks(start: int, stop: int) -> slice:
    return slice(start - start % _BLOCK, stop + -stop % _BLOCK)


def _half(span: slice) -> slice:
    return slice(span.start // 2, span.stop // 2)
