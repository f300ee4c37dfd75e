"""Rules, and the flags that they raise: pure functions of a person's sightings."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import Generic, NamedTuple
from zoneinfo import ZoneInfo

from facestream.crossings import Crossing, Direction, Filmed, crossings_of
from facestream.times import Time, to_datetime
from facestream.visits import Visit, Window, visits_of
from facestream.words import Language, Phrase, phrase, words_in


class Counted(StrEnum):
    """The crossings that a rule counts."""

    ENTRIES = "entries"
    EXITS = "exits"
    CROSSINGS = "crossings"

    @property
    def direction(self) -> Direction | None:
        """None if any will do."""
        return _DIRECTIONS[self]

    def counted(self, number: int) -> Phrase:
        """Such as '1 entry' or '2 entries'."""
        return phrase(self.value, n=number)


_DIRECTIONS = {Counted.ENTRIES: Direction.IN, Counted.EXITS: Direction.OUT, Counted.CROSSINGS: None}


@dataclass(frozen=True, slots=True)
class Rule:
    """At least so many entries, exits or crossings, within so many of the site's days."""

    name: str
    counts: Counted
    at_least: int
    days: int | None = None
    """Calendar days in a row, so 1 is from midnight to midnight. None is the whole window."""
    instruction: str = ""
    """For the officer who meets the person."""

    def __str__(self) -> str:
        return words_in(Language.EN).say(self.as_phrase())

    def as_phrase(self) -> Phrase:
        """Such as 'same-day (2 entries in one day)'."""
        count = self.counts.counted(self.at_least)
        if self.days is None:
            return phrase("report.rule", name=shown_name(self.name), count=count)
        if self.days == 1:
            return phrase("report.rule.inOneDay", name=shown_name(self.name), count=count)
        return phrase("report.rule.inDays", name=shown_name(self.name), count=count, n=self.days)

    def applies_to(self, crossing: Crossing[Filmed]) -> bool:
        return self.counts.direction in (None, crossing.direction)


def shown_name(rule: str) -> Phrase | str:
    """The two rules that a site has until it writes its own have names in each language."""
    code = f"rule.named.{rule}"
    return phrase(code) if code in words_in(Language.EN).texts else rule


class Flag(NamedTuple):
    """A rule that a person's crossings meet. It is shown as a flag only once `reports.weighing` has weighed it."""

    rule: Rule
    at: Time
    """The start of the crossing with which they first met it."""


@dataclass(slots=True)
class Count(Generic[Filmed]):
    """What of one person began in a window, and the rules that this meets."""

    visits: list[Visit[Filmed]]
    crossings: list[Crossing[Filmed]]
    flags: list[Flag]

    @property
    def entries(self) -> list[Crossing[Filmed]]:
        return [crossing for crossing in self.crossings if crossing.direction is Direction.IN]

    @property
    def exits(self) -> list[Crossing[Filmed]]:
        return [crossing for crossing in self.crossings if crossing.direction is Direction.OUT]


@dataclass(frozen=True, slots=True)
class Rulebook:
    """All of a site's settings on which visits, crossings and flags depend."""

    rules: tuple[Rule, ...]
    directions: dict[str, Direction]
    """By camera. Those with none are left out."""
    visit_gap: Time
    crossing_gap: Time
    zone: ZoneInfo

    @property
    def fewest_crossings(self) -> int:
        """With fewer crossings, and so with fewer visits or sightings, nobody meets a rule."""
        return min(rule.at_least for rule in self.rules)

    def day_of(self, moment: Time) -> date:
        return to_datetime(moment, self.zone).date()

    def crossings(self, sightings: Iterable[Filmed]) -> list[Crossing[Filmed]]:
        """Group one person's sightings, in any order, into crossings. The earliest comes first."""
        return crossings_of(visits_of(sightings, self.visit_gap), self.directions, self.crossing_gap)

    def same_crossing(self, sighting: Filmed, sightings: Iterable[Filmed]) -> list[Filmed]:
        """Those of one person's sightings that are in the same crossing as this one, which must be among them."""
        return next(crossing.sightings for crossing in self.crossings(sightings) if sighting in crossing.sightings)

    def flags(self, crossings: Sequence[Crossing[Filmed]]) -> list[Flag]:
        """Return the rules that these crossings meet, in the order of the rules."""
        possible = (rule for rule in self.rules if len(crossings) >= rule.at_least)
        times = ((rule, next(self.times_met(rule, crossings), None)) for rule in possible)
        return [Flag(rule, at) for rule, at in times if at is not None]

    def count(self, crossings: Sequence[Crossing[Filmed]], window: Window) -> Count[Filmed]:
        """Count a person in a window. Give all of their crossings, so that its edge cuts none in two."""
        inside = [crossing for crossing in crossings if window.holds(crossing)]
        visits = [visit for crossing in crossings for visit in crossing.visits if window.holds(visit)]
        return Count(visits, inside, self.flags(inside))

    def times_met(self, rule: Rule, crossings: Sequence[Crossing[Filmed]]) -> Iterator[Time]:
        """Yield the start of each crossing that meets the rule, together with those before it."""
        starts = [crossing.start for crossing in crossings if rule.applies_to(crossing)]
        for first, last in zip(starts, starts[rule.at_least - 1 :], strict=False):
            if rule.days is None or (self.day_of(last) - self.day_of(first)).days < rule.days:
                yield last
