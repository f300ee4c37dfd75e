"""What a job's own processes do: probe its file, and run a pass of its nodes. They write to its record themselves."""

from __future__ import annotations

import os
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from facestream.errors import FacestreamError, UnreadableError, WorkerDiedError
from facestream.inference.serving import end_if_orphaned
from facestream.settings import Settings
from facestream.tasks.causes import as_cause
from facestream.tasks.contract import Kind, Result
from facestream.tasks.deciding import check_needs
from facestream.tasks.folder import JobFolder, SupersededError
from facestream.tasks.media.info import MediaInfo
from facestream.tasks.outputs import finished_outputs, new_draft, publish
from facestream.tasks.records import Cause, Job, Status
from facestream.times import wall_clock

if TYPE_CHECKING:
    from facestream.session.opening import OpenSite

_PROGRESS_SECONDS = 0.5


@dataclass(frozen=True)
class JobInHand:
    """One run of a job. Its methods raise SupersededError once the job is no longer in that run."""

    settings: Settings
    folder: JobFolder
    id: str
    run: str

    def read(self) -> Job:
        return self.folder.read_own(self.id, self.run)

    def changing(self) -> AbstractContextManager[Job]:
        return self.folder.changing(self.id, self.run)


def as_failure(error: BaseException) -> Cause:
    if isinstance(error, WorkerDiedError):
        return Cause(detail=str(error), code="crashed")
    return Cause.of(as_cause(error))


def probe_source(in_hand: JobInHand) -> MediaInfo:
    from facestream.tasks.media.probing import probe

    try:
        return probe(in_hand.folder.unchanged_source_of(in_hand.read()))
    except UnreadableError as error:
        raise UnreadableError(str(error), error.code or "not_a_video") from None


def run_nodes(in_hand: JobInHand, nodes: Sequence[str]) -> None:
    """Run nodes that have one input. If this raises, those that have not ended fail with its error."""
    try:
        _RunningNodes(in_hand, nodes).run()
    except OSError as error:
        raise as_cause(error) from None


def score_node(folder: JobFolder, job: Job, node: str, outputs: Sequence[Path]) -> float | None:
    return job.graph.task_of(node).score(_input_of(folder, job, node), outputs)


def _input_of(folder: JobFolder, job: Job, node: str) -> Path:
    """The file that a node reads."""
    if feeder := job.graph.feeder_of(node):
        return folder.outputs_of(job) / job.nodes[feeder].outputs[0].path
    return folder.unchanged_source_of(job)


class _RunningNodes:
    def __init__(self, in_hand: JobInHand, nodes: Sequence[str]) -> None:
        self._in_hand = in_hand
        self._job = in_hand.read()
        self._nodes = nodes
        self._drafts: dict[str, Path] = {}
        self._shares: dict[str, float] = {}
        self._unrecorded: list[Exception] = []
        self._began = time.monotonic()

    def run(self) -> None:
        from facestream.tasks.media.probing import probe
        from facestream.tasks.passes import Pass

        folder = self._in_hand.folder
        original = folder.unchanged_source_of(self._job)
        source = _input_of(folder, self._job, self._nodes[0])
        media = self._job.media if source == original else probe(source)
        assert media
        with self._in_hand.changing() as job:
            tasks = {}
            # After a crash the pool calls again, and some may have ended before it.
            for node in (node for node in self._nodes if job.nodes[node].status is Status.RUNNING):
                task = job.graph.task_of(node)
                check_needs(job, node, task.needs, media)
                if job.nodes[node].status is Status.RUNNING:
                    tasks[node] = task
                    self._drafts[node] = new_draft(folder.outputs_of(job), job.run, node)
        with self._reporting():
            Pass(
                tasks=tasks,
                drafts=self._drafts,
                source=source,
                media=media,
                original=original,
                settings=self._in_hand.settings,
                site=self._site,
                on_progress=self._shares.__setitem__,
                on_end=self._end,
            ).run()
        if self._unrecorded:
            raise self._unrecorded[0]

    @contextmanager
    def _site(self) -> Iterator[OpenSite]:
        from facestream.session.opening import open_site

        # The list of features lies in a layer above, and a count needs every one of them.
        features = resolve_name("facestream.features:FEATURES")
        site = open_site(self._in_hand.settings, wall_clock, features, create=False, adopt=False)
        with closing(site):
            yield site.acting_as(self._job.submitted_by)

    def _end(self, node: str, outcome: Result | FacestreamError) -> None:
        try:
            if isinstance(outcome, FacestreamError):
                self._fail(node, outcome)
                return
            try:
                self._finish(node, outcome)
            except Exception as error:
                self._fail(node, as_cause(error))
        except Exception as error:
            self._unrecorded.append(error)

    def _finish(self, node: str, result: Result) -> None:
        task = self._job.graph.task_of(node)
        outputs = finished_outputs(self._drafts[node], node)
        self._in_hand.folder.unchanged_source_of(self._job)
        if result.answer not in (task.answers or (None,)):
            raise FacestreamError(f"its task answered {result.answer!r}, which is not one of its answers", "bug")
        if task.gives() in (Kind.VIDEO, Kind.AUDIO) and len(outputs) != 1:
            raise FacestreamError(f"its task wrote {len(outputs)} files, where a {task.gives()} is one", "bug")
        with self._in_hand.changing() as job:
            publish(self._drafts[node])
            state = job.nodes[node]
            state.status = Status.DONE
            state.share_done = 1
            state.seconds = round(time.monotonic() - self._began, 3)
            state.kind = task.gives()
            state.outputs = outputs
            state.answer = result.answer
            state.facts = list(result.facts)
            state.warnings = list(result.warnings)

    def _fail(self, node: str, error: FacestreamError) -> None:
        # First, since the record may need the room.
        shutil.rmtree(self._drafts[node], ignore_errors=True)
        with self._in_hand.changing() as job:
            job.nodes[node].status = Status.FAILED
            job.nodes[node].failure = Cause.of(error)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        has_ended = threading.Event()
        reporter = threading.Thread(target=self._report, args=(has_ended, os.getppid()))
        reporter.start()
        try:
            yield
        finally:
            has_ended.set()
            reporter.join()

    def _report(self, has_ended: threading.Event, parent: int) -> None:
        reported: dict[str, float] = {}
        while not has_ended.wait(_PROGRESS_SECONDS):
            # If its worker was killed, another is about to run the same nodes.
            end_if_orphaned(parent)
            shares = {node: round(min(max(share, 0), 1), 2) for node, share in self._shares.copy().items()}
            if shares != reported:
                reported = shares
                with suppress(OSError, SupersededError), self._in_hand.changing() as job:
                    for node, share in shares.items():
                        if job.nodes[node].status is Status.RUNNING:
                            job.nodes[node].share_done = share
