"""The one place where a site's records change."""

from collections import Counter, defaultdict
from collections.abc import Collection

from facestream.identity import ledger
from facestream.identity.batch import Batch
from facestream.identity.identifier import Identifier
from facestream.identity.matching import Matcher
from facestream.identity.ordering import WaitingRoom
from facestream.identity.requests import answer, pending_erasures
from facestream.index.space import Space
from facestream.records import Calibration, Flaw, Observation, Recording, Sighting
from facestream.settings import Settings
from facestream.store.contract import Store
from facestream.store.journal import Entry, Receipt
from facestream.times import DAY, MINUTE, Clock, Time

_SWEEP_INTERVAL, _SWEPT_AT_ONCE = MINUTE, 5000


class Writer:
    """The caller must hold the store's writer role. After an error, drop the writer and make another."""

    def __init__(self, store: Store, space: Space, calibration: Calibration, settings: Settings, clock: Clock) -> None:
        store.recover()
        last = store.last_entry() or Entry(number=0)
        self.turned_away: dict[str, Counter[Flaw]] = defaultdict(Counter)
        self._store, self._clock = store, clock
        self._matcher = Matcher(store, space, calibration, settings.false_match_rate)
        self._batch = Batch(store, self._matcher, last.number + 1)
        self._identifier = Identifier(self._matcher, self._batch, last.state, settings)
        self._waiting = WaitingRoom(self._batch.receipts)
        self._next_sweep: Time | None = None
        self.tend()

    @property
    def is_current(self) -> bool:
        """Whether nobody else has written since this writer did."""
        last = self._store.last_entry()
        return (last.number if last else 0) + 1 == self._batch.entry.number and not self._store.needs_recovery()

    def begin(self, recording: Recording) -> None:
        ledger.note_recording(self._batch, recording)

    def add(self, observation: Observation) -> None:
        """Identify a slice's faces. It is done only after the next `commit`."""
        self._waiting.admit(observation)
        for due in self._waiting.release():
            self._identify(due)

    def finish(self, recording: Recording) -> None:
        self._batch.add_receipt(Receipt(recording.source, recording.start, recording.end))

    def end_input(self) -> None:
        for held in self._waiting.release(everything=True):
            self._identify(held)
        closing = bool(self._identifier.state.tracks)
        self._identifier.close_visits()
        self.commit(even_if_empty=closing)

    def commit(self, *, even_if_empty: bool = False) -> None:
        if self._batch or even_if_empty:
            self._batch.commit(self._identifier.state)
            self._matcher.gallery.trim(keep=self._identifier.open_people())

    def tend(self) -> None:
        """Commit, then do what is done between batches: the sweep and the corrections."""
        self.commit()
        if self._next_sweep is None or not 0 < self._next_sweep - self._clock() <= _SWEEP_INTERVAL:
            self._sweep()
        for request, person in pending_erasures(self._store).items():
            self._sweep()
            sightings = self._store.sightings_of([person])
            ledger.mark_erased(self._batch, sightings)
            answer(self._batch, request, len(sightings))
            self._remove(sightings)

    def withdraw(self, source: str) -> None:
        """Undo the counting of a file."""
        self.commit()
        self._sweep()
        ledger.forget_recording(self._batch, self._store, source)
        self._batch.entry.withdrawn.append(source)
        self._remove(self._store.sightings_from(source))

    def _identify(self, observation: Observation) -> None:
        slice_ = observation.slice
        covered = self._batch.receipts(slice_.source)
        if covered.covers(slice_.start, slice_.end):
            return
        faces = [face for face in observation.faces if face.start not in covered]
        causes = self._identifier.identify(
            slice_, ledger.without_erased(self._batch, slice_.source, faces), self._clock()
        )
        causes += observation.turned_away
        if causes:
            ledger.tally(self._batch, slice_, causes)
            self.turned_away[slice_.camera].update(causes)
        self._batch.add_receipt(Receipt(slice_.source, slice_.start, slice_.end))

    def _sweep(self) -> None:
        self._next_sweep = self._clock() + _SWEEP_INTERVAL
        while expired := self._store.expired(_SWEPT_AT_ONCE):
            self._remove(expired)

    def _remove(self, sightings: Collection[Sighting]) -> None:
        people = {sighting.person for sighting in sightings}
        self._batch.entry.removed += (sighting.id for sighting in sightings)
        self._batch.commit(self._identifier.state)
        self._matcher.gallery.reread(people)
        self._identifier.prune_tracks()
        horizon = self._store.horizon()
        # An expired code names nothing, so it can wait in memory for its whole day to go.
        self._matcher.reload_days({s.stored // DAY for s in sightings if s.indexed and s.stored > horizon})
        self._matcher.drop_days_before(horizon // DAY)
        # Whoever lost their last code but not their last sighting must still be found.
        for person in sorted(people - self._identifier.open_people()):
            left = self._matcher.gallery.sightings_of(person)
            if left and not any(sighting.indexed for sighting in left):
                self._identifier.index_visit(left)
        self.commit()
