"""Pictures as JPEG, for Kafka and for the streams between bolts."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from facestream.errors import UnreadableError
from facestream.records import Image
from facestream.sources.arrays import from_rgb

_QUALITY = 90


def to_jpeg(image: Image) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()


def as_jpeg(frame: bytes | ArrayLike) -> bytes:
    """Give a program's frame as it is sent: bytes as they are, and an RGB array encoded."""
    if isinstance(frame, bytes | bytearray | memoryview):
        return bytes(frame)
    return to_jpeg(from_rgb(frame, kinds="a JPEG's bytes or an RGB array"))


def from_jpeg(jpeg: bytes) -> Image | None:
    """Decode a JPEG and turn it upright. Returns None if it is damaged."""
    try:
        image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    except cv2.error:
        return None
    return None if image is None else np.asarray(image, np.uint8)


class LazyJpeg:
    """A `LazyImage` that is decoded when it is first looked at. It then raises `UnreadableError` if it is damaged."""

    def __init__(self, jpeg: bytes) -> None:
        self._jpeg = jpeg

    @cached_property
    def _image(self) -> Image:
        if (image := from_jpeg(self._jpeg)) is None:
            raise UnreadableError("its JPEG is damaged")
        return image

    @property
    def shape(self) -> tuple[int, ...]:
        return self._image.shape

    def __getitem__(self, part: tuple[slice, slice]) -> Image:
        return self._image[part]

    def halved(self) -> Image:
        height, width = self.shape[:2]
        return np.asarray(cv2.resize(self._image, (width // 2, height // 2)))
