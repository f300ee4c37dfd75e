"""Live cameras' slices as they wait for a worker, and the frames that all of them shed when the workers are behind."""

import threading
import time
from collections import deque
from collections.abc import Iterable

from facestream.ingest.jobs import FramesJob
from facestream.records import SLICE_LENGTH, STREAM, Frame, Slice
from facestream.sources.cameras.streams import CONNECTING
from facestream.sources.slicing import slice_start, tick
from facestream.times import MINUTE, Time

# Slices of one camera. Beyond them, the oldest is shed whole.
_MOST_WAITING = 3
# From one slice of the clock to the next, the share of frames that is kept changes by at most these factors.
_RECOVERY = 1.1
_STEEPEST_CUT = 0.5
_LEAST_KEPT = 0.01
# Of what the workers manage in a slice's time. Under overload, a little waiting keeps them busy.
_USUAL_BACKLOG = 0.3
# A slice whose next frame is this late is sent as it is.
_QUIET_SECONDS = 1


class LiveCamera:
    """One camera's frames on their way to a worker, and its tallies."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.problem = CONNECTING
        """Empty while it is live."""
        self.problem_code: str | None = "camera_connecting"
        self.frames = 0
        self.shed = 0
        self.open: list[Frame] = []
        """The frames of the slice that is still being filled."""
        self.waiting: deque[list[Frame]] = deque()
        self.claimed: Time | None = None
        """The end of its last slice that went to a worker."""
        self.heard = time.monotonic()
        self.frames_owed = 0.0
        """Each frame adds the share that is kept, and one is kept whenever this reaches 1. That sheds evenly."""


class SliceQueue:
    """The cameras' threads add frames, and the runner takes slices."""

    def __init__(self, names: Iterable[str], rate: float, wake: threading.Event) -> None:
        """`rate` is in frames a second. `wake` is set whenever a slice is closed."""
        self.cameras = list(map(LiveCamera, names))
        self._rate = rate
        self._wake = wake
        self._lock = threading.Lock()
        self._turns = deque(self.cameras)
        self._share_kept = 1.0
        self._share_set_for = 0
        # In frames, since the share was last set.
        self._taken = 0
        self._offered = 0

    def add(self, camera: LiveCamera, frame: Frame) -> None:
        """Add a frame to its camera's open slice, and close the slice if that was its last."""
        with self._lock:
            if camera.open and slice_start(frame.time) != slice_start(camera.open[0].time):
                self._close(camera)
            camera.open.append(frame)
            camera.frames += 1
            camera.problem = ""
            camera.heard = time.monotonic()
            _, end_of_tick = tick(frame.time, self._rate)
            if end_of_tick % SLICE_LENGTH == 0:
                self._close(camera)

    def take(self, *, everything: bool = False) -> FramesJob | None:
        """Give a slice of the camera that has gone longest without a worker, or None if none waits.

        With `everything`, slices that are still open are closed first.
        """
        with self._lock:
            for camera in self.cameras:
                is_quiet = time.monotonic() - camera.heard > _QUIET_SECONDS + 1 / self._rate
                if camera.open and (everything or is_quiet):
                    self._close(camera)
            due = next((camera for camera in self._turns if camera.waiting), None)
            if due is None:
                return None
            self._turns.remove(due)
            self._turns.append(due)
            frames = due.waiting.popleft()
            self._taken += len(frames)
        start = tick(frames[0].time, self._rate)[0]
        end = tick(frames[-1].time, self._rate)[1]
        # Claiming what was shed, or never sent, keeps the camera's receipts in one piece.
        if due.claimed is not None and 0 < start - due.claimed < MINUTE:
            start = due.claimed
        due.claimed = end
        return FramesJob(Slice(STREAM + due.name, due.name, start, end), frames)

    def shed_taken(self, name: str, frames: int) -> None:
        """Count as shed the frames of a slice that was taken, and then could not be looked at."""
        with self._lock:
            (camera,) = (camera for camera in self.cameras if camera.name == name)
            camera.shed += frames

    def _close(self, camera: LiveCamera) -> None:
        """Thin a camera's open slice to the share that is kept, and queue it."""
        frames = camera.open
        camera.open = []
        kept = []
        self._set_share(slice_start(frames[0].time))
        self._offered += len(frames)
        for frame in frames:
            camera.frames_owed += self._share_kept
            if camera.frames_owed >= 1:
                camera.frames_owed -= 1
                kept.append(frame)
        camera.shed += len(frames) - len(kept)
        if kept:
            camera.waiting.append(kept)
        if len(camera.waiting) > _MOST_WAITING:
            camera.shed += len(camera.waiting.popleft())
        self._wake.set()

    def _set_share(self, period: Time) -> None:
        """Set the share of frames that every camera keeps, once for each slice of the clock.

        It is what the workers managed, less some of the backlog.
        """
        # A period that is over a minute earlier means that the clock was set back.
        if 0 <= self._share_set_for - period <= MINUTE:
            return
        share = self._share_kept * _RECOVERY
        backlog = sum(len(frames) for camera in self.cameras for frames in camera.waiting)
        if backlog:
            wanted = self._taken - (backlog - _USUAL_BACKLOG * self._taken) / 2
            share = min(max(wanted / max(self._offered, 1), self._share_kept * _STEEPEST_CUT), share)
        self._share_kept = min(max(share, _LEAST_KEPT), 1)
        self._share_set_for = period
        self._taken = 0
        self._offered = 0
