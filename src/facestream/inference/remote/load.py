"""Judging how loaded a server is, from how long its answers take.

Each worker has one call in hand at most, and cannot see the others' calls. What it can see is that a server with a
queue, or with slower hardware, answers later for the same work.
"""

from dataclasses import dataclass

# A call costs as much as this many bytes of pixels more.
_CALL_BYTES = 100_000
# The share of the latest answer in the running mean.
_WEIGHT = 0.3
# What is known of a server that is not used counts half after this long, so that it gets another try.
_HALF_LIFE_SECONDS = 0.5


@dataclass
class Slowness:
    """A running mean of one model's seconds for a byte, on one server. One that was never used has 0."""

    _mean: float = 0
    _noted: float = 0

    def note(self, seconds: float, size: int, now: float) -> None:
        latest = seconds / (size + _CALL_BYTES)
        self._mean = latest if not self._mean else self._mean + _WEIGHT * (latest - self._mean)
        self._noted = now

    def at(self, now: float) -> float:
        return float(self._mean * 0.5 ** ((now - self._noted) / _HALF_LIFE_SECONDS))
