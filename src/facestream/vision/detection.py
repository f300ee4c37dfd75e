"""A face that was found, and making one of the many candidates that the network gives for it."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import product

import numpy as np

from facestream.records import MOST_FACES, Box, Floats
from facestream.vision.model_runner import Candidates
from facestream.vision.yunet import LEAST_SCORE, too_many_faces

SAME_FACE_OVERLAP = 0.6
# In face sizes. Only detections this near to the surest have a say in the landmarks.
_AGREEING_DISTANCE = 0.3
# The side of the grid's cells, in which detections are compared with their neighbours.
_CELL = 512


@dataclass(frozen=True, slots=True)
class Detection:
    """One face in one frame, in the frame's pixels."""

    box: Box
    landmarks: Floats
    """Eyes, tip of the nose and corners of the mouth, left to right once the face is upright."""
    score: float
    turn: int = 0
    """The degrees clockwise by which the frame was turned to find it."""


def in_frame(candidates: Candidates, to_frame: Floats, corner: Floats | float = 0) -> list[Detection]:
    """Move candidates into the frame, from a picture whose top left `corner` and size of pixel are given.

    Those that are only hints are left out.
    """
    kept = np.flatnonzero(candidates.scores > LEAST_SCORE)
    if not len(kept):
        return []
    candidates = Candidates(*(field[kept] for field in candidates))
    sizes = candidates.sizes * to_frame
    top_lefts = candidates.centres * to_frame + corner - sizes / 2
    boxes = np.hstack([top_lefts, sizes]).round().astype(int)
    landmarks = candidates.landmarks * to_frame + corner
    return list(map(Detection, map(Box._make, boxes.tolist()), landmarks, candidates.scores.tolist()))


def _cells_of(box: Box) -> list[tuple[int, int]]:
    columns = range(box.x // _CELL, (box.x + box.width) // _CELL + 1)
    rows = range(box.y // _CELL, (box.y + box.height) // _CELL + 1)
    return list(product(columns, rows))


def distinct(found: list[Detection]) -> list[Detection]:
    """Suppress non-maxima: give one detection for each face.

    It has the surest box, and the mean landmarks of the detections that agree with it.
    """
    # Each group is one face's detections, the surest first.
    groups: list[list[Detection]] = []
    # A crowd would otherwise cost the square of its size.
    groups_in_cell: dict[tuple[int, int], list[int]] = defaultdict(list)
    for detection in sorted(found, key=lambda detection: -detection.score):
        cells = _cells_of(detection.box)
        numbers = sorted({number for cell in cells for number in groups_in_cell[cell]})
        nearby = (groups[number] for number in numbers)
        same_face = next((group for group in nearby if group[0].box.overlap(detection.box) > SAME_FACE_OVERLAP), None)
        if same_face is None:
            if len(groups) == MOST_FACES:
                raise too_many_faces()
            for cell in cells:
                groups_in_cell[cell].append(len(groups))
            groups.append([detection])
        elif same_face[0].box.distance(detection.box) < _AGREEING_DISTANCE:
            same_face.append(detection)
    return [_merged(group) for group in groups]


def _merged(group: list[Detection]) -> Detection:
    surest = group[0]
    landmarks = np.mean([detection.landmarks for detection in group], axis=0)
    return Detection(surest.box, landmarks, surest.score)
