"""Decoding the pictures that are wanted, and seeking past the rest."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import av

from facestream.errors import UnreadableError
from facestream.sources.video import Video, open_guarded, video_tracks
from facestream.tasks.media.restarts import Restarts, start_of
from facestream.times import SECOND

# Matroska rounds its stamps to this.
_SAME_SECONDS = 0.001
# Seeking throws away what the decoder's threads have begun, so it must save more than that.
_LEAST_SEEK_SECONDS = 0.5
# Files of these formats can be joined end to end, and stamp their frames.
_JOINABLE = ("mpegts", "flv")


class Picture(NamedTuple):
    seconds: float
    """After the video's first frame."""
    frame: av.VideoFrame
    """As it was decoded: not yet upright."""


class Selection:
    """Every picture of a video, or the one that is showing at each of some times."""

    def __init__(self, times: Iterable[float] | None = None) -> None:
        self._times = None if times is None else deque(sorted(times))

    def next_time(self) -> float | None:
        """Nothing that has stopped showing by then is wanted. None if nothing more is."""
        if self._times is None:
            return 0
        return self._times[0] if self._times else None

    def due(self, before: Picture | None, picture: Picture | None) -> Iterator[Picture]:
        """Yield what is wanted of a step of the decoder."""
        if self._times is None:
            if picture:
                yield picture
            return
        # Which picture is showing at a time is known only when a later one comes, or the end.
        showing = before or picture
        while showing and self._times and (picture is None or self._times[0] < picture.seconds - _SAME_SECONDS):
            self._times.popleft()
            yield showing


class Decoder:
    """Decodes a file's first video track."""

    def __init__(self, source: Path) -> None:
        self._source = source
        self.damaged = False

    def steps(self, next_time: Callable[[], float | None]) -> Iterator[tuple[Picture | None, Picture | None]]:
        """Yield each picture after the one before it, if that was decoded; and at the end the last one, with None.

        It seeks when `next_time` is far ahead, and stops when that is None.
        """
        wanted = next_time()
        if wanted is None:
            return
        with open_guarded(self._source) as container:
            video = Video(container, threads=0)
            stream = video_tracks(container)[0]
            stream.codec_context.thread_type = "AUTO"
            if container.format.name.startswith("matroska"):
                # Its index is loaded by the first seek.
                video.seek(1)
            pictures = _timed(video, stream)
            latest = None
            before = None
            considered = 0.0
            while wanted is not None and (picture := next(pictures, None)):
                self.damaged = video.damaged
                latest = picture
                yield before, latest
                before = latest
                wanted = next_time()
                # Each time is considered once, since a seek can land before where it started.
                if wanted and wanted != considered:
                    considered = wanted
                    beyond = latest.seconds + _LEAST_SEEK_SECONDS
                    if video.skip_towards(round(wanted * SECOND), round(beyond * SECOND)):
                        pictures = _timed(video, stream)
                        before = None
            self.damaged = video.damaged
        if latest is None:
            raise UnreadableError("none of its frames can be decoded", "no_media")
        yield latest, None


def _timed(video: Video, stream: av.VideoStream) -> Iterator[Picture]:
    """After a restart the reader counts frames, at the usual rate. Sound goes by its stamps, so pictures must too."""
    restarts = Restarts()
    tick = float(stream.time_base or 0)
    follows_stamps = stream.container.format.name in _JOINABLE
    for offset, frame in video.pictures():
        if follows_stamps and frame.pts is not None:
            restarts.note(frame.pts * tick, frame.pts * tick, frame.duration * tick)
            yield Picture(frame.pts * tick + restarts.shifts[-1] - start_of(stream), frame)
        else:
            yield Picture(offset / SECOND, frame)


def pictures_at(source: Path, times: Iterable[float]) -> Iterator[Picture]:
    """Yield the picture that is showing at each time, in order. Past the end, that is the last."""
    selection = Selection(times)
    for before, picture in Decoder(source).steps(selection.next_time):
        yield from selection.due(before, picture)
