"""Limits on guessing pairing codes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from facestream.errors import RefusedError
from facestream.times import MINUTE, Time

PERIOD = 15 * MINUTE
FROM_AN_ADDRESS = 5
FROM_ALL = 100
"""Each wrong code is an entry of the audit log, and one machine can have many addresses."""


class TooManyCodesError(RefusedError):
    def __init__(self) -> None:
        super().__init__(f"too many wrong pairing codes; try again in {PERIOD // MINUTE} min", "too_many_codes")


class _Guess(NamedTuple):
    address: str
    time: Time


class Guesses:
    """Remembers the recent wrong codes in memory. Threads can share it."""

    def __init__(self) -> None:
        self._wrong: list[_Guess] = []
        self._lock = threading.Lock()

    @contextmanager
    def counted(self, address: str, now: Time) -> Iterator[None]:
        """Try a code in the block, which raises RefusedError if it is wrong.

        Raises TooManyCodesError, without running the block, after too many. Tries take turns, so that many at once
        gain nothing.
        """
        with self._lock:
            self._wrong = [guess for guess in self._wrong if abs(now - guess.time) < PERIOD]
            from_there = sum(guess.address == address for guess in self._wrong)
            if from_there >= FROM_AN_ADDRESS or len(self._wrong) >= FROM_ALL:
                raise TooManyCodesError
            try:
                yield
            except RefusedError:
                self._wrong.append(_Guess(address, now))
                raise
