"""Visits by quarter of an hour and camera: a summary for speed. Every zone's hours begin on a quarter."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeAlias

from facestream.times import MINUTE, Time

QUARTER = 15 * MINUTE
Tally: TypeAlias = Counter[tuple[int, str]]


def tally(presences: Iterable[tuple[Time, Time, str]], gap: Time) -> Tally:
    """Count one person's visits, each under the quarter and the camera at which it began.

    A presence is a sighting's start, end and camera. Only a gap longer than `gap` ends a visit.
    """
    visits = Tally()
    last_end = None
    for start, end, camera in sorted(presences):
        if last_end is None or start - last_end > gap:
            visits[start // QUARTER, camera] += 1
        last_end = end if last_end is None else max(last_end, end)
    return visits
