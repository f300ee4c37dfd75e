"""A rule in the settings, and those of a site that names none."""

from collections.abc import Collection
from typing import Self

from pydantic import Field, StrictInt, model_validator

from facestream.crossings import Direction
from facestream.rules import Counted, Rule
from facestream.settings.cluster import Section


class RuleSettings(Section):
    name: str = Field(pattern=r"^\S(.*\S)?$", max_length=64)
    entries: StrictInt | None = Field(None, ge=1)
    exits: StrictInt | None = Field(None, ge=1)
    crossings: StrictInt | None = Field(None, ge=1)
    days: StrictInt | None = Field(None, ge=1)
    instruction: str = Field("", max_length=500)

    @model_validator(mode="after")
    def _counts_one_thing(self) -> Self:
        if sum(getattr(self, counted) is not None for counted in Counted) != 1:
            raise ValueError(f"the rule {self.name!r} needs one of entries, exits and crossings, as in entries = 2")
        return self

    @property
    def rule(self) -> Rule:
        counts = next(counted for counted in Counted if getattr(self, counted))
        return Rule(self.name, counts, getattr(self, counts), self.days, self.instruction)


def default_rules(directions: Collection[Direction], frequent: int) -> tuple[Rule, ...]:
    """The rules of a site whose cameras have these directions. `frequent` is how many make a person frequent."""
    if not directions:
        # Two crossings in a day would be anybody's round trip.
        return (Rule("frequent", Counted.CROSSINGS, frequent),)
    counts = Counted.ENTRIES if Direction.IN in directions else Counted.EXITS
    return Rule("frequent", counts, frequent), Rule("same-day", counts, 2, days=1)
