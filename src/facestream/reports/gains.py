"""What a merge would do to a person's count, so that an officer knows before adding a crossing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from facestream.people.marks import confirmed_by, lifts_flag, marks_in_force
from facestream.records import Reason, Sighting
from facestream.reports.flags import rule_names
from facestream.reports.weighing import scales_of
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


def gain_from(session: Session, own: Sequence[Sighting], added: Sequence[Sighting]) -> Gain:
    """`own` and `added` are all the sightings of two people."""
    rulebook = session.rulebook
    window = choose_window(session)
    merged = [replace(sighting, link=sighting.link._replace(reason=Reason.MERGED)) for sighting in added]
    before = rulebook.count(rulebook.crossings(own), window)
    after = rulebook.count(rulebook.crossings([*own, *merged]), window)
    met_before = {flag.rule for flag in before.flags}

    marks = marks_in_force(session.store, {sighting.person for sighting in (*own, *added)}, session.clock())
    mark = marks.get(own[0].person) or next(iter(marks.values()), None)
    would_flag = []
    if after.flags and not lifts_flag(mark):
        scales = scales_of(session)
        flagged = rule_names(scales.weigh(before.crossings, confirmed_by(mark)).flags)
        would_flag = rule_names(scales.weigh(after.crossings, confirmed_by(mark)).flags)
        would_flag = [name for name in would_flag if name not in flagged]
    return Gain(
        crossings=len(after.crossings),
        entries=len(after.entries),
        exits=len(after.exits),
        would_meet=[flag.rule.name for flag in after.flags if flag.rule not in met_before],
        would_flag=would_flag,
    )
