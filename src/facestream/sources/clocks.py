"""Times of day and months, as recorders spell them. The pieces are regular expressions to compile with FLAGS."""

import re
from datetime import time

_MORNING = ("上午", "凌晨", "早上", "午前", "오전")
_AFTERNOON = ("下午", "傍晚", "午後", "오후")
_NIGHT = "晚上"
_NOON = "中午"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

MONTH_NAME = f"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
HALF = "|".join((r"(?<![a-z])[ap]\.?m(?![a-z])", *_MORNING, *_AFTERNOON, _NIGHT, _NOON))
"""A word for a half of the day."""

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
        (?: \.(?P<fraction>\d{{1,6}}) | (?<=\d\d)(?P<milliseconds>\d{{3}}) )? (?!\d) (?: [秒초] | s(?![a-z]) )?
        # After a space, only 23 21 05 has seconds. In "23.21 05" the last number is of some other kind.
        (?<!\s\d) (?<![^\s]\d\d\s\d\d)
      | (?: [分분] | m(?:in)?(?![a-z]) | (?!\d) (?= [^a-z] | $ | z(?![a-z]) | utc | {HALF} ) )
    )
    (?: [-_.\s]{{0,3}} (?P<half_after>{HALF}) (?(half_before)(?!)) )?
"""
"""An hour and a minute, and perhaps a second. Read a match with `clock_of`."""

FLAGS = re.VERBOSE | re.IGNORECASE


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
    if half == _NIGHT and (hour == 12 or hour < 5):
        raise ValueError(f"{half}{hour} could be on either of two days")
    return hour % 12 + 12


def half_of(found: re.Match[str]) -> str | None:
    """The word for the half of the day in a match of CLOCK, if it has one."""
    return found["half_before"] or found["half_after"]


def clock_of(found: re.Match[str]) -> time:
    """Read a match of CLOCK. Raises ValueError if there is no such time."""
    fraction = found["fraction"] or found["milliseconds"] or ""
    hour = hour_of_day(int(found["hour"]), half_of(found))
    return time(hour, int(found["minute"]), int(found["second"] or 0), int(fraction.ljust(6, "0")))


def is_bare(found: re.Match[str]) -> bool:
    """Whether a match of CLOCK is digits alone, which might be a serial number."""
    return not found["divider"] and not half_of(found)
