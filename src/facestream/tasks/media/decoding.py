"""Decoding a video once for several tasks, each of which reads it on a thread of its own."""

import threading
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from facestream.tasks.media.filters import Chain
from facestream.tasks.media.selecting import Decoder, Picture, Selection

_MOST_WAITING = 8


class PictureReader:
    """One task's place in a shared decoding."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[Picture | BaseException | None] = deque()
        self._selection: Selection | None = None
        self._is_closed = False
        # PyAV changes a frame's colour tags while it converts it, and its stamp when it encodes it. So each task gets
        # a frame of its own around the same pixels, which is what a chain of no filters gives.
        self._own_frame = Chain(lambda _: [])

    def read(self, selection: Selection) -> Iterator[Picture]:
        """For the task's thread, once."""
        with self._changed:
            self._selection = selection
            self._changed.notify_all()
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
            self._is_closed = True
            self._waiting.clear()
            self._changed.notify_all()

    def next_time(self) -> float | None:
        """As `Selection.next_time`. It waits until the task has said what it wants."""
        with self._changed:
            self._changed.wait_for(lambda: self._selection or self._is_closed)
            return self._selection.next_time() if self._selection and not self._is_closed else None

    def offer(self, before: Picture | None, picture: Picture | None) -> None:
        """Hand over what the task wants of a step of the decoder."""
        if self._selection is None or self._is_closed:
            return
        for seconds, frame in self._selection.due(before, picture):
            self.give(Picture(seconds, self._own_frame(frame)))
        # A task that has all its pictures can end before the others do.
        if self._selection.next_time() is None:
            self.give(None)
            self._is_closed = True

    def give(self, item: Picture | BaseException | None) -> None:
        """Hand over a picture, the decoder's error, or None for the end. It waits while the task is behind."""
        with self._changed:
            self._changed.wait_for(lambda: self._is_closed or len(self._waiting) < _MOST_WAITING)
            if not self._is_closed:
                self._waiting.append(item)
                self._changed.notify_all()

    def _take(self) -> Picture | BaseException | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._is_closed)
            self._changed.notify_all()
            return self._waiting.popleft() if self._waiting else None


class SharedDecoding:
    """Make a reader for each task, start the tasks, and then call `run`."""

    def __init__(self, source: Path) -> None:
        self._decoder = Decoder(source)
        self._readers: list[PictureReader] = []

    @property
    def damaged(self) -> bool:
        return self._decoder.damaged

    def reader(self) -> PictureReader:
        self._readers.append(PictureReader())
        return self._readers[-1]

    def run(self) -> None:
        """Decode until the end, or until no reader wants more. An error goes to the readers."""
        ending: BaseException | None = None
        try:
            for before, picture in self._decoder.steps(self._next_time):
                for reader in self._readers:
                    reader.offer(before, picture)
        except Exception as error:
            ending = error
        for reader in self._readers:
            reader.give(ending)

    def _next_time(self) -> float | None:
        times = (reader.next_time() for reader in self._readers)
        return min((time for time in times if time is not None), default=None)
