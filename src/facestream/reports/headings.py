"""The columns and the wording of a report and of a day's list, in every format."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby

from facestream.reports.day_list import DayList, DayRow
from facestream.reports.flags import CheckRecord, FlagRecord
from facestream.reports.phrases import moment
from facestream.reports.report import PersonCount, Report
from facestream.rules import Counted
from facestream.settings import Settings
from facestream.texts import counted
from facestream.times import MINUTE
from facestream.writer.ledger import describe_lost

_OF_VISITS = ("person", "visits", "sightings", "first_seen", "last_seen", "flagged")
_OF_CROSSINGS = ("crossings", "entries", "exits", "rules", "flags")
_OF_A_DAY = ("new", "entry_times", "exit_times", "crossing_times", "documents", "mark", "note", "crop")
CONFIDENCE_COLUMNS = ("confidence", "to_check")
REPORT_COLUMNS = (*_OF_VISITS, *_OF_CROSSINGS, *CONFIDENCE_COLUMNS)
DAY_COLUMNS = (*_OF_VISITS, *_OF_CROSSINGS, *_OF_A_DAY, *CONFIDENCE_COLUMNS)


def as_cells(row: PersonCount, columns: Sequence[str]) -> list[object]:
    """Return a row's values for a CSV file, where a flag is its rule and its time."""
    worded = {"flags": list(map(_rule_and_time, row.flags)), "to_check": check_cells(row.to_check)}
    return [worded[name] if name in worded else getattr(row, name) for name in columns]


def check_cells(to_check: Sequence[CheckRecord]) -> list[str]:
    """Each is its rule, its time, and the ids of the two sightings to compare."""
    return [" ".join([_rule_and_time(check), *check.sightings]) for check in to_check]


def _rule_and_time(met: FlagRecord | CheckRecord) -> str:
    return f"{met.rule} {met.at.isoformat(timespec='seconds')}"


def window(report: Report | DayList, settings: Settings) -> str:
    """Say which stretch of time a report covers, and in which zone its times are."""
    length = "all that is retained" if report.days is None else f"the {counted(round(report.days, 4), 'day')}"
    up_to = f" up to {moment(report.end)}" if report.end else ""
    return f"Window: {length}{up_to}. Times are in {settings.timezone}."


def totals(report: Report, to_check: bool = False) -> str:
    """Say how many people, visits and flags there are or, where that is unknown, only how many people are listed.

    `to_check` is whether it lists those to check.
    """
    if report.total_people is None and report.total_flagged is not None:
        chosen = (report.total_to_check or 0) if to_check else report.total_flagged
        return f"{report.total_flagged:,} flagged{_to_check(report)}.{_listed(report, chosen)}"
    if report.total_people is None or report.total_visits is None:
        listed = f"Listed: the first {counted(len(report.people), 'person', 'people')}."
        if report.total_meeting_a_rule is None:
            return listed
        return f"{report.total_meeting_a_rule:,} are flagged or to check; --limit 0 says how many of each. {listed}"
    people = counted(report.total_people, "person", "people")
    shown = _listed(report, report.total_people)
    visits = counted(report.total_visits, "visit")
    return f"{people}, {visits}, {report.total_flagged:,} flagged{_to_check(report)}.{shown}"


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


def flag(met: FlagRecord | CheckRecord) -> str:
    """Say which rule was met and when, such as 'same-day, 2025-03-03 14:10'."""
    return f"{met.rule}, {met.at:%Y-%m-%d %H:%M}"


def crossings(row: PersonCount) -> str:
    """Say how many crossings a person made, and in which directions where that is known."""
    directions = f": {counted(row.entries, 'entry', 'entries')} and {counted(row.exits, 'exit')}"
    return f"{counted(row.crossings, 'crossing')}{directions if row.entries or row.exits else ''}."


def warnings(listed: DayList, wrong_clocks: Sequence[str]) -> list[str]:
    """Say, a line each, where a day's list may be wrong. With no such place, the list is empty."""
    lines = [f"Camera outages on {listed.day}. Crossings may be missing:"] if listed.outages else []
    for outage in listed.outages:
        end = "24:00" if outage.end.date() > listed.day else f"{outage.end:%H:%M}"
        lines.append(f"  {outage.camera}: {outage.cause}, {outage.start:%H:%M} to {end}")
    if wrong_clocks:
        lines.append("A wrong clock can make one entry into two, so check each flag's times:")
        lines += (f"  {sentence}" for sentence in wrong_clocks)
    if listed.expired_until:
        until = f"{listed.expired_until:%Y-%m-%d %H:%M}"
        lines.append(f"Sightings up to {until} have expired, so a flag that needs them is missing, or shows as new.")
    if listed.frames_lost:
        lines.append(describe_lost(listed.frames_lost))
    return lines


def no_outage(listed: DayList) -> str:
    return f"No camera had an outage on {listed.day}."


def day_totals(listed: DayList) -> str:
    flagged = f"{listed.total_flagged:,} flagged, {listed.total_new:,} of them new"
    if listed.total > listed.total_flagged:
        flagged = f"{counted(listed.total, 'person', 'people')}, {flagged}"
    cut_short = _listed(listed, listed.total) if listed.people or not listed.to_check else ""
    if len(listed.to_check) < listed.total_to_check:
        cut_short += f" Listed to check: {len(listed.to_check):,}."
    return f"Crossed on {listed.day}: {flagged}{_to_check(listed)}.{cut_short}"


def crossing_times(row: DayRow) -> dict[str, list[str]]:
    """Word the crossings that a person's rules count: under how many they are, a line of times for each day."""
    times = {Counted.ENTRIES: row.entry_times, Counted.EXITS: row.exit_times, Counted.CROSSINGS: row.crossing_times}
    return {kind.counted(len(times[kind])): _by_day(times[kind]) for kind in row.counted}


def _by_day(times: Sequence[datetime]) -> list[str]:
    return [f"{day} {', '.join(f'{time:%H:%M}' for time in own)}" for day, own in groupby(times, key=datetime.date)]


def _to_check(report: Report | DayList) -> str:
    return f"; {report.total_to_check:,} to check" if report.total_to_check else ""


def _listed(report: Report | DayList, total: int) -> str:
    return f" Listed: {len(report.people):,}." if len(report.people) < total else ""
