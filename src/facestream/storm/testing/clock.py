"""A clock that moves only when it is told to."""

import heapq
from collections.abc import Callable
from itertools import count

from facestream.times import SECOND, Time


class ManualClock:
    """The time of day, and the calls that are due later."""

    def __init__(self, start: Time) -> None:
        self.now = start
        self._calls: list[tuple[Time, int, Callable[[], None]]] = []
        self._order = count()

    def call_later(self, seconds: float, function: Callable[[], None]) -> None:
        heapq.heappush(self._calls, (self.now + round(seconds * SECOND), next(self._order), function))

    def step(self, until: Time) -> None:
        """Move on to the next moment at which a call is due, but not past `until`, and make the calls that are due."""
        self.now = max(self.now, min(self._calls[0][0] if self._calls else until, until))
        while self._calls and self._calls[0][0] <= self.now:
            _, _, function = heapq.heappop(self._calls)
            function()
