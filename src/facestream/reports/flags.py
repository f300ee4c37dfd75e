"""Flags as users are shown them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from facestream.errors import UsageError
from facestream.people.marks import Mark, lifts_flag
from facestream.rules import Flag
from facestream.session.session import Session


@dataclass(frozen=True, slots=True)
class FlagRecord:
    rule: str
    at: datetime
    """The start of the crossing with which the person first met the rule, within the window."""


def in_force(flags: Sequence[Flag], mark: Mark | None) -> Sequence[Flag]:
    """Return the flags, or none if the mark lifts them."""
    return () if lifts_flag(mark) else flags


def rule_names(flags: Iterable[Flag]) -> list[str]:
    return [flag.rule.name for flag in flags]


def describe_flags(session: Session, flags: Iterable[Flag]) -> list[FlagRecord]:
    return [FlagRecord(flag.rule.name, session.local(flag.at)) for flag in flags]


def check_rule(session: Session, name: str | None) -> None:
    """Raise UsageError if a rule is named, and the site has none of that name."""
    names = [rule.name for rule in session.rulebook.rules]
    if name is not None and name not in names:
        raise UsageError(f"there is no rule {name!r}; this site has {', '.join(map(repr, names))}", "no_rule")


def under_rule(flags: Iterable[Flag], name: str | None) -> list[Flag]:
    """Return the flags of the rule that is named, or all if none is."""
    return [flag for flag in flags if name in (None, flag.rule.name)]
