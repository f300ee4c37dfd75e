"""How likely it is that the crossings behind a flag are one person's.

The crossings are joined afresh, the most alike first, until they meet the rule. So a weak link counts only against a
flag that needs it. Each join is weighed by Bayes' rule: how often one person scores so, against how often one of the
site's strangers does.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, product, starmap
from math import log, prod
from operator import attrgetter
from statistics import NormalDist
from typing import NamedTuple

from facestream.crossings import Crossing
from facestream.index.space import Space
from facestream.matching.density import raised_for
from facestream.matching.fits import Era
from facestream.matching.joining import Group, as_one, groups_of, join_best_first
from facestream.matching.thresholds import pair_rate_at, tail_of, threshold
from facestream.matching.vouching import Confirmed, vouched_for
from facestream.records import Calibration, Reason, Sighting
from facestream.rules import Rule, Rulebook

# A few people in one room and light look more alike than as many strangers, which is also why there is a floor.
_SMALLEST_CROWD = 100
# No score tells identical twins apart.
_SUREST_MATCH = 0.999
_SEARCHED = (Reason.NEW, Reason.MATCH)
_START = attrgetter("start")


class WeakestLink(NamedTuple):
    """The least likely join that a flag needs, with the two sightings to compare: one from each side of it."""

    earlier: Sighting
    later: Sighting
    score: float
    chance: float


class Support(NamedTuple):
    """What a flag rests on."""

    confidence: float
    weakest: WeakestLink | None
    """None if it needs no link but those that an officer has vouched for."""


@dataclass(frozen=True)
class Odds:
    """What it takes to weigh a link at one site: its fit, and how many people it has."""

    space: Space
    calibration: Calibration
    people: int
    false_match_rate: float
    eras: tuple[Era, ...] = ()

    def chance(self, one: Group, other: Group) -> float:
        """Return the chance that two groups are one person's, given that matching found them alike."""
        calibration = self.calibration
        score = one.score(other)
        crowding = max(self._crowding(one), self._crowding(other))
        usual_score = score - raised_for(calibration, one.template, other.template, crowding)
        _, tenth = self._tail
        # Both are densities of chance: per unit of score, at this score.
        strangers = max(self.people, _SMALLEST_CROWD) * pair_rate_at(calibration, usual_score) * log(10) / tenth
        # A poor face meets close strangers more often, about as many times as it is poorer than the other.
        poorer, better = sorted((_best_quality(one), _best_quality(other)))
        strangers *= better / poorer
        returns = _share_returning(max(one.size, other.size)) * self._among_returns(float(one.mean.dot(other.mean)))
        return returns / (returns + strangers) if returns else 0

    def _among_returns(self, average_score: float) -> float:
        """How common this average is between one person's visits. A higher one never counts against them."""
        if self.calibration.returns is None:
            return 1
        mean, deviation = self.calibration.returns
        return NormalDist(mean, deviation).pdf(min(average_score, mean))

    def _crowding(self, group: Group) -> float:
        """By how much the searches for all of these faces were stricter than usual, as they are for masked ones."""
        searched = (s for s in group.sightings if s.link.reason in _SEARCHED)
        return min((s.link.threshold - self._usual_for(s) for s in searched), default=-self._usual_threshold)

    def _usual_for(self, sighting: Sighting) -> float:
        """The usual threshold of the pack under which it was linked."""
        return next((era.threshold for era in self.eras if sighting.stored <= era.until), self._usual_threshold)

    @cached_property
    def _usual_threshold(self) -> float:
        return threshold(self.calibration, self.people, self.false_match_rate)

    @cached_property
    def _tail(self) -> tuple[float, float]:
        return tail_of(self.calibration)


def _share_returning(crossings: int) -> float:
    """Of those who have crossed so often, before any face is compared: a third of one-timers, and more of regulars."""
    return crossings / (crossings + 2)


class Links:
    """Weighs the links between one person's crossings.

    It remembers its groups and chances, since a flag is weighed on several runs of crossings that mostly overlap.
    """

    def __init__(self, rulebook: Rulebook, odds: Odds) -> None:
        self._rulebook = rulebook
        self._odds = odds
        self._leaves: dict[tuple[Sighting, ...], Group] = {}
        self._joined: dict[tuple[Group, Group], Group] = {}
        self._chances: dict[tuple[Group, Group], float] = {}

    def support_for(
        self, rules: Collection[Rule], crossings: Sequence[Crossing[Sighting]], confirmed: Confirmed | None
    ) -> dict[Rule, Support]:
        """Return the support for each of `rules`, which `crossings` must meet."""
        groups = self.groups_to_join(crossings, confirmed)
        whole_size = sum(group.size for group in groups)
        whole_crossings = {
            group: crossing for crossing in crossings if (group := self._leaves.get(tuple(crossing.sightings)))
        }
        found: dict[Rule, Support] = {}
        unmet = list(rules)
        for group in chain(groups, join_best_first(groups, join=self._join)):
            possible = [rule for rule in unmet if group.size >= rule.at_least]
            if possible and group.size < whole_size:
                possible = self._met_by(group, possible, whole_crossings)
            if possible:
                found |= dict.fromkeys(possible, self._support_of(group))
                unmet = [rule for rule in unmet if rule not in found]
            if not unmet:
                break
        return found

    def groups_to_join(self, crossings: Sequence[Crossing[Sighting]], confirmed: Confirmed | None) -> list[Group]:
        """Make one group of all that an officer has vouched for, and one of whatever else each crossing holds."""
        runs = [crossing.sightings for crossing in crossings]
        if not (vouched := vouched_for(crossings, confirmed)):
            return self._groups_of(runs)
        inside = ([sighting for sighting in run if sighting in vouched] for run in runs)
        outside = ([sighting for sighting in run if sighting not in vouched] for run in runs)
        return [as_one(self._groups_of(inside)), *self._groups_of(outside)]

    def _groups_of(self, runs: Iterable[Sequence[Sighting]]) -> list[Group]:
        keys = [tuple(run) for run in runs if run]
        unknown = [key for key in keys if key not in self._leaves]
        self._leaves.update(zip(unknown, groups_of(self._odds.space, unknown), strict=True))
        return [self._leaves[key] for key in keys]

    def _join(self, one: Group, other: Group) -> Group:
        if (one, other) not in self._joined:
            self._joined[one, other] = one.joined(other)
        return self._joined[one, other]

    def _met_by(
        self, group: Group, rules: Sequence[Rule], whole_crossings: dict[Group, Crossing[Sighting]]
    ) -> list[Rule]:
        """They are counted again, since a stranger's exit can be all that parts one entry into two."""
        rulebook = self._rulebook
        leaves = group.leaves()
        crossings = sorted((whole_crossings[leaf] for leaf in leaves if leaf in whole_crossings), key=_START)
        are_apart = all(later.start - earlier.end >= rulebook.crossing_gap for earlier, later in pairwise(crossings))
        if len(crossings) < len(leaves) or not are_apart:
            crossings = rulebook.crossings(group.sightings)
        return [rule for rule in rules if next(rulebook.times_met(rule, crossings), None) is not None]

    def _support_of(self, group: Group) -> Support:
        joins = list(group.joins())
        if not joins:
            return Support(1, None)
        chances = self._chances
        chances |= {sides: _chance_of_join(*sides, self._odds) for sides in joins if sides not in chances}
        confidence = min(prod(chances[sides] for sides in joins), _SUREST_MATCH)
        one, other = min(joins, key=chances.__getitem__)
        earlier, later = sorted((_clearest(one), _clearest(other)), key=_START)
        return Support(confidence, WeakestLink(earlier, later, one.score(other), chances[one, other]))


def _chance_of_join(one: Group, other: Group, odds: Odds) -> float:
    return max(starmap(odds.chance, product(_looks(one, odds.space), _looks(other, odds.space))))


def _looks(group: Group, space: Space) -> list[Group]:
    """An officer merges faces that matching found unlike. Their mean must not cast doubt on a link to either."""
    merged = [sighting for sighting in group.sightings if sighting.link.reason is Reason.MERGED]
    if not 0 < len(merged) < len(group.sightings):
        return [group]
    own = [sighting for sighting in group.sightings if sighting.link.reason is not Reason.MERGED]
    return [group, *(as_one(groups_of(space, [[sighting] for sighting in look])) for look in (own, merged))]


def _best_quality(group: Group) -> float:
    return max([sighting.quality for sighting in group.sightings])


def _clearest(group: Group) -> Sighting:
    return max(group.sightings, key=lambda sighting: (sighting.quality, sighting.id))
