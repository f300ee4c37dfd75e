"""Open sites for a server's threads. One is used by one thread at a time."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

from facestream.errors import ServiceError
from facestream.session.feature import Feature
from facestream.session.opening import OpenSite, open_site
from facestream.session.session import Actor
from facestream.settings import Settings
from facestream.times import Clock

SERVER = Actor("facestream", "server")
_MOST_WAITING = 12


class _Turns:
    """A lock with a short queue. Each waiter takes up a thread, and the rest of the server needs some."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._places = threading.Semaphore(_MOST_WAITING)

    @contextmanager
    def taken(self) -> Iterator[None]:
        """Hold the lock for the block, after waiting for it. Raises ServiceError at once if the queue is full."""
        if not self._places.acquire(blocking=False):
            raise ServiceError("too many others are waiting for the same; try again", "busy")
        try:
            with self._lock:
                yield
        finally:
            self._places.release()


class OpenSites:
    """Lends open sites to a server's threads, each for a `with` block and acting as the caller."""

    def __init__(self, settings: Settings, clock: Clock, features: Sequence[Feature]) -> None:
        self._features = features
        self.stopping = threading.Event()
        self._clock = clock
        self._opened = [open_site(settings, clock, features, create=not settings.cluster, stopping=self.stopping)]
        self._free = {"reading": list(self._opened), "searching": [], "correcting": []}
        self._searching = _Turns()
        self._correcting = _Turns()
        self._settings = self._opened[0].session.settings
        self._announcement = ExitStack()
        self._announcement.enter_context(self._opened[0].session.store.announced())

    def close(self) -> None:
        self._announcement.close()
        for site in self._opened:
            site.close()

    def open_another(self, stopping: threading.Event | None = None) -> OpenSite:
        """Open a site that is not lent: the caller closes it. Its work ends with `stopping`, or with the server."""
        # One opened next week must not put back a retention that has been changed since.
        return open_site(
            self._settings, self._clock, self._features, create=False, adopt=False, stopping=stopping or self.stopping
        )

    def reading(self, actor: Actor = SERVER) -> AbstractContextManager[OpenSite]:
        """Lend a site for reading. Nobody waits: another is opened if all are in use."""
        return self._borrowed("reading", actor)

    @contextmanager
    def searching(self, actor: Actor) -> Iterator[OpenSite]:
        """Lend the site for searches. There is one, since it holds the index and the models.

        Callers wait their turn. Raises ServiceError if too many are waiting.
        """
        with self._searching.taken(), self._borrowed("searching", actor) as site:
            yield site

    @contextmanager
    def correcting(self, actor: Actor = SERVER) -> Iterator[OpenSite]:
        """Lend the site for corrections. There is one, since it is the writer while no count runs.

        Callers wait their turn. Raises ServiceError if too many are waiting.
        """
        with self._correcting.taken(), self._borrowed("correcting", actor) as site:
            yield site

    def serve_requests(self) -> None:
        """Be the writer for a moment, with the site for corrections, unless another process is."""
        with self.correcting() as site:
            site.client.housekeep_if_free()

    @contextmanager
    def _borrowed(self, purpose: str, actor: Actor) -> Iterator[OpenSite]:
        try:
            site = self._free[purpose].pop()
        except IndexError:
            site = self.open_another()
            self._opened.append(site)
        try:
            yield site.acting_as(actor)
        finally:
            self._free[purpose].append(site)
