"""Telling which files are one recording, caught at different lengths as it grew."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from facestream.errors import UnreadableError
from facestream.ingest.openings import Openings
from facestream.records import Recording
from facestream.sources.camera_names import names_in
from facestream.sources.discovery import printable
from facestream.sources.inspection import Inspection
from facestream.sources.layout import TOLERATED_OVERLAP, Placement
from facestream.sources.prefixes import Prefixes, marked_lengths
from facestream.store.contract import Store
from facestream.writer.recordings import recording_at, recording_with


class Kinship:
    """Recognises the files of one count as shorter or longer copies of earlier recordings, or of each other.

    `moves` says whether a video's picture changes within so many packets of its start.
    """

    def __init__(self, store: Store, moves: Callable[[Path, int], bool]) -> None:
        self._store = store
        self._moves = moves
        self._openings = Openings(store)
        self._longest: dict[str, Inspection] = {}
        """For each counted recording, the longest file that has been taken for it."""

    def counted_as(self, file: Inspection, prefixes: Prefixes, place: Recording | None) -> Recording | None:
        """Return the recording of an earlier run that this file is, at whatever length, or None if it is new.

        `place` is where the file's name and times would put it.
        """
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
            is_rival = not (_is_beginning_of(file, longest) or _is_beginning_of(longest, file))
            was_here = known.path == path or known in grown_here or _is_under_another_name(file, place, known)
            if not is_rival and (was_here or self._is_one(file, place, known)):
                self._longest[known.source] = max(longest, file, key=lambda inspection: inspection.duration)
                return known
        return None

    def joined(self, placements: Sequence[Placement]) -> list[Placement]:
        """Return the placements, with each new file that is the beginning of another given that one's source."""
        # In this order a video comes straight after one that it is the beginning of, if there is any.
        videos = [placement for placement in placements if placement.file.opening]
        videos.sort(key=lambda video: (_marks(video.file), video.file.duration), reverse=True)
        sources: dict[str, str] = {}
        for longer, shorter in pairwise(videos):
            source = shorter.recording.source
            if source in sources or source == longer.recording.source or recording_with(self._store, source):
                continue
            # A file that has gone since it was inspected is named when it is counted.
            with suppress(UnreadableError):
                if not _is_beginning_of(shorter.file, longer.file):
                    continue
                if self._is_one(shorter.file, shorter.recording, longer.recording):
                    sources[source] = sources.get(longer.recording.source, longer.recording.source)
        return [
            _with_source(placement, sources.get(placement.recording.source, placement.recording.source))
            for placement in placements
        ]

    def _is_one(self, file: Inspection, place: Recording | None, other: Recording) -> bool:
        """Whether a file and `other` are one recording, given that one of them begins with all of the other's packets.

        `place` is where the file's name and times would put it.
        """
        if place and place.camera == other.camera and abs(place.start - other.start) <= TOLERATED_OVERLAP:
            return True
        # Elsewhere or at another time, a file that has not grown is another edition, and one that shows only
        # black or a title could be the beginning of anything.
        if not file.fingerprint or not other.fingerprint or file.fingerprint == other.fingerprint:
            return False
        shared = marked_lengths(min(file.fingerprint.packets, other.fingerprint.packets))[-1]
        return self._moves(file.path, shared)


def _is_under_another_name(file: Inspection, place: Recording | None, known: Recording) -> bool:
    """Whether a file is where `known` was counted, though its path gave another camera or time back then."""
    if place is None or known.camera not in (place.camera, *names_in(file.path).all):
        return False
    is_beside_it = Path(known.path).with_suffix("") == Path(place.path).with_suffix("")
    is_renamed = known.camera != place.camera and Path(known.path).stem == Path(place.path).stem
    return is_beside_it or (is_renamed and abs(place.start - known.start) <= TOLERATED_OVERLAP)


def _marks(file: Inspection) -> str:
    """Return the text that stands for a video's packets. That of its beginning is a prefix of it."""
    return file.opening.marks if file.opening else ""


def _is_beginning_of(shorter: Inspection, longer: Inspection) -> bool:
    return _marks(longer).startswith(_marks(shorter))


def _with_source(placement: Placement, source: str) -> Placement:
    return replace(placement, recording=replace(placement.recording, source=source))
