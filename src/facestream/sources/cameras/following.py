"""Following a live camera of any kind. Its address may hold a password, so no message ever contains it."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path

from facestream.errors import UnreadableError
from facestream.records import Frame
from facestream.sources.cameras.addresses import is_http, without_address
from facestream.sources.cameras.logins import REFUSED_PAUSE_SECONDS, LoginRefusedError
from facestream.sources.cameras.mjpeg import mjpeg_frames
from facestream.sources.cameras.rtsp import rtsp_frames

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30


def live_frames(
    address: str,
    rate: float,
    smallest_face: int,
    stop: threading.Event,
    lost: Callable[[UnreadableError, float], None],
    certificate: Path | None = None,
    *,
    exact: bool = False,
) -> Generator[Frame, None, None]:
    """Yield a camera's sampled frames, timed by this machine's clock, until `stop` is set.

    A lost camera is tried again for ever. `lost` hears the cause, and the seconds until the next try. Any other error
    is a bug, which no retry would mend, and is raised.

    With `exact`, as a door needs, each frame has its own pixels however little has changed, and one that is delayed on
    its way keeps the time at which it was taken.
    """
    connect = mjpeg_frames if is_http(address) else rtsp_frames
    pause = _FIRST_PAUSE_SECONDS
    while not stop.is_set():
        try:
            with closing(connect(address, rate, smallest_face, stop, certificate, exact)) as frames:
                for frame in frames:
                    pause = _FIRST_PAUSE_SECONDS
                    yield frame
            cause = UnreadableError("the stream ended", "camera_stalled")
        except LoginRefusedError as error:
            cause = error
            pause = REFUSED_PAUSE_SECONDS
        except UnreadableError as error:
            cause = error
        except Exception as error:
            raise without_address(error, address) from None
        if stop.is_set():
            return
        lost(cause, pause)
        stop.wait(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
