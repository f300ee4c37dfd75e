"""Counting without end: live cameras, and files as they arrive."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from facestream.errors import StoppedError
from facestream.identity.cameras import note_states
from facestream.identity.writer import Writer
from facestream.local.live import LiveRunner
from facestream.local.worker import with_observer
from facestream.operations.context import Context
from facestream.operations.count import RunResult, turned_away_by
from facestream.operations.execution import run_plan
from facestream.operations.plan import Choices, FileResult, Plan, Progress, Status, make_plan
from facestream.operations.refitting import keep_code_length
from facestream.records import Observation, Recording
from facestream.sources.layout import OverlapError
from facestream.sources.watching import Watch

_COMMIT_SECONDS, _IDLE_SECONDS, _TELLING_SECONDS = 0.5, 0.25, 60


def follow(
    context: Context,
    cameras: Mapping[str, str],
    files: Sequence[str | os.PathLike[str]] | Watch,
    choices: Choices,
    progress: Progress,
) -> RunResult:
    """Until the context's `stopping` is set. The result lists only the files that failed."""
    failed: dict[Path, FileResult] = {}
    with context.counting():
        keep_code_length(context)
        work = partial(with_observer, context.recipe)
        with context.writer() as writer, context.workers() as pool, writer.out_of_step():
            writer.turned_away.clear()
            context.remember_pack()
            with closing(LiveRunner(cameras, context.settings, pool, work, progress.notice)) as live:
                desk, due = _Desk(context, writer, live, progress), [] if isinstance(files, Watch) else list(files)
                with suppress(StoppedError):
                    while not context.stopping.is_set():
                        if due := due or (list(files.arrived()) if isinstance(files, Watch) else []):
                            for plan in _plans(context, due, choices, desk):
                                progress.planned(plan.files)
                                run_plan(context, plan, work, desk, pool, desk)
                                progress.counted(plan.files)
                                failed |= {file.path: file for file in plan.files}
                                failed = {path: file for path, file in failed.items() if file.status is Status.FAILED}
                        due = []
                        desk.serve_cameras(_IDLE_SECONDS)
            for observation in live.rest():
                writer.add(observation)
            writer.end_input()
            frames = {camera.name: (camera.frames, camera.shed) for camera in live.cameras}
            return RunResult(list(failed.values()), 0, turned_away_by(writer), frames, live.set_aside)


def _plans(
    context: Context, sources: Sequence[str | os.PathLike[str]], choices: Choices, progress: Progress
) -> Iterator[Plan]:
    """A file whose guessed time collides must not keep out the others that came with it."""
    try:
        yield make_plan(context, sources, choices, progress)
    except OverlapError as error:
        if len(sources) == 1:
            yield Plan([FileResult(Path(sources[0]), Status.FAILED, note=str(error))])
        for source in sources if len(sources) > 1 else ():
            yield from _plans(context, [source], choices, progress)


class _Desk(Progress):
    """Stands in the writer's place for the files, and serves the cameras whenever those let it."""

    def __init__(self, context: Context, writer: Writer, live: LiveRunner, progress: Progress) -> None:
        self._context, self._writer, self._live, self._progress = context, writer, live, progress
        self._committed = self._told = 0.0
        self._noted: dict[str, tuple[str, int]] = {}
        self._shed_told = Counter[str]()

    def serve_cameras(self, seconds: float = 0) -> None:
        seen = self._live.seen(seconds)
        self._writer.foresee(seen)
        for observation in seen:
            self._writer.add(observation)
        if time.monotonic() - self._committed >= _COMMIT_SECONDS:
            self._commit()

    def begin(self, recording: Recording) -> None:
        self._writer.begin(recording)

    def foresee(self, observations: Sequence[Observation]) -> None:
        self.serve_cameras()
        self._writer.foresee(observations)

    def add(self, observation: Observation) -> None:
        self._writer.add(observation)

    def finish(self, recording: Recording) -> None:
        self._writer.finish(recording)

    def tend(self) -> None:
        self.serve_cameras()
        self._writer.commit()

    def reading(self, files_read: int, files: int) -> None:
        self.serve_cameras()

    def _commit(self) -> None:
        self._writer.tend()
        self._committed = time.monotonic()
        states = {camera.name: (camera.problem, camera.shed) for camera in self._live.cameras}
        if changed := {name: state for name, state in states.items() if state != self._noted.get(name)}:
            note_states(self._context.store, changed, self._context.clock())
        self._noted = states
        shed = Counter({name: count for name, (_, count) in states.items()})
        if shed != self._shed_told and self._committed - self._told >= _TELLING_SECONDS:
            lately = ", ".join(f"{count:,} of {name}" for name, count in (shed - self._shed_told).items())
            self._progress.notice(f"The workers cannot keep up, so frames were shed: {lately}.")
            self._shed_told, self._told = shed, self._committed
