"""Asking another server for a figure, without letting it hold up a scrape."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

from facestream.errors import FacestreamError

log = logging.getLogger("facestream.web")

Figure = TypeVar("Figure")

PATIENCE_SECONDS = 2


class SlowReading(Generic[Figure]):
    """One reading at a time is under way, on a thread of its own."""

    def __init__(self, read: Callable[[], Figure]) -> None:
        self._read = read
        self._lock = threading.Lock()
        self._reading: Future[Figure | None] = Future()
        self._reading.set_result(None)

    def latest(self) -> Figure | None:
        """Read it now. If that takes long, give the reading before, once. None if there is none, or it failed."""
        with self._lock:
            earlier = None
            if self._reading.done():
                earlier = None if self._reading.exception() else self._reading.result()
                self._reading = Future()
                # A daemon, since a server that hangs must not keep this one from stopping.
                threading.Thread(target=self._take, args=(self._reading,), daemon=True).start()
            reading = self._reading
        return reading.result() if wait([reading], PATIENCE_SECONDS).done else earlier

    def _take(self, reading: "Future[Figure | None]") -> None:
        try:
            reading.set_result(self._read())
        except (FacestreamError, OSError) as error:
            log.warning("some metrics are left out: %s", error)
            reading.set_result(None)
        except Exception as error:
            reading.set_exception(error)
