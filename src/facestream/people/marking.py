"""The writer's side of marks and notes."""

from collections.abc import Sequence

from facestream.documents.declarations import Owner
from facestream.documents.ownership import Dropped, current_id
from facestream.documents.revisions import Revision
from facestream.errors import RefusedError
from facestream.people import holds
from facestream.people.holding import Holder
from facestream.people.holds import HELD, OWED_CROPS
from facestream.people.marks import (
    CONFIRMATIONS,
    DISMISSAL_ENDS,
    HOLD_ENDS,
    MARK_HISTORIES,
    MARKS,
    NOTES,
    Confirmation,
    Mark,
    MarkEnd,
    MarkKind,
    confirmed_by,
    mark_history,
    mark_of,
)
from facestream.people.notes import Note, append_note
from facestream.people.requests import AddNote, SetMark
from facestream.people.versions import require_as_seen
from facestream.records import PersonId, SightingId
from facestream.times import Time
from facestream.writer.batch import Move
from facestream.writer.parts import Actions, Erasure, WriterTools
from facestream.writer.requests import View


def gone(person: PersonId) -> RefusedError:
    return RefusedError(f"{person} has no retained sighting: they were merged or erased, or have expired", "gone")


class Marker(Holder):
    def __init__(self, tools: WriterTools) -> None:
        super().__init__(tools)
        self.given_back: set[SightingId] = set()
        """What the request in hand returns to a person who already had it when they were marked."""

    def actions(self) -> Actions:
        return {**super().actions(), SetMark: self._set_mark, AddNote: self._add_note}

    def sightings_moved(self, moves: Sequence[Move]) -> None:
        """A confirmation does not cover what comes to its person afterwards, however long ago that was stored."""
        super().sightings_moved(moves)
        both_sides = {person for move in moves for person in (move.former, move.person)}
        for person, mark in MARKS.get_many(self.batch, both_sides).items():
            if mark.kind is MarkKind.CONFIRMED:
                came = {move.sighting for move in moves if move.person == person} - self.given_back
                # An erasure of whoever has these now would not reach this mark.
                left = {move.sighting for move in moves if move.former == person}
                unseen = came.union(mark.unseen) - left
                MARKS.put(self.batch, person, mark.model_copy(update={"unseen": tuple(sorted(unseen))}))
        self.given_back = set()

    def documents_dropped(self, dropped: Dropped) -> None:
        """Let the marks lapse whose date has come. What they held expires by itself."""
        for person, end in (dropped.of(DISMISSAL_ENDS) | dropped.of(HOLD_ENDS)).items():
            if mark := MARKS.get(self.batch, person):
                lapsed = mark.as_of(end.until)
                MARKS.put(self.batch, person, lapsed)
                if lapsed is None:
                    NOTES.put(self.batch, person, None)
                self.batch.pending.corrected.append(person)
        super().documents_dropped(dropped)

    def erasing(self, erasure: Erasure) -> None:
        """Refuse it if they have changed meanwhile. Otherwise tell where their held sightings were."""
        self.require_as_seen(erasure.request.person, erasure.request.view)
        for held in HELD.owned_by(self.batch, Owner.PERSON, erasure.people).values():
            erasure.sightings.setdefault(held.id, held.as_sighting())

    def require_as_seen(self, person: PersonId, view: View | None) -> None:
        require_as_seen(self.store, person, view, self.tools.clock())

    def standing_mark(self, person: PersonId) -> Mark | None:
        """One that has lapsed only by a doubted clock still stands."""
        return mark_of(self.batch, person, self.tools.site_clock.cutoff().now)

    def settle_tracks(self, person: PersonId) -> None:
        """An officer has said whose the person's open tracks are, so no second look may move them."""
        for track in self.tools.identifier.tracks.of(person):
            track.settled = True

    def _set_mark(self, request: SetMark) -> None:
        person = request.person
        earlier = self.standing_mark(person)
        if not self.gallery.sightings_of(person) and not earlier:
            raise gone(person)
        self.require_as_seen(person, request.view)
        mark = self._with_earlier_hold(request, earlier) if earlier and earlier.holds else request.mark
        keeps_confirmation = self._keeps_confirmation(request, earlier)
        if keeps_confirmation and mark and earlier:
            mark = earlier.model_copy(update={"until": mark.until})

        if mark and mark.holds and mark.until:
            crops = holds.crops_of(self.batch, self.holdable(person))
            holds.redate(self.batch, person, mark.until)
            holds.hold(self.batch, person, crops, mark.until)
            self.perhaps_held.add(person)
        else:
            holds.release(self.batch, person, [held.id for held in holds.held_of(self.store, person)])
        if holds.owed_crops(self.batch, person):
            OWED_CROPS.put(self.batch, person, None)
        self._store_mark(request, mark, earlier)
        if mark:
            self._keep_whole(person)
        if confirmed_by(mark) and not keeps_confirmation:
            self.batch.notify(CONFIRMATIONS, str(Confirmation(person, confirmed_by(earlier))))
        self.batch.pending.corrected.append(person)

    def _add_note(self, request: AddNote) -> PersonId:
        """Returns whom it was added to. If a colleague has just merged the person, that is the merged one."""
        person = current_id(self.batch, request.person)
        if not self.gallery.sightings_of(person) and not self.standing_mark(person):
            raise gone(person)
        append_note(self.batch, request.person, request.note)
        self._keep_whole(person)
        self.batch.pending.corrected.append(person)
        return person

    def _keeps_confirmation(self, request: SetMark, earlier: Mark | None) -> bool:
        """Whether the request confirms somebody again, and so that who confirmed them, when, and which visits stay.

        It does if it sets the date of a hold, which is no word on the visits that came since, or if none came.
        """
        confirmed = confirmed_by(earlier)
        if confirmed is None or confirmed_by(request.mark) is None:
            return False
        if request.mark and request.mark.until:
            return True
        held = holds.held_of(self.store, request.person)
        sightings = [*self.holdable(request.person), *(evidence.as_sighting() for evidence in held)]
        return all(map(confirmed.covers, sightings))

    def _keep_whole(self, person: PersonId) -> None:
        """A second look could otherwise give all of a new person to another, and leave an officer's work behind."""
        if len(self.gallery.sightings_of(person)) == len(self.tools.identifier.tracks.visit_of(person)):
            self.settle_tracks(person)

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
        if mark and request.note:
            append_note(
                self.batch, person, Note(by=request.by, at=self.tools.clock(), text=request.note, with_mark=True)
            )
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
        revision = Revision(by=request.by, at=self.tools.clock(), values=values)
        MARK_HISTORIES.put(self.batch, person, [*mark_history(self.batch, person), revision])
