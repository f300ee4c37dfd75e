"""Getting changes made: by asking the site's writer, or by being it while nobody else is."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from facestream.errors import FacestreamError
from facestream.people.marks import lapsed_marks
from facestream.people.recounting import has_due_placeholders
from facestream.session.horizon import Horizon
from facestream.session.pinned_pack import PinnedPack
from facestream.session.retention import describe_jump
from facestream.session.session import Session
from facestream.session.zone import remember_zone
from facestream.store.contract import StaleWriterError
from facestream.store.retention import SiteClock
from facestream.watchlists.listings import due_expiries
from facestream.writer.requests import Action, collect_answer, is_answered, make_request
from facestream.writer.writer import Writer

log = logging.getLogger("facestream")

POLL_SECONDS = 0.05
_PATIENCE_SECONDS = 120


class WriterClient:
    def __init__(self, session: Session, pinned: PinnedPack, horizon: Horizon, stopping: threading.Event) -> None:
        self._session = session
        self._store = session.store
        self._pinned = pinned
        self._horizon = horizon
        self._stopping = stopping
        self._writer: Writer | None = None
        """Kept between turns, with its index and caches, for as long as nobody else writes."""
        self._jump_told = False

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Be the site's one count for the block. Raises if another is running."""
        with self._store.counter_role() as held:
            if not held:
                place = self._session.settings.place
                raise FacestreamError(
                    f"another run, or the topology, is already counting into {place}; wait for it to end"
                )
            remember_zone(self._session)
            self._tell_of_jump()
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
                    writer = Writer(self._store, self._session.settings, self._session.clock)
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
            time.sleep(POLL_SECONDS)

    def request(self, action: Action, subject: object) -> Any:
        """Have the writer do it, and return its answer. Raises RefusedError if that is a refusal."""
        request = make_request(self._store, action, subject)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with self.writer_if_free() as writer:
                if writer:
                    writer.run_housekeeping()
            if is_answered(self._store, request):
                return collect_answer(self._store, request)
            if self._stopping.wait(POLL_SECONDS):
                break
        raise FacestreamError("the running count has yet to do that; the request stands until it does", "pending")

    def sweep(self) -> None:
        """With no count running, whoever uses the site deletes what has expired and finishes what was cut off."""
        store = self._store
        cutoff = SiteClock(store, self._session.clock).cutoff()
        has_ended = lapsed_marks(store, cutoff.now) or due_expiries(store, cutoff.now, 1)
        is_due = cutoff.due_sightings(store, 1) or has_due_placeholders(store, cutoff)
        if has_ended or is_due or store.needs_recovery() or store.owes_deletions():
            # A new writer does all of that as it starts.
            self._writer = None
            with suppress(StaleWriterError), self.writer_if_free():
                pass
        self._tell_of_jump()

    def finish_rehashing(self) -> None:
        """Before a search: do what a fit that was cut off has left, or wait for the writer that is doing it."""
        while self._pinned.fit.replacing:
            with self.writer_if_free() as writer:
                if writer:
                    writer.run_housekeeping()
                else:
                    time.sleep(POLL_SECONDS)

    def _tell_of_jump(self) -> None:
        if not self._jump_told and (jump := describe_jump(self._session)):
            self._jump_told = True
            log.warning(jump)
