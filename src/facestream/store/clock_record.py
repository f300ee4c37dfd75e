"""How much of the time that the machine's clock shows has surely passed.

From one reading, a wrong clock and a site that was switched off look the same. So a jump of the clock is believed
only when another reading bears it out, most of a day later.
"""

from typing import NamedTuple

from pydantic import BaseModel

from facestream.times import HOUR, MINUTE, Time

LARGEST_STEP = 5 * MINUTE
"""Readings further apart than this are a jump."""
DOUBTED_FOR = 20 * HOUR
"""Under a day, so that each daily command bears out the one before."""
_SET_BACK = 12 * HOUR


class Jump(NamedTuple):
    """A step of the clock that is not yet believed. `to` is what the clock showed just after it."""

    to: Time
    size: Time
    """Negative if the clock went back."""


class ClockRecord(BaseModel, frozen=True):
    last: Time
    """The latest reading."""
    doubted: list[Jump] = []
    steady_for: Time = 0
    """The believed time that has passed since the clock was last set back by half a day or more."""

    @property
    def believed(self) -> Time:
        """What the clock would show without the doubted jumps."""
        return self.last - sum(jump.size for jump in self.doubted)

    @property
    def surely_reached(self) -> Time:
        """The time that has come, whether the doubted jumps turn out right or wrong."""
        return min(self.last, self.believed)

    def after(self, now: Time) -> "ClockRecord":
        """Return the record as it stands once the clock has been read at `now`."""
        step = now - self.last
        doubted = self.doubted
        if abs(step) > LARGEST_STEP:
            doubted = [jump for jump in doubted if not self._is_taken_back(jump, now)]
            # The new jump is whatever part of the reading the remaining jumps do not explain.
            size = now - self.believed - sum(jump.size for jump in doubted)
            doubted.append(Jump(now, size))
        # A jump that has stood for long enough is believed from here on.
        still_doubted = [jump for jump in doubted if now - jump.to < DOUBTED_FOR]
        record = ClockRecord(last=now, doubted=still_doubted)
        if now < max(self.last, self.believed) - _SET_BACK:
            # The clock was set back, so `steady_for` starts again from zero.
            return record
        passed = max(record.believed - self.believed, 0)
        return record.model_copy(update={"steady_for": self.steady_for + passed})

    def _is_taken_back(self, jump: Jump, now: Time) -> bool:
        """Whether `now` undoes a jump: it is before the jump, or makes up for a jump backwards."""
        has_caught_up = jump.size < 0 and now >= self.believed - LARGEST_STEP
        return now < jump.to or has_caught_up
