"""Aligning a face and turning it into a feature."""

from collections.abc import Sequence
from math import floor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from facestream.errors import FacestreamError
from facestream.records import Box, Floats, Image, Pixels
from facestream.vision.detection import Detection
from facestream.vision.model_runner import ModelRunner
from facestream.vision.pack import EmbedderModel
from facestream.vision.pixels import resized, window
from facestream.vision.turning import turned_in_place, turned_sides

SIDE = 112
# The crop shows the hair and ears too, which help an officer but not the model.
_MARGIN = 16
_CROP_SIDE = SIDE + 2 * _MARGIN
# In pixels of the frame. Warping a large face reads this far beyond the corners of its crop.
_REACH = 8
# Where the five landmarks belong, as x + iy.
_TEMPLATE = complex(_MARGIN, _MARGIN) + np.array(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j]
)
# About where the detector's box lies in a crop.
_USUAL_BOX = Box(27, 12, 90, 118)


class AlignedFace(NamedTuple):
    """A face that is ready to embed: its frame, its exact detection there, and its crop."""

    image: Pixels
    detection: Detection
    crop: Image
    mirrored: bool = False
    """Whether the network is to be shown its mirror image."""


class Embedding(NamedTuple):
    feature: Floats
    """Of length one."""
    strength: float
    """From 0 to 1. Some models answer faintly for a face that they cannot read."""
    length: float
    """Of the feature as the network gave it."""


def align(image: Pixels, landmarks: Floats, zoom: float = 1) -> Image:
    """Give the crop: the face turned, scaled and moved so that its landmarks best fit the template."""
    side = round(_CROP_SIDE * zoom)
    template = _TEMPLATE * zoom
    # As complex numbers, turning and scaling are one multiplication, and its least-squares fit one division.
    points = landmarks[:, 0].astype(np.float64) + 1j * landmarks[:, 1]
    centred = points - points.mean()
    turn = np.vdot(centred, template - template.mean()) / max(np.vdot(centred, centred).real, 1e-6)
    shift = template.mean() - turn * points.mean()
    # Only the part of the image that the crop comes from is fetched.
    part = _part_around((np.array([0, 1, 1j, 1 + 1j]) * side - shift) / (turn or 1), image)
    shift += turn * complex(part.x, part.y)
    motion = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    # Warping does not average pixels, so a big face is warped large and then shrunk.
    excess = int(np.clip(1 / max(abs(turn), 1e-6), 1, 8))
    motion *= excess
    motion[:, 2] += (excess - 1) / 2
    large = cv2.warpAffine(window(image, part), motion, (side * excess, side * excess))
    return np.asarray(cv2.resize(large, (side, side), interpolation=cv2.INTER_AREA))


def as_aligned(crop: Image) -> AlignedFace:
    """Take a stored crop as the frame. Its landmarks are where `align` put them, and its box is a guess."""
    landmarks = np.column_stack([_TEMPLATE.real, _TEMPLATE.imag]).astype(np.float32)
    return AlignedFace(crop, Detection(_USUAL_BOX, landmarks, score=1), crop)


def is_crop(image: Image) -> bool:
    return image.shape[:2] == (_CROP_SIDE, _CROP_SIDE)


def _part_around(corners: NDArray[np.complex128], image: Pixels) -> Box:
    """Give the part of an image that holds these points, with a margin for interpolating. It is never empty."""
    height, width = image.shape[:2]
    left = max(floor(corners.real.min()) - _REACH, 0)
    top = max(floor(corners.imag.min()) - _REACH, 0)
    right = min(floor(corners.real.max()) + _REACH, width)
    bottom = min(floor(corners.imag.max()) + _REACH, height)
    return Box(left, top, max(right - left, 1), max(bottom - top, 1))


def face_of(crop: Image) -> Image:
    """Give a crop without its margin."""
    margin = round(len(crop) * _MARGIN / _CROP_SIDE)
    return crop[margin:-margin, margin:-margin]


def _upright(face: AlignedFace) -> tuple[Pixels, Box]:
    """Give a picture in which the face stands upright, and its box there."""
    box = face.detection.box
    turn = face.detection.turn
    if not turn:
        return face.image, box
    side = 2 * max(box.width, box.height)
    square = window(face.image, Box(box.x + (box.width - side) // 2, box.y + (box.height - side) // 2, side, side))
    width, height = map(round, turned_sides(box.width, box.height, turn))
    return turned_in_place(square, turn), Box((side - width) // 2, (side - height) // 2, width, height)


class Embedder:
    """Frames faces as the pack's manifest says, and scales the features that the network gives for them."""

    def __init__(self, models: ModelRunner, model: EmbedderModel, path: Path) -> None:
        """`path` names the model's file in messages."""
        self._models = models
        self._model = model
        self._path = path

    def embed(self, faces: Sequence[AlignedFace]) -> list[Embedding]:
        """Give each face's embedding. Raises `FacestreamError` if a feature has no length, or is not finite."""
        features = self._models.embed([self._network_input(face) for face in faces])
        return [self._normalised(feature) for feature in features]

    def _network_input(self, face: AlignedFace) -> Image:
        pixels = resized(self._framed(face), (self._model.size, self._model.size))
        if face.mirrored:
            pixels = pixels[:, ::-1]
        if self._model.colours == "RGB":
            pixels = pixels[:, :, ::-1]
        return np.ascontiguousarray(pixels)

    def _framed(self, face: AlignedFace) -> Image:
        if self._model.framing == "box":
            image, (x, y, width, height) = _upright(face)
            margin = round(self._model.margin * (width + height) / 2)
            return window(image, Box(x - margin, y - margin, width + 2 * margin, height + 2 * margin))
        if self._model.size == SIDE:
            return face_of(face.crop)
        return face_of(align(face.image, face.detection.landmarks, zoom=self._model.size / SIDE))

    def _normalised(self, feature: Floats) -> Embedding:
        length = float(np.linalg.norm(feature))
        if not 0 < length < np.inf:
            raise FacestreamError(f"{self._path} gave a feature of length {length}; check its mean and scale")
        full_length = self._model.full_length or length
        return Embedding(feature / np.float32(length), strength=min(length / full_length, 1.0) ** 2, length=length)
