"""Cutting frames into slices as they arrive, in any order and perhaps more than once."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from facestream.records import SLICE_LENGTH, Slice
from facestream.sources.kafka.messages import FrameMessage
from facestream.sources.slicing import slice_start, tick
from facestream.times import Spans, Time

# A slice travels as one tuple, so one of very large frames is cut short.
_MOST_BYTES = 8 << 20


class Position(NamedTuple):
    """Where a message lies in the topic of frames."""

    partition: int
    offset: int


class Arrival(NamedTuple):
    """A frame, and the stretch of its source's time that it stands for."""

    message: FrameMessage
    position: Position
    start: Time
    end: Time


@dataclass(frozen=True)
class Cut:
    """The frames of one slice. `previous` is the time of the frame before them, if they follow straight on from it."""

    arrivals: list[Arrival]
    previous: Time | None

    @property
    def slice(self) -> Slice:
        first = self.arrivals[0]
        return Slice(first.message.source, first.message.camera, first.start, self.arrivals[-1].end, self.previous)

    @property
    def size(self) -> int:
        """The bytes of its JPEGs."""
        return sum(len(arrival.message.jpeg) for arrival in self.arrivals)

    def without(self, covered: Spans) -> Iterator["Cut"]:
        """Drop the frames that receipts cover, and give the rest as cuts that span no covered time."""
        runs: list[list[Arrival]] = []
        for arrival in self.arrivals:
            if arrival.message.time not in covered:
                if not runs or covered.touches(runs[-1][-1].message.time, arrival.message.time):
                    runs.append([])
                runs[-1].append(arrival)
        return (Cut(run, self.previous if run[0] is self.arrivals[0] else None) for run in runs)


class StreamSlicer:
    """Cuts one source's frames into slices, which gather in `finished` for the caller to take.

    Each claims just its frames' time, so none can hide a frame that comes late.
    """

    def __init__(self, covered: Spans, rate: float) -> None:
        self.finished: list[Cut] = []
        self._claimed = covered
        self._rate = rate
        self._open: list[Arrival] = []
        self._last: Arrival | None = None
        self._previous: Time | None = None

    def add(self, message: FrameMessage, position: Position) -> bool:
        """Add a frame to the open slice, or begin another. Returns False if its tick already has a frame."""
        if message.time in self._claimed:
            return False
        arrival = Arrival(message, position, *self._span_of(message))
        follows_on = self._last is not None and self._last.end == arrival.start
        opening = slice_start(message.time)
        is_in_another_slice = bool(self._open) and slice_start(self._open[0].message.time) != opening
        if not follows_on or is_in_another_slice:
            self.flush()
        if not self._open:
            self._previous = self._last.message.time if self._last and follows_on else None
        self._open.append(arrival)
        self._last = arrival
        self._claimed.add(arrival.start, arrival.end)
        if arrival.end >= opening + SLICE_LENGTH or Cut(self._open, None).size > _MOST_BYTES:
            self.flush()
        return True

    def flush(self) -> None:
        """Move the open slice, if there is one, to `finished` without waiting for more frames."""
        if self._open:
            self.finished.append(Cut(self._open, self._previous))
            self._open = []

    def _span_of(self, message: FrameMessage) -> tuple[Time, Time]:
        """Return the stretch of time that a frame stands for."""
        if message.file:
            return message.file.start, message.file.end
        start, end = tick(message.time, self._rate)
        # A slow camera leaves ticks empty. Claiming them keeps its receipts in one piece.
        if (
            self._last
            and 0 < start - self._last.end <= SLICE_LENGTH
            and not self._claimed.touches(self._last.end, start)
        ):
            start = self._last.end
        return start, end
