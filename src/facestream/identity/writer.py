"""The one place where a site's records change."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from typing import Any

from facestream.identity import ledger
from facestream.identity.batch import Batch
from facestream.identity.identifier import Identifier
from facestream.identity.matching import Matcher
from facestream.identity.ordering import CameraClocks, WaitingRoom
from facestream.identity.requests import Action, answer, pending_requests
from facestream.index.space import Space
from facestream.records import Calibration, Flaw, Observation, PersonId, Recording, Sighting, Slice
from facestream.settings import Settings
from facestream.store.contract import Store
from facestream.store.journal import Entry, Receipt
from facestream.times import END_OF_TIME, MINUTE, Clock, Time

_SWEEP_INTERVAL, _SWEPT_AT_ONCE = MINUTE, 5000


class Writer:
    """The caller must hold the store's writer role. After an error, drop the writer and make another."""

    def __init__(
        self,
        store: Store,
        space: Space,
        calibration: Calibration,
        settings: Settings,
        clock: Clock,
        *,
        in_topology: bool = False,
    ) -> None:
        """In the topology, faces come with the shards' shortlists, and cameras do not keep in step."""
        store.recover()
        last = store.last_entry() or Entry(number=0)
        self.turned_away: dict[str, Counter[Flaw]] = defaultdict(Counter)
        self._store, self._clock = store, clock
        self._matcher = Matcher(store, space, calibration, settings.false_match_rate, sharded=in_topology)
        self._batch = Batch(store, self._matcher, last.number + 1)
        self._identifier = Identifier(self._matcher, self._batch, last.state, settings)
        self._waiting = WaitingRoom(self._batch.receipts, clock)
        self._cameras = CameraClocks(clock) if in_topology else None
        self._next_sweep: Time | None = None
        self._closed_some = False
        self.tend()

    @property
    def position(self) -> int:
        """The number of its last commit."""
        return self._batch.entry.number - 1

    @property
    def is_current(self) -> bool:
        """Whether nobody else has written since this writer did."""
        return self._store.position() == self.position and not self._store.needs_recovery()

    def begin(self, recording: Recording) -> bool:
        """False if the file is already being counted at another time, or for another camera."""
        return ledger.note_recording(self._batch, recording)

    def add(self, observation: Observation) -> None:
        """Identify a slice's faces. It is done only after the next `commit`."""
        self._waiting.admit(observation)
        for due in self._waiting.release():
            self._identify(due)

    def is_waiting(self, slice_: Slice) -> bool:
        return self._waiting.holds(slice_)

    def has_receipt(self, slice_: Slice) -> bool:
        return self._batch.receipts(slice_.source, slice_.start).covers(slice_.start, slice_.end)

    def finish(self, recording: Recording) -> None:
        self._batch.add_receipt(Receipt(recording.source, recording.start, recording.end))

    def end_input(self) -> None:
        for held in self._waiting.release(everything=True):
            self._identify(held)
        self._close_visits(lambda camera: END_OF_TIME)
        self.commit()

    def commit(self) -> None:
        if self._batch or self._closed_some:
            self._batch.commit(self._identifier.state)
            self._matcher.gallery.trim(keep=self._identifier.open_people())
            self._closed_some = False

    def tend(self) -> None:
        """Commit, then do what is done between batches: the sweep and the corrections."""
        for overdue in self._waiting.release():
            self._identify(overdue)
        if self._cameras:
            self._close_visits(self._cameras.reached)
        self.commit()
        if self._next_sweep is None or not 0 < self._next_sweep - self._clock() <= _SWEEP_INTERVAL:
            self._sweep()
        for request, action, subject in pending_requests(self._store):
            self._sweep()
            sightings = self._erase(subject) if action is Action.ERASE else self._withdraw(subject)
            answer(self._batch, request, len(sightings))
            self._remove(sightings)

    def _erase(self, person: PersonId) -> list[Sighting]:
        sightings = self._store.sightings_of([person])
        ledger.mark_erased(self._batch, sightings)
        self._batch.entry.erased += [person] if sightings else []
        return sightings

    def _withdraw(self, body: dict[str, Any]) -> list[Sighting]:
        source = ledger.place_anew(self._batch, self._store, body)
        self._waiting.drop(source)
        self._batch.entry.withdrawn.append(source)
        return self._store.sightings_from(source)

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
        causes = [*self._identifier.identify(slice_, faces, self._clock()), *observation.turned_away]
        if causes:
            ledger.tally(self._batch, slice_, causes)
            self.turned_away[slice_.camera].update(causes)
        self._batch.add_receipt(Receipt(slice_.source, slice_.start, slice_.end))

    def _close_visits(self, reached: Callable[[str], Time]) -> None:
        tracks = len(self._identifier.state.tracks)
        self._identifier.close_visits(reached)
        self._closed_some |= len(self._identifier.state.tracks) < tracks

    def _sweep(self) -> None:
        self._next_sweep = self._clock() + _SWEEP_INTERVAL
        while expired := self._store.expired(_SWEPT_AT_ONCE):
            self._remove(expired)
        self._store.tidy()

    def _remove(self, sightings: Collection[Sighting]) -> None:
        people = {sighting.person for sighting in sightings}
        self._batch.entry.removed += (sighting.id for sighting in sightings)
        # An expired code names nothing, so it can wait in memory for its whole day to go.
        horizon = self._store.horizon()
        unindexed = self._batch.entry.unindexed = [s.id for s in sightings if s.indexed and s.stored > horizon]
        self._batch.commit(self._identifier.state)
        self._matcher.index.remove(set(unindexed))
        self._matcher.gallery.reread(people)
        self._identifier.prune_tracks()
        # Whoever lost their last code but not their last sighting must still be found.
        for person in sorted(people - self._identifier.open_people()):
            left = self._matcher.gallery.sightings_of(person)
            if left and not any(sighting.indexed for sighting in left):
                self._identifier.index_visit(left)
        self.commit()
