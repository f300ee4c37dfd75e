"""Open sites for the server's threads. One is used by one thread at a time."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from facestream.operations.audit import Actor
from facestream.operations.context import Context
from facestream.settings import Settings
from facestream.times import Clock

SERVER = Actor("facestream", "server")


class Contexts:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._clock, self._opened = clock, [Context(settings, clock, create=not settings.cluster)]
        self._free = {"reading": list(self._opened), "searching": [], "correcting": []}
        self._searching, self._correcting = threading.Lock(), threading.Lock()
        # One opened next week must not put back a retention that has been changed since.
        self._settings = settings.model_copy()
        self._settings.model_fields_set.discard("retention_days")

    def close(self) -> None:
        for context in self._opened:
            context.close()

    def reading(self, actor: Actor = SERVER) -> AbstractContextManager[Context]:
        return self._borrowed("reading", actor)

    @contextmanager
    def searching(self, actor: Actor) -> Iterator[Context]:
        """There is one, since it holds the index and the models."""
        with self._searching, self._borrowed("searching", actor) as context:
            yield context

    @contextmanager
    def correcting(self, actor: Actor = SERVER) -> Iterator[Context]:
        """There is one, since it is the writer while no count runs."""
        with self._correcting, self._borrowed("correcting", actor) as context:
            yield context

    @contextmanager
    def _borrowed(self, purpose: str, actor: Actor) -> Iterator[Context]:
        try:
            context = self._free[purpose].pop()
        except IndexError:
            self._opened.append(context := Context(self._settings, self._clock, create=False))
        context.actor = actor
        try:
            yield context
        finally:
            self._free[purpose].append(context)
