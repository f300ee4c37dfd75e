"""Joining two paths of one face. Two faces at one moment are never one person, so they would make two records."""

from collections.abc import Sequence
from dataclasses import replace

from facestream.vision.tracking import SAME_PLACE, Reading

# The share of the smaller of two exact boxes that lies in the other.
_SAME_BOX = 0.5


def without_doubles(readings: Sequence[Reading], same_face: float) -> list[Reading]:
    """Give one reading for each face: its best, which lasts as long as all of them together."""
    kept: list[Reading] = []
    for reading in sorted(readings, key=lambda reading: -reading.face.quality):
        for number, better in enumerate(kept):
            if reading.face.feature @ better.face.feature >= same_face and _share_time_and_place(reading, better):
                kept[number] = _lengthened(better, reading)
                break
        else:
            kept.append(reading)
    return kept


def _share_time_and_place(reading: Reading, other: Reading) -> bool:
    if reading.face.start > other.face.end or other.face.start > reading.face.end:
        return False
    if reading.face.box.overlap(other.face.box) > _SAME_BOX:
        return True
    # A walker's best frames lie apart, so the paths are compared moment by moment. Twins part at some moment.
    boxes = {glimpse.frame.time: glimpse.in_whole_frame(glimpse.detection.box) for glimpse in other.path}
    overlaps = [
        glimpse.in_whole_frame(glimpse.detection.box).overlap(boxes[glimpse.frame.time])
        for glimpse in reading.path
        if glimpse.frame.time in boxes
    ]
    return min(overlaps, default=0) > SAME_PLACE


def _lengthened(reading: Reading, other: Reading) -> Reading:
    first = min(reading.face, other.face, key=lambda face: face.start)
    last = max(reading.face, other.face, key=lambda face: face.end)
    face = replace(reading.face, start=first.start, first_box=first.first_box, end=last.end, last_box=last.last_box)
    by_time = {glimpse.frame.time: glimpse for glimpse in [*other.path, *reading.path]}
    return reading._replace(path=[by_time[time] for time in sorted(by_time)], face=face)
