"""What a merge would do to a person's count, so that an officer knows before adding a crossing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from facestream.people.marks import Mark, MarkKind, confirmed_by, lifts_flag
from facestream.records import Reason, Sighting
from facestream.reports.flags import rule_names
from facestream.reports.weighing import scales_of
from facestream.rules import Count
from facestream.session.session import Session
from facestream.session.windows import choose_window


@dataclass(frozen=True, slots=True)
class Gain:
    """A person's count in the window, as it would be after a merge."""

    crossings: int
    entries: int
    exits: int
    would_meet: list[str]
    """The rules that they do not meet now."""
    would_flag: list[str]
    """The rules under which they are not flagged now."""
    would_lose: list[str]
    """The rules under which one of the two is flagged now, and the merged person would not be."""


def gain_from(
    session: Session, own: Sequence[Sighting], added: Sequence[Sighting], marks: Sequence[Mark | None]
) -> Gain:
    """`own` and `added` are all the sightings of two people, and `marks` their two marks."""
    rulebook = session.rulebook
    window = choose_window(session)
    scales = cache(partial(scales_of, session))

    def count(sightings: Sequence[Sighting]) -> Count[Sighting]:
        return rulebook.count(rulebook.crossings(sightings), window)

    def flagged_under(counted: Count[Sighting], mark: Mark | None) -> list[str]:
        if not counted.flags or lifts_flag(mark):
            return []
        return rule_names(scales().weigh(counted.crossings, confirmed_by(mark)).flags)

    merged = [replace(sighting, link=sighting.link._replace(reason=Reason.MERGED)) for sighting in added]
    before = count(own)
    after = count([*own, *merged])
    met_before = {flag.rule for flag in before.flags}
    own_flags = flagged_under(before, marks[0])
    other_flags = flagged_under(count(added), marks[1])
    merged_flags = flagged_under(after, _mark_that_stays(marks))
    return Gain(
        crossings=len(after.crossings),
        entries=len(after.entries),
        exits=len(after.exits),
        would_meet=[flag.rule.name for flag in after.flags if flag.rule not in met_before],
        would_flag=[name for name in merged_flags if name not in own_flags],
        would_lose=[name for name in dict.fromkeys(own_flags + other_flags) if name not in merged_flags],
    )


def _mark_that_stays(marks: Sequence[Mark | None]) -> Mark | None:
    """An officer's mark comes before an exemption."""
    return min(filter(None, marks), key=lambda mark: mark.kind is MarkKind.EXEMPT, default=None)
