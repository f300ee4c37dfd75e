"""Reading the outputs of YuNet, the detector's network. They are the same wherever it runs."""

from collections.abc import Mapping

import numpy as np

from facestream.errors import UnreadableError
from facestream.records import MOST_FACES, Floats
from facestream.vision.model_runner import Candidates

# YuNet answers on three grids, whose cells have these sides in pixels.
_STRIDES = (8, 16, 32)
LEAST_SCORE = 0.5
"""Of a face."""
LEAST_HINT = 0.03
"""Of a place that is worth a closer look. A face that is shown too small scores more, and a background less."""
# On one grid. A face gives about ten.
_MOST_CANDIDATES = 30 * MOST_FACES
_NO_CANDIDATES = Candidates(
    centres=np.empty((0, 2), np.float32),
    sizes=np.empty((0, 2), np.float32),
    landmarks=np.empty((0, 5, 2), np.float32),
    scores=np.empty(0, np.float32),
)


def too_many_faces() -> UnreadableError:
    """Make the error for a picture that shows more faces than can be counted."""
    return UnreadableError(f"a picture shows more than {MOST_FACES:,} faces", "too_large")


def read_candidates(outputs: Mapping[str, Floats], width: int) -> Candidates:
    """Take YuNet's outputs by name for a picture `width` pixels wide, and give the candidates that are at least hints.

    The result shares no memory with `outputs`. Raises `UnreadableError` if there are far too many.
    """
    grids = []
    for stride in _STRIDES:
        squared_scores = outputs[f"cls_{stride}"][:, 0] * outputs[f"obj_{stride}"][:, 0]
        hits = np.flatnonzero(squared_scores > LEAST_HINT**2)
        if not len(hits):
            continue
        if len(hits) > _MOST_CANDIDATES and np.count_nonzero(squared_scores > LEAST_SCORE**2) > _MOST_CANDIDATES:
            raise too_many_faces()
        rows, columns = np.divmod(hits, width // stride)
        cells = np.stack([columns, rows], axis=1).astype(np.float32)
        # In cells: a box is its centre's offset from the cell, then the logarithms of its sides.
        boxes = outputs[f"bbox_{stride}"][hits]
        landmark_offsets = outputs[f"kps_{stride}"][hits].reshape(-1, 5, 2)
        grids.append(
            Candidates(
                centres=(cells + boxes[:, :2]) * stride,
                sizes=np.exp(boxes[:, 2:]) * stride,
                landmarks=(cells[:, None] + landmark_offsets) * stride,
                scores=np.sqrt(squared_scores[hits]),
            )
        )
    if not grids:
        return _NO_CANDIDATES
    return Candidates(*(np.concatenate(field) for field in zip(*grids, strict=True)))
