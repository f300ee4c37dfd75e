"""Small grey pictures of a face, and laying one over another by a smooth warp.

A print that is moved, tilted or bent changes by such a warp. So does most of a head, but not all of it.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.polynomial.chebyshev import chebvander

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
_WAVE_DEGREE = 7
_COLUMN_WAVES, _ROW_WAVES = (
    chebvander(place[::2, ::2][INSIDE], _WAVE_DEGREE).T[_WARP_DEGREE + 1 :].astype(np.float32)
    for place in (_ACROSS, _DOWN)
)
# From coarse to fine: the size of the detail in pixels, the degree of the warp, and the number of steps.
_ROUNDS = ((3, 1, 3), (2, 2, 2), (1.2, _WARP_DEGREE, 2))
# Finer detail than this is mostly noise.
_COMPARED_SIZE = 1.6
# These keep a fit from running wild where the picture is blank. A warp is found in several cautious steps.
_DAMPING = 1e-5
_DAMPING_OF_A_STEP = 1e-2


class Detail(NamedTuple):
    """A patch without its light and shade, at a deviation of one and at every second pixel."""

    values: Floats
    slopes: Floats
    """Across and down. Moving a picture a little adds some of these to it."""
    curvatures: Floats
    """Blurring it adds some of these."""


def head_of(image: Pixels, landmarks: Floats) -> Patch:
    """Give the head upright, in grey and at one size."""
    return np.asarray(cv2.cvtColor(align(image, landmarks), cv2.COLOR_BGR2GRAY))


def patch_of(head: Patch) -> Patch:
    """Cut the face out of it."""
    return head[_TOP : _TOP + _HEIGHT, _LEFT : _LEFT + _WIDTH].copy()


def laid_over(patch: Patch, target: Patch) -> Patch:
    """Give the patch under the smooth warp that makes it most like the target."""
    places = np.array([_COLUMNS, _ROWS])
    for size, degree, steps in _ROUNDS:
        wanted = _detail(band_of(target, size))
        band = band_of(patch, size)
        terms = _terms(degree).reshape(-1, _HEIGHT * _WIDTH)
        for _ in range(steps):
            warped = _detail(_sampled(band, places))
            causes = _smooth_changes(_mean_inside(wanted, warped), degree)
            weights = _weights(causes, (wanted.values - warped.values)[INSIDE], _DAMPING_OF_A_STEP)
            places += (weights[: 2 * len(terms)].reshape(2, -1) @ terms).reshape(places.shape)
    return np.asarray(_sampled(patch, places))


def detail_of(patch: Patch) -> Detail:
    """Give the patch's edges and lines."""
    return _detail(band_of(patch, _COMPARED_SIZE))


def unexplained(one: Detail, other: Detail) -> Floats:
    """Give the difference within the oval that no smooth change of place, light or focus accounts for."""
    mean = _mean_inside(one, other)
    causes = np.vstack([_smooth_changes(mean, _WARP_DEGREE), _ripples(mean)])
    difference = (one.values - other.values)[INSIDE]
    remainder = np.zeros_like(one.values)
    remainder[INSIDE] = difference - _weights(causes, difference, _DAMPING) @ causes
    return remainder


def blurred(values: Floats, size: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), size))


def band_of(patch: Patch, size: float) -> Floats:
    """Keep the features of about this size in pixels."""
    grey = patch.astype(np.float32)
    return blurred(grey, size) - blurred(grey, 3 * size)


def slopes_of(values: Floats) -> list[Floats]:
    """Give the slopes across and down."""
    return [np.asarray(cv2.Sobel(values, -1, dx, 1 - dx, ksize=1, scale=0.5)) for dx in (1, 0)]


def _mean_inside(one: Detail, other: Detail) -> Detail:
    return Detail(*((own + others)[..., INSIDE] / 2 for own, others in zip(one, other, strict=True)))


def _smooth_changes(mean: Detail, degree: int) -> Floats:
    """Give a row for each way in which a warp, and then light and focus, can change the oval's pixels."""
    across, down = mean.slopes
    warp = _terms_inside(degree)
    return np.vstack([warp * across, warp * down, _terms_inside(_LIGHT_DEGREE) * mean.values, mean.curvatures])


def _ripples(mean: Detail) -> Floats:
    """Give such rows for a sheet that has waves in it, which move whole rows or columns of pixels."""
    across, down = mean.slopes
    # Finer waves that move rows up and down would also explain a blink.
    return np.vstack([_COLUMN_WAVES * across, _COLUMN_WAVES * down, _ROW_WAVES * across, _ROW_WAVES[:2] * down])


def _weights(causes: Floats, difference: Floats, damping: float) -> Floats:
    """Say how much of each cause best explains a difference, by least squares."""
    products = (causes @ causes.T).astype(np.float64)
    products += np.eye(len(causes)) * damping * max(products.diagonal().mean(), 1)
    return np.linalg.solve(products, causes @ difference).astype(np.float32)


def _detail(band: Floats) -> Detail:
    values = band / max(float(band[::2, ::2][INSIDE].std()), 1e-3)
    across, down = slopes_of(values)
    curvatures = [*slopes_of(across), slopes_of(down)[1]]
    return Detail(values[::2, ::2], np.array([across, down])[:, ::2, ::2], np.array(curvatures)[:, ::2, ::2])


def _sampled(picture: Floats | Patch, places: Floats) -> Floats:
    return np.asarray(cv2.remap(picture, places[0], places[1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT))


@cache
def _terms(degree: int) -> Floats:
    """Give each term of a polynomial of the place in a patch."""
    return np.array([_ACROSS**x * _DOWN**y for x in range(degree + 1) for y in range(degree + 1 - x)])


@cache
def _terms_inside(degree: int) -> Floats:
    return np.ascontiguousarray(_terms(degree)[:, ::2, ::2][:, INSIDE])
