"""Parting the rules that a person meets into flags and ones to check. Whatever tells of a flag goes through here."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from facestream.crossings import Crossing
from facestream.index.space import Space
from facestream.matching.confidence import Links, Odds, Support
from facestream.matching.fits import Fit, fit_of, space_of
from facestream.matching.vouching import Confirmed
from facestream.records import Sighting, SightingId
from facestream.rules import Flag, Rule, Rulebook
from facestream.session.session import Session
from facestream.settings import Settings
from facestream.store.contract import Store
from facestream.times import Time

# The crowd is rounded up in steps, so that every reader weighs alike while people come and go.
_CROWD_STEP = 1.05
_CONFIDENCE_STEPS = 10_000
_SPACES_KEPT = 4
_spaces: dict[str, Space] = {}


class Pair(NamedTuple):
    """A sighting from each side of a link, the earlier first, and the score between the sides."""

    sightings: tuple[SightingId, SightingId]
    starts: tuple[Time, Time]
    score: float


class Met(NamedTuple):
    """A rule that a person meets, with the chance that the crossings behind it are one person's."""

    rule: Rule
    at: Time
    confidence: float
    weakest: Pair | None
    """None if it needs no link but those that an officer has vouched for."""


class Weighed(NamedTuple):
    """The rules that one person meets, in the order of the rules."""

    flags: Sequence[Met] = ()
    to_check: Sequence[Met] = ()
    """Those that are met only through a doubtful link."""

    @property
    def confidence(self) -> float | None:
        """That of the surest."""
        return max((met.confidence for met in (*self.flags, *self.to_check)), default=None)


NOTHING_MET = Weighed()


@dataclass(frozen=True)
class Scales:
    """All that a flag's confidence depends on, besides the person. Equal scales weigh alike."""

    rulebook: Rulebook
    odds: Odds
    needed: float
    """The least confidence of a flag."""

    @classmethod
    def of(cls, settings: Settings, rulebook: Rulebook, space: Space, fit: Fit, people: int) -> Self:
        crowd = math.ceil(_CROWD_STEP ** math.ceil(math.log(max(people, 1), _CROWD_STEP)))
        odds = Odds(space, fit.calibration, crowd, settings.false_match_rate, fit.eras)
        return cls(rulebook, odds, settings.flag_confidence)

    def links(self) -> Links:
        """For a caller that weighs one person in several windows."""
        return Links(self.rulebook, self.odds)

    def weigh(
        self, crossings: Sequence[Crossing[Sighting]], confirmed: Confirmed | None, links: Links | None = None
    ) -> Weighed:
        """Judge one person's crossings of a window."""
        if not (met := self.rulebook.flags(crossings)):
            return NOTHING_MET
        links = links or self.links()
        supports = links.support_for([flag.rule for flag in met], crossings, confirmed)
        flags = []
        to_check = []
        for flag in met:
            support = supports[flag.rule]
            if self._is_enough(support):
                flags.append(_met(flag.rule, self._first_sure(flag, crossings, confirmed, links), support))
            else:
                to_check.append(_met(flag.rule, flag.at, support))
        return Weighed(flags, to_check)

    def weigh_sightings(self, sightings: Iterable[Sighting], confirmed: Confirmed | None) -> Weighed:
        """Judge a person as if these were all of their sightings."""
        return self.weigh(self.rulebook.crossings(sightings), confirmed)

    def _is_enough(self, support: Support) -> bool:
        return _rounded_down(support.confidence) >= self.needed

    def _first_sure(
        self, flag: Flag, crossings: Sequence[Crossing[Sighting]], confirmed: Confirmed | None, links: Links
    ) -> Time:
        """When a flag's rule was first met with no doubtful link. It must not be dated by a stranger's crossing."""
        times = list(self.rulebook.times_met(flag.rule, crossings))
        for time in times[:-1]:
            so_far = [crossing for crossing in crossings if crossing.start <= time]
            if self._is_enough(links.support_for([flag.rule], so_far, confirmed)[flag.rule]):
                return time
        return times[-1]


def scales_of(session: Session) -> Scales:
    """The site's scales at this moment. Ask only when somebody meets a rule, since an empty store may have no fit."""
    store = session.store
    fit = fit_of(store)
    space = _space(store, fit.space)
    return Scales.of(session.settings, session.rulebook, space, fit, store.count_people())


def _space(store: Store, version: str) -> Space:
    """A version is a digest of the space, so sites can share what is kept."""
    if (space := _spaces.get(version)) is None:
        if len(_spaces) >= _SPACES_KEPT:
            _spaces.clear()
        space = _spaces.setdefault(version, space_of(store, version))
    return space


def _met(rule: Rule, at: Time, support: Support) -> Met:
    link = support.weakest
    pair = link and Pair((link.earlier.id, link.later.id), (link.earlier.start, link.later.start), link.score)
    return Met(rule, at, _rounded_down(support.confidence), pair)


def _rounded_down(confidence: float) -> float:
    # The inner rounding only keeps 0.999 from falling to 0.9989.
    return math.floor(round(confidence * _CONFIDENCE_STEPS, 6)) / _CONFIDENCE_STEPS
