"""The time of storing up to which an open site hides what it holds."""

from collections.abc import Iterator
from contextlib import contextmanager

from facestream.documents.retention import retention_of
from facestream.store.contract import Store
from facestream.times import END_OF_TIME, SECOND, Clock, Time


class Horizon:
    """Gives, when called, the time of storing up to which everything is hidden: now, less the retention.

    It is made before its store, which needs it, and is then told of the store with `follow`.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._own_retention = END_OF_TIME
        self._remembered: Time | None = None
        self._read_at = 0

    def follow(self, store: Store, own_retention: Time | None) -> None:
        """Go by the store's retention, or by `own_retention`: a shorter setting, which only hides."""
        self._store = store
        self._own_retention = own_retention or END_OF_TIME

    def __call__(self) -> Time:
        now = self._clock()
        # Another process may have changed the retention.
        if self._remembered is None or abs(now - self._read_at) > SECOND:
            self._remembered = retention_of(self._store)
            self._read_at = now
        return now - min(self._remembered, self._own_retention)

    def reread(self) -> None:
        """Have the store's retention read again at the next call. Use it after this process has changed that."""
        self._remembered = None

    @contextmanager
    def of_the_store(self) -> Iterator[None]:
        """For the block, ignore a shorter setting."""
        own_retention = self._own_retention
        self._own_retention = END_OF_TIME
        try:
            yield
        finally:
            self._own_retention = own_retention
