"""Coping with slices that arrive out of order, and with cameras that are out of step."""

from collections.abc import Callable, Iterator

from facestream.records import Observation, Slice
from facestream.times import END_OF_TIME, MINUTE, Clock, Spans, Time

# The slice waited for may never come.
_MOST_HELD = 256
_LONGEST_WAIT = 2 * MINUTE
_LONGEST_SILENCE = 2 * MINUTE


class WaitingRoom:
    """Holds each slice until the one before it has been counted, or has been waited for too long.

    `receipts` gives the spans of a source that have been counted, from a moment on.
    """

    def __init__(self, receipts: Callable[[str, Time], Spans], clock: Clock) -> None:
        self._receipts = receipts
        self._clock = clock
        self._held: dict[Slice, tuple[Time, Observation]] = {}

    def admit(self, observation: Observation) -> None:
        """Hold a slice until its turn. A second copy of one that is held is ignored."""
        self._held.setdefault(observation.slice, (self._clock(), observation))

    def drop(self, source: str) -> None:
        """Forget the slices that are held of one source."""
        self._held = {slice_: held for slice_, held in self._held.items() if slice_.source != source}

    def clear(self) -> None:
        self._held.clear()

    def holds(self, slice_: Slice) -> bool:
        return slice_ in self._held

    def release(self, *, everything: bool = False) -> Iterator[Observation]:
        """Yield the slices whose turn has come, or with `everything` all of them, the earliest first.

        Give each its receipt before asking for the next, since that is what makes the slice after it due.
        """
        while self._held:
            everything_is_due = everything or len(self._held) > _MOST_HELD
            due = [slice_ for slice_ in self._held if everything_is_due or self._is_due(slice_)]
            if not due:
                return
            earliest = min(due, key=lambda slice_: slice_.start)
            _, observation = self._held.pop(earliest)
            yield observation

    def _is_due(self, slice_: Slice) -> bool:
        if slice_.previous is None or slice_.previous in self._receipts(slice_.source, slice_.previous):
            return True
        admitted, _ = self._held[slice_]
        return self._clock() - admitted > _LONGEST_WAIT


class CameraClocks:
    """How far each camera has come, where one may run far ahead of another. A silent camera's input has ended."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._began = clock()
        self._latest: dict[str, tuple[Time, Time]] = {}

    def note(self, slice_: Slice) -> None:
        """Record that the slice's camera has reached the slice's start, and has just been heard from."""
        self._latest[slice_.camera] = slice_.start, self._clock()

    def reached(self, camera: str) -> Time:
        """Return the capture time that a camera has reached, or END_OF_TIME once it has been silent for too long."""
        captured, heard = self._latest.get(camera, (-END_OF_TIME, self._began))
        return END_OF_TIME if self._clock() - heard > _LONGEST_SILENCE else captured
