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
from facestream.times import Time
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
        self.require_as_seen(person, request.view)
        self.require_as_seen(other, request.other_view)
        if self.standing_mark(other):
            if self.standing_mark(person):
                raise RefusedError(f"{person} and {other} are both marked; clear one mark first", "both_marked")
            person = request.other
            other = request.person
        kept = self._sightings_unless_held(person)
        moved = self._sightings_of(other)
        _refuse_seen_together([*kept, *self._only_held(person)], moved)
        correction = self._correction("merge", request, person, other, moved)
        self._move(moved, person, self._links(person, Reason.MERGED, moved, kept, request.gap), correction)
        self.batch.merge(other, person)
        history.record(self.batch, correction)
        return [person, other]

    def _split(self, request: Split) -> PersonId:
        """The visits that hold the request's sightings become one new person, who is returned."""
        person = request.person
        named = set(request.sightings)
        sightings = self._sightings_of(person)
        self.require_as_seen(person, request.view)
        if strange := named.difference(sighting.id for sighting in sightings):
            raise RefusedError(f"{person} has no retained sighting {min(strange):016x}", "not_theirs")
        visits = [visit for visit in visits_of(sightings, request.gap) if any(s.id in named for s in visit.sightings)]
        moved = self._with_whole_tracks(person, [sighting for visit in visits for sighting in visit.sightings])
        leaving = set(moved)
        kept = [sighting for sighting in sightings if sighting not in leaving]
        if not kept and not self._only_held(person):
            raise RefusedError(f"that is all of {person}; at least one visit must stay", "all_visits")
        other = self.tools.identifier.found_person(moved[0].id)
        correction = self._correction("split", request, person, other, moved)
        self._move(moved, other, self._links(other, Reason.SPLIT, moved, kept, request.gap), correction)
        self.pass_on_merged_ids(person, other, {sighting.id for sighting in moved}, kept)
        history.record(self.batch, correction)
        return other

    def _undo(self, request: Undo) -> None:
        """The last merge or split of both people, which must be one of them with the other."""
        person = request.person
        other = request.other
        self.require_as_seen(person, request.view)
        self.require_as_seen(other, request.other_view)
        correction = history.last_standing(self.batch, person)
        if correction is None or correction.people != {person, other}:
            raise RefusedError(f"the last merge or split of {person} is not the one with {other}", "not_last")
        self._sightings_unless_held(correction.person)
        if correction.kind == "split":
            self._sightings_of(correction.other)
        if history.last_standing(self.batch, other) != correction:
            raise RefusedError(f"{other} has been merged or split since; undo that first", "not_last")
        if correction.kind == "merge":
            self._unmerge(correction, request)
        else:
            self._unsplit(correction, request)
        history.record_undoing(self.batch, correction)

    def _unmerge(self, merge: Correction, request: Undo) -> None:
        """A visit made since the merge goes to whichever of the two it is more like."""
        sightings = self._sightings_of(merge.person)
        theirs = set(merge.moved)
        moved = self._with_whole_tracks(merge.person, [sighting for sighting in sightings if sighting.id in theirs])
        leaving = set(moved)
        kept = [sighting for sighting in sightings if sighting.stored <= merge.at and sighting not in leaving]
        stays_held = any(sighting.id not in theirs for sighting in self._only_held(merge.person))
        if not moved or not (kept or stays_held):
            raise RefusedError("the sightings of one of the two have expired; split the visits instead", "expired")
        expired = theirs.difference(sighting.id for sighting in sightings)
        if (only_held := holds.held_among(self.batch, merge.person, expired)) and not request.release:
            raise RefusedError(
                f"that deletes held evidence of {merge.other}, of which there is no other copy "
                f"(sightings: {len(only_held):,}); undo it with 'release' if that is meant",
                "drops_held",
            )

        links: dict[SightingId, Link] = {}
        staying = set(kept)
        placed = leaving | staying
        # With nothing left to compare a later visit with, it must not stay in the hold as evidence.
        leaning = self.gallery.template(moved) - self.gallery.template(kept) if kept else None
        for visit in visits_of(sightings, request.gap):
            later = [sighting for sighting in visit.sightings if sighting not in placed]
            if not later or not staying.isdisjoint(visit.sightings):
                continue
            if len(later) < len(visit.sightings):
                # A visit that was under way at the merge stays whole.
                moved += later
            elif leaning is None or self.gallery.mean_vector(later) @ leaning > 0:
                moved += later
                links |= self._links(merge.other, Reason.SPLIT, later, kept, request.gap)
        for sighting_id in expired:
            self.batch.note_move(sighting_id, merge.person, merge.other)
        self._move(moved, merge.other, links | merge.replaced, merge)
        self.batch.unmerge(merge.other)

    def _unsplit(self, split: Correction, request: Undo) -> None:
        """A visit made since the split was never matched with the person, so it comes to them as merged."""
        if self.standing_mark(split.other):
            raise RefusedError(f"{split.other} has been marked since; clear that mark first", "other_marked")
        kept = self._sightings_unless_held(split.person)
        moved = self._sightings_of(split.other)
        _refuse_seen_together(kept, moved)
        theirs = set(split.moved)
        links: dict[SightingId, Link] = {}
        for visit in visits_of(moved, request.gap):
            if theirs.isdisjoint(sighting.id for sighting in visit.sightings):
                links |= self._links(split.person, Reason.MERGED, visit.sightings, kept, request.gap)
        self._move(moved, split.person, links | split.replaced, split)
        self.batch.merge(split.other, split.person)
        if (mark := self.standing_mark(split.person)) and mark.at < split.at:
            self.given_back = theirs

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
    ) -> Correction:
        return Correction(
            kind=kind,
            person=person,
            other=other,
            by=request.by,
            at=self.tools.clock(),
            visits=len(visits_of(moved, request.gap)),
            moved=[sighting.id for sighting in moved],
            replaced={sighting.id: sighting.link for sighting in moved},
        )

    def _links(
        self, person: PersonId, reason: Reason, moved: Sequence[Sighting], kept: Sequence[Sighting], gap: Time
    ) -> dict[SightingId, Link]:
        """Give every moved sighting the officer's link, with its visit's score against those that are kept.

        Its old score was against somebody else. With none kept there is no score, and the threshold is 0.
        """
        links: dict[SightingId, Link] = {}
        template = self.gallery.template(kept) if kept else None
        for visit in visits_of(moved, gap):
            link = Link(person, reason, 0, 0)
            if template is not None:
                score = float(self.gallery.mean_vector(visit.sightings) @ template)
                link = Link(person, reason, score, self.tools.matcher.threshold())
            links |= {sighting.id: link for sighting in visit.sightings}
        return links

    def _only_held(self, person: PersonId) -> list[Sighting]:
        return holds.held_past_retention(self.store, person) if person in self.perhaps_held else []

    def _sightings_unless_held(self, person: PersonId) -> list[Sighting]:
        """As `_sightings_of`, but someone whose evidence is held need have none."""
        if self._only_held(person):
            return _in_order(self.gallery.sightings_of(person))
        return self._sightings_of(person)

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
