"""Small grey pictures of a face, and laying one over another by a smooth warp.

A print that is moved, tilted or bent changes by such a warp. So does most of a head, but not all of it.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from facestream.recognition.liveness.evidence import Patch
from facestream.records import Floats, Pixels
from facestream.vision.embedder import align

_HEIGHT = 104
_WIDTH = 96
# Where a patch lies in the aligned crop.
_TOP = 32
_LEFT = 24
_ROWS, _COLUMNS = np.mgrid[:_HEIGHT, :_WIDTH].astype(np.float32)
# From -1 to 1 over an oval that holds the brows, eyes, nose and mouth, and nothing behind the head.
_ACROSS = (_COLUMNS - 48) / 32
_DOWN = (_ROWS - 52) / 38
RADIUS = np.hypot(_ACROSS, _DOWN)[::2, ::2]
"""For each pixel of a `Detail`: 0 in the middle of the oval, and 1 at its edge."""
INSIDE = RADIUS < 1

_WARP_DEGREE = 3
_LIGHT_DEGREE = 2
# From coarse to fine: the size of the detail in pixels, the degree of the warp, and the number of steps.
_ROUNDS = ((3, 1, 3), (2, 2, 2), (1.2, _WARP_DEGREE, 2))
# Finer detail than this is mostly noise.
_COMPARED_SIZE = 1.6
# Keeps a fit from running wild where the picture is blank.
_DAMPING = 1e-5


class Detail(NamedTuple):
    """A patch without its light and shade, at a deviation of one and at every second pixel."""

    values: Floats
    slopes: Floats
    """Across and down. Moving a picture a little adds some of these to it."""
    curvatures: Floats
    """Blurring it adds some of these."""


def patch_of(image: Pixels, landmarks: Floats) -> Patch:
    """Give the face upright, in grey and at one size."""
    crop = align(image, landmarks)[_TOP : _TOP + _HEIGHT, _LEFT : _LEFT + _WIDTH]
    return np.asarray(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY))


def laid_over(patch: Patch, target: Patch) -> Patch:
    """Give the patch under the smooth warp that makes it most like the target."""
    places = np.array([_COLUMNS, _ROWS])
    for size, degree, steps in _ROUNDS:
        wanted = _detail(_band(target, size))
        band = _band(patch, size)
        terms = _terms(degree).reshape(-1, _HEIGHT * _WIDTH)
        for _ in range(steps):
            _, weights = _fit(wanted, _detail(_sampled(band, places)), degree)
            places += (weights[: 2 * len(terms)].reshape(2, -1) @ terms).reshape(places.shape)
    return np.asarray(_sampled(patch, places))


def detail_of(patch: Patch) -> Detail:
    """Give the patch's edges and lines."""
    return _detail(_band(patch, _COMPARED_SIZE))


def unexplained(one: Detail, other: Detail) -> Floats:
    """Give the difference within the oval that no smooth change of place, light or focus accounts for."""
    causes, weights = _fit(one, other, _WARP_DEGREE)
    difference = np.zeros_like(one.values)
    difference[INSIDE] = (one.values - other.values)[INSIDE] - weights @ causes
    return difference


def blurred(values: Floats, size: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), size))


def _fit(one: Detail, other: Detail, degree: int) -> tuple[Floats, Floats]:
    """Give the smooth causes that two details can differ by, the warp's first, and their least-squares weights."""
    values, slopes, curvatures = ((own + others)[..., INSIDE] / 2 for own, others in zip(one, other, strict=True))
    warp = _terms_inside(degree)
    causes = np.vstack([warp * slopes[0], warp * slopes[1], _terms_inside(_LIGHT_DEGREE) * values, curvatures])
    products = (causes @ causes.T).astype(np.float64)
    products += np.eye(len(causes)) * _DAMPING * max(products.diagonal().mean(), 1)
    weights = np.linalg.solve(products, causes @ (one.values - other.values)[INSIDE])
    return causes, weights.astype(np.float32)


def _band(patch: Patch, size: float) -> Floats:
    """Keep the features of about this size in pixels."""
    grey = patch.astype(np.float32)
    return blurred(grey, size) - blurred(grey, 3 * size)


def _detail(band: Floats) -> Detail:
    values = band / max(float(band[::2, ::2][INSIDE].std()), 1e-3)
    across, down = _slopes(values)
    curvatures = [*_slopes(across), _slopes(down)[1]]
    return Detail(values[::2, ::2], np.array([across, down])[:, ::2, ::2], np.array(curvatures)[:, ::2, ::2])


def _slopes(values: Floats) -> list[Floats]:
    return [np.asarray(cv2.Sobel(values, -1, dx, 1 - dx, ksize=1, scale=0.5)) for dx in (1, 0)]


def _sampled(picture: Floats | Patch, places: Floats) -> Floats:
    return np.asarray(cv2.remap(picture, places[0], places[1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT))


@cache
def _terms(degree: int) -> Floats:
    """Give each term of a polynomial of the place in a patch."""
    return np.array([_ACROSS**x * _DOWN**y for x in range(degree + 1) for y in range(degree + 1 - x)])


@cache
def _terms_inside(degree: int) -> Floats:
    return np.ascontiguousarray(_terms(degree)[:, ::2, ::2][:, INSIDE])
