"""Decoding a video once for several tasks, each of which reads it on a thread of its own."""

import threading
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av

from facestream.sources.video import open_video
from facestream.times import SECOND

_MOST_WAITING = 8


class Picture(NamedTuple):
    seconds: float
    """After the video's first frame."""
    frame: av.VideoFrame
    """As it was decoded: not yet upright."""


class PictureReader:
    """One task's place in a shared decoding."""

    def __init__(self, changed: threading.Condition) -> None:
        self._changed = changed
        self._waiting: deque[Picture | BaseException | None] = deque()
        self.is_closed = False

    def __iter__(self) -> Iterator[Picture]:
        try:
            while (item := self._take()) is not None:
                if isinstance(item, BaseException):
                    raise item
                yield item
        finally:
            self.close()

    def close(self) -> None:
        """Take no more pictures, so that the others do not wait for this one."""
        with self._changed:
            self.is_closed = True
            self._waiting.clear()
            self._changed.notify_all()

    def give(self, item: Picture | BaseException | None) -> None:
        """Hand over a picture, the decoder's error, or None for the end. It waits while the task is behind."""
        with self._changed:
            self._changed.wait_for(lambda: len(self._waiting) < _MOST_WAITING)
            if not self.is_closed:
                self._waiting.append(item)
                self._changed.notify_all()

    def _take(self) -> Picture | BaseException | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting)
            self._changed.notify_all()
            return self._waiting.popleft()


class SharedDecoding:
    """Make a reader for each task, start the tasks, and then call `run`."""

    def __init__(self, source: Path) -> None:
        self._source = source
        self._readers: list[PictureReader] = []
        self.damaged = False

    def reader(self) -> PictureReader:
        self._readers.append(PictureReader(threading.Condition()))
        return self._readers[-1]

    def run(self) -> None:
        """Decode until the end, or until every reader is closed. An error goes to the readers."""
        ending: BaseException | None = None
        try:
            with open_video(self._source, threads=0) as video:
                for offset, frame in video.pictures(goes_on=self._is_wanted):
                    self.damaged = video.damaged
                    for reader in self._readers:
                        reader.give(Picture(offset / SECOND, frame))
                self.damaged = video.damaged
        except Exception as error:
            ending = error
        for reader in self._readers:
            reader.give(ending)

    def _is_wanted(self) -> bool:
        return not all(reader.is_closed for reader in self._readers)
