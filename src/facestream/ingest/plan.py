"""Deciding, before anything is counted, each file's camera, time and fate."""

import os
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TypeVar

from facestream.errors import FacestreamError, StoppedError, UnreadableError, UsageError
from facestream.inference.bugs import WorkerBugError
from facestream.ingest.clashes import named_differently, simultaneous
from facestream.ingest.kinship import Kinship
from facestream.ingest.late_recordings import ByTime, late_recordings
from facestream.ingest.later_tracks import place_later_track
from facestream.ingest.placing import Choices, Placer
from facestream.quotas.gate import QuotaGate
from facestream.quotas.limits import QuotaError
from facestream.records import Fingerprint, Recording
from facestream.session.inference import Inference
from facestream.session.session import Session
from facestream.sources.capture_time import Basis
from facestream.sources.discovery import find_files, printable
from facestream.sources.inspection import Inspection, inspect_file, moves_within
from facestream.sources.layout import Placement, lay_out, refuse_overlaps
from facestream.sources.prefixes import Opening, Prefixes
from facestream.sources.reading.readers import StalledError, while_reading
from facestream.times import SECOND
from facestream.writer.recordings import all_recordings, recordings_during

Result = TypeVar("Result")

# For each worker. Live cameras wait behind these.
_INSPECTED_AHEAD = 3
_WAITING_SECONDS = 0.25


class Status(StrEnum):
    """What a count does with a file."""

    NEW = "new"
    RESUMED = "resumed"
    REDONE = "redone"
    ALREADY_COUNTED = "already counted"
    COPY = "copy"
    FAILED = "failed"


@dataclass
class FileResult:
    """What is reported of one file: its fate, its camera, when it began and how that is known."""

    path: Path
    status: Status
    camera: str | None = None
    start: datetime | None = None
    time_from: str | None = None
    seconds: float = 0
    note: str | None = None
    """Why it failed, what it is a copy of, or a warning."""
    damaged: bool = False
    warning: str | None = None
    """Why its camera or time may be wrong, though it is not refused."""
    source: str | None = field(default=None, repr=False, compare=False)
    """What the store keeps its sightings under."""
    quota_code: str | None = field(default=None, repr=False, compare=False)
    """The code of the error, if it failed at a quota."""


@dataclass
class Plan:
    """What a count will do. `files` has a result for every file, and `work` those that are to be counted."""

    files: list[FileResult]
    work: list[tuple[Placement, FileResult]] = field(default_factory=list)
    passed_over: int = 0
    openings: list[tuple[str, Fingerprint, Opening]] = field(default_factory=list)
    """How its videos begin, to be noted under their recordings' sources."""
    bug: WorkerBugError | None = None
    """The first that a worker met. It is raised once the other files have been counted."""
    stalled: list[Path] = field(default_factory=list)
    """Files whose reading hung. They may do better later, though they have not changed."""
    over_quota: dict[Path, str] = field(default_factory=dict)
    """Files that a quota has kept from being counted, each with its camera."""

    def note_failure(self, result: FileResult, error: FacestreamError) -> None:
        """Mark a file as failed, with the error as its note. A bug, a stall or a quota is remembered too."""
        result.status = Status.FAILED
        result.note = str(error)
        if isinstance(error, WorkerBugError):
            self.bug = self.bug or error.about(printable(result.path))
        if isinstance(error, StalledError):
            self.stalled.append(result.path)
        if isinstance(error, QuotaError) and result.camera:
            result.quota_code = error.code
            self.over_quota[result.path] = result.camera

    def keep_to_quotas(self, gate: QuotaGate) -> None:
        """Take out of the work, as failed, the files that the site has no room or no camera's place for."""
        for placement, result in self.work:
            if refusal := gate.refusal(placement.recording.camera):
                self.note_failure(result, refusal)
        self.work = [(placement, result) for placement, result in self.work if result.status is not Status.FAILED]


class Progress:
    """Hears how a count is going. Every method does nothing: override those that you want."""

    def reading(self, files_read: int, files: int) -> None:
        """So many of the files have been read, before any is counted."""

    def planned(self, files: Sequence[FileResult]) -> None:
        """The plan is made, and this is what it says of each file."""

    def counting(self, seconds_counted: float, seconds: float) -> None:
        """So many seconds of the recordings have been counted."""

    def waiting(self, frames_stored: int, frames: int) -> None:
        """So many of the frames that were sent to a cluster have been stored."""

    def repacking(self, stage: str, done: float, total: float) -> None:
        """A repack has done so much of a stage. The total is 0 for one that cannot tell."""

    def training(self, stage: str, done: float, total: float) -> None:
        """A training has done so much of a stage. The total is 0 for one that cannot tell."""

    def counted(self, files: Sequence[FileResult]) -> None:
        """In a count without end: these files have been dealt with."""

    def notice(self, message: str) -> None:
        """In a count without end, and from any thread: a camera has come or gone, or frames were not counted.

        In a training: photos are left out, or it goes on from a checkpoint.
        """


def camera_name(given: str) -> str:
    """Return a camera's name as it is stored: trimmed and printable. Raises UsageError if it is empty."""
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
    """Find and inspect the files under `sources`, and decide for each whether, where and when it is counted.

    A file that cannot be read is noted as failed, and the rest go on. Files whose guessed times overlap on one camera
    are refused with an error. Raises StoppedError once `stopping` is set.
    """
    with while_reading(partial(_stop_if_asked, stopping)):
        found = find_files(sources)
    failed = [FileResult(path, Status.FAILED, note=cause) for path, cause in found.problems]
    plan = Plan(failed, passed_over=found.passed_over)

    placer = Placer(session, choices, found.files)
    placements, known_by_source = _inspect_and_place(session, inference, stopping, found.files, placer, progress, plan)
    placements = _without_copies(placements, plan)
    redone = set[str]()
    if choices.redo:
        placements = _without_beginnings(placements, known_by_source, plan)
        redone = known_by_source.keys() & {placement.recording.source for placement in placements}
    placements, late = _fit_among_counted(session, stopping, placements, choices, redone)
    clashes = named_differently(placements, placer.namer) | simultaneous(session, placements, redone, placer.namer)

    for placement in map(_with_origin_of_time, placements):
        clash = clashes.get(placement.recording.source)
        if clash and clash.refuses:
            plan.files.append(FileResult(placement.file.path, Status.FAILED, note=clash.advice))
            continue
        result = _describe(session, placement, placement.recording.source in redone)
        result.warning = clash.advice if clash else placer.warning_about(placement)
        if result.status is Status.NEW and (overlapping := late.overlapping(placement.recording)):
            result.note = f"{overlapping[0].path} was counted at this time too, by its end; --redo moves it back"
        plan.files.append(result)
        if placement.file.fingerprint and placement.file.opening:
            plan.openings.append((placement.recording.source, placement.file.fingerprint, placement.file.opening))
        if result.status is not Status.ALREADY_COUNTED:
            plan.work.append((placement, result))
        _add_later_tracks(session, placer, placement, plan, redo=choices.redo)
    return plan


def _add_later_tracks(session: Session, placer: Placer, first: Placement, plan: Plan, *, redo: bool) -> None:
    """Give each further video track of a file a result of its own, and work unless it has been counted."""
    for track in first.file.later_tracks:
        if isinstance(track, UnreadableError):
            plan.files.append(FileResult(first.file.path, Status.FAILED, note=str(track)))
            continue
        placement, is_known = place_later_track(session.store, placer.namer, first, track, redo=redo)
        result = _describe(session, placement, redone=is_known and redo)
        plan.files.append(result)
        if result.status is not Status.ALREADY_COUNTED:
            plan.work.append((placement, result))


def _inspect_and_place(
    session: Session,
    inference: Inference,
    stopping: threading.Event,
    paths: Sequence[Path],
    placer: Placer,
    progress: Progress,
    plan: Plan,
) -> tuple[list[Placement], dict[str, Recording]]:
    """Give each file its camera, time and source. Those that cannot be read go into `plan` as failed.

    Returns the placements, and by source the recordings of earlier runs that these files turned out to be.
    """
    placements = []
    known_by_source: dict[str, Recording] = {}
    done = 0

    def report_progress() -> None:
        progress.reading(done, len(paths))

    kinship = Kinship(session.store, partial(_moves, session, inference, stopping, report_progress))
    for done, (path, inspection) in enumerate(inspections(inference, paths), 1):
        try:
            file, prefixes = result_of(stopping, inspection, partial(progress.reading, done - 1, len(paths)))
            place_if_new = placer.place_if_new(file) if file.opening else None
            if known := kinship.counted_as(file, prefixes, place_if_new):
                known_by_source[known.source] = known
            placements.append(placer.place(file, known))
        except (UnreadableError, WorkerBugError) as error:
            result = FileResult(path, Status.FAILED)
            plan.files.append(result)
            plan.note_failure(result, error)
        report_progress()
    return kinship.joined(placements), known_by_source


def _fit_among_counted(
    session: Session, stopping: threading.Event, placements: list[Placement], choices: Choices, redone: set[str]
) -> tuple[list[Placement], ByTime]:
    """Check guessed times against each other and against earlier runs, after laying the files in a row if asked to.

    `redone` holds the sources that are counted afresh, whose old places are free. Returns the placements, and the
    counted recordings that lie in their way only because they were placed late.
    """
    if choices.start is not None:
        # One start for several files of a camera is a guess about all but one of them.
        files_of_camera = Counter(placement.recording.camera for placement in placements)
        placements = [
            replace(placement, guessed=choices.sequential or files_of_camera[placement.recording.camera] > 1)
            for placement in placements
        ]
    counted = all_recordings(session.store).values() if choices.sequential else _beside_guesses(session, placements)
    staying = [recording for recording in counted if recording.source not in redone]
    if choices.sequential:
        now = session.clock() if choices.start is None else None
        placements = lay_out(placements, staying, session.settings.visit_gap, now)
    with while_reading(partial(_stop_if_asked, stopping)):
        late = set(late_recordings(session.store, staying, placements))
    # A late recording really ended at the time that is stored as its start.
    in_true_places = (
        replace(recording, start=recording.start - recording.duration) if recording in late else recording
        for recording in staying
    )
    refuse_overlaps(placements, in_true_places)
    return placements, ByTime(late)


def result_of(stopping: threading.Event, work: Future[Result], meanwhile: Callable[[], None]) -> Result:
    """Wait for a worker's result, and call `meanwhile` a few times a second. Raises StoppedError on `stopping`."""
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
    """Yield each path with its inspection to come, in order, while the workers keep a few files ahead.

    Inspections that were not yet yielded are cancelled when the iterator is closed.
    """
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
    """Ask a worker whether a video's picture changes within so many packets of its start."""
    work = inference.pool.submit(moves_within, path, packets, session.settings.smallest_face)
    return result_of(stopping, work, meanwhile)


def _beside_guesses(session: Session, placements: Sequence[Placement]) -> Iterator[Recording]:
    """Yield what earlier runs counted on the same cameras, around the times that are guessed."""
    guessed: dict[str, list[Recording]] = defaultdict(list)
    for placement in placements:
        if placement.movable:
            guessed[placement.recording.camera].append(placement.recording)
    for camera, recordings in guessed.items():
        # A photo is taken to last a second.
        start = min(recording.start for recording in recordings) - SECOND
        end = max(recording.end for recording in recordings) + SECOND
        yield from recordings_during(session.store, camera, start, end)


def _with_origin_of_time(placement: Placement) -> Placement:
    """Note in the recording where its start came from, now that nothing will move it. A known file keeps its own."""
    if placement.basis is Basis.EARLIER_RUN:
        return placement
    return replace(placement, recording=replace(placement.recording, time_from=str(placement.basis)))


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
    """Fail the files that are shorter than the recordings that they would redo, and return the others.

    Redoing a shorter copy would delete the sightings of the rest, and not count them again.
    """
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
    start = session.local(recording.start)
    return FileResult(
        file.path, status, recording.camera, start, placement.basis, seconds, note, source=recording.source
    )
