"""What a pack's two models are called in a pool, and the tensors that they take and give. Both ends go by this.

Every tensor's first dimension is the batch. The detector's is always 1, with any number of pictures inside it, because
a frame's regions differ in size and a call costs more than a small picture.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from facestream.records import Image
from facestream.vision.model_runner import Candidates
from facestream.vision.pack import Pack
from facestream.vision.yunet import too_many_faces

Tensors = Mapping[str, NDArray[Any]]

MOST_IN_A_BATCH = 64
# A candidate's centre, size, five landmarks and score.
_COLUMNS = 15
# In place of a picture's number of candidates.
_TOO_MANY = -1


class Role(StrEnum):
    DETECTOR = "detector"
    EMBEDDER = "embedder"


class Declared(NamedTuple):
    """A tensor, as a server's configuration declares it. Its shape leaves out the batch, and -1 is any length."""

    name: str
    type: str
    shape: tuple[int, ...]


INPUTS = {
    Role.DETECTOR: [Declared("pixels", "UINT8", (-1,)), Declared("pictures", "INT32", (-1, 3))],
    Role.EMBEDDER: [Declared("faces", "UINT8", (-1, -1, 3))],
}
OUTPUTS = {
    Role.DETECTOR: [Declared("candidates", "FP32", (-1, _COLUMNS)), Declared("counts", "INT32", (-1,))],
    Role.EMBEDDER: [Declared("features", "FP32", (-1,)), Declared("fingerprint", "UINT8", (32,))],
}
NUMPY_TYPES = {"UINT8": np.uint8, "INT32": np.int32, "FP32": np.float32}


def model_name(pack: Pack, role: Role) -> str:
    """Give a model's name in a pool. It is also a folder's, so only plain letters of the pack's name are kept."""
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', pack.name)}-{role}"


def fingerprint_of(pack: Pack, embedder_digest: str) -> bytes:
    """Give 32 bytes that are the same for two packs only if their features can be compared."""
    return hashlib.sha256(f"{pack.identity} {embedder_digest}".encode()).digest()


def from_pictures(pictures: Sequence[Image], *, sizes_recur: bool) -> Tensors:
    """Make the detector's inputs: all the pixels end to end, and each picture's height, width and `sizes_recur`."""
    return {
        "pixels": np.concatenate([picture.ravel() for picture in pictures])[None],
        "pictures": np.array([[(*picture.shape[:2], sizes_recur) for picture in pictures]], np.int32),
    }


def to_pictures(inputs: Tensors) -> list[tuple[Image, bool]]:
    """Give each picture in the detector's inputs, and whether its size recurs."""
    described = inputs["pictures"][0].tolist()
    ends = accumulate((height * width * 3 for height, width, _ in described), initial=0)
    return [
        (inputs["pixels"][0, start:end].reshape(height, width, 3), bool(recurs))
        for (height, width, recurs), (start, end) in zip(described, pairwise(ends), strict=True)
    ]


def from_candidates(answers: Sequence[Candidates | None]) -> Tensors:
    """Make the detector's outputs. None stands for a picture with too many faces."""
    counts = [_TOO_MANY if found is None else len(found.scores) for found in answers]
    rows = [
        np.concatenate([found.centres, found.sizes, found.landmarks.reshape(-1, 10), found.scores[:, None]], axis=1)
        for found in answers
        if found and len(found.scores)
    ]
    # A server may drop a tensor that is empty, so one row of zeros always ends it.
    rows.append(np.zeros((1, _COLUMNS), np.float32))
    return {"candidates": np.concatenate(rows)[None], "counts": np.array([counts], np.int32)}


def to_candidates(outputs: Tensors) -> list[Candidates]:
    """Give each picture's candidates. Raises `UnreadableError` if one showed too many faces."""
    counts = outputs["counts"][0].tolist()
    if _TOO_MANY in counts:
        raise too_many_faces()
    of_pictures = [outputs["candidates"][0, start:end] for start, end in pairwise(accumulate(counts, initial=0))]
    return [Candidates(rows[:, :2], rows[:, 2:4], rows[:, 4:14].reshape(-1, 5, 2), rows[:, 14]) for rows in of_pictures]
