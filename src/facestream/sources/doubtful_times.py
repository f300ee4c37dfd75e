"""Paths that seem to hold a time which the usual rules do not read, and the patterns that would read them."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import product
from pathlib import Path
from typing import NamedTuple, TypeAlias

from facestream.errors import UnreadableError
from facestream.sources.clocks import (
    CLOCK,
    DAWN,
    FLAGS,
    HALF,
    MONTH_NAME,
    half_of,
    hour_of_day,
    is_a_time,
    is_bare,
    month_number,
    with_plain_signs,
    zone_of,
)
from facestream.sources.discovery import printable
from facestream.sources.folder_times import time_folders
from facestream.sources.name_times import (
    YEAR_FIRST,
    ends_another_date,
    is_count,
    is_uneven,
    may_be_count,
    rivals_of,
    stands_alone,
    stray_half,
    stray_zone,
    without_hashes,
    zone_after,
)
from facestream.sources.patterns import PathPattern

Fields: TypeAlias = dict[str, tuple[int, int]]
"""Where in a text each of a pattern's fields lies."""

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_SHORT_YEAR = r"(?P<year>[123]\d)"
# One digit is enough only between other signs.
_DAY = r"(?P<day> [0-3]\d | (?<!\d)\d(?!\d) )"
_MONTH = r"(?P<month> [01]\d | (?<!\d)\d(?!\d) )"
_NAMED_MONTH = rf"(?<![a-z])(?P<month>{MONTH_NAME})(?![a-z])"
_GAP = r"[-_.,\s]{0,2}"
_WHOLE_DATES = (
    YEAR_FIRST,
    rf"{_DAY} (?P<gap>[-_.]?) {_MONTH} (?P=gap) {_YEAR}",
    rf"{_MONTH} (?P<gap>[-_.]?) {_DAY} (?P=gap) {_YEAR}",
    rf"{_YEAR} {_GAP} {_NAMED_MONTH} {_GAP} {_DAY}",
    rf"{_DAY} {_GAP} {_NAMED_MONTH} {_GAP} {_YEAR}",
    rf"{_NAMED_MONTH} {_GAP} {_DAY} {_GAP} {_YEAR}",
)
_SHORT_DATES = (
    rf"{_SHORT_YEAR} (?P<gap>[-_.]?) {_MONTH} (?P=gap) {_DAY}",
    rf"{_SHORT_YEAR} 年 {_MONTH} 月 {_DAY} 日",
    rf"{_DAY} (?P<gap>[-_.]?) {_MONTH} (?P=gap) {_SHORT_YEAR}",
    rf"{_MONTH} (?P<gap>[-_.]?) {_DAY} (?P=gap) {_SHORT_YEAR}",
    rf"{_DAY} {_GAP} {_NAMED_MONTH} {_GAP} {_SHORT_YEAR}",
)
_DATES = [[re.compile(rf"(?<!\d) {form}", FLAGS) for form in forms] for forms in (_WHOLE_DATES, _SHORT_DATES)]
_YEAR_FIRST = _DATES[0][0]
_CLOCK = re.compile(CLOCK, FLAGS)
_JOINT = re.compile(rf"T | \sat\s | [-_/\s]? (?:{HALF}|UTC|GMT) / | [-_.,@/\s]{{0,3}}", FLAGS)
_LONG_CLOCK = re.compile(r"(?P<hour>\d\d) (?P<minute>\d\d) (?P<second>\d\d) \d{1,9} (?!\d)", FLAGS)
_HOUR = re.compile(rf"(?P<hour>\d\d?) (?: [-_\s]?(?P<ampm>{HALF}) | [h时点](?![a-z\d]) | (?<=\d{{10}})(?!\d) )", FLAGS)


class Reading(NamedTuple):
    """One way to read a path, and a pattern that reads it so."""

    moment: datetime
    pattern: str


@dataclass(frozen=True)
class Doubt:
    """What could be made of a path that seems to hold a time. With no readings, its digits are no time at all."""

    readings: list[Reading]
    is_slight: bool = False
    """Whether the digits are as likely a count, or a folder's own time, so that a file's tags are better."""
    is_whole: bool = False
    """Whether it has a full date and then a time to the second, so that it is sure if it has only one meaning."""

    @property
    def advice(self) -> str:
        """Why the file is refused, and how to have it read."""
        if not self.readings:
            advice = "its name seems to hold a time, but there is no such time: rename it, or give --start"
        else:
            ways = (f"--pattern {shlex.quote(pattern)} for {moment}" for moment, pattern in self.readings)
            advice = f"the time in its path is not certain: give {', or '.join(ways)}"
        return f"{advice}. If those digits are no time, give --pattern '*{{notime}}'"


def doubt_about(path: Path) -> Doubt | None:
    """Look for a date and a time of day in a file's name, and then with its folders. None if there is no such pair."""
    name = with_plain_signs(printable(path.stem))
    folders = time_folders(path)
    # A name that is plainly a time of day has its date in its folder, whatever else that says.
    if path.parent.name and (clock := _CLOCK.match(name)) and _is_spelt_out(clock):
        folders.append(path.parent)
    endings = [name]
    for folder in folders:
        endings.append(with_plain_signs(f"{printable(path.parent.relative_to(folder.parent))}/{name}"))
    text = max(endings, key=len)
    for forms, ending in product(_DATES, endings):
        if doubt := _doubt_in(path, text, len(text) - len(ending), forms):
            return doubt
    return None


def _doubt_in(path: Path, text: str, start: int, forms: list[re.Pattern[str]]) -> Doubt | None:
    """Read a text from the end of a path with each of these forms of a date. Digits before `start` are passed over."""
    has_century = forms is _DATES[0]
    masked = "#" * start + without_hashes(text[start:])
    pairs = [pair for form in forms for pair in _first_pairs(masked, form, has_century)]
    readings: dict[datetime, Reading] = {}
    meant = []
    for day, clock in pairs:
        own = list(_readings(path, text, day, clock))
        if own or _is_plainly_a_time(day, clock):
            meant.append((day, clock))
        for reading in own:
            readings.setdefault(reading.moment, reading)
    if not meant:
        return None
    is_slight = all(_is_slight(*pair) for pair in meant)
    is_whole = has_century and not is_slight and all(_is_whole(*pair) for pair in meant)
    return Doubt(list(readings.values()), is_slight, is_whole)


def _first_pairs(text: str, form: re.Pattern[str], has_century: bool) -> list[tuple[re.Match[str], re.Match[str]]]:
    """Pair the first date of this form that has a time with each time that may be its. A second date is the end."""
    for day in form.finditer(text):
        clock = next(_clocks_beside(text, day, has_century), None)
        if clock is None or (form is _YEAR_FIRST and ends_another_date(day) and not _is_whole(day, clock)):
            continue
        rivals = rivals_of(clock) if clock.re is _CLOCK else []
        if rivals and is_uneven(clock) and rivals[0]["second"]:
            return [(day, rival) for rival in rivals]
        # The files of a day are often numbered from 0001.
        if rivals or not (_is_number_for_a_name(clock) and may_be_count(clock)):
            return [(day, each) for each in (*rivals, clock)]
    return []


def _readings(path: Path, text: str, day: re.Match[str], clock: re.Match[str]) -> Iterator[Reading]:
    """Read a date and a time of day: with and without any zone, or word such as "PM", that stands apart from them."""
    fields = _fields_of(day) | _fields_of(clock)
    ways = [fields]
    if clock.re is _CLOCK and (zone := zone_after(clock)):
        ways = [fields | {"zone": zone.span("zone")}]
    elif zone := stray_zone(text):
        ways = [fields | {"zone": zone.span()}, fields]
    if "ampm" not in fields and (half := stray_half(text, int(clock["hour"]))):
        ways = [way | {"ampm": half.span()} for way in ways] + ways
    elif "ampm" in fields and int(clock["hour"]) < DAWN and not is_a_time(clock):
        # The small hours of a "night" may be those of the date in the name.
        ways = [{name: span for name, span in way.items() if name != "ampm"} for way in ways]
    for way in ways:
        with suppress(ValueError):
            moment = _moment(text, way)
            if pattern := _pattern_for(path, text, way, moment):
                yield Reading(moment, pattern)


def _is_number_for_a_name(clock: re.Match[str]) -> bool:
    """Whether the time is digits alone, with which a name begins."""
    return clock.re is _CLOCK and is_bare(clock) and clock.string[: clock.start()].endswith("/")


def _is_slight(day: re.Match[str], clock: re.Match[str]) -> bool:
    is_in_folder = "/" in day.string[max(clock.end(), day.end()) :]
    return is_in_folder or _is_number_for_a_name(clock) or (clock.re is _CLOCK and may_be_count(clock))


def _clocks_beside(text: str, day: re.Match[str], has_century: bool) -> Iterator[re.Match[str]]:
    """Yield what could be the time of day that goes with a date, the likeliest first."""
    joint = _JOINT.match(text, day.end())
    assert joint
    is_one_number = bool(re.match(r"\d\d", text[day.end() - 1 :]))
    is_year_first = day.re is _YEAR_FIRST
    # A span of days, as in 20250303_20250304.
    if _YEAR_FIRST.match(text, joint.end()) and re.match(r"\d{4}\D\d\d\D|\d{8}", text[joint.end() :]):
        return
    if clock := _CLOCK.match(text, joint.end()):
        # Without a century or a divider, only a time with seconds is more than any number might be.
        is_enough = clock["second"] or not is_bare(clock) or (has_century and not is_one_number) or is_year_first
        if is_enough and not is_count(text, clock) and (is_a_time(clock) or clock["second"]):
            yield clock
    if is_year_first and (clock := _LONG_CLOCK.match(text, joint.end())):
        yield clock
    if not has_century or (is_one_number and not is_year_first):
        return
    if not is_one_number:
        yield from _clocks_elsewhere(text, day)
    if clock := _HOUR.match(text, joint.end()):
        yield clock


def _clocks_elsewhere(text: str, day: re.Match[str]) -> Iterator[re.Match[str]]:
    """Yield the times of day that stand apart from a date."""
    for start in (*range(day.end(), len(text)), *range(day.start())):
        clock = _CLOCK.match(text, start, len(text) if start >= day.end() else day.start())
        if not clock or text[start - 1 : start].isdecimal() or not is_a_time(clock):
            continue
        if _is_spelt_out(clock) or (stands_alone(clock) and not is_uneven(clock) and _is_more_than_a_count(day, clock)):
            yield clock


def _is_more_than_a_count(day: re.Match[str], clock: re.Match[str]) -> bool:
    """Whether plain numbers away from a date have seconds, or else end the name that the date is in."""
    if clock["second"]:
        return True
    ends_the_name = clock.end() == len(day.string) and "/" not in day.string[day.end() :]
    return ends_the_name and not is_count(day.string, clock) and not may_be_count(clock)


def _is_whole(day: re.Match[str], clock: re.Match[str]) -> bool:
    """Whether a date has its time straight after it, to the second, and nothing else could be that time."""
    is_next = _JOINT.fullmatch(day.string, day.end(), clock.start()) if clock.start() >= day.end() else None
    is_one_number = day.string[day.start() : clock.end()].isdecimal()
    if not is_next or is_one_number or clock.re is not _CLOCK:
        return False
    return bool(clock["second"]) and is_a_time(clock) and not rivals_of(clock)


def _is_spelt_out(clock: re.Match[str]) -> bool:
    """Whether a match of CLOCK has more to it than an address, a version or a list of numbers would."""
    if half_of(clock) or clock["divider"] not in "-_. ":
        return True
    is_part_of_more = re.search(r"\d\.$", clock.string[: clock.start()]) or clock["fraction"]
    return bool(re.fullmatch(r"\d\d([-_.])\d\d\1\d\d", clock[0])) and not is_part_of_more


def _is_plainly_a_time(day: re.Match[str], clock: re.Match[str]) -> bool:
    """Whether a date and time that cannot be were still meant as such, and are no serial number."""
    if day.re is not _YEAR_FIRST or clock.re is not _CLOCK or not clock["second"]:
        return False
    if int(day["month"]) > 31 or int(day["day"]) > 31:
        return False
    is_one_number = day.string[day.start() : clock.end()].isdecimal()
    return not is_bare(clock) or (is_a_time(clock) and not is_one_number)


def _fields_of(found: re.Match[str]) -> Fields:
    names = {name: name for name in ("year", "month", "day", "hour", "minute", "second", "ampm")}
    names |= {"half_before": "ampm", "half_after": "ampm"}
    return {names[group]: found.span(group) for group, text in found.groupdict().items() if text and group in names}


def _moment(text: str, fields: Fields) -> datetime:
    """Read the fields of a text. Raises ValueError if they are no time."""
    values = {name: text[start:end] for name, (start, end) in fields.items()}
    year = int(values["year"])
    day = date(year if year > 99 else 2000 + year, month_number(values["month"]), int(values["day"]))
    hour = hour_of_day(int(values["hour"]), values.get("ampm"))
    clock = time(hour, int(values.get("minute", 0)), int(values.get("second", 0)))
    return datetime.combine(day, clock, zone_of(values["zone"]) if "zone" in values else None)


def _pattern_for(path: Path, text: str, fields: Fields, moment: datetime) -> str | None:
    """Write a pattern with these fields that reads the path as `moment`: if it can, one that fits other files too."""
    first_field = min(start for start, _ in fields.values())
    for is_loose in (True, False):
        pattern = ""
        position = text.rfind("/", 0, first_field) + 1
        for name, (start, end) in sorted(fields.items(), key=lambda field: field[1]):
            pattern += _literal(text[position:start], is_loose, is_edge=not pattern) + "{" + name + "}"
            position = end
        pattern += _literal(text[position:], is_loose, is_edge=True)
        with suppress(UnreadableError):
            if PathPattern(pattern).read(path)[1] == moment:
                return pattern
    return None


def _literal(text: str, is_loose: bool, is_edge: bool) -> str:
    """Write the text between two fields, or at an edge, for a pattern. A loose one has `*` for what may vary."""
    if not is_loose:
        return re.sub("[{}]", "*", text)
    if is_edge:
        return re.sub("[^/]+", "*", text)
    # The signs around a channel or a count stay, to tell it from the time.
    return re.sub(r"[^-_\s/]*[\d{}](?:[^/]*[^-_\s/])?", "*", text)
