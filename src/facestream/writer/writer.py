"""The one place where a site's records change. It knows no feature: each is given to it as a part."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from facestream.documents import expiry
from facestream.documents.retention import SiteClock
from facestream.errors import DiskFullError, RefusedError, RepackedError, ServiceError
from facestream.matching.fits import SPACES, fit_of
from facestream.matching.matcher import Matcher
from facestream.matching.shortlists import BehindShards, OwnIndex, Shortlists
from facestream.records import Flaw, Observation, Recording, Slice
from facestream.settings import Settings
from facestream.store.clock_record import LARGEST_STEP
from facestream.store.contract import Store
from facestream.store.journal import Commit, Receipt
from facestream.times import END_OF_TIME, MINUTE, SECOND, Clock, Time
from facestream.writer import cameras, ledger, recordings, removal
from facestream.writer.batch import Batch
from facestream.writer.footage import FootageLog
from facestream.writer.identifier import Identifier
from facestream.writer.intake import Intake
from facestream.writer.ordering import CameraClocks, WaitingRoom
from facestream.writer.parts import Part, WriterTools
from facestream.writer.reconciling import Reconciler
from facestream.writer.rehashing import Rehashing, put_fit
from facestream.writer.requests import (
    REQUESTS,
    Erase,
    Refit,
    Request,
    SavedRequest,
    Withdraw,
    answer,
    as_failure,
    refuse_other_model,
)
from facestream.writer.upkeep import tie_loose_ends

_SWEEP_INTERVAL = MINUTE
_SWEPT_AT_ONCE = 5000
# With no face for so long, the writer has time to spare.
_QUIET = 2 * SECOND
_HELD_POLL_SECONDS = 0.05


class Writer:
    """The caller must hold the store's writer role. After an error, drop the writer and make another.

    `parts` are those of the site's features, in the order in which their hooks are called. In the topology, faces
    come with the shards' shortlists, and cameras do not keep in step. `embed_again` gives a slice that was in flight
    during a repack the features of the new model.
    """

    def __init__(
        self,
        store: Store,
        settings: Settings,
        clock: Clock,
        parts: Sequence[type[Part]],
        *,
        in_topology: bool = False,
        embed_again: Callable[[Observation], Observation] | None = None,
    ) -> None:
        store.recover()
        self.turned_away: dict[str, Counter[Flaw]] = defaultdict(Counter)
        self._store = store
        self._settings = settings
        self._clock = clock
        self._part_types = parts
        self._in_topology = in_topology
        self._embed_again = embed_again
        self.intake = Intake()
        self._site_clock = SiteClock(store, clock)
        self._cutoff = self._site_clock.cutoff()
        self._hidden_to = store.horizon()
        self._load()
        self._waiting = WaitingRoom(lambda source, since: self._batch.receipts(source, since), clock)
        self._cameras = CameraClocks(clock) if in_topology else None
        self._next_sweep: Time | None = None
        self._closed_some = False
        self._last_face: Time | None = None
        """By the machine's clock. It is None while this writer has counted nobody."""
        self.run_housekeeping()

    def _load(self, index: Shortlists | None = None) -> None:
        """Read the state from the store, and forget all that is not committed. `index` is one that still holds."""
        store = self._store
        settings = self._settings
        last = store.last_commit() or Commit(number=0)
        store.catch_up()
        self.fit = fit_of(store)
        if index is None:
            index = BehindShards(store, settings) if self._in_topology else OwnIndex(store, settings)
        self._matcher = Matcher(store, self.fit, settings, index)
        self._batch = Batch(store, self._matcher, last.number + 1)
        self._footage = FootageLog(self._batch)
        with store.at_horizon(self._cutoff.horizon):
            self._identifier = Identifier(self._matcher, self._batch, last.state, settings)
            self._rehashing = Rehashing(store, self.fit.replacing, settings.visit_gap) if self.fit.replacing else None

        self._tools = WriterTools(
            store, self._batch, self._matcher, self._identifier, settings, self._clock, self._site_clock, self.intake
        )
        self._parts = [part_type(self._tools) for part_type in self._part_types]
        self._reconciler = Reconciler(self._tools, self._parts)
        self._actions: dict[type[Request], Callable[[Any], Any]] = {
            Erase: partial(removal.erase, self._tools, self._parts),
            Withdraw: self._withdraw,
            Refit: self._refit,
        }
        for part in self._parts:
            self._actions |= part.actions()

    @property
    def position(self) -> int:
        """The number of its last commit."""
        return self._batch.pending.number - 1

    @property
    def is_current(self) -> bool:
        """Whether nobody else has written since this writer did."""
        return self._store.position() == self.position and not self._store.needs_recovery()

    # Counting.

    @contextmanager
    def out_of_step(self) -> Iterator[None]:
        """For input that does not come in order of capture: a visit closes when its own cameras have moved on."""
        before = self._cameras
        self._cameras = CameraClocks(self._clock)
        yield
        self._cameras = before

    def begin(self, recording: Recording) -> bool:
        """Before a file's slices. False if the file is already being counted at another time, or for another camera."""
        return recordings.note_recording(self._batch, recording, self._site_clock.stamp())

    def prefetch_shortlists(self, observations: Iterable[Observation]) -> None:
        """These will be added next, so their faces can be searched for, and their shortlists read, together."""
        self._matcher.prefetch([face for seen in observations for face in seen.faces if self.fit.suits(face.model)])

    def add(self, observation: Observation) -> None:
        """Identify a slice's faces. That is durable after the next `commit`, which an urgent notice brings at once.

        While a repack holds the intake, it waits.
        """
        while self.intake.is_held:
            time.sleep(_HELD_POLL_SECONDS)
            self.run_housekeeping()
        self._waiting.admit(observation)
        for due in self._waiting.release():
            self._identify(due)
        if self._batch.is_urgent:
            self.commit()

    def is_waiting(self, slice_: Slice) -> bool:
        """Whether the slice is held back until the one before it has come."""
        return self._waiting.holds(slice_)

    def has_receipt(self, slice_: Slice) -> bool:
        return self._batch.receipts(slice_.source, slice_.start).covers(slice_.start, slice_.end)

    def touches_receipt(self, slice_: Slice) -> bool:
        return self._batch.receipts(slice_.source, slice_.start).touches(slice_.start, slice_.end)

    def finish(self, recording: Recording) -> None:
        """After a file's last slice: the whole of it now counts as done."""
        self._batch.add_receipt(Receipt(recording.source, recording.start, recording.end))

    def end_input(self) -> None:
        """No more slices will come: take those that are held back, close every visit, reconcile, and commit."""
        for held in self._waiting.release(everything=True):
            self._identify(held)
        self._close_visits(lambda camera: END_OF_TIME)
        self.commit()
        if self._last_face is not None:
            self._tell_parts_of_pause(is_the_end=True)
            while self._review_some():
                pass

    def _identify(self, observation: Observation) -> None:
        slice_ = observation.slice
        covered = self._batch.receipts(slice_.source, slice_.start)
        # A face that straddles a receipt would stand beside itself as a second person. Its slice gets no
        # receipt, and its sender cuts it again without the covered frames.
        if self.has_receipt(slice_) or any(covered.touches(face.start, face.end + 1) for face in observation.faces):
            return
        observation = self._of_this_model(observation)
        if self._cameras:
            self._cameras.note(slice_)
        self._close_visits(self._cameras.reached if self._cameras else lambda camera: slice_.start)

        now = self._site_clock.stamp()
        faces = ledger.without_erased(self._batch, slice_, observation.faces)
        causes = [*self._identifier.identify(slice_, faces, now), *observation.turned_away]
        if grown := self._identifier.grown:
            self._last_face = self._clock()
            if not slice_.is_live:
                recordings.keep_path(self._batch, slice_.source, now)
            for part in self._parts:
                part.tracks_grown(slice_.source, grown)
        if causes:
            ledger.tally_turned_away(self._batch, slice_, causes)
            self.turned_away[slice_.camera].update(causes)
        self._batch.add_receipt(Receipt(slice_.source, slice_.start, slice_.end))
        cameras.note_slice(self._batch, slice_, self._clock())
        tracks_begun = {track for track in grown if track.sightings[0].start >= slice_.start}
        self._footage.note(observation, len(tracks_begun), now)

    def _of_this_model(self, observation: Observation) -> Observation:
        if all(self.fit.suits(face.model) for face in observation.faces):
            return observation
        if self._embed_again is None:
            raise RepackedError
        return self._embed_again(observation)

    def _close_visits(self, reached: Callable[[str], Time]) -> None:
        self._reconciler.count_visits()
        if ended := self._identifier.close_visits(reached):
            self._closed_some = True
            self._reconciler.visits_ended(ended)

    # Committing.

    def commit(self) -> None:
        """Make all that has been decided durable."""
        if not self._batch and not self._closed_some:
            return
        tie_loose_ends(self._batch, self._parts)
        commit = self._batch.pending
        if commit.removed:
            # Until this is stored, the gallery still shows the removed sightings.
            self._store_batch()
            self._matcher.index.remove(set(commit.unindexed))
            self._identifier.reread_tracks()
            self._identifier.keep_findable(commit.touched)
            self._reconciler.forget_visit_count()
        if commit.touched:
            for part in self._parts:
                part.people_changed(commit.touched)
            tie_loose_ends(self._batch, self._parts)
        if self._batch or self._closed_some:
            self._store_batch()
        self._matcher.gallery.trim(self._identifier.tracks.people, self._identifier.tracks.candidates())
        if commit.refitted:
            if self._in_topology:
                # Their shortlists are of the old space. With no receipt, they are sent again.
                self._waiting.clear()
            self._load()
        elif commit.recalibrated:
            self._load(self._matcher.index)

    def _store_batch(self) -> None:
        self._batch.commit(self._identifier.state, self._site_clock.stamp(), holds_hidden=self._holds_hidden())
        self._closed_some = False

    # Between batches.

    def run_housekeeping(self) -> None:
        """Commit, and then do what is done between batches: the sweep, re-hashing, requests and reconciling."""
        if not self.fit.replacing and not self.intake.is_held:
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
        for key, request in REQUESTS.scan(self._store).items():
            self._sweep()
            with self._reaching_hidden():
                self._answer(key, request)
        if not self.fit.replacing:
            for part in self._parts:
                part.run_housekeeping()
            self.commit()
        # A command that has only borrowed the writer's role must not be kept waiting.
        if self._last_face is not None and not self.fit.replacing:
            self._tell_parts_of_pause(is_the_end=False)
            if self._clock() - self._last_face >= _QUIET:
                self._review_some()

    def _tell_parts_of_pause(self, *, is_the_end: bool) -> None:
        for part in self._parts:
            part.between_batches(is_the_end=is_the_end)
        self.commit()

    def _review_some(self) -> bool:
        """Reconcile some of the weak records again, in one commit. Returns whether there are more."""
        has_more = self._reconciler.review_some()
        self.commit()
        return has_more

    def _sweep(self) -> None:
        """Delete the sightings, documents and commits that have expired."""
        store = self._store
        self._next_sweep = self._clock() + _SWEEP_INTERVAL
        self._cutoff = self._site_clock.cutoff()
        with self._reaching_hidden():
            while sightings := self._cutoff.due_sightings(store, _SWEPT_AT_ONCE):
                self._batch.remove(sightings)
                ledger.note_expired(self._batch, sightings)
                self.commit()
            while documents := expiry.due_for_the_writer(store, self._cutoff):
                self._batch.drop(expiry.take_off_index(self._batch, documents))
                self.commit()
            expiry.drop_due_outside_commits(store, self._cutoff)
            if expiry.journal_is_due(store, self._cutoff):
                # The last commit always stays, so make it one that tells nothing.
                self._store_batch()
                expiry.forget_due_commits(store, self._cutoff)
            expiry.wipe_remnants_daily(store, self._clock())
            store.tidy()

    @contextmanager
    def _reaching_hidden(self) -> Iterator[None]:
        """Changes must reach all that is still stored, or a clock that is put right would show it unchanged."""
        holds_hidden = self._holds_hidden()
        with self._store.at_horizon(self._cutoff.horizon):
            if holds_hidden:
                self._reread_people()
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

    def _answer(self, key: str, request: SavedRequest) -> None:
        """A request that fails is answered with its error. Left to stand, it would stop every later writer too."""
        try:
            self._serve(key, request)
        except (ServiceError, DiskFullError):
            # The fault is the store's and will pass, so the next writer tries again.
            raise
        except Exception as error:
            self._store.recover()
            self._load()
            if REQUESTS.get(self._store, key):
                answer(self._batch, key, self._site_clock.stamp(), refusal=as_failure(error))
                self.commit()

    def _serve(self, key: str, saved: SavedRequest) -> None:
        request_type = next((known for known in self._actions if known.action == saved.action), None)
        if request_type is None:
            raise ValueError(f"no feature of the running writer serves {saved.action!r}")
        if request_type.changes_fit and self.fit.replacing:
            # It waits for the fit before it to be complete.
            return
        request = request_type.model_validate(saved.subject)
        try:
            result = self._actions[request_type](request)
        except RefusedError as refusal:
            answer(self._batch, key, self._site_clock.stamp(), refusal=refusal)
        else:
            answer(self._batch, key, self._site_clock.stamp(), result)
        self.commit()
        if request_type.changes_fit:
            self._rehash()

    def _withdraw(self, request: Withdraw) -> None:
        if request.crop_features:
            refuse_other_model(self.fit, request.model)
        removal.withdraw(self._tools, self._parts, self._footage, request)
        for source in request.sources:
            self._waiting.drop(source)

    def _refit(self, request: Refit) -> None:
        """One commit puts the new fit in force. If re-hashing is cut off, the next writer goes on with it."""
        same_codes = request.fit.space == self.fit.space
        if not same_codes and not self.fit.suits(request.fit.model):
            SPACES.put(self._batch, request.fit.space, None)
        refuse_other_model(self.fit, request.fit.model)
        put_fit(self._batch, request.fit, replacing=None if same_codes else self.fit.space)

    def _rehash(self) -> None:
        """The topology's writer must answer Storm, so it takes one step at a time."""
        while self._rehashing:
            self._rehashing.step(self._batch, self._matcher.gallery)
            self.commit()
            if self._in_topology and self._rehashing:
                return
        if self.fit.replacing:
            SPACES.put(self._batch, self.fit.replacing, None)
            put_fit(self._batch, self.fit, replacing=None)
            self.commit()
