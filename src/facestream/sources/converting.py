"""Turning decoded pictures into frames, as a player would show them."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from facestream.errors import UnreadableError
from facestream.records import MOST_VIDEO_PIXELS, Frame, Image
from facestream.sources.planes import Planes
from facestream.sources.slicing import slice_start
from facestream.sources.stillness import Stillness
from facestream.sources.tone_mapping import is_hdr, tone_mapped
from facestream.times import Time


class Converter:
    """Converts the pictures of one video or stream."""

    def __init__(self, pixel_shape: Fraction | None = None) -> None:
        """`pixel_shape` is a pixel's width over its height. Unless it is given, pixels are square."""
        self._pixel_shape = pixel_shape or 1
        self._reformatter = VideoReformatter()

    def frames(self, sampled: Iterator[tuple[Time, av.VideoFrame]], smallest_face: int | None) -> Iterator[Frame]:
        """Make upright frames of sampled pictures.

        Within a slice, a frame that shows nothing new of faces this small shares the image of the one before.
        With no `smallest_face`, none does.
        """
        for _, of_slice in groupby(sampled, key=lambda timed: slice_start(timed[0])):
            stillness = Stillness(smallest_face) if smallest_face else None
            image = None
            for moment, picture in of_slice:
                if not (stillness and stillness.shows_nothing_new(picture)) or image is None:
                    image = self._planes_if_plain(picture) or self.upright(picture)
                yield Frame(moment, image)

    def upright(self, picture: av.VideoFrame) -> Image:
        """Convert a picture to BGR: with square pixels, tone-mapped, deinterlaced and rotated."""
        width = max(round(picture.width * self._pixel_shape), 1)
        refuse_large(width, picture.height)
        pixels: Any
        if is_hdr(picture):
            pixels = tone_mapped(picture, width, self._reformatter)
        else:
            pixels = self._reformatter.reformat(picture, width=width, format="bgr24", threads=1).to_ndarray()
        if picture.interlaced_frame and picture.height > 1:
            # The two fields are two moments, and a moving face is combed between them.
            one_field = pixels[::2]
            pixels = cv2.resize(one_field, (pixels.shape[1], pixels.shape[0]))
        return np.ascontiguousarray(np.rot90(pixels, round(picture.rotation / 90)), np.uint8)

    def _planes_if_plain(self, picture: av.VideoFrame) -> Planes | None:
        """Give the planes of a picture that needs none of what `upright` puts right."""
        refuse_large(picture.width, picture.height)
        if picture.rotation or picture.interlaced_frame or self._pixel_shape != 1 or is_hdr(picture):
            return None
        return Planes.of(picture)


def refuse_large(width: int, height: int) -> None:
    if width * height > MOST_VIDEO_PIXELS:
        raise UnreadableError(f"its frames have more than {MOST_VIDEO_PIXELS // 10**6} megapixels", "too_large")
