"""The visits of everyone who could be flagged, held in memory by a server so that a page of them comes at once."""

import threading
from bisect import bisect_right
from collections.abc import Collection, Iterable
from itertools import takewhile
from typing import NamedTuple

from facestream.people.marks import Mark, lifts_flag
from facestream.records import PersonId
from facestream.session.session import Session
from facestream.store.clock_record import LARGEST_STEP
from facestream.store.contract import Timeline
from facestream.store.following import follow
from facestream.times import END_OF_TIME, Time
from facestream.visits import Window, visits_of


class Passage(NamedTuple):
    """As much of a visit as the lists need."""

    start: Time
    end: Time
    cameras: tuple[str, ...]
    sightings: int


class Counted(NamedTuple):
    """A person's visits in a window, with its fields in the order of ranking.

    `fewer_visits` is the number of visits negated, so that most come first.
    """

    fewer_visits: int
    first_seen: Time
    person: PersonId
    visits: list[Passage]
    meets_rule: bool


class Regular:
    """All of one person's retained visits, ready to be counted in any window."""

    def __init__(self, timeline: Timeline, gap: Time) -> None:
        self.person = timeline.person
        self.first_stored = min((presence.stored for presence in timeline.presences), default=0)
        self._presences = timeline.presences
        self.visits: list[Passage] = []
        for visit in visits_of(timeline.presences, gap):
            cameras = tuple(dict.fromkeys(presence.camera for presence in visit.sightings))
            self.visits.append(Passage(visit.start, visit.end, cameras, len(visit.sightings)))
        self._starts = [visit.start for visit in self.visits]
        self._last: tuple[slice, Counted] | None = None

    def counted(self, session: Session, window: Window) -> Counted:
        """Count the visits that began in the window. The answer is reused while the window holds the same visits."""
        first = None if window.start is None else bisect_right(self._starts, window.start)
        stop = None if window.end is None else bisect_right(self._starts, window.end)
        within = slice(first, stop)
        if self._last is None or self._last[0] != within:
            inside = self.visits[within]
            first_seen = inside[0].start if inside else 0
            self._last = (
                within,
                Counted(
                    -len(inside),
                    first_seen,
                    self.person,
                    inside,
                    bool(session.rulebook.count(session.rulebook.crossings(self._presences), window).flags),
                ),
            )
        return self._last[1]


class Roster:
    """The regulars: everyone with as many retained visits as a flag takes.

    It follows the journal and the store's horizon. Threads share it.
    """

    def __init__(self) -> None:
        self._regulars: dict[PersonId, Regular] = {}
        self._reached: int | None = None
        self._horizon = -END_OF_TIME
        self._lock = threading.Lock()

    def follow_journal(self, session: Session) -> None:
        """Reread the people who have changed since the last call.

        Everyone is read the first time, and whenever the journal no longer goes back far enough.
        """
        with self._lock:
            self._follow_horizon(session)
            if self._reached is None:
                self._load(session)
                return
            for commits, reached, missed in follow(session.store, self._reached):
                if missed:
                    self._load(session)
                    return
                self._reread(session, set[PersonId]().union(*(commit.touched for commit in commits)))
                self._reached = reached

    def regulars(self, session: Session, window: Window) -> list[Counted]:
        """Return everyone with as many visits in the window as a flag takes. They rank before all others."""
        self.follow_journal(session)
        with self._lock:
            counts = [regular.counted(session, window) for regular in self._regulars.values()]
        return [count for count in counts if len(count.visits) >= session.settings.flag_visits]

    def flagged(self, session: Session, window: Window, marks: dict[PersonId, Mark]) -> list[Counted]:
        """Return those who meet the rule in the window, and whose flag no mark lifts."""
        return [
            count
            for count in self.regulars(session, window)
            if count.meets_rule and not lifts_flag(marks.get(count.person))
        ]

    def _follow_horizon(self, session: Session) -> None:
        """Reread those whose sightings have begun to expire, or have everyone reread if the clock has gone back.

        Sightings are hidden before the journal tells of their deletion, and come back if the clock was wrong.
        """
        horizon = session.store.horizon()
        if horizon < self._horizon - LARGEST_STEP:
            self._reached = None
        elif expired := [regular.person for regular in self._regulars.values() if regular.first_stored <= horizon]:
            self._reread(session, expired)
        self._horizon = horizon

    def _load(self, session: Session) -> None:
        def could_be_flagged(timeline: Timeline) -> bool:
            rank = timeline.rank
            return rank is None or session.settings.visit_gap < rank.gap or rank.visits >= session.settings.flag_visits

        position = session.store.position()
        self._reached = None
        self._regulars = {}
        self._add(session, takewhile(could_be_flagged, session.store.timelines(ranked=True)))
        self._reached = position

    def _reread(self, session: Session, people: Collection[PersonId]) -> None:
        timelines = session.store.timelines_of(people)
        for person in people:
            self._regulars.pop(person, None)
        self._add(session, timelines)

    def _add(self, session: Session, timelines: Iterable[Timeline]) -> None:
        needed = session.settings.flag_visits
        for timeline in timelines:
            if len(timeline.presences) >= needed:
                regular = Regular(timeline, session.settings.visit_gap)
                if len(regular.visits) >= needed:
                    self._regulars[regular.person] = regular
