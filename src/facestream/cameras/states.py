"""How each camera is doing at this moment."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from facestream.session.session import Session
from facestream.times import SECOND, Time
from facestream.writer.cameras import Followed, Heard, cameras_followed, cameras_heard

_LONGEST_SILENCE = 30 * SECOND
_LONGEST_LAG = 10 * SECOND
UNREACHABLE = "camera_unreachable"
"""The code of any problem that has none of its own."""


class CameraState(StrEnum):
    LIVE = "live"
    BEHIND = "behind"
    AHEAD = "ahead"
    SILENT = "silent"
    DOWN = "down"
    COUNTING = "counting"
    COUNTED = "counted"
    """This and COUNTING are for a camera whose frames come from files."""


@dataclass(frozen=True)
class Camera:
    name: str
    state: CameraState
    last_frame: datetime | None
    silence_seconds: float
    """Since its last slice was stored."""
    lag_seconds: float | None
    """From the end of that slice to its storing. Recordings have none."""
    problem: str | None
    frames_shed: int
    """Since `run` began."""
    problem_code: str | None = None
    """The problem, for other languages."""


def camera_health(session: Session) -> list[Camera]:
    """Return the health of every camera that has had a slice stored or that `run` follows, in order of name."""
    now = session.clock()
    heard = cameras_heard(session.store)
    followed = cameras_followed(session.store)
    cameras = []
    for name in sorted({*heard, *followed}):
        problem, shed, noted, code = followed.get(name, Followed("", 0, now))
        code = (code or UNREACHABLE) if problem else None
        if (last := heard.get(name)) is None:
            state = CameraState.DOWN if problem else CameraState.SILENT
            cameras.append(Camera(name, state, None, max(now - noted, 0) / SECOND, None, problem or None, shed, code))
            continue
        # Slices that were in hand are stored after a camera has gone.
        is_down = bool(problem) and last.stored < noted + _LONGEST_SILENCE
        cameras.append(
            Camera(
                name=name,
                state=CameraState.DOWN if is_down else _state(last, now),
                last_frame=session.local(last.captured),
                silence_seconds=max(now - last.stored, 0) / SECOND,
                lag_seconds=(last.stored - last.captured) / SECOND if last.live else None,
                problem=problem if is_down else None,
                frames_shed=shed,
                problem_code=code if is_down else None,
            )
        )
    return cameras


def _state(heard: Heard, now: Time) -> CameraState:
    if now - heard.stored > _LONGEST_SILENCE:
        return CameraState.SILENT if heard.live else CameraState.COUNTED
    if not heard.live:
        return CameraState.COUNTING
    lag = heard.stored - heard.captured
    if lag > _LONGEST_LAG:
        return CameraState.BEHIND
    if lag < -_LONGEST_LAG:
        return CameraState.AHEAD
    return CameraState.LIVE
