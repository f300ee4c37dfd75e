"""Making decoded frames into what is written: upright, of one size, with square pixels and ordinary colours."""

from functools import cached_property

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from facestream.records import Image
from facestream.sources.tone_mapping import is_hdr, tone_mapped
from facestream.tasks.media.filters import Chain
from facestream.tasks.media.info import UNSTATED, Size

_TURNS = {0: [], 1: ["transpose=cclock"], 2: ["hflip", "vflip"], 3: ["transpose=clock"]}


class Scaler:
    """Converts the frames of one video, on one thread. What it gives is the caller's to change."""

    def __init__(self, size: Size, pixel_shape: float = 1, format: str = "bgr24", matrix: int = UNSTATED) -> None:
        """`matrix` is for a YUV format, whose range is always the limited one."""
        self._size = size
        self._pixel_shape = pixel_shape
        self._format = format
        self._matrix = matrix
        self._plain = Chain(self._filters_for_plain)
        self._hdr = Chain(lambda frame: self._placing(frame, "", "yuv444p16le"))
        self._reformatter = VideoReformatter()

    def frame(self, frame: av.VideoFrame) -> av.VideoFrame:
        if not is_hdr(frame):
            return self._plain(frame)
        # Tone mapping is slow, so it comes after the picture has been made small.
        pixels = tone_mapped(self._hdr(frame), self._size.width, self._reformatter)
        return self._plain_of_size.frame(av.VideoFrame.from_ndarray(pixels, "bgr24"))

    def image(self, frame: av.VideoFrame) -> Image:
        return np.asarray(self.frame(frame).to_ndarray(), np.uint8)

    @cached_property
    def _plain_of_size(self) -> "Scaler":
        return Scaler(self._size, 1, self._format, self._matrix)

    def _filters_for_plain(self, frame: av.VideoFrame) -> list[str]:
        colours = f":out_range=tv:out_color_matrix={self._matrix}" if self._format.startswith("yuv") else ""
        # The scaler refuses curves and primaries that it does not know, although it is not asked to convert them.
        return ["setparams=color_primaries=unknown:color_trc=unknown", *self._placing(frame, colours, self._format)]

    def _placing(self, frame: av.VideoFrame, colours: str, format: str) -> list[str]:
        turns = round(frame.rotation / 90) % 4
        box = Size(self._size.height, self._size.width) if turns % 2 else self._size
        fitted = _fitted(frame.width * self._pixel_shape / frame.height, box)
        # The two fields are two moments, and whatever moves is combed between them.
        filters = ["field=top"] if frame.interlaced_frame and frame.height > 1 else []
        # Where many pixels become one, their mean looks as good as a cubic, in half the time.
        method = "area" if frame.width >= 2 * fitted.width else "bicubic"
        filters += [f"scale={fitted.width}:{fitted.height}:flags={method}{colours}", f"format={format}"]
        if fitted != box:
            filters.append(f"pad={box.width}:{box.height}:-1:-1")
        # Side data holds the rotation, and whatever else the camera had to say.
        return [*filters, *_TURNS[turns], "setsar=1", "sidedata=mode=delete"]


def _fitted(shape: float, box: Size) -> Size:
    """The largest size within `box` whose width over its height is `shape`. Black bars fill the rest."""
    width = min(round(box.height * shape), box.width)
    height = min(round(box.width / shape), box.height)
    # Rounding the shorter side to an even number moves the longer side by this much.
    rounding = 3 * max(box) / min(box)
    if max(box.width - width, box.height - height) <= rounding:
        return box
    even = Size(width, height).even()
    return Size(min(even.width, box.width), min(even.height, box.height))
