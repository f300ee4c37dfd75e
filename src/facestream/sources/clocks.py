"""Times of day, zones and months, as recorders spell them. The pieces are regular expressions to compile with FLAGS."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone

_MORNING = ("上午", "凌晨", "早上", "早晨", "清晨", "午前", "오전")
_AFTERNOON = ("下午", "傍晚", "黄昏", "午后", "午後", "오후")
_NIGHT = ("晚上", "晚间", "晚間", "夜里", "夜裡", "夜间", "夜間", "夜晚", "深夜", "半夜", "午夜")
_NOON = "中午"
DAWN = 6
# Hours from UTC. CST, IST and BST are left out, as each stands for several zones.
_ZONE_NAMES = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4, "CET": 1, "CEST": 2}
_ZONE_NAMES |= {"EET": 2, "EEST": 3, "MSK": 3, "HKT": 8, "SGT": 8, "北京时间": 8, "JST": 9, "KST": 9, "AEST": 10}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

MONTH_NAME = f"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
HALF = "|".join((r"(?<![a-z])[ap](?:\.\s?)?m(?![a-z])", *_MORNING, *_AFTERNOON, *_NIGHT, _NOON))
"""A word for a half of the day."""

_OFFSET = r"(?: 0\d | 1[0-4] | \d ) (?: [-_.:]? (?:00|30|45) )? (?! [.:]?\d )"
WESTERN_OFFSET = r"""
    - (?! \d\d (?: -\d\d- | _\d\d_ | \.\d\d\. | :\d\d: ) \d )
    (?: (?: 0\d | 1[0-2] ) [-_.:]? 00 | 0[239] [-_.:]? 30 ) (?!\d)
"""
"""An offset such as -0500. In most places, this would be a serial number or the end instead."""
ZONE = rf"""
    (?<![a-z]) (?:UTC|GMT) (?![a-z]) (?: (?:\s?[+-])? {_OFFSET} )?
  | (?<![a-z]) (?-i:{"|".join(_ZONE_NAMES)}) (?![a-z])
  | (?<=\d\d) Z (?![a-z\d])
  | (?: (?<=\d\d) | (?<![a-z\d])(?=\+[01]\d) ) \+ {_OFFSET}
  | (?: (?<=\d\d[-_.:]\d\d[-_.:]\d\d\s) | (?<=\d{{6}}\s) | (?<=:\d\d:\d\d) | (?<=\.\d{{3}})(?=-\d\d:) )
    {WESTERN_OFFSET}
"""
"""What is a zone wherever it stands. Read it with `zone_of`."""
ZONE_AFTER_TIME = rf"{ZONE} | \+ {_OFFSET} | (?<![-_.(\[]) Z (?![a-z])"
"""What is a zone if it comes straight after a time."""

# The date of a recording's end can follow a start that has no seconds.
_NO_DAY_FIRST_DATE = rf"""
    (?! \d\d? (?P<date_gap>[-_.]) \d\d? (?P=date_gap) 20\d\d (?!\d) | \d\d? (?:{MONTH_NAME}) 20\d\d )
"""
CLOCK = rf"""
    (?: (?P<half_before>{HALF}) [-_\s]? )?
    (?P<hour> \d\d | \d(?=[-_.:h时時点點시]) ) (?P<divider> [-_.:时時点點시] | h[-_\s]? | (?<=\d\d)\s(?=\d\d\s\d\d) | )
    (?P<minute> \d\d | (?<!\d)\d(?=[m分분] | [-_.:]\d) )
    (?:
        # In 23.21-23.30, the second number is the end.
        (?= (?!(?P=divider)) [-_~] \d\d (?P=divider) \d\d (?![-_.:]?\d) )
      | (?: [-_.:\s分분] | m(?:in)?[-_\s]? )?? {_NO_DAY_FIRST_DATE}
        (?P<second> \d\d | (?<!\d)\d(?![a-rt-z]) )
        (?: \.(?P<fraction>\d{{1,9}}) | (?<=\d\d)(?P<joined_fraction> \d{{3}} | (?<=\d{{6}})(?:\d{{3}}){{2,3}} ) )?
        (?!\d) (?: [秒초] | s(?![a-y]) )?
        # After a space, only 23 21 05 has seconds. In "23.21 05" the last number is of some other kind.
        (?<!\s\d) (?<![^\s]\d\d\s\d\d)
      | (?: [分분] | m(?:in)?(?![a-z]) | (?!\d) (?= [^a-z] | $ | z(?![a-z]) | utc | {HALF} ) )
    )
    (?: [-_.\s]{{0,3}} (?P<half_after>{HALF}) (?(half_before)(?!)) )?
"""
"""An hour and a minute, and perhaps a second. Read a match with `clock_of`."""

FLAGS = re.VERBOSE | re.IGNORECASE

# Full-width signs and digits, less those that mean something in a path or a pattern.
_PLAIN_SIGNS = {ord(sign) + 0xFEE0: sign for sign in map(chr, range(0x21, 0x7F)) if sign not in "/{}*"}
# What programs write for a colon, which Windows does not allow.
_PLAIN_SIGNS |= dict.fromkeys(map(ord, ";'\ua789\u2236\ufe30\ufe55\uf022\uf03a"), ":")
_LONGEST_RECORDING = timedelta(hours=4)


def with_plain_signs(text: str) -> str:
    """Put full-width signs and digits into ASCII. Every character keeps its position."""
    return text.translate(_PLAIN_SIGNS)


def month_number(text: str) -> int:
    """Read a month's number, or its English name."""
    return int(text) if text.isdecimal() else _MONTHS.index(text[:3].casefold()) + 1


def hour_of_day(hour: int, half: str | None) -> int:
    """Give the hour from 0 to 23 that is meant beside a word such as "PM". Raises ValueError if the two disagree."""
    if not half:
        return hour
    if half in _MORNING or half[0] in "aA":
        if hour > 12:
            raise ValueError(f"there is no {hour} {half}")
        return hour % 12
    if hour > 12 or (half == _NOON and hour == 11):
        return hour
    if half in _NIGHT and (hour == 12 or hour < DAWN):
        raise ValueError(f"{half}{hour} could be on either of two days")
    return hour % 12 + 12


def zone_of(text: str) -> timezone:
    """Read a match of ZONE, ZONE_AFTER_TIME or WESTERN_OFFSET."""
    offset = re.search(r"(-?)(0\d|1[0-4]|\d)\D?(\d\d)?$", text)
    if offset is None:
        return timezone(timedelta(hours=_ZONE_NAMES.get(text, 0)))
    size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
    return timezone(-size if offset[1] else size)


def half_of(found: re.Match[str]) -> str | None:
    """The word for the half of the day in a match of CLOCK, if it has one."""
    return found["half_before"] or found["half_after"]


def clock_of(found: re.Match[str]) -> time:
    """Read a match of CLOCK. Raises ValueError if there is no such time."""
    fraction = (found["fraction"] or found["joined_fraction"] or "")[:6]
    hour = hour_of_day(int(found["hour"]), half_of(found))
    return time(hour, int(found["minute"]), int(found["second"] or 0), int(fraction.ljust(6, "0")))


def is_a_time(found: re.Match[str]) -> bool:
    """Whether there is such a time as this match of CLOCK."""
    with suppress(ValueError):
        clock_of(found)
        return True
    return False


def may_be_span(start: time, end: time) -> bool:
    """Whether two times in a name are more likely a start and an end than a count and a time."""
    if start == time(0):
        return True
    # As digits, these are the first counts: 000001 to 000059.
    if start < time(0, 1):
        return False
    length = datetime.combine(date.min, end) - datetime.combine(date.min, start)
    # The end may come after midnight.
    return length % timedelta(days=1) <= _LONGEST_RECORDING


def is_bare(found: re.Match[str]) -> bool:
    """Whether a match of CLOCK is digits alone, which might be a serial number."""
    return not found["divider"] and not half_of(found)
