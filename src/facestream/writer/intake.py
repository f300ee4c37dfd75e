"""Holding new slices back for a moment, so that a repack can embed the last sightings and switch."""

import time

LONGEST_HOLD_SECONDS = 10
"""If the repack dies meanwhile, the count goes on after so long."""


class Intake:
    def __init__(self) -> None:
        self.release()

    @property
    def is_held(self) -> bool:
        return time.monotonic() < self._held_until

    def hold(self) -> None:
        self._held_until = time.monotonic() + LONGEST_HOLD_SECONDS

    def release(self) -> None:
        self._held_until = float("-inf")
