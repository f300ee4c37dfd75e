"""The times in a file's name that can be read in only one way."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from enum import IntEnum, auto
from typing import NamedTuple

from facestream.sources.clocks import (
    CLOCK,
    FLAGS,
    HALF,
    MONTH_NAME,
    WESTERN_OFFSET,
    ZONE,
    ZONE_AFTER_TIME,
    clock_of,
    half_of,
    hour_of_day,
    is_a_time,
    is_bare,
    may_be_span,
    with_plain_signs,
    zone_of,
)

YEAR_FIRST = r"""
    (?<!\d) (?P<year> 19[7-9]\d | 20\d\d ) (?:[-_./年y\s]|[年y]/|년\s?)? (?P<month> \d\d | (?<!\d)\d(?!\d) )
    (?:[-_./月m\s]|[月m]/|월\s?)? (?P<day> \d\d | (?<!\d)\d(?!\d) ) [日号일d]?
"""
# What follows a date is not a time of day if it is a second date.
_NO_DATE = r"(?! (?:19|20)\d\d [-_.] [01]\d [-_.] [0-3]\d (?!\d) )"
_MOMENT = re.compile(rf"{YEAR_FIRST} (?P<joint> T | [-_.,\s]{{0,3}} | \sat\s ) {_NO_DATE} {CLOCK}", FLAGS)
_CLOCK = re.compile(CLOCK, FLAGS)
_ZONE = re.compile(ZONE, FLAGS)
# Milliseconds may come between a time and its zone.
_FRACTION = r"(?: [-_,:] (?:\d{3}){1,3} )??"
_ZONE_AFTER_CLOCK = re.compile(rf"{_FRACTION} [-_.\s(\[]{{0,2}}? (?P<zone>{ZONE_AFTER_TIME})", FLAGS)
_OFFSET_AFTER_ISO_CLOCK = re.compile(rf"{_FRACTION} (?P<zone>{WESTERN_OFFSET})", FLAGS)
_NEXT_DATE = re.compile(
    rf"""(?<!\d) (?: (?:19|20)\d\d (?: [-_.年y]\d | \d{{4}} )
                   | (?: \d{{4}} | \d\d? [-_.] \d\d? [-_.] | \d\d? {MONTH_NAME} ) 20\d\d (?!\d) ) | $""",
    FLAGS,
)
_HASH_OR_ADDRESS = re.compile(
    r"""(?=\d*[a-f]) [\da-f]{16,} (?<!\d{14}) | [\da-f]{8} (?:-[\da-f]{4}){3} -[\da-f]{12}
      | (?<![\d.]) \d{1,3} (?:\.\d{1,3}){3} (?!\.?\d)""",
    FLAGS,
)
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


class _Likeness(IntEnum):
    """How much some digits look like a time of day, from the least."""

    UNEVEN = auto()  # 01_23-21
    NO_SECONDS = auto()  # 23-21
    DIGITS_ALONE = auto()  # 232105
    SPELT_OUT = auto()  # 23-21-05


def time_in_name(name: str, folders: str = "") -> NamedTime | None:
    """Return the first date, written year first, that has a time of day after it. None if there is no sure one.

    A zone or a word such as "PM" puts it in doubt if that stands apart from it, in the name or in `folders`.
    """
    name = with_plain_signs(name)
    for found in _MOMENT.finditer(name):
        clock = _CLOCK.match(name, found.end("joint"))
        assert clock
        zone = zone_after(clock)
        try:
            day = date(int(found["year"]), int(found["month"]), int(found["day"]))
            moment = datetime.combine(day, clock_of(found), zone_of(zone["zone"]) if zone else None)
        except ValueError:
            continue
        if ends_another_date(found) or not (found["second"] or _is_plain_date(found)):
            continue
        if rivals_of(clock) or _has_date_and_time(name[: found.start()]):
            return None
        if is_count(name, found) or may_be_count(found):
            # A later time might be the end, and must not be taken for the start.
            if _may_be_start(moment, name[found.end() :]):
                return NamedTime(moment, found.start(), has_seconds=False)
            continue
        text = f"{folders}/{name}"
        if (not half_of(found) and stray_half(text, moment.hour)) or (not zone and stray_zone(text)):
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


def zone_after(clock: re.Match[str]) -> re.Match[str] | None:
    """Find the zone that comes straight after a match of CLOCK. It is in the group "zone"."""
    text = clock.string
    if found := _ZONE_AFTER_CLOCK.match(text, clock.end()):
        return found
    # Outside ISO 8601, "-0100" after a time is a serial number, or the end.
    is_iso = re.search(r"\dT$", text[: clock.start()], FLAGS)
    has_colon = clock["second"] and text[clock.end() + 3 :].startswith(":")
    return _OFFSET_AFTER_ISO_CLOCK.match(text, clock.end()) if is_iso or has_colon else None


def stray_zone(text: str) -> re.Match[str] | None:
    """Find a zone anywhere in a text. The Z that ends a model's number is none."""
    for found in _ZONE.finditer(text):
        if not re.search(r"[a-su-z]\d+z$", text[: found.end()], FLAGS):
            return found
    return None


def without_hashes(text: str) -> str:
    """Blank out hashes and IP addresses, which hold any digits by chance. Every other character keeps its position."""
    return _HASH_OR_ADDRESS.sub(lambda found: "#" * len(found[0]), text)


def rivals_of(clock: re.Match[str]) -> list[re.Match[str]]:
    """Find what could be the time instead, if a match of CLOCK begins with a channel or a count, as 01_23-21 may."""
    before = clock.string[: clock.start()]
    # Nothing comes between a date and a time that are joined so closely.
    if re.search(r"\dT?$", before, FLAGS) and not is_uneven(clock):
        return []
    next_date = _NEXT_DATE.search(clock.string, clock.end())
    assert next_date
    later = _clocks_in(clock.string[: next_date.start()], clock.start() + 1)
    if any(_is_end_of(clock, other) for other in later):
        return []
    rivals = [other for other in later if _is_rival(clock, other)]
    likeliest = max(map(_likeness, rivals), default=None)
    starts = (rival for rival in rivals if not any(_is_end_of(other, rival) for other in rivals))
    return [rival for rival in starts if _likeness(rival) is likeliest]


def stands_alone(clock: re.Match[str]) -> bool:
    """Whether a match of CLOCK is no part of a longer number or word."""
    is_joined = re.search(r"(?: \d | (?<!\d)t | [a-su-z] ) $", clock.string[: clock.start()], FLAGS)
    return not is_joined and not re.match(r"[a-y]", clock.string[clock.end() :], FLAGS)


def is_uneven(clock: re.Match[str]) -> bool:
    """Whether a match of CLOCK has one sign before its minute and another before its second."""
    if not clock["second"] or clock["divider"] not in "-_.: ":
        return False
    return clock["divider"] != clock.string[clock.end("minute") : clock.start("second")]


def _clocks_in(text: str, start: int) -> list[re.Match[str]]:
    """Find all that could be a time of day from `start` on, even where two share digits."""
    text = without_hashes(text)
    matches = (_CLOCK.match(text, position) for position in range(start, len(text)))
    times = (clock for clock in matches if clock and stands_alone(clock) and is_a_time(clock))
    return [clock for clock in times if not is_uneven(clock) and not may_be_count(clock)]


def _has_date_and_time(text: str) -> bool:
    """Whether a text holds what could be a start, so that a time after it could be the end."""
    day = re.search(YEAR_FIRST, text, FLAGS)
    return day is not None and any(clock["second"] for clock in _clocks_in(text, day.end()))


def _likeness(clock: re.Match[str]) -> _Likeness:
    if is_uneven(clock):
        return _Likeness.UNEVEN
    if not clock["second"]:
        return _Likeness.NO_SECONDS
    return _Likeness.DIGITS_ALONE if is_bare(clock) else _Likeness.SPELT_OUT


def _is_end_of(clock: re.Match[str], later: re.Match[str]) -> bool:
    """Whether a later time is the next number, is spelt like this one, and could end a recording that began at it."""
    is_alike = later["divider"] == clock["divider"] and _likeness(later) is _likeness(clock)
    is_next = later.start() >= clock.end() and not re.search(r"\d", clock.string[clock.end() : later.start()])
    if not (is_next and is_alike and is_a_time(clock)):
        return False
    goes_on = re.match(rf"{re.escape(clock['divider'])}\d\d(?!\d)", later.string[later.end() :])
    return not goes_on and may_be_span(clock_of(clock), clock_of(later))


def _is_rival(clock: re.Match[str], later: re.Match[str]) -> bool:
    """Whether a later match of CLOCK is at least as likely to be the time as this one."""
    # Such a one is the same time, less a word before it.
    if later.end("minute") == clock.end("minute"):
        return False
    if _likeness(later) is not _likeness(clock):
        return _likeness(later) > _likeness(clock)
    if later.start() < clock.end():
        # In 01_23_21_05, nothing shows where the time begins.
        return True
    # Of two numbers, the one that is padded with zeros is the count.
    is_later_a_count = later["hour"] == "00" and clock["hour"] != "00"
    return is_bare(clock) and not is_later_a_count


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
