"""Counting without end: live cameras, and files as they arrive."""

import os
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from facestream.errors import StoppedError
from facestream.inference.bugs import WorkerBugError
from facestream.inference.remote.errors import PoolAwayError
from facestream.inference.worker import try_models, with_observer
from facestream.ingest.count import RunResult, turned_away_by
from facestream.ingest.execution import run_plan
from facestream.ingest.live import LiveRunner
from facestream.ingest.placing import Choices
from facestream.ingest.plan import FileResult, Plan, Progress, Status, make_plan
from facestream.quotas.gate import QuotaGate
from facestream.records import Observation, Recording
from facestream.session.in_flight import WithSitesRecipe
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
# The least time between two notices that frames were shed.
_SHEDDING_NOTICE_SECONDS = 60


def follow(
    site: OpenSite,
    cameras: Mapping[str, str],
    files: Sequence[str | os.PathLike[str]] | Watch,
    choices: Choices,
    progress: Progress,
) -> RunResult:
    """Count cameras, given by name and address, and files, until the site's `stopping` is set.

    `files` are counted once, or as they arrive if it is a `Watch`. The result lists only the files that failed.
    """
    with site.client.counting():
        keep_code_length(site.session, site.pinned, site.client)
        with (
            site.client.writer() as writer,
            site.inference.workers(),
            # The cameras have workers of their own, which no file can hold up. A worker starts only when it is needed.
            closing(site.inference.new_pool(site.session.settings.workers)) as pool,
            writer.out_of_step(),
        ):
            writer.turned_away.clear()
            # So that no frame is shed while the models load.
            workers_needed = min(len(cameras), pool.size)
            loads = [pool.submit(try_models, site.inference.recipe) for _ in range(workers_needed)]
            for load in loads:
                # The cameras' first slices say so, and the count goes on when a server answers.
                with suppress(PoolAwayError):
                    load.result()
            site.pinned.remember_pack()
            work = WithSitesRecipe(with_observer, site.inference)
            gate = QuotaGate(site.session, is_live=bool(cameras))
            # Free places go to the cameras in the order given, and not to whichever answers first.
            for camera in cameras:
                gate.camera_refusal(camera)
            live = LiveRunner(cameras, site.session.settings, pool, work, progress.notice, gate.slice_refusal)
            with closing(live):
                interleaver = _Interleaver(site.session, site.inference, site.stopping, writer, live, progress, gate)
                with suppress(StoppedError), while_reading(interleaver.serve_or_stop):
                    interleaver.run(files, choices)
            interleaver.add_live(live.rest())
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
    """Give one plan for all the sources, or one for each if their times collide."""
    try:
        yield make_plan(session, inference, stopping, sources, choices, progress)
    except OverlapError as error:
        if len(sources) == 1:
            yield Plan([_failure(Path(sources[0]), str(error))])
            return
        # A file whose guessed time collides must not keep out the others that came with it.
        for source in sources:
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
        gate: QuotaGate,
    ) -> None:
        self._session = session
        self._inference = inference
        self._stopping = stopping
        self._writer = writer
        self._live = live
        self._progress = progress
        self._gate = gate
        self.failed: dict[Path, FileResult] = {}
        self._over_quota: dict[Path, str] = {}
        """The files that wait for room, each with its camera."""
        self._commits = CommitLoop(writer.run_housekeeping)
        self._noted_states: dict[str, Followed] = {}
        self._shed_at_last_notice = Counter[str]()
        self._last_notice = 0.0

    def run(self, files: Sequence[str | os.PathLike[str]] | Watch, choices: Choices) -> None:
        """Count the files and serve the cameras until `stopping` is set, which may raise `StoppedError`."""
        if not isinstance(files, Watch):
            self._count(files, choices)
        while not self._stopping.is_set():
            if isinstance(files, Watch):
                stalled = self._count(files.arrived(), choices)
                files.try_again_later(stalled)
                files.try_again_later(self._now_within_quota(), soon=True)
                self._report_problems(files.problems)
            self._serve_cameras(_IDLE_SECONDS)

    def _now_within_quota(self) -> set[Path]:
        """Give the refused files that there is room for now, and forget them."""
        cameras = {camera for camera in set(self._over_quota.values()) if not self._gate.refusal(camera)}
        paths = {path for path, camera in self._over_quota.items() if camera in cameras}
        for path in paths:
            del self._over_quota[path]
        return paths

    def _count(self, sources: Sequence[str | os.PathLike[str]], choices: Choices) -> set[Path]:
        """Count some files, and give those whose reading hung."""
        stalled = set[Path]()
        if not sources:
            return stalled
        for plan in _plans(self._session, self._inference, self._stopping, sources, choices, self):
            plan.keep_to_quotas(self._gate)
            self._progress.planned(plan.files)
            self._report([file for file in plan.files if file.status is Status.FAILED])
            readable = [file for file in plan.files if file.status is not Status.FAILED]
            work = WithSitesRecipe(with_observer, self._inference)
            # The file's note shows the bug. Ending here would end every restart too, for as long as the file stays.
            with suppress(WorkerBugError):
                run_plan(self._session, self._stopping, plan, work, self, self._inference.pool, self, self._gate)
            self._report(readable)
            stalled.update(plan.stalled)
            self._over_quota |= plan.over_quota
        return stalled

    def _report(self, files: Sequence[FileResult]) -> None:
        for file in files:
            self.failed.pop(file.path, None)
        self.failed |= {file.path: file for file in files if file.status is Status.FAILED}
        if files:
            self._progress.counted(files)

    def _report_problems(self, problems: Mapping[Path, str]) -> None:
        """Report as failed the paths that a watch cannot read, unless that is known already."""
        self._report([_failure(path, cause) for path, cause in problems.items() if path not in self.failed])

    def _serve_cameras(self, seconds: float = 0) -> None:
        """Add the slices that the cameras' workers have finished, waiting up to `seconds` for one."""
        self.add_live(self._live.seen(seconds))
        if self._commits.commit_if_due():
            self._note_states()
            self._tell_of_shedding()

    def serve_or_stop(self) -> None:
        """Serve the cameras while a file is slow to read. Raises `StoppedError` to break that read off."""
        if self._stopping.is_set():
            raise StoppedError
        self._serve_cameras()

    def add_live(self, observations: Sequence[Observation]) -> None:
        """Give the writer slices of the cameras."""
        if observations:
            self._writer.prefetch_shortlists(observations)
        for observation in observations:
            # A live slice is never a replay. If its time has been counted already, the clock was set back, and the
            # slice is counted under another source.
            slice_ = observation.slice
            while self._writer.touches_receipt(slice_):
                slice_ = replace(slice_, source=f"{slice_.source}'")
            self._writer.add(replace(observation, slice=slice_))

    def begin(self, recording: Recording) -> None:
        self._writer.begin(recording)

    def prefetch_shortlists(self, observations: Sequence[Observation]) -> None:
        self._serve_cameras()
        self._writer.prefetch_shortlists(observations)

    def add(self, observation: Observation) -> None:
        self._writer.add(observation)

    def finish(self, recording: Recording) -> None:
        self._writer.finish(recording)

    def run_housekeeping(self) -> None:
        self._serve_cameras()
        self._writer.commit()

    def reading(self, files_read: int, files: int) -> None:
        self._serve_cameras()

    def _tell_of_shedding(self) -> None:
        now = time.monotonic()
        shed = Counter({camera.name: camera.shed for camera in self._live.cameras}) - self._live.shed_unseen
        if shed != self._shed_at_last_notice and now - self._last_notice >= _SHEDDING_NOTICE_SECONDS:
            shed_since = shed - self._shed_at_last_notice
            lately = ", ".join(f"{count:,} of {name}" for name, count in shed_since.items())
            self._progress.notice(f"The workers cannot keep up, so frames were shed: {lately}.")
            self._shed_at_last_notice = shed
            self._last_notice = now

    def _note_states(self) -> None:
        """Store cameras' states when they change, and each hour, so that one which stays down is not forgotten."""
        now = self._session.clock()
        changed = {}
        for camera in self._live.cameras:
            last = self._noted_states.get(camera.name)
            problem = camera.problem
            code = camera.problem_code
            if not problem and (refusal := self._live.refusals.get(camera.name)):
                problem = str(refusal)
                code = refusal.code
            if last is None or last[:2] != (problem, camera.shed) or abs(now - last.noted) > HOUR:
                changed[camera.name] = Followed(problem, camera.shed, now, code)
        if changed:
            note_states(self._session.store, changed)
            self._noted_states |= changed
