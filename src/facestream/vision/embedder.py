"""Aligning a face and turning it into a feature."""

from pathlib import Path

import cv2
import numpy as np

from facestream.records import Floats, Image
from facestream.vision.runtime import Network

SIDE = 112
# The crop shows the hair and ears too, which help an officer but not the model.
_MARGIN = 16
_FULL_LENGTH = 15
_CROP_SIDE = SIDE + 2 * _MARGIN
# Where the five landmarks belong, as x + iy.
_TEMPLATE = complex(_MARGIN, _MARGIN) + np.array(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j]
)


def align(image: Image, landmarks: Floats) -> Image:
    """The crop: the face turned, scaled and moved so that its landmarks best fit the template."""
    points = landmarks[:, 0].astype(np.float64) + 1j * landmarks[:, 1]
    centred = points - points.mean()
    turn = np.vdot(centred, _TEMPLATE - _TEMPLATE.mean()) / max(np.vdot(centred, centred).real, 1e-6)
    shift = _TEMPLATE.mean() - turn * points.mean()
    motion = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    # Warping does not average pixels, so a big face is warped large and then shrunk.
    excess = int(np.clip(1 / max(abs(turn), 1e-6), 1, 8))
    motion *= excess
    motion[:, 2] += (excess - 1) / 2
    large = cv2.warpAffine(image, motion, (_CROP_SIDE * excess, _CROP_SIDE * excess))
    return np.asarray(cv2.resize(large, (_CROP_SIDE, _CROP_SIDE), interpolation=cv2.INTER_AREA))


def face_of(crop: Image) -> Image:
    return crop[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]


def as_jpeg(crop: Image) -> bytes:
    return cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


class Embedder:
    def __init__(self, path: Path) -> None:
        self._network = Network(path, (SIDE, SIDE))

    def embed(self, crop: Image) -> tuple[Floats, float]:
        """A feature of length one, and its strength from 0 to 1: the model answers a face it cannot read faintly."""
        (feature,) = self._network(np.ascontiguousarray(face_of(crop)[..., ::-1])).values()
        length = float(np.linalg.norm(feature))
        return feature / np.float32(length), min(length / _FULL_LENGTH, 1.0) ** 2
