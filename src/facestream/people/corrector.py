"""The writer's side of merges, splits and undoing them. Each is refused whole, or is one commit."""

from collections.abc import Collection, Sequence
from typing import Literal

from facestream.documents.ownership import Dropped
from facestream.errors import RefusedError
from facestream.matching.matcher import seen_together
from facestream.people import history, holds
from facestream.people.history import HISTORIES, Correction
from facestream.people.marking import Marker, gone
from facestream.people.requests import Merge, Split, Undo
from facestream.records import Link, PersonId, Reason, Sighting, SightingId
from facestream.visits import visits_of
from facestream.writer.parts import Actions


class Corrector(Marker):
    """The whole part of the feature: marks, and the corrections that must respect them."""

    def actions(self) -> Actions:
        return {**super().actions(), Merge: self._merge, Split: self._split, Undo: self._undo}

    def documents_dropped(self, dropped: Dropped) -> None:
        super().documents_dropped(dropped)
        if histories := dropped.of(HISTORIES):
            history.forget_in_others(self.batch, histories)

    def _merge(self, request: Merge) -> list[PersonId]:
        """Returns who stays and who went. A marked person stays."""
        person = request.person
        other = request.other
        if self.standing_mark(other):
            if self.standing_mark(person):
                raise RefusedError(f"{person} and {other} are both marked; clear one mark first", "both_marked")
            person = request.other
            other = request.person
        kept = self._sightings_of(person)
        moved = self._sightings_of(other)
        _refuse_seen_together(kept, moved)
        founders = [sighting for sighting in moved if sighting.link.reason in (Reason.NEW, Reason.SPLIT)] or moved[:1]
        correction = self._correction("merge", request, person, other, moved, founders)
        link = self._link(person, Reason.MERGED, moved, kept)
        self._move(moved, person, dict.fromkeys(correction.replaced, link), correction)
        self.batch.merge(other, person)
        history.record(self.batch, correction)
        return [person, other]

    def _split(self, request: Split) -> PersonId:
        """The visits that hold the request's sightings become one new person, who is returned."""
        person = request.person
        named = set(request.sightings)
        sightings = self._sightings_of(person)
        if strange := named.difference(sighting.id for sighting in sightings):
            raise RefusedError(f"{person} has no retained sighting {min(strange):016x}", "not_theirs")
        visits = [visit for visit in visits_of(sightings, request.gap) if any(s.id in named for s in visit.sightings)]
        moved = self._with_whole_tracks(person, [sighting for visit in visits for sighting in visit.sightings])
        leaving = set(moved)
        kept = [sighting for sighting in sightings if sighting not in leaving]
        if not kept:
            raise RefusedError(f"that is all of {person}; at least one visit must stay", "all_visits")
        other = self.tools.identifier.found_person(moved[0].id)
        correction = self._correction("split", request, person, other, moved, moved[:1])
        self._move(moved, other, {moved[0].id: self._link(other, Reason.SPLIT, moved, kept)}, correction)
        history.record(self.batch, correction)
        return other

    def _undo(self, request: Undo) -> None:
        """The last merge or split of both people, which must be one of them with the other."""
        person = request.person
        other = request.other
        correction = history.last_standing(self.batch, person)
        if correction is None or correction.people != {person, other}:
            raise RefusedError(f"the last merge or split of {person} is not the one with {other}", "not_last")
        self._sightings_of(correction.person)
        if correction.kind == "split":
            self._sightings_of(correction.other)
        if history.last_standing(self.batch, other) != correction:
            raise RefusedError(f"{other} has been merged or split since; undo that first", "not_last")
        if correction.kind == "merge":
            self._unmerge(correction, request)
        else:
            self._unsplit(correction)
        history.record_undoing(self.batch, correction)

    def _unmerge(self, merge: Correction, request: Undo) -> None:
        """A visit made since the merge goes to whichever of the two it is more like."""
        sightings = self._sightings_of(merge.person)
        theirs = set(merge.moved)
        moved = self._with_whole_tracks(merge.person, [sighting for sighting in sightings if sighting.id in theirs])
        leaving = set(moved)
        kept = [sighting for sighting in sightings if sighting.stored <= merge.at and sighting not in leaving]
        if not moved or not kept:
            raise RefusedError("the sightings of one of the two have expired; split the visits instead", "expired")
        expired = theirs.difference(sighting.id for sighting in sightings)
        if (only_held := holds.held_among(self.batch, merge.person, expired)) and not request.release:
            raise RefusedError(
                f"that deletes held evidence of {merge.other}, of which there is no other copy "
                f"(sightings: {len(only_held):,}); undo it with 'release' if that is meant",
                "drops_held",
            )

        leaning = self.gallery.template(moved) - self.gallery.template(kept)
        staying = set(kept)
        placed = leaving | staying
        for visit in visits_of(sightings, request.gap):
            later = [sighting for sighting in visit.sightings if sighting not in placed]
            if later and staying.isdisjoint(visit.sightings):
                # A visit that was under way at the merge stays whole.
                was_under_way = len(later) < len(visit.sightings)
                if was_under_way or self.gallery.mean_vector(later) @ leaning > 0:
                    moved += later
        for sighting_id in expired:
            self.batch.note_move(sighting_id, merge.person, merge.other)
        self._move(moved, merge.other, merge.replaced, merge)
        self.batch.unmerge(merge.other)

    def _unsplit(self, split: Correction) -> None:
        if self.standing_mark(split.other):
            raise RefusedError(f"{split.other} has been marked since; clear that mark first", "other_marked")
        moved = self._sightings_of(split.other)
        _refuse_seen_together(self._sightings_of(split.person), moved)
        mark = self.standing_mark(split.person)
        was_held = [sighting for sighting in moved if mark and mark.holds and sighting.stored <= mark.at]
        crops = holds.crops_of(self.batch, was_held)
        self._move(moved, split.person, split.replaced, split)
        self.batch.merge(split.other, split.person)
        if mark and mark.until:
            holds.hold(self.batch, split.person, crops, mark.until)

    def _move(
        self, sightings: Sequence[Sighting], person: PersonId, links: dict[SightingId, Link], correction: Correction
    ) -> None:
        """Give sightings to `person`, with these links in place of theirs, and settle both sides."""
        identifier = self.tools.identifier
        both = [correction.person, correction.other]
        tracks = [track for side in both for track in identifier.tracks.of(side)]
        for sighting in sightings:
            self.batch.relink(sighting, links.get(sighting.id, sighting.link)._replace(person=person))
        for track in tracks:
            identifier.tracks.changed(track)
        for side in both:
            self.settle_tracks(side)
        identifier.keep_findable(both)
        self.batch.pending.corrected += both

    def _with_whole_tracks(self, person: PersonId, sightings: Collection[Sighting]) -> list[Sighting]:
        """A face that is still in view has gained sightings since the officer looked."""
        whole = set(sightings)
        for track in self.tools.identifier.tracks.of(person):
            if not whole.isdisjoint(track.sightings):
                whole.update(track.sightings)
        return _in_order(whole)

    def _correction(
        self,
        kind: Literal["merge", "split"],
        request: Merge | Split,
        person: PersonId,
        other: PersonId,
        moved: Sequence[Sighting],
        founders: Sequence[Sighting],
    ) -> Correction:
        return Correction(
            kind=kind,
            person=person,
            other=other,
            by=request.by,
            at=self.tools.clock(),
            visits=len(visits_of(moved, request.gap)),
            moved=[sighting.id for sighting in moved],
            replaced={sighting.id: sighting.link for sighting in founders},
        )

    def _link(self, person: PersonId, reason: Reason, moved: Sequence[Sighting], kept: Sequence[Sighting]) -> Link:
        score = float(self.gallery.mean_vector(moved) @ self.gallery.template(kept))
        return Link(person, reason, score, self.tools.matcher.threshold())

    def _sightings_of(self, person: PersonId) -> list[Sighting]:
        """In order of capture. Raises RefusedError if there is none."""
        if not (sightings := self.gallery.sightings_of(person)):
            raise gone(person)
        return _in_order(sightings)


def _in_order(sightings: Collection[Sighting]) -> list[Sighting]:
    return sorted(sightings, key=lambda sighting: (sighting.start, sighting.id))


def _refuse_seen_together(some: Sequence[Sighting], others: Sequence[Sighting]) -> None:
    if seen_together(some, others):
        raise RefusedError(
            f"{some[0].person} and {others[0].person} were in one frame together, so they are two people", "together"
        )
