"""Wording that the terminal and the HTML page share."""

from datetime import datetime

from facestream.people.marks import MarkKind
from facestream.records import Reason
from facestream.reports.person import CorrectionRecord, MarkRecord, SightingRecord
from facestream.reports.report import Report
from facestream.session.revisions import RevisionRecord
from facestream.settings import Settings
from facestream.texts import counted as counted
from facestream.times import MINUTE

_GONE = "somebody no longer on record"


def percent(share: float) -> str:
    """Word a share as a percentage to two significant digits, such as '0.25%'."""
    rounded = float(f"{100 * share:.2g}")
    return f"{rounded:g}%"


def moment(when: datetime) -> str:
    return f"{when:%Y-%m-%d %H:%M:%S}"


def duration(seconds: float) -> str:
    """Word a length of time in whole seconds, such as '1:02:03'."""
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def timecode(seconds: float) -> str:
    """Word a place in a video, such as '01:02:03.450'."""
    whole, thousandths = divmod(round(seconds * 1000), 1000)
    return f"{duration(whole):0>8}.{thousandths:03}"


def window(report: Report, settings: Settings) -> str:
    """Say which stretch of time a report covers, and in which zone its times are."""
    length = "all that is retained" if report.days is None else f"the {counted(round(report.days, 4), 'day')}"
    up_to = f" up to {moment(report.end)}" if report.end else ""
    return f"Window: {length}{up_to}. Times are in {settings.timezone}."


def totals(report: Report) -> str:
    """Say how many people, visits and flags there are or, where that is unknown, only how many people are listed."""
    if report.total_people is None or report.total_visits is None:
        return f"Listed: the first {counted(len(report.people), 'person', 'people')}."
    people = counted(report.total_people, "person", "people")
    shown = f" Listed: {len(report.people):,}." if len(report.people) < report.total_people else ""
    return f"{people}, {counted(report.total_visits, 'visit')}, {report.total_flagged:,} flagged.{shown}"


def outside(report: Report) -> str:
    """Say how many visits lie before and after a report's window."""
    numbers = {"before": report.visits_before, "after": report.visits_after}
    sides = " and ".join(f"{counted(number, 'visit')} {side} it" for side, number in numbers.items() if number)
    if not sides:
        return "No visit lies outside the window."
    at_least = "" if report.outside_is_whole else "at least "
    return f"Outside the window: {at_least}{sides}; --window all counts them."


def flag_rule(settings: Settings) -> str:
    """Say what it takes to be flagged."""
    rulebook = settings.make_rulebook()
    gap = counted(rulebook.crossing_gap / MINUTE, "minute")
    turn = "when the direction changes, or " if rulebook.directions else ""
    return f"Rules: {'; '.join(map(str, rulebook.rules))}. A crossing ends {turn}after {gap} out of sight."


def mark(said: MarkRecord) -> str:
    """Word a mark with its date, if it has one, such as 'dismissed until 2026-03-01'."""
    if not said.until:
        return f"{said.kind}"
    held = ", evidence held" if said.kind is MarkKind.CONFIRMED else ""
    return f"{said.kind}{held} until {said.until:%Y-%m-%d}"


def correction(done: CorrectionRecord) -> str:
    """Say who made a merge or a split, when, and of whom."""
    person = done.person or _GONE
    other = done.other or _GONE
    what = f"merged {other} into" if done.kind == "merge" else f"split {other} from"
    return f"On {done.at:%Y-%m-%d %H:%M}, {done.by} {what} {person}"


def revision(change: RevisionRecord) -> str:
    """Word one change of a mark, a listing or a verdict, with its text."""
    values = "; ".join(f"{field}: {value or 'none'}" for field, value in change.values.items())
    return f"{change.at:%Y-%m-%d %H:%M}, {change.by}: {values}"


def link(sighting: SightingRecord) -> str:
    """Say why a sighting is its person's, with the score and the threshold where it was matched."""
    if sighting.reason == Reason.NEW:
        return "new person"
    if sighting.reason == Reason.SPLIT:
        return "split off"
    return f"{sighting.reason} {sighting.score:.2f} (needs {sighting.threshold:.2f})"
