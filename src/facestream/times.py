"""Times and lengths of time, in whole microseconds so that boundaries are exact."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TypeAlias

from facestream.errors import UsageError

Time: TypeAlias = int
Clock: TypeAlias = Callable[[], Time]

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
END_OF_TIME = 1 << 62
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


def wall_clock() -> Time:
    """The machine's time now, in microseconds since 1970 in UTC."""
    return time.time_ns() // 1000


def to_datetime(moment: Time, zone: tzinfo) -> datetime:
    return (_EPOCH + moment * _TICK).astimezone(zone)


def to_time(moment: datetime, zone: tzinfo) -> Time:
    """Convert a datetime to a Time. One that has no offset is read in `zone`.

    Raises UsageError if a change of the clocks there makes that a guess.
    """
    if moment.tzinfo is None:
        local = moment
        moment = moment.replace(tzinfo=zone, fold=0)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise UsageError(
                f"the clocks in {zone} changed at {local}, so that time came twice or not at all; "
                f"give it with its offset, as in {moment.isoformat()}"
            )
    return (moment - _EPOCH) // _TICK


def parse_time(given: datetime | str, zone: tzinfo) -> Time:
    """Convert a datetime or ISO 8601 text to a Time. One that has no offset is read in `zone`.

    Raises UsageError if it is no time, if its year is not from 1900 to 9000, or if a change of the clocks makes it a
    guess.
    """
    if not isinstance(given, datetime | str):
        raise UsageError(f"a time is a datetime or ISO 8601 text, not {type(given).__name__}")
    try:
        moment = given if isinstance(given, datetime) else datetime.fromisoformat(given.strip())
    except ValueError:
        raise UsageError(f"{given!r} is not a time; write it like 2025-03-03 or 2025-03-03T23:59:30+08:00") from None
    if not 1900 <= moment.year <= 9000:
        raise UsageError(f"the year of {given} is out of range")
    return to_time(moment, zone)


class Spans:
    """A set of times, held as sorted half-open spans."""

    def __init__(self, spans: Iterable[tuple[Time, Time]] = ()) -> None:
        self.spans: list[tuple[Time, Time]] = []
        for start, end in spans:
            self.add(start, end)

    def __bool__(self) -> bool:
        return bool(self.spans)

    def add(self, start: Time, end: Time) -> None:
        """Add the times from `start` up to `end`, merging the spans that they overlap or adjoin."""
        first = bisect_right(self.spans, start - 1, key=lambda span: span[1])
        last = bisect_right(self.spans, end, key=lambda span: span[0])
        if first < last:
            start = min(start, self.spans[first][0])
            end = max(end, self.spans[last - 1][1])
        self.spans[first:last] = [(start, end)]

    def covers(self, start: Time, end: Time) -> bool:
        """Whether every time from `start` up to `end` is in the set."""
        before = bisect_right(self.spans, start, key=lambda span: span[0])
        return before > 0 and self.spans[before - 1][1] >= end

    def touches(self, start: Time, end: Time) -> bool:
        """Whether any time from `start` up to `end` is in the set."""
        before = bisect_right(self.spans, end - 1, key=lambda span: span[0])
        return before > 0 and self.spans[before - 1][1] > start

    def __contains__(self, moment: Time) -> bool:
        return self.covers(moment, moment + 1)
