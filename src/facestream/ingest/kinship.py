"""Telling which files are one recording, caught at different lengths as it grew."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from facestream.errors import UnreadableError
from facestream.ingest.openings import Openings
from facestream.records import Recording
from facestream.sources.discovery import printable
from facestream.sources.inspection import Inspection
from facestream.sources.layout import TOLERATED_OVERLAP, Placement
from facestream.sources.prefixes import Prefixes, marked_lengths
from facestream.store.contract import Store
from facestream.writer.recordings import recording_at, recording_with


class Kinship:
    """`moves` says whether a video's picture changes within so many packets of its start."""

    def __init__(self, store: Store, moves: Callable[[Path, int], bool]) -> None:
        self._store = store
        self._moves = moves
        self._openings = Openings(store)
        self._longest: dict[str, Inspection] = {}
        """For each counted recording, the longest file that has been taken for it."""

    def counted_as(self, file: Inspection, prefixes: Prefixes, own: Recording | None) -> Recording | None:
        """The recording of an earlier run that this file is. `own` is where its name and times would place it."""
        if known := recording_with(self._store, file.source):
            return known
        if not prefixes.packets:
            return None
        path = printable(file.path)
        last_here = recording_at(self._store, path)
        grown_here = [last_here] if last_here and prefixes.has(last_here.fingerprint) else []
        for known in grown_here + self._openings.relatives(prefixes):
            longest = self._longest.get(known.source, file)
            # Of two files that go on differently from one beginning, only one can continue it.
            is_rival = not (_begins(file, longest) or _begins(longest, file))
            was_here = known.path == path or known in grown_here
            if not is_rival and (was_here or self._is_one(file, own, known)):
                self._longest[known.source] = max(longest, file, key=lambda each: each.duration)
                return known
        return None

    def joined(self, placements: Sequence[Placement]) -> list[Placement]:
        """With each new file that is the beginning of another in this run given that one's source."""
        # In this order a video comes straight after one that it is the beginning of, if there is any.
        videos = [placement for placement in placements if placement.file.opening]
        videos.sort(key=lambda own: (_marks(own.file), own.file.duration), reverse=True)
        sources: dict[str, str] = {}
        for longer, shorter in pairwise(videos):
            source = shorter.recording.source
            if source in sources or source == longer.recording.source or recording_with(self._store, source):
                continue
            # A file that has gone since it was inspected is named when it is counted.
            with suppress(UnreadableError):
                if _begins(shorter.file, longer.file) and self._is_one(
                    shorter.file, shorter.recording, longer.recording
                ):
                    sources[source] = sources.get(longer.recording.source, longer.recording.source)
        return [_with_source(own, sources.get(own.recording.source, own.recording.source)) for own in placements]

    def _is_one(self, file: Inspection, own: Recording | None, other: Recording) -> bool:
        """Given that one of them begins with all of the other's packets."""
        if own and own.camera == other.camera and abs(own.start - other.start) <= TOLERATED_OVERLAP:
            return True
        # Elsewhere or at another time, a file that has not grown is another edition, and one that shows only
        # black or a title could be the beginning of anything.
        if not file.fingerprint or not other.fingerprint or file.fingerprint == other.fingerprint:
            return False
        shared = marked_lengths(min(file.fingerprint.packets, other.fingerprint.packets))[-1]
        return self._moves(file.path, shared)


def _marks(file: Inspection) -> str:
    return file.opening.marks if file.opening else ""


def _begins(shorter: Inspection, longer: Inspection) -> bool:
    return _marks(longer).startswith(_marks(shorter))


def _with_source(placement: Placement, source: str) -> Placement:
    return replace(placement, recording=replace(placement.recording, source=source))
