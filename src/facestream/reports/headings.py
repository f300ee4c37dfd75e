"""The sentences that stand above and below a report, in the terminal and on the HTML page."""

from facestream.reports.phrases import moment
from facestream.reports.report import Report
from facestream.settings import Settings
from facestream.texts import counted
from facestream.times import MINUTE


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
