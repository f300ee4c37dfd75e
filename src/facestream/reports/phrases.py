"""Wording that the terminal and the HTML page share."""

from datetime import datetime

from facestream.people.marks import MarkKind
from facestream.records import Reason
from facestream.reports.person import CorrectionRecord, MarkRecord, SightingRecord
from facestream.reports.report import Report
from facestream.session.revisions import RevisionRecord
from facestream.settings import Settings
from facestream.texts import counted as counted

_GONE = "somebody no longer on record"


def percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g}%"


def moment(when: datetime) -> str:
    return f"{when:%Y-%m-%d %H:%M:%S}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def timecode(seconds: float) -> str:
    whole, thousandths = divmod(round(seconds * 1000), 1000)
    return f"{duration(whole):0>8}.{thousandths:03}"


def window(report: Report, settings: Settings) -> str:
    length = "all that is retained" if report.days is None else f"the {counted(round(report.days, 4), 'day')}"
    return f"Window: {length}{f' up to {moment(report.end)}' if report.end else ''}. Times are in {settings.timezone}."


def totals(report: Report) -> str:
    if report.total_people is None or report.total_visits is None:
        return f"Listed: the first {counted(len(report.people), 'person', 'people')}."
    people = counted(report.total_people, "person", "people")
    shown = f" Listed: {len(report.people):,}." if len(report.people) < report.total_people else ""
    return f"{people}, {counted(report.total_visits, 'visit')}, {report.total_flagged:,} flagged.{shown}"


def outside(report: Report) -> str:
    numbers = {"before": report.visits_before, "after": report.visits_after}
    sides = " and ".join(f"{counted(number, 'visit')} {side} it" for side, number in numbers.items() if number)
    if not sides:
        return "No visit lies outside the window."
    return f"Outside the window: {'' if report.outside_is_whole else 'at least '}{sides}; --window all counts them."


def flag_rule(settings: Settings) -> str:
    return (
        f"Flagged: at least {counted(settings.flag_visits, 'visit')}, "
        f"each after at least {counted(settings.flag_spacing_minutes, 'minute')} out of sight."
    )


def mark(said: MarkRecord) -> str:
    until = f"{', evidence held' * (said.kind is MarkKind.CONFIRMED)} until {said.until:%Y-%m-%d}" if said.until else ""
    return f"{said.kind}{until}"


def correction(done: CorrectionRecord) -> str:
    person = done.person or _GONE
    other = done.other or _GONE
    what = f"merged {other} into" if done.kind == "merge" else f"split {other} from"
    return f"On {done.at:%Y-%m-%d %H:%M}, {done.by} {what} {person}"


def revision(change: RevisionRecord) -> str:
    """One change of a mark, a listing or a verdict, with its text."""
    values = "; ".join(f"{field}: {value or 'none'}" for field, value in change.values.items())
    return f"{change.at:%Y-%m-%d %H:%M}, {change.by}: {values}"


def link(sighting: SightingRecord) -> str:
    if sighting.reason == Reason.NEW:
        return "new person"
    if sighting.reason == Reason.SPLIT:
        return "split off"
    return f"{sighting.reason} {sighting.score:.2f} (needs {sighting.threshold:.2f})"
