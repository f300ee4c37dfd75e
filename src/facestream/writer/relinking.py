"""Working out which visits must move, and to whom, so that each regrouped person is one record."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from facestream.matching.joining import Group
from facestream.matching.regrouping import Requirement
from facestream.records import Link, PersonId, Reason, Sighting, SightingId
from facestream.times import Time
from facestream.visits import visits_of


class MovingVisit(NamedTuple):
    sightings: list[Sighting]
    link: Link
    misfit: Link | None
    """Its former person and its score against them, unless all of that record moves."""


class Relinking:
    """The moves that make each of `groups` one record. Take them all before any is made.

    The people in `fixed` keep their ids. `found_person` makes an id for a group that is left with none.
    """

    def __init__(
        self,
        groups: Sequence[Group],
        fixed: Collection[PersonId],
        requirement: Requirement,
        visit_gap: Time,
        found_person: Callable[[SightingId], PersonId],
    ) -> None:
        self._groups = groups
        self._owners = _owners(groups, fixed)
        self._group_of = {person: group for group, person in self._owners.items()}
        self._requirement = requirement
        self._visit_gap = visit_gap
        self._found_person = found_person

    def moves(self) -> list[MovingVisit]:
        return [move for group in self._groups for move in self._moves_into(group)]

    def _moves_into(self, group: Group) -> Iterator[MovingVisit]:
        owner = self._owners.get(group)
        placed = {sighting for sighting in group.sightings if sighting.person == owner}
        if owner is None:
            earliest = min(group.leaves(), key=lambda leaf: min(sighting.start for sighting in leaf.sightings))
            first, *following = self._visits(earliest)
            owner = self._found_person(first[0].id)
            misfit = self._misfit(first, group)
            founded = misfit._replace(person=owner) if misfit else Link(owner, Reason.NEW, 0, 0)
            yield MovingVisit(first, founded, misfit)
            # Only the earlier visits of someone much seen are several in one leaf. They keep their scores.
            yield from (MovingVisit(visit, visit[0].link._replace(person=owner), None) for visit in following)
            placed = set(earliest.sightings)
        # The last joins come first, so a side that holds nothing which stays is met whole.
        for sides in group.joins():
            for side in sides:
                if placed.isdisjoint(side.sightings):
                    placed.update(side.sightings)
                    link = self._link(owner, Reason.SECOND_LOOK, side, group.without(side))
                    yield from (MovingVisit(visit, link, self._misfit(visit, group)) for visit in self._visits(side))

    def _misfit(self, visit: list[Sighting], group: Group) -> Link | None:
        former = visit[0].person
        rest = self._group_of.get(former)
        return self._link(former, Reason.NEW, group, rest) if rest else None

    def _link(self, person: PersonId, reason: Reason, one: Group, other: Group) -> Link:
        return Link(person, reason, one.score(other), self._requirement.needed(one, other))

    def _visits(self, group: Group) -> list[list[Sighting]]:
        """Return the visits that a group's sightings make on their present records."""
        by_person: dict[PersonId, list[Sighting]] = {}
        for sighting in sorted(group.sightings, key=lambda sighting: (sighting.start, sighting.id)):
            by_person.setdefault(sighting.person, []).append(sighting)
        return [visit.sightings for own in by_person.values() for visit in visits_of(own, self._visit_gap)]


def _owners(groups: Sequence[Group], fixed: Collection[PersonId]) -> dict[Group, PersonId]:
    """Give each id to the group that has most of its sightings, or else the earliest. A group may be left with none."""
    claims = []
    for group in groups:
        for person, count in Counter(sighting.person for sighting in group.sightings).items():
            first = min((s.stored, s.start, s.id) for s in group.sightings if s.person == person)
            claims.append(((person not in fixed, -count, first), group, person))
    owners: dict[Group, PersonId] = {}
    for _, group, person in sorted(claims, key=lambda claim: claim[0]):
        if group not in owners and person not in owners.values():
            owners[group] = person
    return owners
