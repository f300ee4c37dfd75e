"""Deciding, before anything is counted, each file's camera, time and fate."""

import os
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TypeVar

from facestream.errors import FacestreamError, StoppedError, UnreadableError, UsageError
from facestream.inference.bugs import WorkerBugError
from facestream.ingest.kinship import Kinship
from facestream.ingest.late_recordings import late_recordings, overlap
from facestream.records import Fingerprint, Recording
from facestream.session.inference import Inference
from facestream.session.session import Session
from facestream.sources.capture_time import Basis, capture_time
from facestream.sources.discovery import camera_of, find_files, printable
from facestream.sources.inspection import Inspection, inspect_file, moves_within
from facestream.sources.layout import Placement, lay_out, refuse_overlaps
from facestream.sources.patterns import PathPattern
from facestream.sources.prefixes import Opening, Prefixes
from facestream.sources.reading.readers import StalledError, while_reading
from facestream.times import SECOND, Time
from facestream.writer.recordings import FORGOTTEN_PATH, all_recordings, recordings_during

Result = TypeVar("Result")

# For each worker. Live cameras wait behind these.
_INSPECTED_AHEAD = 3
_WAITING_SECONDS = 0.25


class Status(StrEnum):
    NEW = "new"
    RESUMED = "resumed"
    REDONE = "redone"
    ALREADY_COUNTED = "already counted"
    COPY = "copy"
    FAILED = "failed"


@dataclass
class FileResult:
    path: Path
    status: Status
    camera: str | None = None
    start: datetime | None = None
    time_from: str | None = None
    seconds: float = 0
    note: str | None = None
    """Why it failed, what it is a copy of, or a warning."""
    damaged: bool = False


@dataclass
class Plan:
    files: list[FileResult]
    work: list[tuple[Placement, FileResult]] = field(default_factory=list)
    passed_over: int = 0
    openings: list[tuple[str, Fingerprint, Opening]] = field(default_factory=list)
    """How its videos begin, to be noted under their recordings' sources."""
    bug: WorkerBugError | None = None
    """The first that a worker met. It is raised once the other files have been counted."""
    stalled: list[Path] = field(default_factory=list)
    """Files whose reading hung. They may do better later, though they have not changed."""

    def note_failure(self, result: FileResult, error: FacestreamError) -> None:
        result.status = Status.FAILED
        result.note = str(error)
        if isinstance(error, WorkerBugError):
            self.bug = self.bug or error.about(printable(result.path))
        if isinstance(error, StalledError):
            self.stalled.append(result.path)


class Progress:
    """Override what you want to hear of."""

    def reading(self, files_read: int, files: int) -> None: ...

    def planned(self, files: Sequence[FileResult]) -> None: ...

    def counting(self, seconds_counted: float, seconds: float) -> None: ...

    def waiting(self, frames_stored: int, frames: int) -> None: ...

    def counted(self, files: Sequence[FileResult]) -> None:
        """In a count without end: these have been dealt with."""

    def notice(self, message: str) -> None:
        """In a count without end, and from any thread: a camera has come or gone, or frames were not counted."""


@dataclass(frozen=True)
class Choices:
    camera: str | None = None
    start: Time | None = None
    sequential: bool = False
    redo: bool = False
    pattern: PathPattern | None = None


def camera_name(given: str) -> str:
    if not given.strip():
        raise UsageError("a camera's name cannot be empty")
    return printable(given.strip())


def make_plan(
    session: Session,
    inference: Inference,
    stopping: threading.Event,
    sources: Iterable[str | os.PathLike[str]],
    choices: Choices,
    progress: Progress,
) -> Plan:
    with while_reading(partial(_stop_if_asked, stopping)):
        found = find_files(sources)
    plan = Plan([FileResult(path, Status.FAILED, note=cause) for path, cause in found.problems], [], found.passed_over)
    placements = []
    known_by_source: dict[str, Recording] = {}
    done = 0
    kinship = Kinship(
        session.store, partial(_moves, session, inference, stopping, lambda: progress.reading(done, len(found.files)))
    )
    for done, (path, inspection) in enumerate(inspections(inference, found.files), 1):
        try:
            file, prefixes = result_of(stopping, inspection, partial(progress.reading, done - 1, len(found.files)))
            own_place = _own_place(session, file, choices) if file.opening else None
            if known := kinship.counted_as(file, prefixes, own_place):
                known_by_source[known.source] = known
            placements.append(_place(session, file, choices, known))
        except (UnreadableError, WorkerBugError) as error:
            plan.files.append(FileResult(path, Status.FAILED))
            plan.note_failure(plan.files[-1], error)
        progress.reading(done, len(found.files))

    placements = _without_copies(kinship.joined(placements), plan)
    if choices.redo:
        placements = _without_beginnings(placements, known_by_source, plan)
    if choices.start is not None:
        # One start for several files of a camera is a guess about all but one of them.
        files = Counter(placement.recording.camera for placement in placements)
        placements = [replace(p, guessed=choices.sequential or files[p.recording.camera] > 1) for p in placements]
    redone = known_by_source.keys() & {p.recording.source for p in placements} if choices.redo else set()
    counted = all_recordings(session.store).values() if choices.sequential else _beside_guesses(session, placements)
    standing = [recording for recording in counted if recording.source not in redone]
    if choices.sequential:
        now = session.clock() if choices.start is None else None
        placements = lay_out(placements, standing, session.settings.visit_gap, now)
    with while_reading(partial(_stop_if_asked, stopping)):
        late = late_recordings(session.store, standing, placements)
    refuse_overlaps(
        placements, (replace(own, start=own.start - own.duration) if own in late else own for own in standing)
    )

    for placement in placements:
        result = _describe(session, placement, placement.recording.source in redone)
        if result.status is Status.NEW and (over := [own for own in late if overlap(own, placement.recording)]):
            result.note = f"{over[0].path} was counted at this time too, by its end; --redo moves it back"
        plan.files.append(result)
        if placement.file.fingerprint and placement.file.opening:
            plan.openings.append((placement.recording.source, placement.file.fingerprint, placement.file.opening))
        if result.status is not Status.ALREADY_COUNTED:
            plan.work.append((placement, result))
    return plan


def result_of(stopping: threading.Event, work: Future[Result], meanwhile: Callable[[], None]) -> Result:
    """Wait for a worker, unless the site is stopped first."""
    while not wait([work], _WAITING_SECONDS).done:
        _stop_if_asked(stopping)
        meanwhile()
    _stop_if_asked(stopping)
    return work.result()


def _stop_if_asked(stopping: threading.Event) -> None:
    if stopping.is_set():
        raise StoppedError


def inspections(
    inference: Inference, paths: Iterable[Path]
) -> Iterator[tuple[Path, Future[tuple[Inspection, Prefixes]]]]:
    ahead = deque[tuple[Path, Future[tuple[Inspection, Prefixes]]]]()
    pool = inference.pool
    try:
        for path in paths:
            ahead.append((path, pool.submit(inspect_file, path)))
            if len(ahead) > _INSPECTED_AHEAD * pool.size:
                yield ahead.popleft()
        while ahead:
            yield ahead.popleft()
    finally:
        for _, inspection in ahead:
            inspection.cancel()


def _moves(
    session: Session,
    inference: Inference,
    stopping: threading.Event,
    meanwhile: Callable[[], None],
    path: Path,
    packets: int,
) -> bool:
    work = inference.pool.submit(moves_within, path, packets, session.settings.smallest_face)
    return result_of(stopping, work, meanwhile)


def _own_place(session: Session, file: Inspection, choices: Choices) -> Recording | None:
    """Where the file would go if it were new, if that can be told."""
    with suppress(UnreadableError):
        return _place(session, file, choices, None).recording
    return None


def _beside_guesses(session: Session, placements: Sequence[Placement]) -> Iterator[Recording]:
    """What earlier runs counted on the same cameras, around the times that are guessed."""
    guessed: dict[str, list[Recording]] = defaultdict(list)
    for placement in placements:
        if placement.movable:
            guessed[placement.recording.camera].append(placement.recording)
    for camera, own in guessed.items():
        # A photo is taken to last a second.
        start = min(r.start for r in own) - SECOND
        end = max(r.end for r in own) + SECOND
        yield from recordings_during(session.store, camera, start, end)


def _place(session: Session, file: Inspection, choices: Choices, known: Recording | None) -> Placement:
    earlier = None if choices.redo else known
    named_camera, named_time = choices.pattern.read(file.path) if choices.pattern else (None, None)
    if choices.start is not None:
        start = choices.start
        basis = Basis.START
    else:
        try:
            start, basis = capture_time(file, session.settings.timezone, named_time)
        except UnreadableError:
            if not earlier:
                raise
            start = earlier.start
            basis = Basis.EARLIER_RUN
    guessed = basis.is_guess or (basis is Basis.PATTERN and choices.pattern is not None and choices.pattern.is_rough)
    source = known.source if known else file.source
    camera = choices.camera or named_camera or camera_of(file.path)
    recording = Recording(source, printable(file.path), camera, start, file.duration, file.source, file.fingerprint)
    if earlier:
        # Only the longest file holds every sighting.
        is_better = recording.duration > earlier.duration or earlier.path == FORGOTTEN_PATH
        path = recording.path if is_better else earlier.path
        recording = replace(recording, path=path, camera=earlier.camera, start=earlier.start)
    return Placement(file, recording, Basis.EARLIER_RUN if earlier else basis, guessed)


def _without_copies(placements: list[Placement], plan: Plan) -> list[Placement]:
    """Of files with the same content, keep the longest, and then the one whose time is known best."""
    originals: dict[str, Placement] = {}
    for placement in sorted(placements, key=lambda placement: (-placement.file.duration, placement.guessed)):
        original = originals.setdefault(placement.recording.source, placement)
        if original is not placement:
            plan.files.append(
                FileResult(placement.file.path, Status.COPY, note=f"same as {printable(original.file.path)}")
            )
    return [placement for placement in placements if originals[placement.recording.source] is placement]


def _without_beginnings(placements: list[Placement], known: Mapping[str, Recording], plan: Plan) -> list[Placement]:
    """Redoing a shorter copy would delete the sightings of the rest, and not count them again."""
    whole = []
    for placement in placements:
        counted = known.get(placement.recording.source, placement.recording)
        if counted.duration > placement.recording.duration:
            note = f"it is only the beginning of {counted.path}; redo that one"
            plan.files.append(FileResult(placement.file.path, Status.FAILED, note=note))
        else:
            whole.append(placement)
    return whole


def _describe(session: Session, placement: Placement, redone: bool) -> FileResult:
    file = placement.file
    recording = placement.recording
    status = Status.REDONE if redone else Status.NEW
    note = None
    if placement.basis is Basis.EARLIER_RUN:
        finished = session.store.receipts(recording.source).covers(recording.start, recording.end)
        status = Status.ALREADY_COUNTED if finished else Status.RESUMED
        note = None if recording.path == printable(file.path) else f"same as {recording.path}"
    seconds = 0 if file.still else file.duration / SECOND
    return FileResult(
        file.path, status, recording.camera, session.local(recording.start), placement.basis, seconds, note
    )
