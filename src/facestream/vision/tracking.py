"""Following faces from frame to frame within one slice, by position alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from math import ceil
from typing import NamedTuple

import numpy as np

from facestream.records import Box, Face, Frame, Pixels
from facestream.settings.cameras import Region
from facestream.vision.detection import Detection

# In face sizes between two detections. Appearance is checked later, so this can be generous.
_LONGEST_STEP = 1.5
_CUT_OUT_MARGIN = 0.45
SAME_PLACE = 0.3
"""The share of the smaller of two rough boxes that lies in the other."""


class Glimpse(NamedTuple):
    """A detection in a frame, or in a piece of one whose top left corner was at `origin`."""

    frame: Frame
    detection: Detection
    origin: tuple[int, int] = (0, 0)

    def in_whole_frame(self, box: Box) -> Box:
        """Move a box from this glimpse's piece of the frame into the whole."""
        return box._replace(x=box.x + self.origin[0], y=box.y + self.origin[1])

    def cut_out(self) -> "Glimpse":
        """Give the same glimpse with only the pixels that embedding can need."""
        x, y, width, height = self.detection.box
        margin = round(max(width, height) * _CUT_OUT_MARGIN)
        left = max(x - margin, 0)
        top = max(y - margin, 0)
        piece = self.frame.pixels[top : y + height + margin, left : x + width + margin]
        landmarks = self.detection.landmarks - np.array([left, top], np.float32)
        moved = replace(self.detection, box=Box(x - left, y - top, width, height), landmarks=landmarks)
        return Glimpse(Frame(self.frame.time, piece), moved, (self.origin[0] + left, self.origin[1] + top))


class Reading(NamedTuple):
    """The face that was made of a path, and whether the model could read it."""

    path: list[Glimpse]
    face: Face
    is_readable: bool


def region_in(image: Pixels, region: Region | None) -> Box:
    """Give the part of a picture that is watched, in its pixels."""
    left_share, top_share, width_share, height_share = region or (0, 0, 1, 1)
    height, width = image.shape[:2]
    left = min(round(left_share * width), width - 1)
    top = min(round(top_share * height), height - 1)
    return Box(left, top, min(ceil(width_share * width), width - left), min(ceil(height_share * height), height - top))


def within_region(frames: Sequence[Frame], region: Region | None) -> tuple[list[Frame], list[tuple[int, int]]]:
    """Give each frame's part that is watched, and where its corner was. Frames that shared an image still do."""
    parts: dict[int, Pixels] = {}
    watched = []
    origins = []
    for time, image in frames:
        left, top, width, height = region_in(image, region)
        if id(image) not in parts:
            parts[id(image)] = image[top : top + height, left : left + width] if region else image
        watched.append(Frame(time, parts[id(image)]))
        origins.append((left, top))
    return watched, origins


def follow(
    frames: Sequence[Frame], origins: Sequence[tuple[int, int]], detections: Sequence[Sequence[Detection]]
) -> list[list[Glimpse]]:
    """Join each frame's detections to the nearest paths so far, shortest step first, and give the paths.

    A detection that is near no path begins one.
    """
    paths: list[list[Glimpse]] = []
    for frame, origin, found in zip(frames, origins, detections, strict=True):
        steps = sorted(
            (step, path_number, detection_number)
            for path_number, path in enumerate(paths)
            for detection_number, detection in enumerate(found)
            if (step := path[-1].detection.box.distance(detection.box)) <= _LONGEST_STEP
        )
        unplaced = dict(enumerate(found))
        for _, path_number, detection_number in steps:
            path = paths[path_number]
            if detection_number in unplaced and path[-1].frame is not frame:
                path.append(Glimpse(frame, unplaced.pop(detection_number), origin))
        paths += ([Glimpse(frame, detection, origin)] for detection in unplaced.values())
    return paths


def paths_elsewhere(paths: Sequence[list[Glimpse]], others: Sequence[list[Glimpse]]) -> list[list[Glimpse]]:
    """Give the paths that at no moment lie on one of the others."""
    taken = defaultdict(list)
    for glimpse in chain.from_iterable(others):
        taken[glimpse.frame.time].append(glimpse.detection.box)

    def is_taken(glimpse: Glimpse) -> bool:
        return any(box.overlap(glimpse.detection.box) > SAME_PLACE for box in taken[glimpse.frame.time])

    return [path for path in paths if not any(map(is_taken, path))]
