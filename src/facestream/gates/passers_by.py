"""Guarding against passers-by. Where a traveller's face was missed, one of them can be the one face there."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from facestream.gates.faces import GateFace
from facestream.times import MINUTE, Time

_LEAST_STAY = 0.5
_LEAST_WIDTH = 0.6
"""Both are shares of what is usual."""
_FURTHEST = 4
"""From the usual place, in usual distances from it."""
_BUSY_AROUND = MINUTE // 2
"""Only so long before and after a record do passers-by count. Cleaners at night are no risk by day."""


class UsualTraveller:
    """How long a gate's travellers stay, how large their faces are, and where in the picture they stand."""

    def __init__(self, faces: Sequence[GateFace]) -> None:
        self._stay = median(face.end - face.start for face in faces)
        self._width = median(face.closest.box.width for face in faces)
        self._places = {}
        self._sideways = set[str]()
        for camera in {face.closest.camera for face in faces}:
            boxes = [face.closest.box for face in faces if face.closest.camera == camera]
            # A face is taller than it is wide, unless its camera lies on its side.
            if median(box.width - box.height for box in boxes) > 0:
                self._sideways.add(camera)
            middles = [self._middle(face) for face in faces if face.closest.camera == camera]
            usual = median(middles)
            spread = median(abs(middle - usual) for middle in middles)
            self._places[camera] = usual, max(_FURTHEST * spread, self._width)

    def is_like(self, face: GateFace) -> bool:
        """False for somebody who walked by, stood further back, or stood in the next lane."""
        if face.end - face.start < _LEAST_STAY * self._stay or face.closest.box.width < _LEAST_WIDTH * self._width:
            return False
        usual, furthest = self._places.get(face.closest.camera, (self._middle(face), 0))
        return abs(self._middle(face) - usual) <= furthest

    def _middle(self, face: GateFace) -> float:
        """Across the lane. Height tells nothing, since travellers differ in it."""
        box = face.closest.box
        return box.y + box.height / 2 if face.closest.camera in self._sideways else box.x + box.width / 2


def chance_of_a_stray(moments: Sequence[Time], strays: Sequence[tuple[Time, Time]]) -> float:
    """The chance that a stray is there at any one record.

    A stray is a face like a traveller's that no record accounts for. Each is given as the span in which it could
    be taken for a record's. `moments` are the records' times on the cameras' clock, in order. Faces before the first
    and after the last are no strays: their records are not at hand.
    """
    gaps = (later - earlier for earlier, later in pairwise(moments))
    busy = sum(min(gap, 2 * _BUSY_AROUND) for gap in gaps)
    if not busy:
        return 0
    covered = 0
    for start, end in strays:
        following = bisect_left(moments, start - _BUSY_AROUND)
        if following < len(moments) and moments[following] <= end + _BUSY_AROUND:
            covered += max(min(end, moments[-1]) - max(start, moments[0]), 0)
    return min(covered / busy, 1)
