"""Telling a face's reflection from a twin.

Both look like the face to the embedder. But a reflection has the face's very pixels, the other way round.
"""

from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np

from facestream.records import Floats, Image
from facestream.vision import quality
from facestream.vision.detector import CloseLook, Detector
from facestream.vision.embedder import align, face_of
from facestream.vision.tracking import Glimpse, Reading

# Of the pack's `same_face`. A dim or foreshortened reflection looks less like its face than a later frame does.
_LEAST_LIKENESS = 0.7
_MOMENTS_COMPARED = 3
# Against a wall of one poster, in which every pair looks alike.
_MOST_LOOK_ALIKES = 3
# Of the detail of two crops. One is mirrored, and then laid over the other as well as it will go.
_LEAST_AGREEMENT = 0.87
_PLAIN_AGREEMENT = 0.95
_LEAST_GAIN_BY_MIRRORING = 0.05
# In pixels of a halved crop. The face's shapes find the fit, and its detail judges it.
_SHAPES = 6
_DETAIL = 2
_MARGIN = 12
# The fit begins from each of these, since glass at an angle makes a face narrower.
_STRETCHES = (1, 0.8, 1.25)
_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-3)


class ReflectionFinder:
    """Compares the pixels of faces that look alike and are seen at once. That is rare, so it costs next to nothing."""

    def __init__(self, detector: Detector, same_face: float) -> None:
        self._detector = detector
        self._least_likeness = _LEAST_LIKENESS * same_face

    def without_reflections(self, readings: Sequence[Reading]) -> list[Reading]:
        """Give the readings in their order, with only one of each face and its reflections."""
        if len(readings) < 2:
            return list(readings)
        features = np.array([reading.face.feature for reading in readings])
        likeness = features @ features.T
        np.fill_diagonal(likeness, 0)
        have_look_alikes = np.flatnonzero(likeness.max(axis=1) >= self._least_likeness).tolist()
        real: list[int] = []
        reflections = set()
        for number in sorted(have_look_alikes, key=lambda number: _presence(readings[number]), reverse=True):
            alike = likeness[number]
            nearest = sorted(real, key=alike.__getitem__, reverse=True)[:_MOST_LOOK_ALIKES]
            look_alikes = (readings[other] for other in nearest if alike[other] >= self._least_likeness)
            if any(self._mirror_each_other(other.path, readings[number].path) for other in look_alikes):
                reflections.add(number)
            else:
                real.append(number)
        return [reading for number, reading in enumerate(readings) if number not in reflections]

    def _mirror_each_other(self, path: list[Glimpse], other: list[Glimpse]) -> bool:
        by_time = {glimpse.frame.time: glimpse for glimpse in other}
        pairs = [(glimpse, by_time[glimpse.frame.time]) for glimpse in path if glimpse.frame.time in by_time]
        pairs.sort(key=lambda pair: -min(quality.promise(glimpse.detection) for glimpse in pair))
        return any(self._are_mirror_images(*pair) for pair in pairs[:_MOMENTS_COMPARED])

    def _are_mirror_images(self, glimpse: Glimpse, other: Glimpse) -> bool:
        # The detector is shown the second mirrored, so that it errs the same way on both.
        looks = [CloseLook(own.frame.pixels, own.detection, mirrored=own is other) for own in (glimpse, other)]
        found = self._detector.look_closely(looks)
        crops = [align(look.image, (face or look.rough).landmarks) for look, face in zip(looks, found, strict=True)]
        return are_mirror_images(*crops)


def are_mirror_images(crop: Image, other: Image) -> bool:
    """Say whether two crops of one moment show a face and its reflection, which may be dimmer or foreshortened."""
    mirrored = _agreement(crop, other[:, ::-1])
    return mirrored >= _LEAST_AGREEMENT and mirrored - _agreement(crop, other) >= _LEAST_GAIN_BY_MIRRORING


def _presence(reading: Reading) -> tuple[bool, float]:
    """Rank a face above its reflection, which is smaller and less vivid, unless only that could found a person."""
    crop = cv2.imdecode(np.frombuffer(reading.face.crop, np.uint8), cv2.IMREAD_GRAYSCALE)
    size = np.mean([quality.size(glimpse.detection) for glimpse in reading.path])
    return reading.face.flaw is None, float(size * face_of(np.asarray(crop)).std())


def _agreement(crop: Image, other: Image) -> float:
    """Give the correlation of two faces' detail, once one is moved, stretched and slanted to fit the other."""
    shapes = _detail(crop, _SHAPES), _detail(other, _SHAPES)
    details = _detail(crop, _DETAIL), _detail(other, _DETAIL)
    best = 0.0
    for stretch in _STRETCHES:
        left = _MARGIN + (1 - stretch) * (len(shapes[0]) / 2 - _MARGIN)
        motion = np.array([[stretch, 0, left], [0, 1, _MARGIN], [0, 0, 1]], np.float32)
        # OpenCV raises for pictures that will not fit at all.
        with suppress(cv2.error):
            _, affine = _fit(*shapes, motion[:2], cv2.MOTION_AFFINE)
            agreement, motion = _fit(*details, np.vstack([affine, motion[2:]]), cv2.MOTION_HOMOGRAPHY)
            if _keeps_the_face(motion, side=len(shapes[0]) - 2 * _MARGIN):
                best = max(best, agreement)
        if best >= _PLAIN_AGREEMENT:
            break
    return best


def _fit(picture: Floats, other: Floats, motion: Floats, kind: int) -> tuple[float, Floats]:
    """Improve the motion that lays the middle of a picture over the other. Gives their correlation too."""
    middle = np.ascontiguousarray(picture[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN])
    agreement, improved = cv2.findTransformECC(middle, other, motion.copy(), kind, _STEPS, np.empty(0, np.uint8), 3)
    return float(agreement), np.asarray(improved, np.float32)


def _keeps_the_face(motion: Floats, side: int) -> bool:
    """A fit that has slid off the face, or shrunk to a speck, can agree with anything."""
    corners = np.array([[[0, 0], [side, 0], [0, side], [side, side]]], np.float32)
    return bool(np.abs(cv2.perspectiveTransform(corners, motion) - corners - _MARGIN).max() < side / 2)


def _detail(crop: Image, shade: float) -> Floats:
    """A crop at half its size, without the light and shade that is wider than `shade` of those pixels."""
    grey = cv2.cvtColor(np.ascontiguousarray(crop), cv2.COLOR_BGR2GRAY)
    small = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.asarray(small - cv2.GaussianBlur(small, (0, 0), shade), np.float32)
