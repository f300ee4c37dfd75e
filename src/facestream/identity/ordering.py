"""Holding back slices that arrive before the slice they follow."""

from collections.abc import Callable, Iterator

from facestream.records import Observation
from facestream.times import Spans


class WaitingRoom:
    def __init__(self, receipts: Callable[[str], Spans], capacity: int = 256) -> None:
        self._receipts, self._capacity = receipts, capacity
        self._held: list[Observation] = []

    def admit(self, observation: Observation) -> None:
        self._held.append(observation)
        self._held.sort(key=lambda held: held.slice.start)

    def release(self, *, everything: bool = False) -> Iterator[Observation]:
        """The slices whose turn has come. Give each its receipt before asking for the next.

        Beyond the capacity, the earliest goes without waiting: the slice before it may never come.
        """
        while self._held:
            ready = next((n for n, held in enumerate(self._held) if self._is_due(held)), None)
            if ready is None and not everything and len(self._held) <= self._capacity:
                return
            yield self._held.pop(ready or 0)

    def _is_due(self, observation: Observation) -> bool:
        previous = observation.slice.previous
        return previous is None or previous in self._receipts(observation.slice.source)
