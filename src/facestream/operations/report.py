"""People by visits in the window."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Literal

from facestream.errors import UsageError
from facestream.identity.visits import Seen, Visit, Window, is_flagged, visits_of
from facestream.operations.context import Context
from facestream.times import DAY, MINUTE, Time, parse_time

WindowDays = float | Literal["all"] | None
# Cameras' clocks drift; a sighting this far ahead is not yet dated in the future.
_CLOCK_SLACK = 5 * MINUTE
_MOST_DAYS = 36_500


@dataclass(frozen=True, slots=True)
class PersonCount:
    person: str
    visits: int
    sightings: int
    first_seen: datetime
    last_seen: datetime
    flagged: bool


@dataclass(frozen=True)
class Report:
    people: list[PersonCount]
    """Those asked for: most visits first, then the earliest seen."""
    start: datetime | None
    end: datetime | None
    days: float | None
    total_people: int
    total_visits: int
    total_flagged: int
    visits_before: int
    visits_after: int


def choose_window(context: Context, until: date | str | None = None, days: WindowDays = None) -> Window:
    end = None if until is None else _end_of(context, until)
    if days == "all":
        return Window(None, end)
    length = context.settings.window_days if days is None else days
    if not isinstance(length, int | float) or not 0 < length <= _MOST_DAYS:
        raise UsageError(f"the window is a number of days above 0 and up to {_MOST_DAYS}, or 'all', not {days!r}")
    if end is None:
        now = context.clock()
        end = context.store.newest_capture(now + _CLOCK_SLACK) or now
    return Window(end - round(length * DAY), end)


def make_report(context: Context, window: Window, min_visits: int, limit: int | None) -> Report:
    if limit is not None and limit < 0:
        raise UsageError(f"the limit cannot be negative, as {limit} is")
    people, total_people, total_visits, total_flagged, before, after = [], 0, 0, 0, 0, 0
    for person, presences in context.store.timelines():
        visits = visits_of(presences, context.settings.visit_gap)
        inside = [visit for visit in visits if window.holds(visit)]
        later = sum(visit.start > window.end for visit in visits) if window.end is not None else 0
        before, after = before + len(visits) - len(inside) - later, after + later
        if inside:
            flagged = flag(context, inside)
            total_people, total_visits = total_people + 1, total_visits + len(inside)
            total_flagged += flagged
            if len(inside) >= min_visits:
                sightings = sum(len(visit.sightings) for visit in inside)
                people.append((-len(inside), inside[0].start, person, inside[-1].end, sightings, flagged))
    return Report(
        people=[
            PersonCount(person, -visits, sightings, context.local(first), context.local(last), flagged)
            for visits, first, person, last, sightings, flagged in sorted(people)[:limit]
        ],
        start=None if window.start is None else context.local(window.start),
        end=None if window.end is None else context.local(window.end),
        days=None if window.start is None or window.end is None else (window.end - window.start) / DAY,
        total_people=total_people,
        total_visits=total_visits,
        total_flagged=total_flagged,
        visits_before=before,
        visits_after=after,
    )


def flag(context: Context, visits: Sequence[Visit[Seen]]) -> bool:
    return is_flagged(visits, context.settings.flag_visits, context.settings.flag_spacing)


def _end_of(context: Context, until: date | str) -> Time:
    """A date with no time means the whole of that day."""
    if isinstance(until, str):
        with suppress(ValueError):
            until = date.fromisoformat(until.strip())
    if not isinstance(until, str | datetime):
        until = datetime.combine(until, time.max.replace(fold=1), context.settings.timezone)
    return parse_time(until, context.settings.timezone)
