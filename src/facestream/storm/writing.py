"""The writer as a bolt. It acks a slice only when the slice's commit is durable."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from facestream.errors import ServiceError
from facestream.matching.shortlists import merged
from facestream.records import Observation, Slice
from facestream.storm import wire
from facestream.storm.base import Bolt
from facestream.writer.commit_loop import CommitLoop
from facestream.writer.writer import Writer

_REHASHING_SECONDS = 0.8


@dataclass
class _Parts:
    """A slice's faces and each shard's answer, which arrive apart."""

    since: float = field(default_factory=time.monotonic)
    faces: Any = None
    answers: list[Any] = field(default_factory=list)

    @property
    def tuples(self) -> list[Any]:
        return [self.faces, *self.answers] if self.faces else self.answers


class WriterBolt(Bolt):
    outputs = ("position",)
    auto_ack = auto_anchor = False

    def initialize(self, storm_conf: dict[str, Any], context: dict[str, Any]) -> None:
        self._shards = len(self.tasks_of("search"))
        self._timeout = storm_conf["topology.message.timeout.secs"]
        self._roles = ExitStack()
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        self._writer: Writer | None = None
        self._arriving: dict[str, _Parts] = {}
        self._added: list[tuple[Slice, _Parts]] = []
        self._commits = CommitLoop(self._run_housekeeping)
        self._announced = 0

    def process(self, tup: Any) -> None:
        parts = self._arriving.setdefault(tup.values.key, _Parts())
        if tup.component == "search":
            parts.answers.append(tup)
        else:
            parts.faces = tup
        if parts.faces and (parts.faces.values.faces == "[]" or len(parts.answers) == self._shards):
            with self._writing():
                self._add(self._arriving.pop(tup.values.key))
                self._commit_soon()

    def process_tick(self, tup: Any) -> None:
        self.ack(tup)
        for key, parts in list(self._arriving.items()):
            if time.monotonic() - parts.since > self._timeout:
                self._settle(self._arriving.pop(key), stored=False)
        with self._writing():
            self._commit_soon()

    def _commit_soon(self) -> None:
        """Storm's ticks are a second apart, which would be a fifth of the time allowed from capture to event."""
        if self._commits.commit_if_due():
            self._acknowledge_commit()
        elif self._added and self._timer is None:
            self._timer = threading.Timer(self._commits.seconds_until_due, self._commit_on_time)
            self._timer.start()

    def _commit_on_time(self) -> None:
        with self._writing():
            self._timer = None
            self._commit_soon()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except Exception as error:
                # What the writer had decided is void. Its successor finishes whatever the journal holds.
                self._writer, added, self._added = None, self._added, []
                for _, parts in added:
                    self._settle(parts, stored=False)
                if not isinstance(error, ServiceError):
                    raise
                self.complain(error)

    def _add(self, parts: _Parts) -> None:
        label = wire.Label.unpack(parts.faces.values.slice)
        faces = wire.unpack_faces(parts.faces.values.faces)
        self._added.append((label.slice, parts))
        writer = self._current_writer()
        if label.recording and not writer.begin(label.recording):
            # These frames were sent before the file was counted afresh at another time.
            self._settle(self._added.pop()[1], stored=True)
            return
        by_face = zip(*(wire.unpack_shortlists(answer.values.shortlists) for answer in parts.answers), strict=True)
        length = self.settings.shortlist_length
        fit = writer.fit
        shortlists = [merged(answers, length) for answers in by_face]
        if fit.replacing or any(label.space != fit.space or found.reached < fit.since for found in shortlists):
            # It was searched for among codes that were missing, or have changed since.
            self._settle(self._added.pop()[1], stored=False)
            return
        searched = tuple(replace(face, shortlist=own) for face, own in zip(faces, shortlists, strict=True))
        writer.add(Observation(label.slice, searched, label.turned_away))

    def _run_housekeeping(self) -> None:
        """Commit. After a fit, go on re-hashing for as long as Storm can be left unanswered."""
        writer = self._current_writer()
        writer.run_housekeeping()
        deadline = time.monotonic() + _REHASHING_SECONDS
        while writer.fit.replacing and time.monotonic() < deadline:
            writer.run_housekeeping()

    def _acknowledge_commit(self) -> None:
        """Announce the journal's position, ack the slices that are stored, and fail those that will not be."""
        writer = self._current_writer()
        if writer.position != self._announced:
            self._announced = writer.position
            self.emit([writer.position])
        # Asked before any tuple is settled: settling one twice would kill the worker.
        outcomes = [(s, parts, writer.is_waiting(s), writer.has_receipt(s)) for s, parts in self._added]
        self._added = []
        for slice_, parts, waiting, stored in outcomes:
            if waiting and time.monotonic() - parts.since < self._timeout:
                self._added.append((slice_, parts))
            else:
                self._settle(parts, stored=stored)

    def _settle(self, parts: _Parts, *, stored: bool) -> None:
        for tup in parts.tuples:
            (self.ack if stored else self.fail)(tup)

    def _current_writer(self) -> Writer:
        if self._writer is None:
            session = self.site.session
            store = session.store
            self._roles.close()
            if not all(self._roles.enter_context(role()) for role in (store.counter_role, store.writer_role)):
                self._roles.close()
                raise ServiceError(f"another writer holds {session.settings.place}; waiting for it to end")
            self._writer = Writer(store, session.settings, session.clock, in_topology=True)
        return self._writer
