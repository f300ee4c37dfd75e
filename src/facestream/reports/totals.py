"""Visits by hour and day, in the site's zone."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from facestream.records import PersonId
from facestream.reports.roster import Counted, Roster
from facestream.session.session import Session
from facestream.session.windows import choose_window, days_of, end_of
from facestream.store.contract import SMALL_SITE
from facestream.store.tallies import QUARTER, tally


@dataclass(frozen=True)
class HourTotal:
    start: datetime
    visits: int


@dataclass(frozen=True)
class DayTotal:
    day: date
    visits: int
    hours: list[HourTotal]
    """23 or 25 on a day when the clocks change."""


@dataclass(frozen=True)
class Totals:
    days: list[DayTotal]
    """Each day that the window touches, whole, and the last 92 at most."""
    flagged: int
    unreviewed: int
    """Of the people who are flagged, those with no mark."""
    to_check: int
    """The people who meet a rule only through a doubtful link."""


def make_totals(session: Session, roster: Roster, camera: str | None) -> Totals:
    """Total the window's visits and flags, for one camera or, with None, for all.

    A visit counts for the hour and the camera at which it began.
    """
    window = choose_window(session)
    marks = roster.marks(session)
    shown = days_of(session, window)
    first_moment = end_of(session, shown[0] - timedelta(days=1)) + 1
    last_moment = end_of(session, shown[-1])
    quarters = range(first_moment // QUARTER, last_moment // QUARTER + 1)
    days = _hours_by_day(session, quarters, _visits(session, quarters, camera))
    meeting = roster.meeting_a_rule(session, window, marks)
    flagged = _seen_by(camera, meeting.flagged)
    return Totals(
        [DayTotal(day, sum(hour.visits for hour in hours), hours) for day, hours in days.items()],
        len(flagged),
        sum(person not in marks for person in flagged),
        len(_seen_by(camera, meeting.to_check)),
    )


def _seen_by(camera: str | None, counts: list[Counted]) -> list[PersonId]:
    return [own.person for own in counts if camera is None or any(camera in visit.cameras for visit in own.visits)]


def _hours_by_day(session: Session, quarters: range, visits: dict[int, int]) -> dict[date, list[HourTotal]]:
    """Add up the visits of quarters of an hour into the site's own hours, which need not begin with those of UTC."""
    days = dict[date, list[HourTotal]]()
    for quarter in quarters:
        start = session.local(quarter * QUARTER)
        hours = days.setdefault(start.date(), [])
        if not hours or start.minute == 0:
            hours.append(HourTotal(start, 0))
        hours[-1] = HourTotal(hours[-1].start, hours[-1].visits + visits.get(quarter, 0))
    return days


def _visits(session: Session, quarters: range, camera: str | None) -> dict[int, int]:
    """Count visits by the quarter of an hour in which they began, from the store's tallies if those will do."""
    store = session.store
    # The tallies include what is hidden until it is deleted. Only a small site can do without them.
    is_outdated = store.count_people() <= SMALL_SITE and store.expired(1)
    gap = session.settings.visit_gap
    if gap == store.summary_gap and not is_outdated:
        return store.tallies(quarters[0], quarters[-1], camera)
    return Counter(
        quarter
        for timeline in store.timelines()
        for quarter, where in tally((presence[:3] for presence in timeline.presences), gap).elements()
        if camera in (None, where)
    )
