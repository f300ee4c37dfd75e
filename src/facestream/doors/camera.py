"""A door's own connection to its camera. It looks only at the newest frame, so nothing can queue up behind it."""

import threading
from contextlib import closing

from facestream.doors.approaches import Approaches
from facestream.doors.door import Door, log
from facestream.doors.records import Cause
from facestream.doors.seeing import ModelAwayError
from facestream.errors import FacestreamError, ServiceError, UnreadableError
from facestream.records import Frame
from facestream.settings import Settings
from facestream.sources.cameras.addresses import cameras_of
from facestream.sources.cameras.following import live_frames
from facestream.sources.cameras.streams import CONNECTING
from facestream.times import SECOND, Time, wall_clock

_FRAMES_A_SECOND = 15
_IDLE_SECONDS = 0.08
_SILENT_SECONDS = 1
# A stream that has been behind for so long is begun afresh, which drops its backlog.
_LONGEST_BEHIND = 5 * SECOND
_AFTER_A_BUG_SECONDS = 5


class DoorCamera:
    """`read` and `watch` each run on a thread of their own, until `stopping` is set."""

    def __init__(self, door: Door, settings: Settings, stopping: threading.Event) -> None:
        camera = door.settings.camera or ""
        self._door = door
        self._address = cameras_of(settings, None, camera)[camera]
        self._certificate = settings.certificate_of(camera)
        self._stopping = stopping
        self._oldest: Time = round(door.settings.deadline_seconds * SECOND / 2)
        self._newest: Frame | None = None
        self._arrived = threading.Condition()
        door.camera_problem = ServiceError(CONNECTING, "camera_connecting")

    def read(self) -> None:
        while not self._stopping.is_set():
            try:
                self._read_until_behind()
            except Exception:
                self._survive_a_bug()

    def watch(self) -> None:
        approaches = Approaches(self._door)
        while not self._stopping.is_set():
            try:
                self._look_at_newest(approaches)
            except Exception:
                approaches.interrupt(Cause.MODEL_AWAY, "bug")
                self._survive_a_bug()
        approaches.interrupt(Cause.LATE)

    def _read_until_behind(self) -> None:
        def lost(error: UnreadableError, _pause: float) -> None:
            self._door.camera_problem = ServiceError(f"its camera: {error}", error.code or "camera_unreachable")

        smallest = self._door.settings.smallest_face
        frames = live_frames(
            self._address, _FRAMES_A_SECOND, smallest, self._stopping, lost, self._certificate, exact=True
        )
        behind_since = None
        with closing(frames):
            for frame in frames:
                now = wall_clock()
                if now - frame.time <= self._oldest:
                    behind_since = None
                    self._door.camera_problem = None
                    with self._arrived:
                        self._newest = frame
                        self._arrived.notify()
                    continue
                behind_since = behind_since or now
                if now - behind_since > _LONGEST_BEHIND:
                    self._door.camera_problem = ServiceError("its camera's frames come too late", "camera_behind")
                    return

    def _look_at_newest(self, approaches: Approaches) -> None:
        with self._arrived:
            frame = self._arrived.wait_for(lambda: self._newest, _SILENT_SECONDS)
            self._newest = None
        if frame is None:
            approaches.interrupt(Cause.LATE)
            return
        try:
            look = self._door.shared.seeing.look(self._door.settings, frame, approaches.evidence)
        except ModelAwayError as error:
            approaches.interrupt(Cause.MODEL_AWAY, error.code)
            self._stopping.wait(_SILENT_SECONDS)
            return
        except UnreadableError:
            look = None
        approaches.see(frame.time, look)
        if approaches.is_idle:
            self._stopping.wait(_IDLE_SECONDS)

    def _survive_a_bug(self) -> None:
        log.exception("the door %s stays shut for a moment, through a bug", self._door.settings.name)
        self._door.camera_problem = FacestreamError("a bug; the server's log has its traceback", "bug")
        self._stopping.wait(_AFTER_A_BUG_SECONDS)
