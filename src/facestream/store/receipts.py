"""The receipts that a writer has read or made, so that a slice costs no read of the store."""

from collections.abc import Callable, Iterable
from itertools import islice

from facestream.store.journal import Receipt
from facestream.times import Spans, Time

_MOST_SOURCES = 1000
_MOST_SPANS = 100


class KnownReceipts:
    """A cache over `read`, which is a store's `receipts`. It holds only while every change is told to it."""

    def __init__(self, read: Callable[[str, Time], Spans]) -> None:
        self._read = read
        self._known: dict[str, tuple[Time, Spans]] = {}
        """For each source, a time and all the spans that reach it."""

    def of(self, source: str, since: Time) -> Spans:
        """The spans of a source that have been counted. Those that end before `since` may be missing."""
        if source not in self._known or since < self._known[source][0]:
            # What is known can include receipts that are not stored yet.
            unstored = self._known[source][1].spans if source in self._known else []
            self._known[source] = since, Spans([*self._read(source, since).spans, *unstored])
        return self._known[source][1]

    def add(self, receipt: Receipt) -> None:
        self.of(receipt.source, receipt.start).add(receipt.start, receipt.end)

    def forget(self, sources: Iterable[str]) -> None:
        for source in sources:
            self._known.pop(source, None)

    def trim(self) -> None:
        """Bound the cache. Call it only when every receipt is stored."""
        self.forget(list(islice(self._known, max(len(self._known) - _MOST_SOURCES, 0))))
        self.forget([source for source, (_, known) in self._known.items() if len(known.spans) > _MOST_SPANS])
