"""Giving one file its camera and its time."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from facestream.errors import UnreadableError
from facestream.ingest.naming import Named, Namer
from facestream.records import Recording
from facestream.session.session import Session
from facestream.sources.camera_names import names_in
from facestream.sources.capture_time import Basis, DoubtfulTimeError, Timing, capture_time, own_time, resolve_time
from facestream.sources.discovery import printable
from facestream.sources.inspection import Inspection
from facestream.sources.layout import TOLERATED_OVERLAP, Placement
from facestream.sources.patterns import PathPattern
from facestream.times import MINUTE, Time
from facestream.writer.recordings import FORGOTTEN_PATH

_READ_FROM_PATH = (Basis.NAME, Basis.FOLDERS, Basis.PATTERN)
_CHOSEN_BY_USER = (Basis.START, Basis.PATTERN, Basis.SEQUENTIAL)


@dataclass(frozen=True)
class Choices:
    """What the user has said of the files of one count, in place of what their names and times would say."""

    camera: str | None = None
    start: Time | None = None
    sequential: bool = False
    redo: bool = False
    pattern: PathPattern | None = None


class Placer:
    """Places the files of one count, which are at `paths`."""

    def __init__(self, session: Session, choices: Choices, paths: Iterable[Path]) -> None:
        self._session = session
        self._choices = choices
        self.namer = Namer(session, choices.camera, choices.pattern, paths)

    def place(self, file: Inspection, known: Recording | None) -> Placement:
        """Decide a file's camera and time. `known` is the recording that an earlier run counted it as, if any.

        A known file keeps its camera and time unless it is redone. Raises UnreadableError if either is in doubt.
        """
        if known is None:
            return self._afresh(file, file.source)
        if self._choices.redo:
            return self._afresh(file, known.source)
        # Only the longest file holds every sighting.
        is_better = file.duration > known.duration or known.path == FORGOTTEN_PATH
        path = printable(file.path) if is_better else known.path
        recording = replace(known, path=path, duration=file.duration, digest=file.source, fingerprint=file.fingerprint)
        fresh = self._if_readable(file)
        return Placement(file, recording, Basis.EARLIER_RUN, guessed=bool(fresh and fresh.guessed))

    def place_if_new(self, file: Inspection) -> Recording | None:
        """Return where the file would go if it were new, or None if that cannot be told."""
        fresh = self._if_readable(file)
        return fresh.recording if fresh else None

    def warning_about(self, placement: Placement) -> str | None:
        """Say so if an earlier run put a file elsewhere than its path now would."""
        counted = placement.recording
        if placement.basis is not Basis.EARLIER_RUN or counted.path != printable(placement.file.path):
            return None
        fresh = self._if_readable(placement.file)
        if fresh is None:
            return None
        changes = []
        # A name that is not in the path was the user's own choice.
        if fresh.recording.camera != counted.camera and counted.camera in names_in(placement.file.path).all:
            changes.append(f"camera {fresh.recording.camera}")
        is_moved = abs(fresh.recording.start - counted.start) > (MINUTE if fresh.guessed else TOLERATED_OVERLAP)
        if is_moved and fresh.basis in _READ_FROM_PATH and counted.time_from not in _CHOSEN_BY_USER:
            changes.append(self._session.local(fresh.recording.start).isoformat(" ", "seconds"))
        if not changes:
            return None
        return f"it stays as it was counted, but its path now gives {', '.join(changes)}; --redo moves it"

    def _if_readable(self, file: Inspection) -> Placement | None:
        with suppress(UnreadableError):
            return self._afresh(file, file.source)
        return None

    def _afresh(self, file: Inspection, source: str) -> Placement:
        named = self.namer.name(file.path)
        timing = self._timing(file, named)
        path = printable(file.path)
        recording = Recording(source, path, named.camera, timing.start, file.duration, file.source, file.fingerprint)
        return Placement(file, recording, timing.basis, timing.is_guess)

    def _timing(self, file: Inspection, named: Named) -> Timing:
        zone = self._session.settings.timezone
        if self._choices.start is not None:
            return Timing(self._choices.start, Basis.START)
        if named.pattern and named.moment:
            return Timing(resolve_time(named.moment, zone, file), Basis.PATTERN, named.pattern.is_rough)
        if named.pattern and named.pattern.denies_time:
            return own_time(file, zone)
        try:
            return capture_time(file, zone, self._session.clock())
        except DoubtfulTimeError:
            # The user has asked for made-up times where there is no sure one.
            if self._choices.sequential:
                return own_time(file, zone)
            raise
