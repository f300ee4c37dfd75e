"""Following faces from frame to frame within one slice, by position alone."""

from collections.abc import Sequence
from typing import NamedTuple

from facestream.records import Frame
from facestream.vision.detector import Detection

# In face sizes between two detections. Appearance is checked later, so this can be generous.
_LONGEST_STEP = 1.5


class Glimpse(NamedTuple):
    frame: Frame
    detection: Detection


def follow(frames: Sequence[Frame], detections: Sequence[Sequence[Detection]]) -> list[list[Glimpse]]:
    """Join each frame's detections to the nearest paths so far, shortest step first."""
    paths: list[list[Glimpse]] = []
    for frame, found in zip(frames, detections, strict=True):
        steps = sorted(
            (step, p, d)
            for p, path in enumerate(paths)
            for d, detection in enumerate(found)
            if (step := path[-1].detection.box.distance(detection.box)) <= _LONGEST_STEP
        )
        unplaced = dict(enumerate(found))
        for _, p, d in steps:
            if d in unplaced and paths[p][-1].frame is not frame:
                paths[p].append(Glimpse(frame, unplaced.pop(d)))
        paths += ([Glimpse(frame, detection)] for detection in unplaced.values())
    return paths
