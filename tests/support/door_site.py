"""A server with a door, a camera that shows whatever it is told, and real clips to show it."""

import shutil
import time
from collections import deque

import av
import cv2
import numpy as np
from mjpeg_camera import MjpegCamera, part
from serving import eventually


def with_liveness(models, shared, folder):
    """A models folder that has the liveness models too."""
    folder.mkdir(exist_ok=True)
    for path in (*models.glob("*.onnx"), *(shared / "data/liveness").glob("*.pth")):
        shutil.copy(path, folder)
    return folder


def pictures_of(video, rate=20):
    with av.open(video) as container:
        step = float(container.streams.video[0].average_rate) / rate
        pictures = [frame.to_ndarray(format="bgr24") for frame in container.decode(video=0)]
    return [pictures[int(number * step)] for number in range(int(len(pictures) / step))]


def save_portrait(video, path):
    cv2.imwrite(str(path), pictures_of(video)[0])
    return path


class Stage(MjpegCamera):
    """Shows an empty wall, 20 times a second, unless it has been given pictures."""

    def __init__(self):
        self._waiting = deque()
        self._wall = _as_part(np.full((480, 640, 3), 130, np.uint8))
        super().__init__(self)

    def __iter__(self):
        while True:
            shown = self._waiting.popleft() if self._waiting else self._wall
            if shown is not self._wall:
                self._began = self._began or time.time()
            yield shown

    def play(self, pictures, then_empty_for=2.5):
        """Wait until they have been shown, and the wall after them. Returns when the first was sent."""
        self._began = None
        self._waiting.extend([*map(_as_part, pictures), *[self._wall] * round(20 * then_empty_for)])
        eventually(lambda: not self._waiting)
        return self._began


def _as_part(picture):
    return part(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes())
