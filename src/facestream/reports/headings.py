"""The columns and the wording of a report and of a day's list, in every format."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby

from facestream.cameras.faults import Fault
from facestream.reports.day_list import DayList, DayRow
from facestream.reports.flags import CheckRecord, FlagRecord
from facestream.reports.phrases import ENGLISH, clauses, confidence, items, moment, sentences
from facestream.reports.report import PersonCount, Report
from facestream.rules import Counted, shown_name
from facestream.settings import Settings
from facestream.times import MINUTE
from facestream.words import Language, Words
from facestream.writer.ledger import describe_lost

_OF_VISITS = ("person", "visits", "sightings", "first_seen", "last_seen", "flagged")
_OF_CROSSINGS = ("crossings", "entries", "exits", "rules", "flags")
_OF_A_DAY = ("new", "entry_times", "exit_times", "crossing_times", "documents", "mark", "note", "crop")
CONFIDENCE_COLUMNS = ("confidence", "to_check")
REPORT_COLUMNS = (*_OF_VISITS, *_OF_CROSSINGS, *CONFIDENCE_COLUMNS)
DAY_COLUMNS = (*_OF_VISITS, *_OF_CROSSINGS, *_OF_A_DAY, *CONFIDENCE_COLUMNS)


def window(report: Report | DayList, settings: Settings, words: Words = ENGLISH) -> str:
    """Say which stretch of time a report covers, and in which zone its times are."""
    length = words("report.window.all")
    if report.days is not None:
        length = words("report.window.days", days=words("report.days", n=round(report.days, 4)))
    if report.end:
        length = words("report.window.upTo", length=length, time=moment(report.end))
    return words("report.window", length=length, zone=settings.timezone)


def totals(report: Report, to_check: bool = False, words: Words = ENGLISH) -> str:
    """Say how many people, visits and flags there are or, where that is unknown, only how many people are listed.

    `to_check` is whether it lists those to check.
    """
    if report.total_flagged is None:
        listed = words("report.listed.first", people=words("report.people", n=len(report.people)))
        if report.total_meeting_a_rule is None:
            return listed
        return sentences(words("report.totals.meeting", n=report.total_meeting_a_rule), listed, words=words)

    counts = [words("report.totals.flagged", n=report.total_flagged)]
    if report.total_people is None:
        chosen = (report.total_to_check or 0) if to_check else report.total_flagged
    else:
        chosen = report.total_people
        counts = [words("report.people", n=chosen), words("visits", n=report.total_visits), *counts]
    in_all = words("report.sentence", text=_with_those_to_check(counts, report, words))
    return sentences(in_all, _listed(report, chosen, words), words=words)


def outside(report: Report, words: Words = ENGLISH) -> str:
    """Say how many visits lie before and after a report's window."""
    numbers = {"report.outside.before": report.visits_before, "report.outside.after": report.visits_after}
    sides = [words(side, visits=words("visits", n=number)) for side, number in numbers.items() if number]
    if not sides:
        return words("report.outside.none")
    both = words("report.and", first=sides[0], second=sides[1]) if len(sides) > 1 else sides[0]
    return words("report.outside" if report.outside_is_whole else "report.outside.atLeast", sides=both)


def flag_rule(settings: Settings, words: Words = ENGLISH) -> str:
    """Say what it takes to be flagged."""
    rulebook = settings.make_rulebook()
    return words(
        "report.rules.directions" if rulebook.directions else "report.rules",
        rules=words("report.between.rules").join(words.say(rule.as_phrase()) for rule in rulebook.rules),
        gap=words("report.minutes", n=rulebook.crossing_gap / MINUTE),
    )


def flag(met: FlagRecord | CheckRecord, words: Words = ENGLISH) -> str:
    """Say which rule was met and when, such as 'same-day, 2025-03-03 14:10'."""
    return clauses(words.say(shown_name(met.rule)), f"{met.at:%Y-%m-%d %H:%M}", words=words)


def flag_and_confidence(met: FlagRecord | CheckRecord, words: Words = ENGLISH) -> str:
    """The same and how far it can be relied on, as two sentences."""
    parts = (flag(met, words), confidence(met, words))
    return sentences(*(words("report.sentence", text=part) for part in parts), words=words)


def crossings(row: PersonCount, words: Words = ENGLISH) -> str:
    """Say how many crossings a person made, and in which directions where that is known."""
    text = words("crossings", n=row.crossings)
    if row.entries or row.exits:
        ways = words("count.bothWays", entries=words("entries", n=row.entries), exits=words("exits", n=row.exits))
        text = words("report.labelled", label=text, text=ways)
    return words("report.sentence", text=text)


def warnings(listed: DayList, wrong_clocks: Sequence[str], words: Words = ENGLISH) -> list[str]:
    """Say, a line each, where a day's list may be wrong. With no such place, the list is empty."""
    lines = [words("report.day.outages", day=listed.day)] if listed.outages else []
    for outage in listed.outages:
        cause = words(f"morning.cause.{outage.cause}")
        end = "24:00" if outage.end.date() > listed.day else f"{outage.end:%H:%M}"
        line = words("report.day.outage", camera=outage.camera, cause=cause, start=f"{outage.start:%H:%M}", end=end)
        lines.append(f"  {line}")
    if wrong_clocks:
        lines.append(words("report.day.wrongClocks"))
        lines += (f"  {sentence}" for sentence in wrong_clocks)
    if listed.expired_until:
        lines.append(words("morning.expired", time=f"{listed.expired_until:%Y-%m-%d %H:%M}"))
    if listed.frames_lost:
        lines.append(describe_lost(listed.frames_lost, words.language))
    return lines


def wrong_clock(camera: str, fault: Fault, words: Words) -> str:
    """A fault's own text is English, so another language names the trouble and its size."""
    if words.language is Language.EN:
        return fault.text
    seconds = fault.seconds or 0
    length = words("report.minutes", n=round(abs(seconds) / 60))
    size = words("health.ahead" if seconds > 0 else "health.behind", length=length)
    return words("report.labelled", label=camera, text=clauses(words(f"trouble.{fault.cause}"), size, words=words))


def no_outage(listed: DayList, words: Words = ENGLISH) -> str:
    return words("report.day.noOutage", day=listed.day)


def day_totals(listed: DayList, words: Words = ENGLISH) -> str:
    counts = [words("report.totals.flagged", n=listed.total_flagged), words("report.totals.new", n=listed.total_new)]
    if listed.total > listed.total_flagged:
        counts.insert(0, words("report.people", n=listed.total))
    said = [words("report.day.totals", day=listed.day, totals=_with_those_to_check(counts, listed, words))]
    if listed.people or not listed.to_check:
        said.append(_listed(listed, listed.total, words))
    if len(listed.to_check) < listed.total_to_check:
        said.append(words("report.listed.toCheck", n=len(listed.to_check)))
    return sentences(*said, words=words)


def crossing_times(row: DayRow, words: Words = ENGLISH) -> dict[str, list[str]]:
    """Word the crossings that a person's rules count: under how many they are, a line of times for each day."""
    times = {Counted.ENTRIES: row.entry_times, Counted.EXITS: row.exit_times, Counted.CROSSINGS: row.crossing_times}
    return {words.say(kind.counted(len(times[kind]))): _by_day(times[kind], words) for kind in row.counted}


def _by_day(times: Sequence[datetime], words: Words) -> list[str]:
    days = groupby(times, key=datetime.date)
    return [f"{day} {items((f'{time:%H:%M}' for time in own), words)}" for day, own in days]


def _with_those_to_check(counts: Sequence[str], report: Report | DayList, words: Words) -> str:
    text = clauses(*counts, words=words)
    return words("report.totals.toCheck", totals=text, n=report.total_to_check) if report.total_to_check else text


def _listed(report: Report | DayList, total: int, words: Words) -> str:
    return words("report.listed", n=len(report.people)) if len(report.people) < total else ""
