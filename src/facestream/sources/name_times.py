"""The times in a file's name that can be read in only one way."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, timezone
from typing import NamedTuple

from facestream.sources.clocks import CLOCK, FLAGS, HALF, MONTH_NAME, clock_of, half_of, hour_of_day, is_bare

YEAR_FIRST = r"""
    (?<!\d) (?P<year> 19[7-9]\d | 20\d\d ) (?:[-_./年y\s]|[年y]/|년\s?)? (?P<month> \d\d | (?<!\d)\d(?!\d) )
    (?:[-_./月m\s]|[月m]/|월\s?)? (?P<day> \d\d | (?<!\d)\d(?!\d) ) [日号일d]?
"""
_ZONE = r"""
    (?: (?P<utc> Z(?![a-z]) | [-_ ]?(?:UTC|GMT)(?![a-z]|[+-]\d) )
      | (?P<zone_name>[-_ ]?(?:UTC|GMT))? (?P<sign>[+-]) (?P<zone_hours> 0\d | 1[0-4] | (?(zone_name)\d|(?!)) )
        (?: (?P<zone_divider>[-_.:]?) (?P<zone_minutes>00|30|45) )? (?![\d:]|[-_.]\d) )?
"""
# What follows a date is not a time of day if it is a second date.
_NO_DATE = r"(?! (?:19|20)\d\d [-_.] [01]\d [-_.] [0-3]\d (?!\d) )"
_MOMENT = re.compile(rf"{YEAR_FIRST} (?P<joint> T | [-_.,\s]{{0,3}} | \sat\s ) {_NO_DATE} {CLOCK} {_ZONE}", FLAGS)
_DAY_AND_MONTH = re.compile(
    rf"""(?: (?<![\d.]) [0-3]?\d (?P<gap>[-_.]) [0-3]?\d (?P=gap)
           | (?<![a-z]) {MONTH_NAME} (?: [-_.\s]? \d\d? )? [-_.,\s]{{0,2}} ) $""",
    FLAGS,
)
_CLOCK_AFTER_YEAR = re.compile(
    rf"\d{{4}} [-_.\s] (?: \d\d? ([-_.]) \d\d (?: \1 \d\d | \s? (?:{HALF}) ) | \d{{6}} ) (?!\d)", FLAGS
)
_LIKELY_YEARS = range(2000, 2050)
_HALF = re.compile(HALF, FLAGS)
# Cameras and scanners put a count after the date, as in IMG_20250303_1234.
_COUNTED_PICTURE = re.compile(r"(?<![a-z]) (img|dsc[a-z]?|mvi|scan) [-_\s]? $", FLAGS)
# From 2015 on, in seconds or milliseconds. Only the latter may follow a word, and not one that could be hexadecimal.
_EPOCH = re.compile(
    r"""(?: (?<![a-z\d]) | (?<=[g-z])(?=\d{13}) )
        (?P<seconds> 14[2-9]\d{7} | 1[5-9]\d{8} )
        (?: (?P<milliseconds>\d{3}) | \.(?P<fraction>\d{1,6}) )? (?![a-z\d])""",
    FLAGS,
)
_SERIAL_WORD = re.compile(r"(?<![a-z]) (s/?n|id|no|serial) [-_.\s]* $", FLAGS)


class NamedTime(NamedTuple):
    moment: datetime
    """It has a zone if the name gives one."""
    position: int
    """Where in the name it begins."""
    has_seconds: bool = True


def time_in_name(name: str) -> NamedTime | None:
    """Return the first date, written year first, that has a time of day after it. None if there is no sure one."""
    for found in _MOMENT.finditer(name):
        try:
            day = date(int(found["year"]), int(found["month"]), int(found["day"]))
            moment = datetime.combine(day, clock_of(found), _zone_of(found))
        except ValueError:
            continue
        if ends_another_date(found) or not (found["second"] or _is_plain_date(found)):
            continue
        if is_count(name, found) or may_be_count(found):
            # A later time might be the end, and must not be taken for the start.
            if _may_be_start(moment, name[found.end() :]):
                return NamedTime(moment, found.start(), has_seconds=False)
            continue
        if not half_of(found) and stray_half(name, moment.hour):
            return None
        return NamedTime(moment, found.start(), bool(found["second"]))
    return None


def epochs_in_name(name: str) -> Iterator[NamedTime]:
    """Yield each number in a name that could be the seconds or milliseconds since 1970."""
    for found in _EPOCH.finditer(name):
        if not _SERIAL_WORD.search(name[: found.start()]):
            fraction = found["milliseconds"] or found["fraction"] or ""
            moment = datetime.fromtimestamp(int(found["seconds"]), UTC)
            yield NamedTime(moment.replace(microsecond=int(fraction.ljust(6, "0"))), found.start())


def stray_half(name: str, hour: int) -> re.Match[str] | None:
    """Find a word such as "PM", anywhere in a name, that would change this hour if it belonged to it."""
    if hour > 12:
        return None
    for found in _HALF.finditer(name):
        try:
            if hour_of_day(hour, found[0]) != hour:
                return found
        except ValueError:
            return found
    return None


def ends_another_date(day: re.Match[str]) -> bool:
    """Whether the year in a match of YEAR_FIRST could be a date's last part, as in 03-04-2025_11-21-05."""
    name = day.string
    return bool(_CLOCK_AFTER_YEAR.match(name, day.start()) and _DAY_AND_MONTH.search(name[: day.start()]))


def is_count(name: str, clock: re.Match[str]) -> bool:
    """Whether a match of CLOCK is a camera's count of its pictures."""
    before = re.split(r"\d", name, maxsplit=1)[0]
    return is_bare(clock) and not clock["second"] and bool(_COUNTED_PICTURE.search(before))


def may_be_count(clock: re.Match[str]) -> bool:
    """Whether a match of CLOCK is from 0001 to 0059, which is as likely a count as a time just after midnight."""
    return is_bare(clock) and not clock["second"] and clock["hour"] == "00" and clock["minute"] != "00"


def _is_plain_date(found: re.Match[str]) -> bool:
    """Whether a date is beyond doubt even with no seconds after it: recent, and with one kind of sign in it."""
    signs = re.findall(r"[-_.\s]", found.string[found.start() : found.end("day")])
    is_even = not signs or signs == [signs[0], signs[0]]
    return is_even and int(found["year"]) in _LIKELY_YEARS


def _may_be_start(moment: datetime, rest: str) -> bool:
    """Whether the rest of a name holds a time that could be the end of a recording that began at `moment`."""
    end = time_in_name(rest)
    if end is None:
        return False
    return timedelta(0) <= end.moment.replace(tzinfo=moment.tzinfo) - moment < timedelta(days=1)


def _zone_of(found: re.Match[str]) -> timezone | None:
    if found["utc"]:
        return UTC
    if not found["sign"]:
        return None
    if found["sign"] == "-" and not found["zone_name"]:
        # Outside ISO 8601, "-01" or "-0100" after a time is a serial number, or the end.
        is_iso = found["joint"].upper() == "T" and found["zone_minutes"]
        if not is_iso and not (found["zone_divider"] == ":" and found["second"]):
            return None
    offset = timedelta(hours=int(found["zone_hours"]), minutes=int(found["zone_minutes"] or 0))
    return timezone(offset if found["sign"] == "+" else -offset)
