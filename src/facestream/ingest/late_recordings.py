"""Recordings that the first release placed late, as it took an older file's modification time for its start."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter
from pathlib import Path

from facestream.errors import UnreadableError
from facestream.ingest.openings import is_from_earlier_release
from facestream.records import Recording
from facestream.sources.capture_time import Basis
from facestream.sources.inspection import modified_time
from facestream.sources.layout import TOLERATED_OVERLAP, Placement
from facestream.sources.reading.files import status_of
from facestream.store.contract import Store

_START = attrgetter("start")


class ByTime:
    """Recordings in order of time, to find those that overlap another without going through them all."""

    def __init__(self, recordings: Iterable[Recording]) -> None:
        self._by_camera: dict[str, list[Recording]] = defaultdict(list)
        self._longest = 0
        for recording in sorted(recordings, key=_START):
            self._by_camera[recording.camera].append(recording)
            self._longest = max(self._longest, recording.duration)

    def overlapping(self, other: Recording) -> list[Recording]:
        """Return those that are of the other's camera and share some time with it, the earliest first."""
        own = self._by_camera[other.camera]
        first = bisect_right(own, other.start - self._longest, key=_START)
        stop = bisect_left(own, other.end, key=_START)
        return [recording for recording in own[first:stop] if other.start < recording.end]


def late_recordings(store: Store, counted: Iterable[Recording], placements: Sequence[Placement]) -> list[Recording]:
    """Return those of `counted` that lie where a new file belongs, only because they were placed late."""
    new_recordings = ByTime(placement.recording for placement in placements if placement.basis is Basis.MODIFIED)
    late = []
    for recording in counted:
        covered = new_recordings.overlapping(recording)
        if covered and is_from_earlier_release(store, recording) and _began_at_its_modification(recording, covered):
            late.append(recording)
    return late


def _began_at_its_modification(recording: Recording, covered: Sequence[Recording]) -> bool:
    try:
        return modified_time(status_of(Path(recording.path))) == recording.start
    except UnreadableError:
        # Its file has gone. The recording that followed it begins when it was modified.
        return any(abs(new.start - recording.start) <= TOLERATED_OVERLAP for new in covered)
