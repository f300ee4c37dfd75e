"""How like its input an output looks: SSIM (Wang, Bovik, Sheikh and Simoncelli, 2004) of a few frames' brightness."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import TypeVar

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from facestream.errors import UnreadableError
from facestream.records import Image
from facestream.sources.photos import Upload
from facestream.sources.reading.files import read_file
from facestream.sources.video import open_video
from facestream.tasks.media.moments import spread_over
from facestream.tasks.media.outputs import HLS_HEADER, HLS_SEGMENT_SUFFIX
from facestream.tasks.media.probing import probe
from facestream.tasks.media.scaling import Scaler
from facestream.tasks.media.selecting import Picture, pictures_at

Item = TypeVar("Item")

_SAMPLES = 5
_LONGEST_SIDE = 1920
# The paper's window and constants.
_WINDOW = (11, 11)
_SIGMA = 1.5
_C1 = (0.01 * 255) ** 2
_C2 = (0.03 * 255) ** 2


def likeness(source: Path, samples: Sequence[Picture]) -> float:
    """Compare an output's frames, in order, with the input's at the same times.

    Both are shown at the input's size, so an output loses by being smaller.
    """
    picture = probe(source).needed_picture()
    size = picture.size.within(_LONGEST_SIDE, _LONGEST_SIDE)
    of_input = Scaler(size, picture.pixel_shape)
    of_output = Scaler(size)
    originals = pictures_at(source, [sample.seconds for sample in samples])
    pairs = zip(originals, samples, strict=True)
    return max(fmean(ssim(of_input.image(a.frame), of_output.image(b.frame)) for a, b in pairs), 0)


def samples_of_video(path: Path) -> list[Picture]:
    return list(pictures_at(path, spread_over(probe(path).needed_picture().seconds, _SAMPLES)))


def samples_of_hls(outputs: Sequence[Path]) -> list[Picture]:
    """A segment behind the header is an ordinary MP4, so the playlist is never opened."""
    header = next(read_file(path) for path in outputs if path.name == HLS_HEADER)
    segments = sorted(path for path in outputs if path.suffix == HLS_SEGMENT_SUFFIX)
    with open_video(Upload(HLS_HEADER, header + read_file(segments[0]))) as video:
        start = next(video.pictures())[1].time or 0
    samples = []
    for segment in _few_of(segments):
        whole = Upload(HLS_HEADER, header + read_file(segment))
        with open_video(whole) as video:
            middle = video.survey().duration // 2
        # The first frame is a key frame, and looks better than the rest.
        with open_video(whole, threads=0) as video:
            _, frame = deque(video.pictures((0, middle + 1)), maxlen=1).pop()
        samples.append(Picture((frame.time or 0) - start, frame))
    return samples


def samples_of_images(timed: Sequence[tuple[float, Path]]) -> list[Picture]:
    samples = []
    for seconds, path in _few_of(timed):
        image = cv2.imdecode(np.frombuffer(read_file(path), np.uint8), cv2.IMREAD_COLOR)
        if image is None:
            raise UnreadableError(f"{path.name} is no longer a picture")
        samples.append(Picture(seconds, av.VideoFrame.from_ndarray(np.asarray(image, np.uint8), "bgr24")))
    return samples


def ssim(first: Image, second: Image) -> float:
    """Of two BGR images of one size."""
    x = cv2.cvtColor(first, cv2.COLOR_BGR2GRAY).astype(np.float32)
    y = cv2.cvtColor(second, cv2.COLOR_BGR2GRAY).astype(np.float32)
    mean_x = _local_mean(x)
    mean_y = _local_mean(y)
    variances = _local_mean(x * x) - mean_x**2 + _local_mean(y * y) - mean_y**2
    covariance = _local_mean(x * y) - mean_x * mean_y
    brightness = (2 * mean_x * mean_y + _C1) / (mean_x**2 + mean_y**2 + _C1)
    structure = (2 * covariance + _C2) / (variances + _C2)
    return min(float(np.mean(brightness * structure)), 1)


def _local_mean(values: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(cv2.GaussianBlur(values, _WINDOW, _SIGMA), np.float32)


def _few_of(items: Sequence[Item]) -> list[Item]:
    return [items[int(place)] for place in spread_over(len(items), min(_SAMPLES, len(items)))]
