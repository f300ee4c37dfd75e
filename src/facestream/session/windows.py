"""The window and the days, as a site's settings give them."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Literal

from facestream.errors import UsageError
from facestream.session.session import Session
from facestream.settings import MOST_DAYS
from facestream.times import DAY, END_OF_TIME, MINUTE, Time, parse_time
from facestream.visits import Window

WindowDays = float | Literal["all"] | None
# Cameras' clocks drift; a sighting this far ahead is not yet dated in the future.
CLOCK_SLACK = 5 * MINUTE
_MOST_DAYS_SHOWN = 92
_DAYS_BACK = {"today": 0, "yesterday": 1}


def choose_window(session: Session, until: date | str | None = None, days: WindowDays = None) -> Window:
    """So many days up to `until`, or else up to the newest sighting. Raises UsageError if either cannot be read."""
    end = None if until is None else end_of(session, until)
    if days == "all":
        return Window(None, end)
    length = session.settings.window_days if days is None else days
    if not isinstance(length, int | float) or not 0 < length <= MOST_DAYS:
        raise UsageError(f"the window is a number of days above 0 and up to {MOST_DAYS}, or 'all', not {days!r}")
    if end is None:
        now = session.clock()
        # If every clock is ahead, their own window says more than an empty one.
        end = session.store.newest_capture(now + CLOCK_SLACK) or session.store.newest_capture(END_OF_TIME) or now
    return Window(end - round(length * DAY), end)


def days_of(session: Session, window: Window) -> list[date]:
    """The days that a bounded window touches, or the last of them."""
    assert window.start is not None and window.end is not None
    first = session.local(window.start + 1).date()
    last = session.local(window.end).date()
    return [last - timedelta(days=back) for back in reversed(range(min((last - first).days + 1, _MOST_DAYS_SHOWN)))]


def read_day(session: Session, given: date | str) -> date:
    """Read a day of the site: a date, 'today' or 'yesterday'. Raises UsageError if it is none of those."""
    if isinstance(given, datetime):
        raise UsageError("a day is a date with no time")
    text = str(given).strip().lower()
    if text in _DAYS_BACK:
        return session.local(session.clock()).date() - timedelta(days=_DAYS_BACK[text])
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise UsageError(f"{given!r} is not a day; write it like 2025-03-03, today or yesterday") from None
    if not 1901 <= day.year < 9000:
        raise UsageError(f"the year of {given} is out of range")
    return day


def day_window(session: Session, day: date) -> Window:
    # First, since it refuses a year so early that there is no day before.
    end = end_of(session, day)
    return Window(end_of(session, day - timedelta(days=1)), end)


def day_bounds(session: Session, day: date) -> tuple[Time, Time]:
    """The day's first moment, and the next day's."""
    window = day_window(session, day)
    assert window.start is not None and window.end is not None
    return window.start + 1, window.end + 1


def end_of(session: Session, until: date | str) -> Time:
    """A date with no time means the whole of that day."""
    if isinstance(until, str):
        with suppress(ValueError):
            until = date.fromisoformat(until.strip())
    if not isinstance(until, str | datetime):
        until = datetime.combine(until, time.max.replace(fold=1), session.settings.timezone)
    return parse_time(until, session.settings.timezone)
