"""Telling a head from a photo over which a finger is moved.

Both have a part that moves, so both show relief. But a head's points lie at many depths, and most of them slip a
little against each other, while the cheeks and chin keep their look. Round a finger it is the other way about: the
photo stays rigid, and the skin changes where the finger crosses it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from facestream.recognition.liveness.evidence import Evidence, Patch, frames_to_compare
from facestream.recognition.liveness.patches import band_of, blurred, slopes_of
from facestream.records import Floats

# Places and sizes are in pixels of the aligned crop.
_ROWS, _COLUMNS = np.mgrid[:144, :144].astype(np.float32)


def _oval(x: int, y: int, half_width: int, half_height: int) -> NDArray[np.bool_]:
    return np.asarray(np.hypot((_COLUMNS - x) / half_width, (_ROWS - y) / half_height) < 1)


_FACE = _oval(72, 86, 37, 46)
_EYES_AND_MOUTH = _oval(53, 64, 20, 16) | _oval(91, 64, 20, 16) | _oval(72, 109, 25, 14)
_SKIN = _FACE & ~_EYES_AND_MOUTH
# The points that are followed: a grid over the head, with its hair and ears.
_GRID = _oval(72, 78, 52, 60) & (_COLUMNS % 9 == 0) & (_ROWS % 9 == 4)
_POINTS = np.column_stack([_COLUMNS[_GRID], _ROWS[_GRID]])
_WINDOW = (15, 15)
# A sheet that is tilted or gently bent moves by a polynomial with these terms.
_TERMS = np.array([(_COLUMNS / 72 - 1) ** x * (_ROWS / 72 - 1) ** y for x in range(3) for y in range(3 - x)])
# For each point, how far each of the polynomial's weights moves it across and down.
_SHEET_MOVES = np.array([np.kron(np.eye(2), terms) for terms in _TERMS[:, _GRID].T])
# Each round of the fit gives less weight to the points that lie further off than this.
_TOLERANCES = (1, 0.5, 0.3, 0.2, 0.1, 0.1, 0.1, 0.1)
_DAMPING = 1e-4

# The tracker takes bytes: one deviation of the texture is this many levels.
_LEVELS = 45
_GRAIN = 2
_LEAST_TEXTURE = 0.03
_MOST_MISMATCH = 14
_MOST_DRIFT = 0.5
_FEWEST_POINTS = 25
# In eye distances. When a head turns further, its own nose crosses the cheek as a finger would.
_MOST_TURN = 0.1
# Following every pixel explains most of a lesser turn. Of a finger's change, it leaves about this much.
_LEFT_OF_A_FINGER = 2 / 3


class Depth(NamedTuple):
    """See `Evidence`. Both are 0 if the head could not be followed."""

    parallax: float = 0
    cover: float = 0


class _Motion(NamedTuple):
    """How a head moved between two frames."""

    followed: NDArray[np.bool_]
    edges: Floats
    """For each point, the structure tensor, with a trace of one. No movement can be seen along an edge."""
    sheet: Floats
    """The weights of the polynomial that most points follow."""
    slips: Floats
    """How far each point went otherwise."""


def depth_of(run: Sequence[Evidence]) -> Depth:
    """Give the newest frame's parallax and cover."""
    depths = [_depth_in(frames) for frames in frames_to_compare(run)]
    return Depth(*(max(values) for values in zip(Depth(), *depths, strict=True)))


def _depth_in(frames: Sequence[Evidence]) -> Depth:
    """Compare two earlier frames with two later ones."""
    textures = [_texture(own.head) for own in frames]
    first = _motion(textures[0], textures[2])
    second = _motion(textures[1], textures[3])
    followed = first.followed & second.followed
    if followed.sum() < _FEWEST_POINTS:
        return Depth()
    # Noise slips anew in each pair, so its products cancel. The median passes over the points on a finger.
    shared = float(np.median(_products(first.slips, first.edges, second.slips)[followed]))
    before, after = frames[1], frames[3]
    has_turned = abs(after.turn - before.turn) > _MOST_TURN
    cover = 0 if has_turned else _cover(before.head, after.head, second.sheet)
    return Depth(float(np.sqrt(max(shared, 0))), cover)


def _texture(head: Patch) -> Patch:
    """Even out the contrast, so that a dark pen counts for no more than a wrinkle."""
    band = band_of(head, 1.2)
    contrast = np.sqrt(blurred(band**2, 4) + _GRAIN**2)
    return np.asarray(np.clip(128 + _LEVELS * band / contrast, 0, 255), np.uint8)


def _motion(before: Patch, after: Patch) -> _Motion:
    there, mismatch = _tracked(before, after, _POINTS)
    back, _ = _tracked(after, before, there)
    edges = _structure_tensors(before)
    texture = np.trace(edges, axis1=1, axis2=2)
    came_back = np.linalg.norm(back - _POINTS, axis=1) < _MOST_DRIFT
    followed = came_back & (mismatch < _MOST_MISMATCH) & (texture > _LEAST_TEXTURE)
    edges /= np.maximum(texture, _LEAST_TEXTURE)[:, None, None]
    moves = there - _POINTS
    sheet = _fitted_sheet(moves, edges, followed)
    return _Motion(followed, edges, sheet, moves - _SHEET_MOVES @ sheet)


def _tracked(before: Patch, after: Patch, points: Floats) -> tuple[Floats, Floats]:
    """Give where each point went, and how unlike it looks there: infinitely, if it was lost."""
    there, found, mismatch = cv2.calcOpticalFlowPyrLK(before, after, points, points.copy(), winSize=_WINDOW, maxLevel=1)
    return np.asarray(there), np.where(found, mismatch, np.inf).ravel()


def _structure_tensors(texture: Patch) -> Floats:
    slopes = slopes_of((texture / _LEVELS).astype(np.float32))
    tensors = np.array([[cv2.blur(one * other, _WINDOW)[_GRID] for one in slopes] for other in slopes])
    return tensors.transpose(2, 0, 1)


def _fitted_sheet(moves: Floats, edges: Floats, followed: NDArray[np.bool_]) -> Floats:
    """Fit the polynomial by iteratively reweighted least squares, which a few points cannot pull aside."""
    seen = _SHEET_MOVES.transpose(0, 2, 1) @ edges
    products = seen @ _SHEET_MOVES
    targets = np.einsum("nki,ni->nk", seen, moves)
    damping = _DAMPING * np.eye(products.shape[1])
    weights = followed.astype(np.float64)
    for tolerance in _TOLERANCES:
        sheet = np.linalg.solve(np.tensordot(weights, products, 1) + damping, weights @ targets)
        slips = moves - _SHEET_MOVES @ sheet
        weights = followed / (1 + _products(slips, edges, slips) / tolerance**2)
    return sheet.astype(np.float32)


def _products(one: Floats, edges: Floats, other: Floats) -> Floats:
    """Multiply each point's two slips, as far as they can be seen."""
    return np.asarray(np.einsum("ni,nij,nj->n", one, edges, other))


def _cover(before: Patch, after: Patch, sheet: Floats) -> float:
    """Give the strongest change of the skin that is about as wide as a finger, and that no movement explains."""
    laid = _moved_back(after, np.tensordot(sheet.reshape(2, -1), _TERMS, 1))
    followed = _moved_back(laid, _dense_flow(before, laid))
    return min(_skin_change(before, laid), _skin_change(before, followed) / _LEFT_OF_A_FINGER)


def _moved_back(head: Patch, moves: Floats) -> Patch:
    across, down = moves
    return np.asarray(cv2.remap(head, _COLUMNS + across, _ROWS + down, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))


def _dense_flow(before: Patch, after: Patch) -> Floats:
    """Give how far each pixel went across, and down."""
    tracker = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    tracker.setFinestScale(1)
    tracker.setVariationalRefinementIterations(0)
    # OpenCV's types lack the None that asks for no first guess.
    flow = tracker.calc(_texture(before), _texture(after), None)  # type: ignore[call-overload]
    return blurred(flow, 3).transpose(2, 0, 1)


def _skin_change(before: Patch, after: Patch) -> float:
    change = _shades(after) - _shades(before)
    return float(np.abs(blurred(change, 2) - blurred(change, 8))[_SKIN].max())


def _shades(head: Patch) -> Floats:
    """Take logarithms, so that exposure cancels. The lift keeps the noise in shadows small."""
    grey = head.astype(np.float32)
    return np.asarray(np.log(grey + grey[_FACE].mean() / 2 + 1))
