"""Joining visits into people, the best-supported first. The result does not depend on the order in which they came."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from facestream.index.space import Space, unit
from facestream.matching.averaging import shortened, weights_of
from facestream.records import Floats, PersonId, Sighting


@dataclass(eq=False, slots=True)
class Group:
    """Sightings that are taken for one person's: a visit or a crossing, or what joining such has made.

    It never changes. It is not frozen only because that makes one slower to build.
    """

    sightings: Sequence[Sighting]
    total: Floats
    """The sum of its visits' or crossings' vectors, each weighted by its best quality."""
    weight: float
    size: int = 1
    """How many visits or crossings went into it."""
    parts: tuple["Group", "Group"] | None = None
    """The two that were joined to make it. None if it was given whole."""
    mean: Floats = field(init=False)
    """The product of two groups' means is the average score between their visits."""
    template: Floats = field(init=False)
    _people: frozenset[PersonId] | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self.mean = self.total / np.float32(self.weight)
        self.template = shortened(self.mean)

    @property
    def people(self) -> frozenset[PersonId]:
        """The records that its sightings were on when this was first asked."""
        if self._people is None:
            if self.parts:
                self._people = self.parts[0].people | self.parts[1].people
            else:
                self._people = frozenset(sighting.person for sighting in self.sightings)
        return self._people

    def score(self, other: "Group") -> float:
        return float(self.template.dot(other.template))

    def joined(self, other: "Group") -> "Group":
        sightings = [*self.sightings, *other.sightings]
        return Group(
            sightings, self.total + other.total, self.weight + other.weight, self.size + other.size, (self, other)
        )

    def without(self, part: "Group") -> "Group":
        """Return the rest of this group. `part` must be one of the groups that went into it."""
        leaving = set(part.sightings)
        rest = [sighting for sighting in self.sightings if sighting not in leaving]
        return Group(rest, self.total - part.total, self.weight - part.weight, self.size - part.size)

    def leaves(self) -> list["Group"]:
        """Return the groups that were given whole, of which this one is made."""
        return [side for sides in self.joins() for side in sides if side.parts is None] or [self]

    def joins(self) -> Iterator[tuple["Group", "Group"]]:
        """Yield the two sides of every join that made this group, each join before those that made its sides."""
        unopened = [self]
        while unopened:
            if parts := unopened.pop().parts:
                yield parts
                unopened += parts


def groups_of(space: Space, runs: Sequence[Sequence[Sighting]]) -> list[Group]:
    """Make a group of each run of sightings, such as a visit."""
    sightings = [sighting for run in runs for sighting in run]
    if not sightings:
        return []
    vectors = space.vectors(np.array([sighting.feature for sighting in sightings]))
    qualities = weights_of(np.array([sighting.quality for sighting in sightings], np.float32), vectors)
    weighted = qualities[:, None] * vectors
    starts = np.cumsum([0, *map(len, runs[:-1])])
    # A long visit is still one look at a face, so it weighs no more than its best sighting.
    weights = np.maximum.reduceat(qualities, starts)
    totals = unit(np.add.reduceat(weighted, starts)) * weights[:, None]
    return list(map(Group, runs, totals, weights.tolist()))


def readable_groups(space: Space, runs: Sequence[Sequence[Sighting]]) -> list[Group]:
    """The same, without the runs that are wholly blank. They say nothing of whose they are, so they stay put."""
    return [group for group in groups_of(space, runs) if group.total.any()]


def as_one(groups: Sequence[Group]) -> Group:
    """Make a group that is given whole, and so is never taken apart."""
    sightings = [sighting for group in groups for sighting in group.sightings]
    total = np.sum([group.total for group in groups], axis=0)
    return Group(sightings, total, sum(group.weight for group in groups), sum(group.size for group in groups))


def join_all(groups: Sequence[Group], may_join: Callable[[Group, Group], bool], least: float = -1) -> list[Group]:
    """Join as `join_best_first` does, and return the groups that are left when no more can be joined."""
    left = dict.fromkeys(groups)
    for joined in join_best_first(groups, least, may_join):
        for part in joined.parts or ():
            del left[part]
        left[joined] = None
    return list(left)


def join_best_first(
    groups: Sequence[Group],
    least: float = -1,
    may_join: Callable[[Group, Group], bool] = lambda one, other: True,
    join: Callable[[Group, Group], Group] = Group.joined,
) -> Iterator[Group]:
    """Join the two groups that score highest, again and again, and yield each result.

    It stops when no pair that `may_join` scores `least`. `join` is for a caller that remembers earlier joins.
    """
    groups = list(groups)
    templates = np.array([group.template for group in groups])
    scores = np.einsum("ik,jk->ij", templates, templates)
    np.fill_diagonal(scores, -np.inf)
    struck_out = np.zeros(len(groups), np.float32)
    while True:
        one, other = divmod(int(scores.argmax()), len(groups))
        if scores.item(one, other) < least:
            return
        if not may_join(groups[one], groups[other]):
            scores[one, other] = -np.inf
            scores[other, one] = -np.inf
            continue
        # The result takes the row of one, and the other's row is struck out.
        joined = groups[one] = join(groups[one], groups[other])
        yield joined
        templates[one] = joined.template
        struck_out[other] = -np.inf
        row = np.einsum("ik,k->i", templates, joined.template) + struck_out
        row[one] = -np.inf
        scores[one] = row
        scores[:, one] = row
        scores[other] = -np.inf
        scores[:, other] = -np.inf
