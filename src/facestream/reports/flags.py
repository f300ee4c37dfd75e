"""Flags, and rules to check, as users are shown them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from facestream.crossings import Crossing, Filmed
from facestream.errors import UsageError
from facestream.people.marks import Mark, confirmed_by, lifts_flag
from facestream.records import PersonId
from facestream.reports.weigher import Claim
from facestream.reports.weighing import Met, Weighed
from facestream.rules import Flag
from facestream.session.session import Session


@dataclass(frozen=True, slots=True)
class FlagRecord:
    rule: str
    at: datetime
    """The start of the crossing with which the person first met the rule, within the window."""
    confidence: float | None
    """The chance that the crossings behind it are one person's. None only where their features have expired."""


@dataclass(frozen=True, slots=True)
class CheckRecord:
    """A rule that is met only through a doubtful link."""

    rule: str
    at: datetime
    confidence: float
    sightings: list[str]
    """The ids of the two to compare, one from each side of the weakest link. The earlier comes first."""
    seen: list[datetime]
    """When each of the two began."""
    score: float


def claim_of(
    person: PersonId, crossings: Sequence[Crossing[Filmed]], met: Sequence[Flag], mark: Mark | None
) -> Claim | None:
    """Return what there is to weigh of a window's crossings: nothing if they meet no rule, or if the mark lifts it."""
    return Claim.of(person, crossings, confirmed_by(mark)) if met and not lifts_flag(mark) else None


def rule_names(flags: Iterable[Met]) -> list[str]:
    return [flag.rule.name for flag in flags]


def describe_flags(session: Session, flags: Iterable[Met]) -> list[FlagRecord]:
    return [FlagRecord(flag.rule.name, session.local(flag.at), flag.confidence) for flag in flags]


def describe_checks(session: Session, to_check: Iterable[Met]) -> list[CheckRecord]:
    return [
        CheckRecord(
            rule=met.rule.name,
            at=session.local(met.at),
            confidence=met.confidence,
            sightings=[f"{id_:016x}" for id_ in met.weakest.sightings],
            seen=list(map(session.local, met.weakest.starts)),
            score=round(met.weakest.score, 3),
        )
        for met in to_check
        if met.weakest
    ]


def flag_fields(session: Session, weighed: Weighed) -> dict[str, Any]:
    """What every list's row, and every event, says of a person's flags."""
    return {
        "flagged": bool(weighed.flags),
        "rules": rule_names(weighed.flags),
        "flags": describe_flags(session, weighed.flags),
        "confidence": weighed.confidence,
        "to_check": describe_checks(session, weighed.to_check),
    }


def check_rule(session: Session, name: str | None) -> None:
    """Raise UsageError if a rule is named, and the site has none of that name."""
    names = [rule.name for rule in session.rulebook.rules]
    if name is not None and name not in names:
        raise UsageError(f"there is no rule {name!r}; this site has {', '.join(map(repr, names))}", "no_rule")


def under_rule(met: Iterable[Met], name: str | None) -> list[Met]:
    """Return those of the rule that is named, or all if none is."""
    return [own for own in met if name in (None, own.rule.name)]
