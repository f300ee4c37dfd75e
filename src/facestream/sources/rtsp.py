"""Following a live camera. Its address may hold a password, so no message ever contains it."""

import re
import threading
from collections.abc import Callable, Iterator

import av

from facestream.errors import UnreadableError, UsageError
from facestream.records import Frame
from facestream.sources.slicing import sample
from facestream.sources.video import Video
from facestream.times import SECOND, Spans, Time, wall_clock

_OPTIONS = {"rtsp_transport": "tcp", "protocol_whitelist": "rtsp,rtsps,rtp,tcp,tls"}
_TIMEOUT_SECONDS = 10
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 30
# A stream's own stamps space its frames evenly, but drift. This far from the wall clock, they are set again.
_MOST_DRIFT = 3 * SECOND


def is_rtsp(source: str) -> bool:
    return source.lower().startswith(("rtsp://", "rtsps://"))


def camera_at(address: str) -> str:
    """Host, port and path. The query is left out too: some cameras take their password there."""
    # A password with a bare "@" or "/" cannot be told from the rest.
    if safe := re.fullmatch(r"\w+://(?:[^/?#]*@)?([\w.:\[\]-]+(?:/[\w./-]*)?)(?:\?[^@]*)?", address):
        return safe[1].rstrip("/")
    raise UsageError("an RTSP address gives no safe name for its camera; pass --camera")


def live_frames(address: str, rate: float, stop: threading.Event, lost: Callable[[str], None]) -> Iterator[Frame]:
    """Sampled frames, timed by this machine's clock, until `stop`. A lost camera is tried again for ever."""
    pause = _FIRST_PAUSE_SECONDS
    while not stop.is_set():
        cause = "the stream ended"
        try:
            with av.open(address, format="rtsp", container_options=_OPTIONS, timeout=_TIMEOUT_SECONDS) as container:
                video = Video(container, threads=1)
                for moment, picture in sample(_on_wall_clock(video.pictures()), rate, Spans()):
                    if stop.is_set():
                        return
                    pause = _FIRST_PAUSE_SECONDS
                    yield Frame(moment, video.upright(picture))
        except av.FFmpegError as error:
            cause = error.strerror or type(error).__name__
        except UnreadableError as error:
            cause = str(error)
        lost(f"{cause}; trying again in {pause:g} s")
        stop.wait(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _on_wall_clock(pictures: Iterator[tuple[Time, av.VideoFrame]]) -> Iterator[tuple[Time, av.VideoFrame]]:
    origin = 0
    for offset, picture in pictures:
        if abs((now := wall_clock()) - origin - offset) > _MOST_DRIFT:
            origin = now - offset
        yield origin + offset, picture
