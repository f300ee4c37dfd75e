"""Deciding afresh which of a few records' visits are one person's, with all of them in view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from facestream.matching.density import raised_for
from facestream.matching.joining import Group, join_all
from facestream.matching.thresholds import FIRST_TRACK, return_weight, threshold
from facestream.records import Calibration


@dataclass(frozen=True)
class Requirement:
    """The score at which two groups of visits are one person's."""

    calibration: Calibration
    false_match_rate: float
    people: int
    visits: int
    """Of all those people."""
    crowding: float = 0
    """That of the search which brought the records together. It counts only between different records."""

    def needed(self, one: Group, other: Group) -> float:
        share = FIRST_TRACK * return_weight(max(one.size, other.size), self.people, self.visits)
        crowding = self.crowding if one.people.isdisjoint(other.people) else 0
        raised_by = raised_for(self.calibration, one.template, other.template, crowding)
        by_rate = threshold(self.calibration, self.people, self.false_match_rate, share, raised_by)
        # Two look-alikes' records, both averaged, are more alike than their visits are. One look keeps the plain floor.
        by_floor = self.calibration.floor * min(_gain_from_averaging(one), _gain_from_averaging(other)) ** 2
        return max(by_rate, by_floor)

    def margin(self, one: Group, other: Group) -> float:
        """By how much two groups score above what they need. It is negative if they fall short."""
        return one.score(other) - self.needed(one, other)


def regroup(
    visits: Sequence[Group], requirement: Requirement, may_join: Callable[[Group, Group], bool]
) -> dict[Group, float]:
    """Return the people that these visits make, each with the margin of their weakest join."""
    # Joins are tried down to the floor, since a third visit can bear out two that fall short by themselves.
    floor = requirement.calibration.floor
    undecided = join_all(visits, may_join, floor)
    people = {}
    was_cut = False
    while undecided:
        group = undecided.pop()
        weakest = _weakest_margin(group, requirement)
        if weakest >= 0:
            people[group] = weakest
        else:
            undecided += group.parts or ()
            was_cut = True
    if not was_cut or len(people) == 2:
        return people

    # A part may fit another, from which a join that has been cut kept it.
    def holds(one: Group, other: Group) -> bool:
        return requirement.margin(one, other) >= 0 and may_join(one, other)

    return {group: people.get(group, 0) for group in join_all(list(people), holds, floor)}


def _weakest_margin(group: Group, requirement: Requirement) -> float:
    """The least of the margins of a group's joins, or the first that is negative.

    A join that fell short when it was made still holds, if each of its sides matches all the rest of the group.
    """
    weakest = np.inf
    for sides in group.joins():
        margin = requirement.margin(*sides)
        if margin < 0 and sides != group.parts:
            margin = min(requirement.margin(side, group.without(side)) for side in sides)
        if margin < 0:
            return margin
        weakest = min(weakest, margin)
    return weakest


def _gain_from_averaging(group: Group) -> float:
    """How many times higher a group's template scores than its visits do on average."""
    return 1 if group.size == 1 else float(np.linalg.norm(group.template) / np.linalg.norm(group.mean))
