"""Following a live camera. Its address may hold a password, so no message ever contains it."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path

import av
from av.container import InputContainer

from facestream.errors import UnreadableError
from facestream.records import Frame
from facestream.sources.cameras.addresses import is_encrypted, without_address
from facestream.sources.cameras.logins import REFUSED_PAUSE_SECONDS, LoginRefusedError, login_at
from facestream.sources.cameras.tunnel import open_tunnel
from facestream.sources.containers import open_container
from facestream.sources.slicing import Picture, sample
from facestream.sources.video import Video
from facestream.times import END_OF_TIME, MINUTE, SECOND, Clock, Spans, Time, wall_clock

STALLED = "the stream stalled or broke off"
CONNECTING = "it has sent no frame yet"
# Without "tls", so that a redirect cannot make FFmpeg trust a certificate that nobody has checked.
_OPTIONS = {"rtsp_transport": "tcp", "protocol_whitelist": "rtsp,rtp,tcp", "allowed_media_types": "video"}
_TIMEOUT_SECONDS = 10
# Longer, since nothing can be decoded before the first key frame.
_UNDECODABLE_SECONDS = 30
_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30
_SET_EVERY = 2 * SECOND


def live_frames(
    address: str,
    rate: float,
    smallest_face: int,
    stop: threading.Event,
    lost: Callable[[str, float], None],
    certificate: Path | None = None,
) -> Generator[Frame, None, None]:
    """Yield a camera's sampled frames, timed by this machine's clock, until `stop` is set.

    A lost camera is tried again for ever. `lost` hears the cause, and the seconds until the next try. Any other error
    is a bug, which no retry would mend, and is raised.
    """
    pause = _FIRST_PAUSE_SECONDS
    while not stop.is_set():
        try:
            asked = wall_clock()
            with _connect(address, certificate) as container:
                video = Video(container, threads=1)
                timed = on_wall_clock(_pictures(video, stop), asked, wall_clock)
                for frame in video.converted(sample(timed, rate, Spans()), smallest_face):
                    pause = _FIRST_PAUSE_SECONDS
                    yield frame
                cause = STALLED if video.damaged else "the stream ended"
        except av.ExitError:
            cause = f"no answer in {_TIMEOUT_SECONDS} s"
        except av.FFmpegError as error:
            cause = error.strerror or type(error).__name__
        except LoginRefusedError as error:
            cause = str(error)
            pause = REFUSED_PAUSE_SECONDS
        except UnreadableError as error:
            cause = str(error)
        except Exception as error:
            raise without_address(error, address) from None
        if stop.is_set():
            return
        lost(cause, pause)
        stop.wait(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _connect(address: str, certificate: Path | None) -> InputContainer:
    with login_at(address).attempt():
        plain = open_tunnel(address, certificate, _TIMEOUT_SECONDS) if is_encrypted(address) else address
        return open_container(plain, _OPTIONS, format="rtsp", timeout=_TIMEOUT_SECONDS)


def _pictures(video: Video, stop: threading.Event) -> Iterator[tuple[Time, av.VideoFrame]]:
    """Yield the stream's pictures until `stop` is set. Raises UnreadableError if none can be decoded for long.

    FFmpeg's own time-out notices only silence, not packets that give no picture.
    """
    waiting_since = time.monotonic()

    def goes_on() -> bool:
        if time.monotonic() - waiting_since > _UNDECODABLE_SECONDS:
            raise UnreadableError(f"nothing that it sent in {_UNDECODABLE_SECONDS} s could be decoded")
        return not stop.is_set()

    for timed in video.pictures(goes_on=goes_on):
        yield timed
        waiting_since = time.monotonic()


def on_wall_clock(
    pictures: Iterator[tuple[Time, Picture]], origin: Time, clock: Clock
) -> Iterator[tuple[Time, Picture]]:
    """Turn the offsets of a stream's pictures into times by `clock`, counting at first from `origin`.

    A stream's own stamps space its frames evenly, but drift. So the origin is moved to fit the frames that came
    soonest. Raises UnreadableError if the clock is set back by over a minute.
    """
    least_delay = END_OF_TIME
    measured_since: Time | None = None
    latest = origin
    for offset, picture in pictures:
        now = clock()
        if now < latest - MINUTE:
            raise UnreadableError("this machine's clock was set back")
        # No frame can have been taken after it arrived.
        origin = min(origin, now - offset)
        least_delay = min(least_delay, now - origin - offset)
        # Measuring starts at a frame's arrival, so that one which a stall has held back cannot alone move the clock.
        if measured_since is None:
            measured_since = now
        elif abs(now - measured_since) >= _SET_EVERY:
            origin += least_delay
            least_delay = END_OF_TIME
            measured_since = None
        latest = origin + offset
        yield latest, picture
