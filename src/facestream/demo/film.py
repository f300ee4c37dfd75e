"""Filming portraits as they walk towards a camera."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np

from facestream.records import Image

WIDTH = 800
HEIGHT = 448
FRAME_RATE = 15
LANES = 4
LANE_WIDTH = WIDTH // LANES
_FAR = 0.8
_NEAR = 1.6


@dataclass(frozen=True)
class Walk:
    """One portrait's walk down a lane, from `start` to `end` in seconds of the film."""

    photo: Image
    lane: int
    start: float
    end: float


def frames_of(walks: Sequence[Walk], seconds: float) -> Iterator[Image]:
    """Yield the frames of a film `seconds` long, in which these walks cross an empty hall."""
    shade = np.linspace(70, 130, HEIGHT)[:, None, None] * np.array([1.1, 1.0, 0.9])
    hall = np.repeat(shade, WIDTH, axis=1).astype(np.uint8)
    for left in range(LANE_WIDTH, WIDTH, LANE_WIDTH):
        hall[:, left - 1 : left + 1] = 50
    for number in range(round(seconds * FRAME_RATE)):
        frame = hall.copy()
        now = number / FRAME_RATE
        for walk in walks:
            if walk.start <= now < walk.end:
                _draw(frame, walk, (now - walk.start) / (walk.end - walk.start))
        yield frame


def write_video(path: Path, frames: Iterable[Image], codec: str = "libx264") -> None:
    """Encode the frames, of which there must be at least one, at FRAME_RATE. Missing folders are made."""
    rest = iter(frames)
    first = next(rest)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container_options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream(codec, FRAME_RATE, {"preset": "veryfast", "g": str(2 * FRAME_RATE)})
        assert isinstance(stream, av.VideoStream)
        # On one thread the same frames give the same file, which a second demo then recognises.
        stream.codec_context.thread_count = 1
        stream.codec_context.height = first.shape[0]
        stream.codec_context.width = first.shape[1]
        stream.codec_context.pix_fmt = "yuv420p"
        for frame in chain([first], rest):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
        # Flush the frames that the encoder still holds.
        container.mux(stream.encode())


def _draw(frame: Image, walk: Walk, progress: float) -> None:
    """Paste the portrait into the frame. As `progress` goes from 0 to 1 it grows, moves down and sways."""
    scale = _FAR + (_NEAR - _FAR) * progress
    head = cv2.resize(walk.photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    height, width = head.shape[:2]
    top = round(20 + progress * (HEIGHT - height - 40))
    left = round((walk.lane + 0.5) * LANE_WIDTH - width / 2 + 6 * np.sin(progress * 12))
    frame[top : top + height, left : left + width] = head
