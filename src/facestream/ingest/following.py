"""Counting without end: live cameras, and files as they arrive."""

import os
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from facestream.errors import StoppedError
from facestream.inference.bugs import WorkerBugError
from facestream.inference.pool import WorkerPool
from facestream.inference.worker import try_models, with_observer
from facestream.ingest.count import RunResult, turned_away_by
from facestream.ingest.execution import run_plan
from facestream.ingest.live import LiveRunner
from facestream.ingest.plan import Choices, FileResult, Plan, Progress, Status, make_plan
from facestream.records import Observation, Recording
from facestream.session.inference import Inference
from facestream.session.opening import OpenSite
from facestream.session.refitting import keep_code_length
from facestream.session.session import Session
from facestream.sources.layout import OverlapError
from facestream.sources.reading.readers import while_reading
from facestream.sources.watching import Watch
from facestream.times import HOUR
from facestream.writer.cameras import Followed, note_states
from facestream.writer.commit_loop import CommitLoop
from facestream.writer.writer import Writer

_IDLE_SECONDS = 0.25
_TELLING_SECONDS = 60


def follow(
    site: OpenSite,
    cameras: Mapping[str, str],
    files: Sequence[str | os.PathLike[str]] | Watch,
    choices: Choices,
    progress: Progress,
) -> RunResult:
    """Until the site's `stopping` is set. The result lists only the files that failed."""
    with site.client.counting():
        keep_code_length(site.session, site.pinned, site.client)
        with (
            site.client.writer() as writer,
            site.inference.workers(),
            # The cameras have workers of their own, which no file can hold up. A worker starts only when it is needed.
            closing(WorkerPool(site.session.settings.workers)) as pool,
            writer.out_of_step(),
        ):
            writer.turned_away.clear()
            # So that no frame is shed while the models load.
            for loaded in [pool.submit(try_models, site.inference.recipe) for _ in range(min(len(cameras), pool.size))]:
                loaded.result()
            site.pinned.remember_pack()
            work = partial(with_observer, site.inference.recipe)
            with closing(LiveRunner(cameras, site.session.settings, pool, work, progress.notice)) as live:
                interleaver = _Interleaver(site.session, site.inference, site.stopping, writer, live, progress)
                with suppress(StoppedError), while_reading(interleaver.serve_or_stop):
                    if not isinstance(files, Watch):
                        interleaver.count(files, choices)
                    while not site.stopping.is_set():
                        if isinstance(files, Watch):
                            files.try_again_later(interleaver.count(files.arrived(), choices))
                            interleaver.report_problems(files.problems)
                        interleaver.serve_cameras(_IDLE_SECONDS)
            interleaver.store(live.rest())
            writer.end_input()
            frames = {camera.name: (camera.frames, camera.shed) for camera in live.cameras}
            return RunResult(list(interleaver.failed.values()), 0, turned_away_by(writer), frames, live.set_aside)


def _failure(path: Path, cause: str) -> FileResult:
    return FileResult(path, Status.FAILED, note=cause)


def _plans(
    session: Session,
    inference: Inference,
    stopping: threading.Event,
    sources: Sequence[str | os.PathLike[str]],
    choices: Choices,
    progress: Progress,
) -> Iterator[Plan]:
    """A file whose guessed time collides must not keep out the others that came with it."""
    try:
        yield make_plan(session, inference, stopping, sources, choices, progress)
    except OverlapError as error:
        if len(sources) == 1:
            yield Plan([_failure(Path(sources[0]), str(error))])
        for source in sources if len(sources) > 1 else ():
            yield from _plans(session, inference, stopping, [source], choices, progress)


class _Interleaver(Progress):
    """Interleaves live cameras with files, on one thread and one writer.

    It is the files' `Sink` and their `Progress`, so that their count keeps calling it. It serves the cameras then.
    """

    def __init__(
        self,
        session: Session,
        inference: Inference,
        stopping: threading.Event,
        writer: Writer,
        live: LiveRunner,
        progress: Progress,
    ) -> None:
        self._session = session
        self._inference = inference
        self._stopping = stopping
        self._writer = writer
        self._live = live
        self._progress = progress
        self.failed: dict[Path, FileResult] = {}
        self._commits = CommitLoop(writer.run_housekeeping)
        self._told = 0.0
        self._noted: dict[str, Followed] = {}
        self._shed_told = Counter[str]()

    def count(self, sources: Sequence[str | os.PathLike[str]], choices: Choices) -> set[Path]:
        """Returns the files whose reading hung."""
        stalled = set[Path]()
        for plan in _plans(self._session, self._inference, self._stopping, sources, choices, self) if sources else ():
            self._progress.planned(plan.files)
            self.report([file for file in plan.files if file.status is Status.FAILED])
            readable = [file for file in plan.files if file.status is not Status.FAILED]
            work = partial(with_observer, self._inference.recipe)
            # The file's note shows the bug. Ending here would end every restart too, for as long as the file stays.
            with suppress(WorkerBugError):
                run_plan(self._session, self._stopping, plan, work, self, self._inference.pool, self)
            self.report(readable)
            stalled.update(plan.stalled)
        return stalled

    def report(self, files: Sequence[FileResult]) -> None:
        for file in files:
            self.failed.pop(file.path, None)
        self.failed |= {file.path: file for file in files if file.status is Status.FAILED}
        if files:
            self._progress.counted(files)

    def report_problems(self, problems: Mapping[Path, str]) -> None:
        """Report as failed the paths that a watch cannot read, unless that is known already."""
        self.report([_failure(path, cause) for path, cause in problems.items() if path not in self.failed])

    def serve_cameras(self, seconds: float = 0) -> None:
        self.store(self._live.seen(seconds))
        if self._commits.commit_if_due():
            self._note_states()
            self._tell_of_shedding()

    def serve_or_stop(self) -> None:
        if self._stopping.is_set():
            raise StoppedError
        self.serve_cameras()

    def store(self, live: Sequence[Observation]) -> None:
        if live:
            self._writer.prefetch_shortlists(live)
        for observation in live:
            # A live slice is never a replay. If its time has been counted already, the clock was set back.
            while self._writer.touches_receipt(slice_ := observation.slice):
                observation = replace(observation, slice=replace(slice_, source=f"{slice_.source}'"))
            self._writer.add(observation)

    def begin(self, recording: Recording) -> None:
        self._writer.begin(recording)

    def prefetch_shortlists(self, observations: Sequence[Observation]) -> None:
        self.serve_cameras()
        self._writer.prefetch_shortlists(observations)

    def add(self, observation: Observation) -> None:
        self._writer.add(observation)

    def finish(self, recording: Recording) -> None:
        self._writer.finish(recording)

    def run_housekeeping(self) -> None:
        self.serve_cameras()
        self._writer.commit()

    def reading(self, files_read: int, files: int) -> None:
        self.serve_cameras()

    def _tell_of_shedding(self) -> None:
        now = time.monotonic()
        shed = Counter({camera.name: camera.shed for camera in self._live.cameras})
        if shed != self._shed_told and now - self._told >= _TELLING_SECONDS:
            lately = ", ".join(f"{count:,} of {name}" for name, count in (shed - self._shed_told).items())
            self._progress.notice(f"The workers cannot keep up, so frames were shed: {lately}.")
            self._shed_told = shed
            self._told = now

    def _note_states(self) -> None:
        """When they change, and each hour, so that a camera which stays down is not forgotten."""
        now = self._session.clock()
        changed = {}
        for camera in self._live.cameras:
            last = self._noted.get(camera.name)
            problem = camera.problem
            if last is None or last[:2] != (problem, camera.shed) or abs(now - last.noted) > HOUR:
                changed[camera.name] = Followed(problem, camera.shed, now)
        if changed:
            note_states(self._session.store, changed)
            self._noted |= changed
