"""The one place where a site's records change."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from facestream.errors import DiskFullError, RefusedError, ServiceError
from facestream.matching.fits import FIT, SPACE, Fit, fit_of
from facestream.matching.matcher import Matcher
from facestream.matching.shortlists import BehindShards, OwnIndex
from facestream.people.corrector import Corrector
from facestream.people.history import merged_into
from facestream.people.recounting import Recounts
from facestream.records import AS_RECORDING, Flaw, Observation, PersonId, Recording, Sighting, Slice
from facestream.settings import Settings
from facestream.store.clock_record import LARGEST_STEP
from facestream.store.contract import Store
from facestream.store.journal import Commit, Receipt
from facestream.store.retention import SiteClock
from facestream.times import END_OF_TIME, MINUTE, Clock, Time
from facestream.watchlists.alerts import alerts_on, drop_alerts
from facestream.watchlists.list_keeper import ListKeeper
from facestream.watchlists.watcher import Watcher
from facestream.writer import cameras, ledger
from facestream.writer.batch import Batch
from facestream.writer.identifier import Identifier
from facestream.writer.ordering import CameraClocks, WaitingRoom
from facestream.writer.rehashing import Rehashing
from facestream.writer.requests import Action, answer, as_failure, pending_requests

_SWEEP_INTERVAL = MINUTE
_SWEPT_AT_ONCE = 5000


class Writer:
    """The caller must hold the store's writer role. After an error, drop the writer and make another."""

    def __init__(self, store: Store, settings: Settings, clock: Clock, *, in_topology: bool = False) -> None:
        """In the topology, faces come with the shards' shortlists, and cameras do not keep in step."""
        store.recover()
        self.turned_away: dict[str, Counter[Flaw]] = defaultdict(Counter)
        self._store = store
        self._settings = settings
        self._clock = clock
        self._in_topology = in_topology
        self._site_clock = SiteClock(store, clock)
        self._cutoff = self._site_clock.cutoff()
        self._hidden_to = store.horizon()
        self._load()
        self._waiting = WaitingRoom(lambda source, since: self._batch.receipts(source, since), clock)
        self._cameras = CameraClocks(clock) if in_topology else None
        self._next_sweep: Time | None = None
        self._closed_some = False
        self.run_housekeeping()

    def _load(self) -> None:
        last = self._store.last_commit() or Commit(number=0)
        self.fit, index = fit_of(self._store), BehindShards if self._in_topology else OwnIndex
        self._matcher = Matcher(self._store, self.fit, self._settings, index(self._store, self._settings))
        self._batch = Batch(self._store, self._matcher, last.number + 1)
        with self._store.at_horizon(self._cutoff.horizon):
            self._identifier = Identifier(self._matcher, self._batch, last.state, self._settings)
        self._corrector = Corrector(self._store, self._batch, self._matcher, self._identifier, self._clock)
        self._watcher = Watcher(self._store, self._batch, self._matcher, self._settings, self._clock)
        self._lists = ListKeeper(self._store, self._batch, self._watcher, self._clock)
        self._recounts = Recounts(self._store, self._batch, self._matcher, self._identifier, self._settings.visit_gap)
        old_space = self.fit.replacing
        with self._store.at_horizon(self._cutoff.horizon):
            self._rehashing = Rehashing(self._store, old_space, self._settings.visit_gap) if old_space else None

    @property
    def position(self) -> int:
        """The number of its last commit."""
        return self._batch.pending.number - 1

    @property
    def is_current(self) -> bool:
        """Whether nobody else has written since this writer did."""
        return self._store.position() == self.position and not self._store.needs_recovery()

    @contextmanager
    def out_of_step(self) -> Iterator[None]:
        """For input that does not come in order of capture: a visit closes when its own cameras have moved on."""
        before = self._cameras
        self._cameras = CameraClocks(self._clock)
        yield
        self._cameras = before

    def begin(self, recording: Recording) -> bool:
        """False if the file is already being counted at another time, or for another camera."""
        return ledger.note_recording(self._batch, recording)

    def prefetch_shortlists(self, observations: Iterable[Observation]) -> None:
        """These will be added next, so their faces can be searched for together."""
        space = self._matcher.space
        if codes := [space.codes(space.vectors(face.feature)) for seen in observations for face in seen.faces]:
            self._matcher.index.prefetch_shortlists(np.array(codes))

    def add(self, observation: Observation) -> None:
        """Identify a slice's faces. It is done only after the next `commit`, which an alert brings about at once."""
        self._waiting.admit(observation)
        for due in self._waiting.release():
            self._identify(due)
        if self._batch.pending.alerted:
            self.commit()

    def is_waiting(self, slice_: Slice) -> bool:
        return self._waiting.holds(slice_)

    def has_receipt(self, slice_: Slice) -> bool:
        return self._batch.receipts(slice_.source, slice_.start).covers(slice_.start, slice_.end)

    def touches_receipt(self, slice_: Slice) -> bool:
        return self._batch.receipts(slice_.source, slice_.start).touches(slice_.start, slice_.end)

    def finish(self, recording: Recording) -> None:
        self._batch.add_receipt(Receipt(recording.source, recording.start, recording.end))

    def end_input(self) -> None:
        for held in self._waiting.release(everything=True):
            self._identify(held)
        self._close_visits(lambda camera: END_OF_TIME)
        self.commit()

    def commit(self) -> None:
        if self._batch or self._closed_some:
            self._watcher.judge_exemption(self._batch.pending.touched)
            self._batch.commit(self._identifier.state)
            self._matcher.gallery.trim(keep=self._identifier.tracks.people)
            self._closed_some = False

    def run_housekeeping(self) -> None:
        """Commit, then do what is done between batches: the sweep, the corrections and re-hashing."""
        if not self.fit.replacing:
            for overdue in self._waiting.release():
                self._identify(overdue)
            if self._cameras:
                self._close_visits(self._cameras.reached)
        self.commit()
        if self._next_sweep is None or not 0 < self._next_sweep - self._clock() <= _SWEEP_INTERVAL:
            self._sweep()
        if self.fit.replacing:
            with self._reaching_hidden():
                self._rehash()
        for request, body in pending_requests(self._store).items():
            self._sweep()
            holds_hidden = self._holds_hidden()
            with self._reaching_hidden():
                if holds_hidden:
                    self._reread_people()
                self._answer(request, body)

    @contextmanager
    def _reaching_hidden(self) -> Iterator[None]:
        """Changes must reach all that is still stored, or a clock that is put right would show it unchanged."""
        with self._store.at_horizon(self._cutoff.horizon):
            yield
        horizon = self._store.horizon()
        if horizon < self._hidden_to - LARGEST_STEP:
            # What was hidden has come back, and memory lacks it.
            self._load()
        self._hidden_to = horizon
        if self._holds_hidden():
            # Nobody may be matched against it.
            self._closed_some |= self._identifier.close_expired_visits(horizon)
            self.commit()
            self._reread_people()

    def _holds_hidden(self) -> bool:
        """Whether something has expired that the sweep may not delete yet."""
        return self._store.horizon() > self._cutoff.horizon + LARGEST_STEP and bool(self._store.expired(1))

    def _reread_people(self) -> None:
        self._matcher.gallery.clear()
        self._identifier.reread_tracks()

    def _answer(self, request: str, body: Any) -> None:
        """A request that fails is answered with its error. Left to stand, it would stop every later writer too."""
        try:
            self._serve(request, Action(body["action"]), body["subject"])
        except (ServiceError, DiskFullError):
            # The fault is the store's and will pass, so the next writer tries again.
            raise
        except Exception as error:
            self._store.recover()
            self._load()
            if request in pending_requests(self._store):
                answer(self._batch, request, refusal=as_failure(error))
                self.commit()

    def _serve(self, request: str, action: Action, subject: Any) -> None:
        if action is Action.REFIT:
            self._refit(request, Fit.model_validate(subject))
        elif action is Action.ERASE:
            self._erase(request, subject)
        elif action is Action.WITHDRAW:
            self._withdraw(request, subject)
        else:
            self._correct(request, action, subject)

    def _correct(self, request: str, action: Action, arguments: dict[str, Any]) -> None:
        handler = getattr(self._corrector if hasattr(self._corrector, action) else self._lists, action)
        try:
            answer(self._batch, request, handler(**arguments))
        except RefusedError as refusal:
            answer(self._batch, request, refusal=refusal)
        self.commit()

    def _refit(self, request: str, fit: Fit) -> None:
        """One commit puts the new fit in force. If re-hashing is cut off, the next writer goes on with it."""
        if self.fit.replacing:
            return
        answer(self._batch, request)
        same_codes = fit.space == self.fit.space
        self._put_fit(fit.model_copy(update={"replacing": None if same_codes else self.fit.space}))
        self._rehash()

    def _rehash(self) -> None:
        """The topology's writer must answer Storm, so it takes one step at a time."""
        while self._rehashing:
            self._rehashing.step(self._batch, self._matcher.gallery)
            self.commit()
            if self._in_topology and self._rehashing:
                return
        if self.fit.replacing:
            self._batch.put_document(SPACE, self.fit.replacing, None)
            self._put_fit(self.fit.model_copy(update={"replacing": None}))

    def _put_fit(self, fit: Fit) -> None:
        self._batch.put_document(*FIT, fit.model_copy(update={"since": self._batch.pending.number}).model_dump())
        self._batch.pending.refitted = True
        self.commit()
        if self._in_topology:
            # Their shortlists are of the old space. With no receipt, they are sent again.
            self._waiting.clear()
        self._load()

    def _erase(self, request: str, person: PersonId) -> None:
        sightings = self._store.sightings_of([person])
        parts = merged_into(self._store, person)
        # Of the same sighting, the later in this list knows its place better.
        every = {s.id: s for s in (*self._corrector.erase(person, sightings), *self._recounts.erase(parts), *sightings)}
        ledger.mark_erased(self._batch, every.values())
        count = len(every)
        commits = self._lists.remove_made_from(parts, every.keys())
        self._batch.pending.erased += [person] if count else []
        answer(self._batch, request, [count, commits])
        self._remove(sightings)

    def _withdraw(self, request: str, body: dict[str, Any]) -> None:
        sightings = self._store.sightings_from(body["source"])
        moved = AS_RECORDING.validate_python(body)
        self._recounts.leave_placeholders(moved, sightings, body.get("held_features", {}), self._site_clock.stamp())
        source = ledger.place_anew(self._batch, self._store, body)
        self._waiting.drop(source)
        self._batch.pending.withdrawn.append(source)
        answer(self._batch, request)
        self._remove(sightings)

    def _identify(self, observation: Observation) -> None:
        slice_ = observation.slice
        covered = self._batch.receipts(slice_.source, slice_.start)
        # A face that straddles a receipt would stand beside itself as a second person. Its slice gets no
        # receipt, and its sender cuts it again without the covered frames.
        if self.has_receipt(slice_) or any(covered.touches(face.start, face.end + 1) for face in observation.faces):
            return
        if self._cameras:
            self._cameras.note(slice_)
        self._close_visits(self._cameras.reached if self._cameras else lambda camera: slice_.start)
        faces = ledger.without_erased(self._batch, slice_.source, observation.faces)
        causes = [*self._identifier.identify(slice_, faces, self._site_clock.stamp()), *observation.turned_away]
        self._recounts.follow(slice_.source, self._identifier.grown)
        self._watcher.watch(track.sightings for track in self._identifier.grown)
        if causes:
            ledger.tally(self._batch, slice_, causes)
            self.turned_away[slice_.camera].update(causes)
        self._batch.add_receipt(Receipt(slice_.source, slice_.start, slice_.end))
        cameras.note_slice(self._batch, slice_, self._clock())

    def _close_visits(self, reached: Callable[[str], Time]) -> None:
        self._closed_some |= self._identifier.close_visits(reached)

    def _sweep(self) -> None:
        self._next_sweep = self._clock() + _SWEEP_INTERVAL
        self._cutoff = self._site_clock.cutoff()
        with self._reaching_hidden():
            while due := self._cutoff.due_sightings(self._store, _SWEPT_AT_ONCE):
                self._remove(due)
            given_up = self._recounts.expire(self._cutoff)
            self._corrector.forget(given_up - {s.person for s in self._store.sightings_of(given_up)}, self._cutoff.now)
            self.commit()
            # One that was cut off has written its listings, but has yet to count them.
            is_enrolling = any(body.get("action") == Action.ENROL for body in pending_requests(self._store).values())
            while not is_enrolling and self._lists.expire(self._cutoff.now):
                self.commit()
            self._corrector.lapse(self._cutoff.now, self._recounts.people)
            self.commit()
            self._store.tidy()

    def _remove(self, sightings: Collection[Sighting]) -> None:
        people = {sighting.person for sighting in sightings}
        self._batch.pending.removed += (sighting.id for sighting in sightings)
        self._batch.pending.touched |= people
        removed = set(self._batch.pending.removed)
        staying = {s.person for s in self._store.sightings_of(people) if s.id not in removed}
        self._corrector.forget(people - staying - self._recounts.people, self._cutoff.now)
        self._watcher.forget(people - staying)
        drop_alerts(self._batch, alerts_on(self._batch, removed))
        # An expired code names nothing, so it can wait in memory for its whole day to go.
        horizon = self._store.horizon()
        unindexed = self._batch.pending.unindexed = [s.id for s in sightings if s.indexed and s.stored > horizon]
        self._batch.commit(self._identifier.state)
        self._matcher.index.remove(set(unindexed))
        self._matcher.gallery.reread(people)
        self._identifier.reread_tracks()
        self._identifier.keep_findable(people)
        self._watcher.judge_exemption(people)
        self.commit()
