"""Recordings that the first release placed late, as it took an older file's modification time for its start."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from facestream.errors import UnreadableError
from facestream.ingest.openings import is_from_earlier_release
from facestream.records import Recording
from facestream.sources.capture_time import Basis
from facestream.sources.inspection import modified_time
from facestream.sources.layout import TOLERATED_OVERLAP, Placement
from facestream.sources.reading.files import status_of
from facestream.store.contract import Store


def late_recordings(store: Store, counted: Iterable[Recording], placements: Sequence[Placement]) -> list[Recording]:
    """Return those of `counted` that lie where a new file belongs, only because they were placed late."""
    new_recordings = [placement.recording for placement in placements if placement.basis is Basis.MODIFIED]
    late = []
    for recording in counted:
        covered = [new for new in new_recordings if overlap(new, recording)]
        if covered and is_from_earlier_release(store, recording) and _began_at_its_modification(recording, covered):
            late.append(recording)
    return late


def overlap(one: Recording, other: Recording) -> bool:
    """Whether two recordings are of one camera and share some time."""
    return one.camera == other.camera and one.start < other.end and other.start < one.end


def _began_at_its_modification(recording: Recording, covered: Sequence[Recording]) -> bool:
    try:
        return modified_time(status_of(Path(recording.path))) == recording.start
    except UnreadableError:
        # Its file has gone. The recording that followed it begins when it was modified.
        return any(abs(new.start - recording.start) <= TOLERATED_OVERLAP for new in covered)
