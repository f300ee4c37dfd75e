"""The writer's side of a hold as it goes on: what comes to a held person joins it, and what leaves them leaves it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from facestream.documents.ownership import Dropped
from facestream.documents.retention import retention_of
from facestream.errors import RefusedError, ServiceError
from facestream.people import holds
from facestream.people.history import history_of
from facestream.people.holds import OWED_CROPS, OwedCrops
from facestream.people.marks import HOLD_ENDS, MARKS
from facestream.people.requests import Unhold
from facestream.records import PersonId, Sighting, SightingId
from facestream.times import MINUTE, Time
from facestream.visits import visits_of
from facestream.writer.batch import Move
from facestream.writer.parts import Actions, Part, WriterTools

_RETRIED_AFTER = 10 * MINUTE


class Holder(Part):
    def __init__(self, tools: WriterTools) -> None:
        super().__init__(tools)
        self.perhaps_held = set(HOLD_ENDS.keys(tools.store))
        """Everyone who is held, and some who no longer are. It spares the other people's commits a read."""

    def actions(self) -> Actions:
        return {Unhold: self._unhold}

    def people_changed(self, people: Collection[PersonId]) -> None:
        commit = self.batch.pending
        for person, end in HOLD_ENDS.get_many(self.batch, self.perhaps_held.intersection(people)).items():
            changed = [own for own in self.holdable(person) if own.id in commit.links or own.id in commit.extensions]
            self._hold_or_owe(person, holds.bring_up_to_date(self.batch, person, changed), end.until)

    def sightings_moved(self, moves: Sequence[Move]) -> None:
        """A sighting that has gone to somebody else is no evidence against its former person."""
        left = defaultdict(list)
        for move in moves:
            left[move.former].append(move.sighting)
        for person in MARKS.get_many(self.batch, left):
            holds.release(self.batch, person, left[person])

    def documents_dropped(self, dropped: Dropped) -> None:
        """It is time to try again for the crops that could not be read, and to hold whatever else is not held."""
        owed = dropped.of(OWED_CROPS)
        for person, end in HOLD_ENDS.get_many(self.batch, owed).items():
            sightings = self.holdable(person)
            waiting = {sighting.id for sighting in holds.bring_up_to_date(self.batch, person, sightings)}
            waiting.update(owed[person].sightings)
            self._hold_or_owe(person, [sighting for sighting in sightings if sighting.id in waiting], end.until)

    def holdable(self, person: PersonId) -> list[Sighting]:
        """Their sightings, less those that have expired and only wait for the sweep."""
        horizon = self.tools.clock() - retention_of(self.store)
        return [sighting for sighting in self.gallery.sightings_of(person) if sighting.stored > horizon]

    def pass_on_merged_ids(
        self, person: PersonId, heir: PersonId, leaving: set[SightingId], staying: Iterable[Sighting]
    ) -> None:
        """Where the last of what a merge brought leaves a person, the notes that came with it must leave too."""
        kept = {sighting.id for sighting in staying} | {held.id for held in holds.held_of(self.store, person)} - leaving
        for done in history_of(self.batch, person):
            is_theirs = done.kind == "merge" and done.person == person and not done.undone
            if is_theirs and not leaving.isdisjoint(done.moved) and kept.isdisjoint(done.moved):
                self.batch.merge(done.other, heir)

    def _hold_or_owe(self, person: PersonId, sightings: Sequence[Sighting], until: Time) -> None:
        """Hold sightings without ever failing the count. A crop that cannot be read now is fetched later."""
        # The newest first: their crops are still in memory, so no fault can keep them out.
        waiting = sorted(sightings, key=lambda sighting: sighting.stored, reverse=True)
        crops: list[tuple[Sighting, bytes | None]] = []
        for sighting in waiting:
            try:
                crops.append((sighting, holds.crop_if_whole(self.batch, sighting)))
            except ServiceError:
                # Each further try could make the count wait as long again.
                break
        unread = waiting[len(crops) :]
        holds.hold(self.batch, person, [*crops, *((sighting, None) for sighting in unread)], until, self.tools.clock())
        if unread:
            owed = holds.owed_crops(self.batch, person) | {sighting.id for sighting in unread}
            retry = self.tools.site_clock.stamp() + _RETRIED_AFTER
            OWED_CROPS.put(self.batch, person, OwedCrops(sightings=sorted(owed), retry=retry))

    def _unhold(self, request: Unhold) -> int:
        """Delete the visits that hold these sightings, where only the hold has them. Returns how many they were."""
        person = request.person
        named = set(request.sightings)
        retained = self.holdable(person)
        retained_ids = {sighting.id for sighting in retained}
        only_held = [held.as_sighting() for held in holds.held_of(self.store, person) if held.id not in retained_ids]
        if strange := named - retained_ids - {sighting.id for sighting in only_held}:
            raise RefusedError(f"{person} has no held sighting {min(strange):016x}", "not_theirs")
        every_visit = visits_of([*retained, *only_held], request.gap)
        visits = [visit for visit in every_visit if any(sighting.id in named for sighting in visit.sightings)]
        leaving = [sighting.id for visit in visits for sighting in visit.sightings]
        if not retained_ids.isdisjoint(leaving):
            raise RefusedError("that visit is still within the retention; split it off instead", "still_retained")
        if len(visits) == len(every_visit):
            raise RefusedError(f"that is all of {person}; release the hold instead", "all_visits")
        self._give_to_nobody(person, leaving)
        self.batch.pending.corrected.append(person)
        return len(visits)

    def _give_to_nobody(self, person: PersonId, sightings: Sequence[SightingId]) -> None:
        """Move expired sightings to an id that is forgotten at once, so that a gate's record leaves with its face."""
        holds.release(self.batch, person, sightings)
        nobody = self.tools.identifier.found_person(sightings[0])
        owners = self.store.owners(sightings)
        for sighting in sightings:
            # After a recount, the same sighting may be stored again as another's.
            if owners.get(sighting, person) == person:
                self.batch.note_move(sighting, person, nobody)
        self.pass_on_merged_ids(person, nobody, set(sightings), self.holdable(person))
        self.batch.loose_ends.perhaps_gone.add(nobody)
