"""One connection to an RTSP camera. Its address may hold a password, so no message ever contains it."""

import threading
from collections.abc import Generator, Iterator
from pathlib import Path

import av
from av.container import InputContainer

from facestream.errors import UnreadableError
from facestream.records import Frame
from facestream.sources.cameras.addresses import is_encrypted
from facestream.sources.cameras.logins import REFUSED, LoginRefusedError, login_at
from facestream.sources.cameras.streams import NO_ANSWER, STALLED, TIMEOUT_SECONDS, Patience, on_wall_clock
from facestream.sources.cameras.tunnel import open_tunnel
from facestream.sources.containers import open_container
from facestream.sources.slicing import sample
from facestream.sources.video import Video
from facestream.times import Spans, Time, wall_clock

# Without "tls", so that a redirect cannot make FFmpeg trust a certificate that nobody has checked.
_OPTIONS = {"rtsp_transport": "tcp", "protocol_whitelist": "rtsp,rtp,tcp", "allowed_media_types": "video"}


def rtsp_frames(
    address: str, rate: float, smallest_face: int, stop: threading.Event, certificate: Path | None, exact: bool
) -> Generator[Frame, None, None]:
    """Yield sampled frames until the stream ends or `stop` is set. Raises UnreadableError if the camera is lost."""
    asked = wall_clock()
    try:
        with _connect(address, certificate) as container:
            video = Video(container, threads=1)
            timed = on_wall_clock(_pictures(video, stop), asked, wall_clock, keeps_delay=exact)
            yield from video.converter.frames(sample(timed, rate, Spans()), None if exact else smallest_face)
    except av.ExitError:
        raise UnreadableError(NO_ANSWER, "camera_no_answer") from None
    except av.HTTPNotFoundError as error:
        raise UnreadableError(str(error.strerror), "camera_address") from None
    except av.FFmpegError as error:
        raise UnreadableError(error.strerror or type(error).__name__) from None
    if video.damaged:
        raise UnreadableError(STALLED, "camera_stalled")


def _connect(address: str, certificate: Path | None) -> InputContainer:
    with login_at(address).attempt():
        plain = open_tunnel(address, certificate, TIMEOUT_SECONDS) if is_encrypted(address) else address
        try:
            return open_container(plain, _OPTIONS, format="rtsp", timeout=TIMEOUT_SECONDS)
        except (av.HTTPUnauthorizedError, av.HTTPForbiddenError) as error:
            raise LoginRefusedError(f"{REFUSED}: {error.strerror}") from None


def _pictures(video: Video, stop: threading.Event) -> Iterator[tuple[Time, av.VideoFrame]]:
    """Yield the stream's pictures until `stop` is set. Raises UnreadableError if none can be decoded for long."""
    patience = Patience()

    def goes_on() -> bool:
        patience.check()
        return not stop.is_set()

    for timed in video.pictures(goes_on=goes_on):
        yield timed
        patience.renew()
