"""The visits of everyone who could be flagged, held in memory by a server so that a page of them comes at once."""

import threading
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from facestream.crossings import Crossing
from facestream.people.marks import Mark, lifts_flag
from facestream.records import PersonId
from facestream.reports.flag_index import flag_candidates
from facestream.rules import Flag, Rulebook
from facestream.session.session import Session
from facestream.store.clock_record import LARGEST_STEP
from facestream.store.contract import Presence, Timeline
from facestream.store.following import follow
from facestream.times import END_OF_TIME, Time
from facestream.visits import Timed, Window


class Passage(NamedTuple):
    """As much of a visit as the lists need."""

    start: Time
    end: Time
    cameras: tuple[str, ...]
    sightings: int


class Counted(NamedTuple):
    """A person's count in a window, with its fields in the order of ranking.

    `fewer_visits` is the number of visits negated, so that most come first.
    """

    fewer_visits: int
    first_seen: Time
    person: PersonId
    visits: list[Passage]
    crossings: list[Crossing[Presence]]
    """Without their visits."""
    flags: list[Flag]


class Regular:
    """All of one person's retained visits and crossings, in little memory, ready to be counted in any window."""

    def __init__(self, timeline: Timeline, rulebook: Rulebook) -> None:
        self.person = timeline.person
        self.first_stored = min((presence.stored for presence in timeline.presences), default=0)
        self.visits: list[Passage] = []
        self.crossings: list[Crossing[Presence]] = []
        for crossing in rulebook.crossings(timeline.presences):
            self.crossings.append(replace(crossing, visits=[]))
            for visit in crossing.visits:
                cameras = tuple(dict.fromkeys(presence.camera for presence in visit.sightings))
                self.visits.append(Passage(visit.start, visit.end, cameras, len(visit.sightings)))
        self._rulebook = rulebook
        self._starts = [visit.start for visit in self.visits]
        self._last: tuple[slice, Counted] | None = None

    def counted(self, window: Window) -> Counted:
        """Count what began in the window. The answer is reused while the window holds the same visits."""
        first = None if window.start is None else bisect_right(self._starts, window.start)
        stop = None if window.end is None else bisect_right(self._starts, window.end)
        within = slice(first, stop)
        if self._last is None or self._last[0] != within:
            visits = self.visits[within]
            crossings = [crossing for crossing in self.crossings if window.holds(crossing)]
            first_seen = visits[0].start if visits else 0
            flags = self._rulebook.flags(crossings)
            self._last = within, Counted(-len(visits), first_seen, self.person, visits, crossings, flags)
        return self._last[1]


class Roster:
    """The regulars: everyone whose retained crossings meet a rule, in whichever window.

    It follows the journal, the store's horizon and the rules. Threads share it.
    """

    def __init__(self) -> None:
        self._regulars: dict[PersonId, Regular] = {}
        self._reached: int | None = None
        self._horizon = -END_OF_TIME
        self._rulebook: Rulebook | None = None
        self._lock = threading.Lock()

    def follow_journal(self, session: Session) -> None:
        """Reread the people who have changed since the last call.

        Everyone is read the first time, when the rules change, and whenever the journal does not go back far enough.
        """
        with self._lock:
            self._follow_horizon(session)
            if self._reached is None or self._rulebook != session.rulebook:
                self._load(session)
                return
            for commits, reached, missed in follow(session.store, self._reached):
                if missed:
                    self._load(session)
                    return
                self._reread(session, set[PersonId]().union(*(commit.touched for commit in commits)))
                self._reached = reached

    def flagged(self, session: Session, window: Window, marks: dict[PersonId, Mark]) -> list[Counted]:
        """Return those who meet a rule in the window, and whose flag no mark lifts."""
        self.follow_journal(session)
        with self._lock:
            counts = [regular.counted(window) for regular in self._regulars.values()]
        return [count for count in counts if count.flags and not lifts_flag(marks.get(count.person))]

    def crossed_in(self, session: Session, window: Window) -> list[PersonId]:
        """Return the regulars with a crossing that began in the window."""
        self.follow_journal(session)
        with self._lock:
            return [person for person, regular in self._regulars.items() if _any_in(regular.crossings, window)]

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
        position = session.store.position()
        self._reached = None
        self._regulars = {}
        self._rulebook = session.rulebook
        self._add(session, flag_candidates(session))
        self._reached = position

    def _reread(self, session: Session, people: Collection[PersonId]) -> None:
        timelines = session.store.timelines_of(people)
        for person in people:
            self._regulars.pop(person, None)
        self._add(session, timelines)

    def _add(self, session: Session, timelines: Iterable[Timeline]) -> None:
        rulebook = session.rulebook
        for timeline in timelines:
            if rulebook.flags(rulebook.crossings(timeline.presences)):
                self._regulars[timeline.person] = Regular(timeline, rulebook)


def _any_in(stretches: Sequence[Timed], window: Window) -> bool:
    return any(map(window.holds, stretches))
