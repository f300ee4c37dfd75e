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
    """If it parts from most of its record: whose that is now, and the score against them."""


class Relinking:
    """The moves that make each of `groups` one record. The people in `settled` keep their ids."""

    def __init__(
        self, groups: Sequence[Group], settled: Collection[PersonId], requirement: Requirement, visit_gap: Time
    ) -> None:
        self._groups = groups
        self._homes, self._owners = _homes_and_owners(groups, settled)
        self._requirement = requirement
        self._visit_gap = visit_gap

    def parts_what_fits(self) -> bool:
        """Whether some visits would become a new person though they match the record that they leave."""
        new_people = (group for group in self._groups if group not in self._owners)
        return any(
            self._requirement.margin(group, self._homes[person]) >= 0 for group in new_people for person in group.people
        )

    def moves(self, found_person: Callable[[SightingId], PersonId]) -> list[MovingVisit]:
        """Return them in the order in which to make them. `found_person` makes an id for a group that has none."""
        moves = [move for group in self._groups for move in self._moves_into(group, found_person)]
        # An emptied person's id leads to where their last sighting went, and must lead to where most did.
        return sorted(moves, key=lambda move: move.misfit is None)

    def _moves_into(self, group: Group, found_person: Callable[[SightingId], PersonId]) -> Iterator[MovingVisit]:
        owner = self._owners.get(group)
        placed = {sighting for sighting in group.sightings if sighting.person == owner}
        if owner is None:
            earliest = min(group.leaves(), key=lambda leaf: min(sighting.start for sighting in leaf.sightings))
            first, *following = self._visits(earliest)
            owner = found_person(first[0].id)
            misfit = self._misfit(first, group)
            assert misfit
            yield MovingVisit(first, misfit._replace(person=owner), misfit)
            # Only the earlier visits of someone much seen are several in one leaf. They keep their scores.
            yield from (MovingVisit(visit, visit[0].link._replace(person=owner), misfit) for visit in following)
            placed = set(earliest.sightings)
        # The last joins come first, so a side that holds nothing which stays is met whole.
        for sides in group.joins():
            for side, other in (sides, sides[::-1]):
                if placed.isdisjoint(side.sightings):
                    placed.update(side.sightings)
                    held_by = other if self._requirement.margin(side, other) >= 0 else group.without(side)
                    link = self._link(owner, Reason.SECOND_LOOK, side, held_by)
                    yield from (MovingVisit(visit, link, self._misfit(visit, group)) for visit in self._visits(side))

    def _misfit(self, visit: list[Sighting], group: Group) -> Link | None:
        home = self._homes[visit[0].person]
        return None if home is group else self._link(self._owners[home], Reason.NEW, group, home)

    def _link(self, person: PersonId, reason: Reason, one: Group, other: Group) -> Link:
        return Link(person, reason, one.score(other), self._requirement.needed(one, other))

    def _visits(self, group: Group) -> list[list[Sighting]]:
        """Return the visits that a group's sightings make on their present records."""
        by_person: dict[PersonId, list[Sighting]] = {}
        for sighting in sorted(group.sightings, key=lambda sighting: (sighting.start, sighting.id)):
            by_person.setdefault(sighting.person, []).append(sighting)
        return [visit.sightings for own in by_person.values() for visit in visits_of(own, self._visit_gap)]


def _homes_and_owners(
    groups: Sequence[Group], settled: Collection[PersonId]
) -> tuple[dict[PersonId, Group], dict[Group, PersonId]]:
    """Return the group that has most of each person's sightings, and the id that each such group keeps.

    An id never goes to any other group, since officers know the person by it. Among equals, the earliest wins.
    """
    claims = []
    for group in groups:
        for person, count in Counter(sighting.person for sighting in group.sightings).items():
            first = min((s.stored, s.start, s.id) for s in group.sightings if s.person == person)
            claims.append(((person not in settled, -count, first), group, person))
    homes: dict[PersonId, Group] = {}
    owners: dict[Group, PersonId] = {}
    for _, group, person in sorted(claims, key=lambda claim: claim[0]):
        if homes.setdefault(person, group) is group:
            owners.setdefault(group, person)
    return homes, owners
