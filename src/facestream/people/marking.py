"""The writer's side of marks and holds."""

from collections import defaultdict
from collections.abc import Sequence

from facestream.documents.declarations import Owner
from facestream.documents.ownership import Dropped
from facestream.documents.retention import retention_of
from facestream.documents.revisions import Revision, require_version
from facestream.errors import RefusedError
from facestream.people import holds
from facestream.people.holds import HELD
from facestream.people.marks import (
    DISMISSAL_ENDS,
    HOLD_ENDS,
    MARK_HISTORIES,
    MARKS,
    NOTES,
    Mark,
    MarkEnd,
    MarkKind,
    mark_history,
    mark_of,
)
from facestream.people.requests import SetMark
from facestream.records import PersonId
from facestream.times import Time
from facestream.writer.batch import Move
from facestream.writer.parts import Actions, Erasure, Part


def gone(person: PersonId) -> RefusedError:
    return RefusedError(f"{person} has no retained sighting: they were merged or erased, or have expired", "gone")


class Marker(Part):
    def actions(self) -> Actions:
        return {SetMark: self._set_mark}

    def sightings_moved(self, moves: Sequence[Move]) -> None:
        """A sighting that has gone to somebody else is no evidence against its former person."""
        left = defaultdict(list)
        for move in moves:
            left[move.former].append(move.sighting)
        for person in MARKS.get_many(self.batch, left):
            holds.release(self.batch, person, left[person])

    def documents_dropped(self, dropped: Dropped) -> None:
        """Let the marks lapse whose date has come. What they held expires by itself."""
        for person, end in (dropped.of(DISMISSAL_ENDS) | dropped.of(HOLD_ENDS)).items():
            if mark := MARKS.get(self.batch, person):
                lapsed = mark.as_of(end.until)
                MARKS.put(self.batch, person, lapsed)
                if lapsed is None:
                    NOTES.put(self.batch, person, None)
                self.batch.pending.corrected.append(person)

    def erasing(self, erasure: Erasure) -> None:
        """Refuse it if a colleague has marked them meanwhile. Otherwise tell where their held sightings were."""
        require_version(mark_history(self.batch, erasure.request.person), erasure.request.version)
        for held in HELD.owned_by(self.batch, Owner.PERSON, erasure.people).values():
            erasure.sightings.setdefault(held.id, held.as_sighting())

    def standing_mark(self, person: PersonId) -> Mark | None:
        """One that has lapsed only by a doubted clock still stands."""
        return mark_of(self.batch, person, self.tools.site_clock.cutoff().now)

    def settle_tracks(self, person: PersonId) -> None:
        """An officer has said whose the person's open tracks are, so no second look may move them."""
        for track in self.tools.identifier.tracks.of(person):
            track.settled = True

    def _set_mark(self, request: SetMark) -> None:
        person = request.person
        sightings = self.gallery.sightings_of(person)
        earlier = self.standing_mark(person)
        if not sightings and not earlier:
            raise gone(person)
        require_version(mark_history(self.batch, person), request.version)
        mark = self._with_earlier_hold(request, earlier) if earlier and earlier.holds else request.mark

        if mark and mark.holds and mark.until:
            horizon = self.tools.clock() - retention_of(self.store)
            crops = holds.crops_of(self.batch, (sighting for sighting in sightings if sighting.stored > horizon))
            holds.redate(self.batch, person, mark.until)
            holds.hold(self.batch, person, crops, mark.until)
        else:
            holds.release(self.batch, person, [held.id for held in holds.held_of(self.store, person)])
        self._store_mark(request, mark, earlier)
        # A second look could otherwise give the whole of a new person to another, and leave the mark behind.
        if mark and len(sightings) == len(self.tools.identifier.tracks.visit_of(person)):
            self.settle_tracks(person)
        self.batch.pending.corrected.append(person)

    def _with_earlier_hold(self, request: SetMark, earlier: Mark) -> Mark | None:
        """The mark to store. Only clearing the mark releases a hold, and only where the officer has said so."""
        if request.mark and request.mark.kind is MarkKind.CONFIRMED:
            return request.mark.model_copy(update={"until": request.mark.until or earlier.until})
        if request.mark is None and request.release:
            return None
        is_over = earlier.as_of(self.tools.clock()) != earlier
        when = " for up to a day past its date, as the clock has jumped" if is_over else ""
        raise RefusedError(
            f"evidence is held on {request.person}{when}, by {earlier.by}; "
            "clearing the mark with 'release' deletes it for good",
            "held",
        )

    def _store_mark(self, request: SetMark, mark: Mark | None, earlier: Mark | None) -> None:
        person = request.person
        earlier_note = NOTES.get(self.batch, person) or ""
        keeps_note = request.note is None and mark and earlier and mark.kind is earlier.kind
        note = earlier_note if keeps_note else (mark and request.note) or ""
        MARKS.put(self.batch, person, mark)
        NOTES.put(self.batch, person, note or None)
        end = MarkEnd(until=mark.until) if mark and mark.until else None
        if mark and mark.holds:
            HOLD_ENDS.put(self.batch, person, end)
            DISMISSAL_ENDS.put(self.batch, person, None)
        else:
            # Dropped, not just deleted: the hold may be all that has kept the person on record.
            self.batch.drop(HOLD_ENDS.addresses([person]))
            DISMISSAL_ENDS.put(self.batch, person, end)
        if not mark and not earlier:
            return

        values: dict[str, str | Time | None] = {"mark": str(mark.kind) if mark else None}
        if mark and mark.until != (earlier and earlier.until):
            values["until"] = mark.until
        if mark and note != earlier_note:
            values["note"] = note
        revision = Revision(by=mark.by if mark else request.by, at=self.tools.clock(), values=values)
        MARK_HISTORIES.put(self.batch, person, [*mark_history(self.batch, person), revision])
