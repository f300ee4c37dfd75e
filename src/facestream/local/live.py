"""Counting live cameras. Each has a thread that decodes it; the workers take their slices in turn."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future

from facestream.errors import UnreadableError
from facestream.local.jobs import FramesJob, Job, Outcome
from facestream.local.pool import WorkerPool
from facestream.records import SLICE_LENGTH, STREAM, Frame, Observation, Slice
from facestream.settings import Settings
from facestream.sources.rtsp import live_frames
from facestream.sources.slicing import slice_start, tick
from facestream.times import MINUTE, Time, to_datetime

_MOST_WAITING = 2
# A slice whose next frame is this late is sent as it is.
_QUIET_SECONDS, _STOPPING_SECONDS = 1, 2


class LiveCamera:
    """Its thread adds frames, and the runner takes slices."""

    def __init__(self, name: str, rate: float, wake: threading.Event) -> None:
        self.name, self.problem = name, "it has sent no frame yet"
        self.frames = self.shed = 0
        self._rate, self._wake, self._lock = rate, wake, threading.Lock()
        self._open: list[Frame] = []
        self._waiting: deque[list[Frame]] = deque()
        self._claimed: Time | None = None
        self._heard = time.monotonic()

    def add(self, frame: Frame) -> None:
        with self._lock:
            if self._open and slice_start(frame.time) != slice_start(self._open[0].time):
                self._close()
            self._open.append(frame)
            self.frames, self.problem, self._heard = self.frames + 1, "", time.monotonic()
            if tick(frame.time, self._rate)[1] % SLICE_LENGTH == 0:
                self._close()

    def take(self, *, everything: bool = False) -> FramesJob | None:
        with self._lock:
            if self._open and (everything or time.monotonic() - self._heard > _QUIET_SECONDS + 1 / self._rate):
                self._close()
            if not self._waiting:
                return None
            frames = self._waiting.popleft()
        start, end = tick(frames[0].time, self._rate)[0], tick(frames[-1].time, self._rate)[1]
        # Claiming what was shed, or never sent, keeps the camera's receipts in one piece.
        if self._claimed is not None and 0 < start - self._claimed < MINUTE:
            start = self._claimed
        self._claimed = end
        return FramesJob(Slice(STREAM + self.name, self.name, start, end), frames)

    def _close(self) -> None:
        """If the last slice is still waiting, the workers are behind: each keeps every other frame."""
        self._waiting.append(self._open)
        self._open, before = [], sum(map(len, self._waiting))
        if len(self._waiting) > 1:
            self._waiting = deque(own[len(own) > 1 :: 2] for own in list(self._waiting)[-_MOST_WAITING - 1 :])
        self.shed += before - sum(map(len, self._waiting))
        self._wake.set()


class LiveRunner:
    def __init__(
        self,
        addresses: Mapping[str, str],
        settings: Settings,
        pool: WorkerPool,
        work: Callable[[Job], Outcome[Observation]],
        tell: Callable[[str], None],
    ) -> None:
        self._settings, self._pool, self._work, self._tell = settings, pool, work, tell
        self._stop, self._wake = threading.Event(), threading.Event()
        self.cameras = [LiveCamera(name, settings.frames_per_second, self._wake) for name in addresses]
        self.set_aside = 0
        self._turns = deque(self.cameras)
        self._running: dict[str, deque[tuple[Slice, Future[Outcome[Observation]]]]] = {n: deque() for n in addresses}
        # Daemons, because one that waits on a silent camera must not keep the process from stopping.
        self._threads = [
            threading.Thread(target=self._follow, args=(camera, addresses[camera.name]), daemon=True)
            for camera in self.cameras
        ]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._stop.set()
        deadline = time.monotonic() + _STOPPING_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def seen(self, seconds: float) -> list[Observation]:
        """What has been finished, each camera's in order. It waits up to `seconds` for there to be something to do."""
        self._wake.wait(seconds)
        self._wake.clear()
        self._hand_out()
        finished = []
        for running in self._running.values():
            while running and running[0][1].done():
                finished += self._result(*running.popleft())
        return sorted(finished, key=lambda observation: observation.slice.end)

    def rest(self) -> list[Observation]:
        """After `close`: all that is still in hand."""
        for camera in self.cameras:
            while job := camera.take(everything=True):
                self._submit(job)
        in_hand = sorted((own for running in self._running.values() for own in running), key=lambda own: own[0].end)
        return [observation for own in in_hand for observation in self._result(*own)]

    def _hand_out(self) -> None:
        """Whichever camera has gone longest without a worker gets the next, so that overload falls on all alike."""
        while sum(not future.done() for own in self._running.values() for _, future in own) <= self._pool.size:
            for camera in self._turns:
                if job := camera.take():
                    break
            else:
                return
            self._turns.remove(camera)
            self._turns.append(camera)
            self._submit(job)

    def _submit(self, job: FramesJob) -> None:
        future = self._pool.submit(self._work, job)
        future.add_done_callback(lambda _: self._wake.set())
        self._running[job.slice.camera].append((job.slice, future))

    def _result(self, slice_: Slice, future: Future[Outcome[Observation]]) -> list[Observation]:
        try:
            return list(future.result().products)
        except UnreadableError as error:
            self.set_aside += 1
            began = to_datetime(slice_.start, self._settings.timezone)
            self._tell(f"{slice_.camera}: the slice of {began:%Y-%m-%d %H:%M:%S} was set aside: {error}")
            return []

    def _follow(self, camera: LiveCamera, address: str) -> None:
        told = ""

        def lost(cause: str, pause: float) -> None:
            nonlocal told
            camera.problem = cause
            if cause != told and not self._stop.is_set():
                self._tell(
                    f"{camera.name} is down: {(told := cause)}; trying again in {pause:g} s, and then less often"
                )

        smallest_face = self._settings.smallest_face_on(camera.name)
        for frame in live_frames(address, self._settings.frames_per_second, smallest_face, self._stop, lost):
            if camera.problem:
                self._tell(f"{camera.name} is live, at {frame.image.shape[1]} x {frame.image.shape[0]}")
                told = ""
            camera.add(frame)
