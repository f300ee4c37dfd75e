"""Getting changes made: by asking the site's writer, or by being it while nobody else is."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from facestream.documents import expiry
from facestream.documents.per_model import REPACK
from facestream.documents.retention import SiteClock
from facestream.errors import FacestreamError
from facestream.records import Observation
from facestream.session.feature import Feature, parts_of
from facestream.session.horizon import Horizon
from facestream.session.layout import remember_layout
from facestream.session.pinned_pack import PinnedPack
from facestream.session.retention import describe_jump
from facestream.session.session import Session
from facestream.session.zone import remember_zone
from facestream.store.clock_record import ClockRecord
from facestream.store.contract import StaleWriterError
from facestream.writer.requests import ANSWERS, REQUESTS, Request, collect, make_request
from facestream.writer.writer import Writer

log = logging.getLogger("facestream")

POLL_SECONDS = 0.05
_PATIENCE_SECONDS = 120
_CLEARING_STEPS = 20


class AlreadyCountingError(FacestreamError):
    def __init__(self, place: object) -> None:
        super().__init__(f"another run, or the topology, is already counting into {place}; wait for it to end")


class WriterClient:
    def __init__(
        self,
        session: Session,
        pinned: PinnedPack,
        horizon: Horizon,
        features: Sequence[Feature],
        stopping: threading.Event,
        embed_again: Callable[[Observation], Observation],
    ) -> None:
        self.pause: Callable[[float], None] = time.sleep
        """How it waits so many seconds for another writer. One that shares its thread must be run meanwhile."""
        self._parts = parts_of(features)
        self._sweeps = [feature.sweep for feature in features if feature.sweep]
        self._session = session
        self._store = session.store
        self._pinned = pinned
        self._horizon = horizon
        self._stopping = stopping
        self._embed_again = embed_again
        self._writer: Writer | None = None
        """Kept between turns, with its index and caches, for as long as nobody else writes."""
        self._jump_told = False

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Be the site's one count for the block. Raises if another is running."""
        with self._store.counter_role() as held:
            if not held:
                raise AlreadyCountingError(self._session.settings.place)
            remember_zone(self._session)
            remember_layout(self._session)
            self._tell_of_jump(SiteClock(self._store, self._session.clock).read())
            yield

    @contextmanager
    def writer_if_free(self) -> Iterator[Writer | None]:
        """Be the writer for the block. Gives None if another process is."""
        with self._store.writer_role() as held:
            if not held:
                yield None
                return
            writer = self._writer
            # After an error in the block, its memory cannot be trusted.
            self._writer = None
            # A writer who overlooked what is only hidden would count its people as new, for good.
            with self._horizon.of_the_store():
                if writer is None or not writer.is_current:
                    session = self._session
                    writer = Writer(
                        self._store, session.settings, session.clock, self._parts, embed_again=self._embed_again
                    )
                yield writer
            self._writer = writer

    @contextmanager
    def writer(self) -> Iterator[Writer]:
        """Be the writer for the block, as soon as nobody else is."""
        while True:
            with self.writer_if_free() as writer:
                if writer:
                    writer.run_housekeeping()
                    yield writer
                    return
            self.pause(POLL_SECONDS)

    def request(
        self, request: Request, *, patience: float | None = None, serve: Callable[[], object] | None = None
    ) -> Any:
        """Have the writer do it, and return its answer. Raises RefusedError if that is a refusal.

        `patience` is in seconds. `serve` stands in for `housekeep_if_free`, where another client is to be the writer.
        """
        key = make_request(self._store, request)
        deadline = time.monotonic() + (patience or _PATIENCE_SECONDS)
        while time.monotonic() < deadline:
            (serve or self.housekeep_if_free)()
            if answer := ANSWERS.get(self._store, key):
                return collect(self._store, key, answer)
            if self._stopping.is_set():
                break
            self.pause(POLL_SECONDS)
        raise FacestreamError("the running count has yet to do that; the request stands until it does", "pending")

    def sweep(self) -> None:
        """With no count running, whoever uses the site deletes what has expired and finishes what was cut off."""
        store = self._store
        store.catch_up()
        site_clock = SiteClock(store, self._session.clock)
        record = site_clock.read()
        cutoff = site_clock.cutoff(record)
        is_unfinished = store.needs_recovery() or store.owes_deletions()
        documents = list(expiry.due_documents(store, cutoff))
        needs_commit = any(due.is_the_writers for due in documents) or expiry.journal_is_due(store, cutoff)
        if is_unfinished or needs_commit or cutoff.due_sightings(store, 1):
            # A new writer does all of that as it starts.
            self._writer = None
            with suppress(StaleWriterError), self.writer_if_free():
                pass
        elif REQUESTS.scan(store, limit=1):
            # Its caller may have been killed, and it can hold a face or a note.
            with suppress(StaleWriterError):
                self.housekeep_if_free()
        elif documents:
            with store.writer_role() as held:
                if held:
                    expiry.drop_due_outside_commits(store, cutoff)
        with suppress(StaleWriterError):
            self._clear_after_repack()
        for sweep in self._sweeps:
            sweep(self._session, cutoff)
        self._tell_of_jump(record)

    def finish_rehashing(self) -> None:
        """Before a search: do what a fit that was cut off has left, or wait for the writer that is doing it."""
        while self._pinned.fit.replacing:
            if not self.housekeep_if_free():
                self.pause(POLL_SECONDS)

    def housekeep_if_free(self) -> bool:
        """Do the writer's housekeeping here, unless another has its role. Returns whether it was done."""
        with self.writer_if_free() as writer:
            if writer:
                writer.run_housekeeping()
            return writer is not None

    def _clear_after_repack(self) -> None:
        """Go on with the deleting that a repack was cut off in. No one command is kept long by a large site's."""
        for _ in range(_CLEARING_STEPS):
            repack = REPACK.get(self._store)
            if not (repack and repack.is_clearing and self.housekeep_if_free()):
                return

    def _tell_of_jump(self, record: ClockRecord) -> None:
        if not self._jump_told and (jump := describe_jump(self._session, record)):
            self._jump_told = True
            log.warning(jump)
