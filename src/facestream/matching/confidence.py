"""How likely it is that the crossings behind a flag are one person's.

The crossings are joined afresh, the most alike first, until they meet the rule. So a weak link counts only against a
flag that needs it. Each join is weighed by Bayes' rule: how often one person scores so, against how often one of the
site's strangers does.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, product
from math import log
from statistics import NormalDist
from typing import NamedTuple

from facestream.crossings import Crossing
from facestream.index.space import Space
from facestream.matching.density import raised_for
from facestream.matching.joining import Group, as_one, groups_of, join_best_first
from facestream.matching.thresholds import pair_rate_at, tail_of, threshold
from facestream.matching.vouching import Confirmed, vouched_for
from facestream.records import Calibration, Reason, Sighting
from facestream.rules import Rule, Rulebook

# A few people in one room and light look more alike than as many strangers, which is also why there is a floor.
_SMALLEST_CROWD = 100
# No score tells identical twins apart.
_SUREST_MATCH = 0.999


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

    def chance(self, one: Group, other: Group) -> float:
        """Return the chance that two groups are one person's, given that matching found them alike."""
        calibration = self.calibration
        score = one.score(other)
        crowding = max(self._crowding(one), self._crowding(other))
        usual_score = score - raised_for(calibration, one.template, other.template, crowding)
        _, tenth = tail_of(calibration)
        # Both are densities of chance: per unit of score, at this score.
        strangers = max(self.people, _SMALLEST_CROWD) * pair_rate_at(calibration, usual_score) * log(10) / tenth
        # A poor face meets close strangers more often, about as many times as it is poorer than the other.
        poorer, better = sorted(_clearest(group).quality for group in (one, other))
        strangers *= better / poorer
        returns = _share_returning(max(one.size, other.size)) * self._among_returns(float(one.mean @ other.mean))
        return returns / (returns + strangers) if returns else 0

    def _among_returns(self, average_score: float) -> float:
        """How common this average is between one person's visits. A higher one never counts against them."""
        if self.calibration.returns is None:
            return 1
        mean, deviation = self.calibration.returns
        return NormalDist(mean, deviation).pdf(min(average_score, mean))

    def _crowding(self, group: Group) -> float:
        """By how much the searches for all of these faces were stricter than usual, as they are for masked ones."""
        searched = (s.link.threshold for s in group.sightings if s.link.reason in (Reason.NEW, Reason.MATCH))
        return min(searched, default=0) - threshold(self.calibration, self.people, self.false_match_rate)


def _share_returning(crossings: int) -> float:
    """Of those who have crossed so often, before any face is compared: a third of one-timers, and more of regulars."""
    return crossings / (crossings + 2)


def support_for(
    rules: Collection[Rule],
    crossings: Sequence[Crossing[Sighting]],
    rulebook: Rulebook,
    odds: Odds,
    confirmed: Confirmed | None = None,
) -> dict[Rule, Support]:
    """Return the support for each of `rules`, which one person's `crossings` must meet."""
    groups = groups_to_join(odds.space, crossings, confirmed)
    whole_size = sum(group.size for group in groups)
    found: dict[Rule, Support] = {}
    fewest = min((rule.at_least for rule in rules), default=0)
    for group in chain(groups, join_best_first(groups)):
        if len(found) == len(rules):
            break
        if group.size < fewest:
            continue
        # They are counted again, since a stranger's exit can be all that parts one entry into two.
        is_everything = group.size == whole_size
        met = rules if is_everything else [flag.rule for flag in rulebook.flags(rulebook.crossings(group.sightings))]
        if newly_met := [rule for rule in met if rule in rules and rule not in found]:
            found |= dict.fromkeys(newly_met, _support_of(group, odds))
    return found


def groups_to_join(space: Space, crossings: Sequence[Crossing[Sighting]], confirmed: Confirmed | None) -> list[Group]:
    """Make one group of all that an officer has vouched for, and one of whatever else each crossing holds."""
    runs = [crossing.sightings for crossing in crossings]
    if not (vouched := vouched_for(crossings, confirmed)):
        return groups_of(space, runs)
    inside = ([sighting for sighting in run if sighting in vouched] for run in runs)
    outside = ([sighting for sighting in run if sighting not in vouched] for run in runs)
    return [as_one(groups_of(space, list(filter(None, inside)))), *groups_of(space, list(filter(None, outside)))]


def _support_of(group: Group, odds: Odds) -> Support:
    chances = {sides: _chance_of_join(*sides, odds) for sides in group.joins()}
    if not chances:
        return Support(1, None)
    confidence = 1.0
    for chance in chances.values():
        confidence *= chance
    one, other = min(chances, key=chances.__getitem__)
    earlier, later = sorted((_clearest(one), _clearest(other)), key=lambda sighting: sighting.start)
    return Support(min(confidence, _SUREST_MATCH), WeakestLink(earlier, later, one.score(other), chances[one, other]))


def _chance_of_join(one: Group, other: Group, odds: Odds) -> float:
    return max(odds.chance(*looks) for looks in product(_looks(one, odds.space), _looks(other, odds.space)))


def _looks(group: Group, space: Space) -> list[Group]:
    """An officer merges faces that matching found unlike. Their mean must not cast doubt on a link to either."""
    merged = [sighting for sighting in group.sightings if sighting.link.reason is Reason.MERGED]
    if not 0 < len(merged) < len(group.sightings):
        return [group]
    own = [sighting for sighting in group.sightings if sighting.link.reason is not Reason.MERGED]
    return [group, *(as_one(groups_of(space, [[sighting] for sighting in look])) for look in (own, merged))]


def _clearest(group: Group) -> Sighting:
    return max(group.sightings, key=lambda sighting: (sighting.quality, sighting.id))
