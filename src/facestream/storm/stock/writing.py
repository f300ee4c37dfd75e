"""The writer as a bolt. It acks a slice only when the slice's commit is durable."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from facestream.errors import ServiceError
from facestream.matching.fits import Fit
from facestream.matching.shortlists import merged
from facestream.quotas.gate import QuotaGate
from facestream.records import Face, Observation, Shortlist, Slice
from facestream.session.feature import parts_of
from facestream.storm import streams
from facestream.storm.base import Bolt
from facestream.storm.protocol import MESSAGE_TIMEOUT, MOST_PENDING
from facestream.storm.streams import Committed, Hashed, Label, Shortlists
from facestream.times import SECOND
from facestream.writer.commit_loop import COMMIT_SECONDS, CommitLoop
from facestream.writer.writer import Writer

# After a fit, each commit is followed by this much re-hashing.
_REHASHING_SECONDS = 0.8
# Nobody waits for the events of footage that is so old, so while more of it keeps coming, commits can be further apart.
_BACKLOG_AGE = 30 * SECOND
_BACKLOG_COMMIT_SECONDS = 2


@dataclass
class _SliceTuples:
    """One slice's tuples, which arrive apart: its faces, and each shard's answer."""

    since: float
    faces: Any = None
    answers: list[Any] = field(default_factory=list)

    @property
    def all(self) -> list[Any]:
        return [self.faces, *self.answers] if self.faces else self.answers


class WriterBolt(Bolt):
    """`writer`: joins each slice's `Hashed` with every shard's `Shortlists`, and identifies and stores its faces.

    It acks them once that is durable, and emits `Committed`. A site has one task of it.
    """

    outputs = (Committed.stream(),)
    tick_seconds = 1
    exit_on_exception = True
    auto_ack = False
    auto_anchor = False

    def initialize(self, storm_conf: dict[str, Any], context: dict[str, Any]) -> None:
        sources = context["source->stream->fields"].items()
        self._search = next(name for name, fields in sources if Shortlists.field_names() in fields.values())
        self._shards = len(self._tasks_of(self._search))
        self._timeout = storm_conf[MESSAGE_TIMEOUT]
        self._most_in_flight = storm_conf[MOST_PENDING]
        self._roles = self._task_resources.enter_context(ExitStack())
        self._lock = threading.Lock()
        self._has_timer = False
        self._writer: Writer | None = None
        # It writes while tuples go on arriving, so the shortlists of a backlog are read from HBase together.
        self._thread = self._task_host.new_thread()
        self._writes = deque[Future[None]]()
        # Slices that lack a tuple, by key; those that have them all; and those that the writer has, but not settled.
        self._arriving: dict[str, _SliceTuples] = {}
        self._complete = deque[_SliceTuples]()
        self._added: list[tuple[Slice, _SliceTuples]] = []
        self._commits = CommitLoop(self._run_housekeeping, monotonic=self._task_host.monotonic)
        self._announced = 0

    @cached_property
    def _gate(self) -> QuotaGate:
        return QuotaGate(self._opened.session, monotonic=self._task_host.monotonic)

    def process(self, tup: Any) -> None:
        tuples = self._arriving.setdefault(tup.values.key, _SliceTuples(self._task_host.monotonic()))
        if tup.component == self._search:
            tuples.answers.append(tup)
        else:
            tuples.faces = tup
        # The shards are not asked about a slice with no face.
        if tuples.faces and (tuples.faces.values.faces == "[]" or len(tuples.answers) == self._shards):
            self._complete.append(self._arriving.pop(tup.values.key))
            self._writes.append(self._thread.submit(self._add_complete))

    def process_tick(self, tup: Any) -> None:
        # An error that is not one of ours ends the bolt here.
        while self._writes and self._writes[0].done():
            self._writes.popleft().result()
        self.ack(tup)
        for key, tuples in list(self._arriving.items()):
            if self._task_host.monotonic() - tuples.since > self._timeout:
                self._settle(self._arriving.pop(key), stored=False)
        with self._writing():
            self._commit_soon()

    def _commit_soon(self) -> None:
        """Commit if that is due, or else set a timer for when it is.

        Storm's ticks are a second apart, which would be a fifth of the time allowed from capture to event.
        """
        pause = self._pause_for_backlog()
        if not pause and self._commits.commit_if_due():
            self._acknowledge_commit()
        elif self._added and not self._has_timer:
            self._has_timer = True
            self._task_host.call_later(pause or self._commits.seconds_until_due, self._commit_on_time)

    def _pause_for_backlog(self) -> float:
        """Give the seconds for which to wait for more of a backlog. A commit costs much the same whatever it holds."""
        # With half of them here, the other half keeps the bolts busy during the commit.
        if not 0 < len(self._added) < self._most_in_flight // 2:
            return 0
        if max(slice_.end for slice_, _ in self._added) > self._task_host.clock() - _BACKLOG_AGE:
            return 0
        arrivals = [tuples.since for _, tuples in self._added]
        until = min(min(arrivals) + _BACKLOG_COMMIT_SECONDS, max(arrivals) + COMMIT_SECONDS)
        return max(until - self._task_host.monotonic(), 0)

    def _commit_on_time(self) -> None:
        with self._writing():
            self._has_timer = False
            self._commit_soon()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Hold the writer against the other threads. An error drops it, and fails every slice that it had."""
        with self._lock:
            try:
                yield
            except Exception as error:
                # What the writer had decided is void. Its successor finishes whatever the journal holds.
                self._writer = None
                unsettled = self._added
                self._added = []
                for _, tuples in unsettled:
                    self._settle(tuples, stored=False)
                if not isinstance(error, ServiceError):
                    raise
                self._complain(error)

    def _add_complete(self) -> None:
        if not self._complete:
            return
        with self._writing():
            admitted = (self._admit(self._complete.popleft()) for _ in range(len(self._complete)))
            observations = [observation for observation in admitted if observation]
            writer = self._current_writer()
            writer.prefetch_shortlists(observations)
            for observation in observations:
                writer.add(observation)
            self._commit_soon()

    def _admit(self, tuples: _SliceTuples) -> Observation | None:
        """Give what the writer is to add of a slice. If that is nothing, its tuples are settled."""
        record = Hashed.of(tuples.faces)
        label = record.slice
        # First, so that an error from here on fails its tuples.
        self._added.append((label.as_slice(), tuples))
        writer = self._current_writer()
        # The stock spout has asked already, but a user's own has not.
        if self._gate.storage_refusal():
            self._settle_last_added(stored=False)
            return None
        if refusal := self._gate.camera_refusal(label.camera):
            self._gate.note_refused(label.camera, label.start, label.end, refusal)
            self._settle_last_added(stored=True)
            return None
        if label.recording and not writer.begin(label.recording):
            # These frames were sent before the file was counted afresh at another time.
            self._settle_last_added(stored=True)
            return None
        by_face = zip(*(Shortlists.of(answer).shortlists for answer in tuples.answers), strict=True)
        length = self.settings.shortlist_length
        fit = writer.fit
        shortlists = [merged([Shortlist(**vars(answer)) for answer in answers], length) for answers in by_face]
        if writer.intake.is_held:
            # A repack is about to switch, and the slice would come too late for it.
            self._settle_last_added(stored=False)
            return None
        if fit.replacing or any(label.space != fit.space or found.reached < fit.since for found in shortlists):
            # It was searched for among codes that were missing, or have changed since.
            self._settle_last_added(stored=False)
            return None
        searched = tuple(
            _to_identify(face, label, found, fit) for face, found in zip(record.faces, shortlists, strict=True)
        )
        return Observation(label.as_slice(), searched, label.turned_away, label.brightness, label.turn)

    def _run_housekeeping(self) -> None:
        """Commit. After a fit, go on re-hashing for as long as Storm can be left unanswered."""
        writer = self._current_writer()
        writer.run_housekeeping()
        deadline = self._task_host.monotonic() + _REHASHING_SECONDS
        while writer.fit.replacing and self._task_host.monotonic() < deadline:
            writer.run_housekeeping()

    def _acknowledge_commit(self) -> None:
        """Announce the journal's position, ack the slices that are stored, and fail those that will not be."""
        writer = self._current_writer()
        if writer.position != self._announced:
            self._announced = writer.position
            self.emit(Committed(writer.position))
        # Asked before any tuple is settled, since asking can fail.
        outcomes = [
            (slice_, tuples, writer.is_waiting(slice_), writer.has_receipt(slice_)) for slice_, tuples in self._added
        ]
        self._added = []
        for slice_, tuples, waiting, stored in outcomes:
            if waiting and self._task_host.monotonic() - tuples.since < self._timeout:
                self._added.append((slice_, tuples))
            else:
                self._settle(tuples, stored=stored)

    def _settle_last_added(self, *, stored: bool) -> None:
        _, tuples = self._added.pop()
        self._settle(tuples, stored=stored)

    def _settle(self, tuples: _SliceTuples, *, stored: bool) -> None:
        """Ack a slice's tuples if it is stored, or else fail them so that it comes again."""
        for tup in tuples.all:
            if stored:
                self.ack(tup)
            else:
                self.fail(tup)

    def _current_writer(self) -> Writer:
        """Give the writer, and make one if there is none. Raises `ServiceError` while another holds the site."""
        if self._writer is None:
            session = self._opened.session
            store = session.store
            self._roles.close()
            if not all(self._roles.enter_context(role()) for role in (store.counter_role, store.writer_role)):
                self._roles.close()
                raise ServiceError(f"another writer holds {session.settings.place}; waiting for it to end")
            self._writer = Writer(
                store, session.settings, session.clock, parts_of(self._opened.features), in_topology=True
            )
        return self._writer


def _to_identify(face: streams.Face, label: Label, shortlist: Shortlist, fit: Fit) -> Face:
    """The face must have been hashed in the fit's space, which no other model has."""
    return Face(
        start=face.start,
        end=face.end,
        box=face.box,
        first_box=face.first_box,
        last_box=face.last_box,
        quality=face.quality,
        flaw=face.flaw,
        feature=face.feature,
        crop=face.crop,
        shortlist=shortlist,
        fields={**label.fields, **face.fields},
        model=fit.model,
    )
