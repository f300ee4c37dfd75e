"""People by visits in the window."""

from bisect import insort
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from facestream.errors import UsageError
from facestream.people.marks import Mark, MarkKind, all_marks, lifts_flag
from facestream.session.session import Session
from facestream.session.windows import meets_rule
from facestream.store.contract import Rank, Timeline
from facestream.times import DAY, Time
from facestream.visits import Timed, Window, visits_of
from facestream.writer.ledger import lost_frames

_MOST_OUTSIDERS = 2000


@dataclass(frozen=True, slots=True)
class PersonCount:
    person: str
    visits: int
    sightings: int
    first_seen: datetime
    last_seen: datetime
    flagged: bool
    mark: MarkKind | None


@dataclass(frozen=True)
class Report:
    people: list[PersonCount]
    """Those asked for: most visits first, then the earliest seen."""
    start: datetime | None
    end: datetime | None
    days: float | None
    total_people: int | None
    """The totals are None where a ranking spared the store from reading everyone."""
    total_visits: int | None
    total_flagged: int | None
    visits_before: int
    visits_after: int
    outside_is_whole: bool
    """If not, there are more visits outside the window than these two say."""
    frames_lost: int


def make_report(session: Session, window: Window, min_visits: int, limit: int | None) -> Report:
    if limit is not None and limit < 0:
        raise UsageError(f"the limit cannot be negative, as {limit} is")
    tally = _Tally(session, window)
    rows = list[_Row]()
    complete = True
    for timeline in session.store.timelines(ranked=limit is not None or min_visits > 1):
        if _none_can_follow(timeline.rank, session.settings.visit_gap, rows, min_visits, limit):
            complete = False
            break
        if (row := tally.add(timeline)) and -row.fewer_visits >= min_visits:
            if limit is None:
                rows.append(row)
            else:
                insort(rows, row)
                del rows[limit:]

    outside_is_whole = True
    if not complete:
        outsiders = session.store.people_outside(window.start, window.end, _MOST_OUTSIDERS)
        tally = _Tally(session, window)
        outside_is_whole = len(outsiders) < _MOST_OUTSIDERS
        for timeline in outsiders:
            tally.add(timeline)
    return Report(
        people=[
            PersonCount(person, -visits, sightings, session.local(first), session.local(last), flagged, mark)
            for visits, first, person, last, sightings, flagged, mark in sorted(rows)
        ],
        start=None if window.start is None else session.local(window.start),
        end=None if window.end is None else session.local(window.end),
        days=None if window.start is None or window.end is None else (window.end - window.start) / DAY,
        total_people=tally.people if complete else None,
        total_visits=tally.visits if complete else None,
        total_flagged=tally.flagged if complete else None,
        visits_before=tally.before,
        visits_after=tally.after,
        outside_is_whole=outside_is_whole,
        frames_lost=lost_frames(session.store),
    )


class _Row(NamedTuple):
    """In the order of sorting."""

    fewer_visits: int
    first_seen: Time
    person: str
    last_seen: Time
    sightings: int
    flagged: bool
    mark: MarkKind | None


class _Tally:
    def __init__(self, session: Session, window: Window) -> None:
        self._session = session
        self._window = window
        self._marks = all_marks(session.store, session.clock())
        self.people = self.visits = self.flagged = self.before = self.after = 0

    def add(self, timeline: Timeline) -> _Row | None:
        visits = visits_of(timeline.presences, self._session.settings.visit_gap)
        end = self._window.end
        inside = [visit for visit in visits if self._window.holds(visit)]
        later = 0 if end is None else sum(visit.start > end for visit in visits)
        self.before += len(visits) - len(inside) - later
        self.after += later
        if not inside:
            return None
        mark = self._marks.get(timeline.person)
        flagged = flag(self._session, inside, mark)
        sightings = sum(len(visit.sightings) for visit in inside)
        self.people += 1
        self.visits += len(inside)
        self.flagged += flagged
        kind = mark.kind if mark else None
        return _Row(-len(inside), inside[0].start, timeline.person, inside[-1].end, sightings, flagged, kind)


def _none_can_follow(rank: Rank | None, gap: Time, rows: list[_Row], min_visits: int, limit: int | None) -> bool:
    """Whether everyone from this place in the store's ranking on is sure to miss the list."""
    if rank is None or gap < rank.gap:
        return False
    is_full = limit is not None and len(rows) == limit
    return rank.visits < min_visits or (is_full and (not rows or (-rank.visits, rank.first_seen) > rows[-1][:2]))


def flag(session: Session, visits: Sequence[Timed], mark: Mark | None) -> bool:
    return not lifts_flag(mark) and meets_rule(session, visits)
