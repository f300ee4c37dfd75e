"""Counting live cameras. Each has a thread that decodes it; the workers take their slices in turn."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import NamedTuple

from facestream.errors import UnreadableError
from facestream.inference.pool import WorkerPool
from facestream.inference.remote.errors import PoolAwayError, PoolOutage
from facestream.ingest.jobs import FramesJob, Job, Outcome
from facestream.ingest.shedding import LiveCamera, SliceQueue
from facestream.quotas.limits import QuotaError
from facestream.records import Observation, Slice
from facestream.settings import Settings
from facestream.sources.cameras.following import live_frames
from facestream.times import to_datetime

_STOPPING_SECONDS = 2


class _Running(NamedTuple):
    """A slice that has been handed to the workers."""

    slice: Slice
    frames: int
    future: Future[Outcome[Observation]]


class LiveRunner:
    """Follows cameras from the moment it is made. Call `seen` often, then `close`, then `rest`."""

    def __init__(
        self,
        addresses: Mapping[str, str],
        settings: Settings,
        pool: WorkerPool,
        work: Callable[[Job], Outcome[Observation]],
        tell: Callable[[str], None],
        ask_quotas: Callable[[Slice], QuotaError | None] = lambda slice_: None,
    ) -> None:
        """`addresses` are by camera. `work` is called on each slice in a worker. `tell` takes notices for the user.

        `ask_quotas` is given each slice. One that it refuses is shed.
        """
        self._settings = settings
        self._pool = pool
        self._work = work
        self._tell = tell
        self._ask_quotas = ask_quotas
        self.refusals: dict[str, QuotaError] = {}
        """For each camera that a quota keeps from being counted."""
        self._stop = threading.Event()
        self._wake = threading.Event()
        self.queue = SliceQueue(addresses, settings.frames_per_second, self._wake)
        self.set_aside = 0
        self.shed_unseen = Counter[str]()
        """By camera, those of its shed frames that a quota refused, or for which no inference server answered."""
        self._outage = PoolOutage("the cameras' frames are shed")
        self.cameras = self.queue.cameras
        self._running: dict[str, deque[_Running]] = {camera: deque() for camera in addresses}
        self._failure: Exception | None = None
        # Daemons, because one that waits on a silent camera must not keep the process from stopping.
        self._threads = [
            threading.Thread(target=self._follow, args=(camera, addresses[camera.name]), daemon=True)
            for camera in self.cameras
        ]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        """Stop reading the cameras. It waits only briefly for one that is silent."""
        self._stop.set()
        deadline = time.monotonic() + _STOPPING_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def seen(self, seconds: float) -> list[Observation]:
        """Hand waiting slices to the workers, and give those that they have finished, each camera's in order.

        It waits up to `seconds` for there to be something to do. Raises whatever has ended a camera's thread.
        """
        self._wake.wait(seconds)
        self._wake.clear()
        if self._failure:
            raise self._failure
        self._hand_out()
        finished = []
        for running in self._running.values():
            while running and running[0].future.done():
                finished += self._result(*running.popleft())
        return sorted(finished, key=lambda observation: observation.slice.end)

    def rest(self) -> list[Observation]:
        """After `close`, wait for every slice that is still in hand, and give them in order."""
        while job := self.queue.take(everything=True):
            self._submit(job)
        in_hand = sorted(self._all_running(), key=lambda running: running.slice.end)
        return [observation for running in in_hand for observation in self._result(*running)]

    def _all_running(self) -> list[_Running]:
        return [running for of_camera in self._running.values() for running in of_camera]

    def _hand_out(self) -> None:
        """Keep the workers busy, with one slice to spare. The others wait in the queue, where they can be shed."""
        while sum(not running.future.done() for running in self._all_running()) <= self._pool.size:
            if (job := self.queue.take()) is None:
                return
            self._submit(job)

    def _is_refused(self, slice_: Slice) -> bool:
        camera = slice_.camera
        refusal = self._ask_quotas(slice_)
        earlier = self.refusals.pop(camera, None)
        if refusal:
            self.refusals[camera] = refusal
        if str(refusal) != str(earlier):
            self._tell(f"{camera}'s frames are shed: {refusal}" if refusal else f"{camera} is counted again")
        return refusal is not None

    def _shed(self, camera: str, frames: int) -> None:
        self.queue.shed_taken(camera, frames)
        self.shed_unseen[camera] += frames

    def _submit(self, job: FramesJob) -> None:
        if self._is_refused(job.slice):
            self._shed(job.slice.camera, len(job.frames))
            return
        future = self._pool.submit(self._work, job, stream=job.slice.source)
        future.add_done_callback(lambda _: self._wake.set())
        self._running[job.slice.camera].append(_Running(job.slice, len(job.frames), future))

    def _result(self, slice_: Slice, frames: int, future: Future[Outcome[Observation]]) -> list[Observation]:
        try:
            outcome = future.result()
        except PoolAwayError as error:
            self._outage.note_failure(error)
            self._shed(slice_.camera, frames)
            return []
        except UnreadableError as error:
            self.set_aside += 1
            began = to_datetime(slice_.start, self._settings.timezone)
            self._tell(f"{slice_.camera}: the slice of {began:%Y-%m-%d %H:%M:%S} was set aside: {error}")
            return []
        self._outage.note_answer()
        return list(outcome.products)

    def _follow(self, camera: LiveCamera, address: str) -> None:
        """Run a camera's thread. A bug here would end it unnoticed, so it is kept for `seen` to raise."""
        try:
            self._queue_frames(camera, address)
        except Exception as error:
            self._failure = error
            self._wake.set()

    def _queue_frames(self, camera: LiveCamera, address: str) -> None:
        cause_told = ""

        def lost(error: UnreadableError, pause: float) -> None:
            nonlocal cause_told
            cause = str(error)
            camera.problem_code = error.code
            camera.problem = cause
            if cause != cause_told and not self._stop.is_set():
                self._tell(f"{camera.name} is down: {cause}; trying again in {pause:g} s, and until it works")
                cause_told = cause

        rate = self._settings.frames_per_second
        smallest_face = self._settings.smallest_face_on(camera.name)
        certificate = self._settings.certificate_of(camera.name)
        for frame in live_frames(address, rate, smallest_face, self._stop, lost, certificate):
            if camera.problem:
                self._tell(f"{camera.name} is live, at {frame.pixels.shape[1]} x {frame.pixels.shape[0]}")
                cause_told = ""
            self.queue.add(camera, frame)
