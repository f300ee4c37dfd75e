"""Deciding again, with everything known, whose a person's visits are.

A link is first decided from what came before it, so it depends on the order. Whenever a visit ends, its person and the
records that resemble them are regrouped. Records that only just hold together are noted, and are looked at again once
the threshold has risen.
"""

from collections.abc import Collection as Several
from collections.abc import Iterable, Mapping, Sequence

from pydantic import BaseModel

from facestream.documents.collection import Collection, SiteValue
from facestream.documents.declarations import KEY, OnMerge, Owner, with_its
from facestream.documents.ownership import is_protected
from facestream.matching.joining import Group, as_one, readable_groups
from facestream.matching.regrouping import Requirement, regroup
from facestream.matching.thresholds import threshold
from facestream.records import PersonId, Reason, Sighting
from facestream.visits import visits_of
from facestream.writer.identifier import EndedVisit
from facestream.writer.parts import Part, WriterTools
from facestream.writer.reconciled import Change, note_reconciled
from facestream.writer.relinking import MovingVisit, Relinking

# A record that scores this far under the threshold can still hold a visit that belongs to the person.
_REACH = 0.1
# Of someone seen more often, the earlier visits stay together, so that the work for each new one is bounded.
_VISITS_DECIDED = 24
# And it takes only so many of their latest sightings to tell that nothing is to change, as is nearly always so.
_SIGHTINGS_TRIED = 100
_WEAK_MARGIN = 0.08
_RISE_WORTH_A_REVIEW = 0.01
_LARGE_CROWD = 6_000_000
_REVIEWED_AT_ONCE = 200


class _Review(BaseModel, frozen=True):
    """How far the weak records have been looked at again."""

    threshold: float
    kinds: int
    """The threshold, and the number of the calibration's kinds, when the review began."""
    up_to: float
    """Records are looked at if they would come apart under this threshold."""
    after: PersonId | None = ""
    """The last who has been looked at. None when all have."""


WEAK_RECORDS = Collection(
    "weak record", float, owners={Owner.PERSON: KEY}, expiry=with_its(Owner.PERSON), on_merge=OnMerge.DROP
)
"""The site's threshold at which each would come apart."""
REVIEW = SiteValue("review", _Review)


class Reconciler:
    """The part of the writer that joins records and takes visits off them. It makes its changes in the batch."""

    def __init__(self, tools: WriterTools, parts: Sequence[Part]) -> None:
        self._matcher = tools.matcher
        self._gallery = tools.matcher.gallery
        self._batch = tools.batch
        self._identifier = tools.identifier
        self._settings = tools.settings
        self._clock = tools.clock
        self._parts = parts
        self._review = REVIEW.get(tools.batch)
        self._visits_ended: int | None = None

    def count_visits(self) -> None:
        """Ask the store how many visits it has, unless that is known. Call it before any more are opened or closed."""
        if self._visits_ended is None:
            self._visits_ended = self._batch.store.count_visits() - len(self._identifier.tracks.people)

    def forget_visit_count(self) -> None:
        """Call it after sightings have been removed."""
        self._visits_ended = None

    def visits_ended(self, visits: Sequence[EndedVisit]) -> None:
        """Reconcile the people of these visits, each with the records that their searches found."""
        self._visits_ended = (self._visits_ended or 0) + len(visits)
        # Their tracks may yet prove to be somebody else's. They are reconciled when their own visits end.
        in_view = self._identifier.tracks.people
        for visit in visits:
            person = visit.sighting.person
            record = self._gallery.record_of(person)
            if not record:
                continue
            others = {other for other in visit.candidates if other != person and other not in in_view}
            ranked = self._matcher.rank(self._gallery.templates_of([person])[person], others)
            least = max(self._matcher.threshold() - _REACH, self._matcher.calibration.floor)
            near = [match.person for match in ranked if match.score >= least]
            if near or len(record) > visit.length:
                self._reconcile([person, *near], visit.crowding, {person} if visit.is_settled else set())

    def review_some(self) -> bool:
        """Look again at some of the weak records, if the threshold has risen. Returns whether there are more.

        Call it when all is committed.
        """
        self.count_visits()
        review = self._review_in_hand()
        if review.after is not None:
            page = WEAK_RECORDS.scan(self._batch.store, after=review.after, limit=_REVIEWED_AT_ONCE)
            in_view = self._identifier.tracks.people
            due = [person for person, highest in page.items() if highest < review.up_to and person not in in_view]
            self._gallery.load(due)
            WEAK_RECORDS.put_many(self._batch, dict.fromkeys(due))
            for person in due:
                self._reconcile([person], 0, set())
            review = review.model_copy(update={"after": max(page) if len(page) == _REVIEWED_AT_ONCE else None})
        if review != self._review:
            self._review = review
            REVIEW.put(self._batch, review)
        return review.after is not None

    def _review_in_hand(self) -> _Review:
        """Return the last review, or a new one if that is complete and matching has grown stricter since it began."""
        last = self._review
        needed = self._matcher.threshold()
        kinds = len(self._matcher.calibration.kinds)
        has_new_kinds = last is not None and kinds != last.kinds
        # New kinds raise the threshold of some faces by more than that of the site.
        new = _Review(threshold=needed, kinds=kinds, up_to=needed + _WEAK_MARGIN * has_new_kinds)
        if last is None:
            return new
        is_stricter = needed >= last.threshold + _RISE_WORTH_A_REVIEW or has_new_kinds
        return new if last.after is None and is_stricter else last

    def _reconcile(self, people: Sequence[PersonId], crowding: float, settled: set[PersonId]) -> None:
        """Regroup these people's visits. The records of those in `settled` are kept whole."""
        self._gallery.load(people)
        records = {person: record for person in people if (record := self._gallery.record_of(person))}
        if not records:
            return
        on_record = (self._visits_ended or 0) + len(self._identifier.tracks.people)
        rate = self._settings.false_match_rate
        requirement = Requirement(self._matcher.calibration, rate, len(self._gallery), on_record, crowding)
        visits = {person: self._visits_of(record.latest(_SIGHTINGS_TRIED)) for person, record in records.items()}
        if not all(visits.values()):
            self._reconcile([person for person in visits if visits[person]], crowding, settled)
            return
        groups = self._regroup(visits, requirement, settled)
        if _changes_anything(groups, visits):
            # Only now, since these take reads of the store, and time that grows with a record.
            also_settled = set(filter(self._is_settled, visits)) - settled
            if also_settled or any(len(record) > _SIGHTINGS_TRIED for record in records.values()):
                settled = settled | also_settled
                visits = {person: self._visits_of(record.sightings.values()) for person, record in records.items()}
                groups = self._regroup(visits, requirement, settled)
            relinking = Relinking(list(groups), settled, requirement, self._settings.visit_gap)
            if len(visits) > 1 and relinking.parts_what_fits():
                # A visit of another record got in the way. No record is broken up for that.
                for person in visits:
                    self._reconcile([person], 0, settled)
                return
            self._move(relinking.moves(self._identifier.found_person))
        self._note_weak(groups)

    def _is_settled(self, person: PersonId) -> bool:
        return is_protected(self._batch, person) or any(part.has_settled(person) for part in self._parts)

    def _note_weak(self, margins: Mapping[Group, float]) -> None:
        """Note the records that a larger crowd or a stricter calibration could take apart."""
        needed = self._matcher.threshold()
        in_large_crowd = threshold(self._matcher.calibration, _LARGE_CROWD, self._settings.false_match_rate)
        for group, margin in margins.items():
            if needed + margin < max(needed + _WEAK_MARGIN, in_large_crowd):
                WEAK_RECORDS.put(self._batch, group.sightings[0].person, round(needed + margin, 3))

    def _visits_of(self, sightings: Iterable[Sighting]) -> list[Group]:
        # A fixed order makes ties and sums come out the same way every time.
        visits = visits_of(sorted(sightings, key=lambda sighting: sighting.id), self._settings.visit_gap)
        return readable_groups(self._matcher.space, [visit.sightings for visit in visits])

    def _regroup(
        self, visits: Mapping[PersonId, list[Group]], requirement: Requirement, settled: set[PersonId]
    ) -> dict[Group, float]:
        """Those in `settled` keep their visits.

        They gain none either, but for one case: the first person, on a return, can be found to have made a single
        visit that was missed.
        """
        first = next(iter(visits))
        may_gain = {first} if len(visits[first]) > 1 else set()
        groups = []
        for person, own in visits.items():
            kept_together = len(own) if person in settled else len(own) - _VISITS_DECIDED
            groups += [as_one(own[:kept_together]), *own[kept_together:]] if kept_together > 1 else own

        def may_join(one: Group, other: Group) -> bool:
            both = one.people | other.people
            if len(both) == 1:
                return True
            are_single = all(len(visits[person]) == 1 for person in both - settled)
            if both & settled and not (both & settled <= may_gain and are_single):
                return False
            codes = sum(sighting.indexed for sighting in (*one.sightings, *other.sightings))
            return codes <= self._identifier.most_joined_codes and self._matcher.can_become_one(one, other)

        return regroup(groups, requirement, may_join)

    def _move(self, moves: Sequence[MovingVisit]) -> None:
        now = self._clock()
        changed = {person for move in moves for person in (move.sightings[0].person, move.link.person)}
        for sightings, link, misfit in moves:
            first = sightings[0].id
            if misfit:
                note_reconciled(self._batch, first, Change.TAKEN_OFF, misfit, now)
            note_reconciled(
                self._batch, first, Change.SET_APART if link.reason is Reason.NEW else Change.JOINED, link, now
            )
            self._identifier.move(sightings, link)
        self._identifier.keep_findable(changed)


def _changes_anything(groups: Several[Group], people: Several[PersonId]) -> bool:
    return len(groups) != len(people) or any(len(group.people) > 1 for group in groups)
