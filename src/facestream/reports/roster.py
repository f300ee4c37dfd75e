"""The visits of everyone who could be flagged, held in memory by a server so that a page of them comes at once."""

import threading
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from facestream.chunks import in_chunks
from facestream.crossings import Crossing
from facestream.people.marks import Mark, MarksInMemory
from facestream.records import PersonId
from facestream.reports.day_list import DayChoice, claims_for
from facestream.reports.flag_index import flag_candidates
from facestream.reports.flags import claim_of, under_rule
from facestream.reports.timelines import timelines_of
from facestream.reports.weigher import Claim, Weigher
from facestream.reports.weighing import Scales, Weighed, scales_of
from facestream.rules import Flag, Rulebook
from facestream.session.session import Session
from facestream.session.windows import choose_window, day_window, read_day
from facestream.store.clock_record import LARGEST_STEP
from facestream.store.contract import Presence, Timeline
from facestream.store.following import follow
from facestream.times import END_OF_TIME, Time
from facestream.visits import Timed, Window

# While the crowd is within this factor of the one that was weighed for, a page does not wait for the new weights.
_CROWD_DRIFT = 1.2
# Weighing holds Python's lock, so in the background it leaves gaps for pages and events.
_WEIGHED_AT_A_STRETCH = 20
_REST_SECONDS = 0.02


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
    met: list[Flag]
    """Not yet weighed."""
    unmarked_claim: Claim | None
    """Kept, since a page asks for that of every regular."""

    def claim(self, mark: Mark | None) -> Claim | None:
        return claim_of(self.person, self.crossings, self.met, mark) if mark else self.unmarked_claim


class Meeting(NamedTuple):
    """Those who meet a rule, in no order. Somebody can be in both lists, under different rules."""

    flagged: list[Counted]
    to_check: list[Counted]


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
            met = self._rulebook.flags(crossings)
            claim = claim_of(self.person, crossings, met, None)
            self._last = within, Counted(-len(visits), first_seen, self.person, visits, crossings, met, claim)
        return self._last[1]


class Roster:
    """The regulars: everyone whose retained crossings meet a rule, in whichever window.

    It follows the journal, the store's horizon and the rules, and remembers how their rules weigh, and everyone's
    marks. Threads share it.
    """

    def __init__(self) -> None:
        self._regulars: dict[PersonId, Regular] = {}
        self._marks: MarksInMemory | None = None
        self._reached: int | None = None
        self._horizon = -END_OF_TIME
        self._rulebook: Rulebook | None = None
        self._weighers: list[Weigher] = []
        """The one in use, and after it any that is being filled for another size of crowd."""
        self._filled: tuple[Weigher, date] | None = None
        """The one that has weighed everyone, and the day whose morning list it has weighed too."""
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
                touched = set[PersonId]().union(*(commit.touched for commit in commits))
                self._reread(session, touched)
                if self._marks:
                    named = (person for commit in commits for person in (*commit.corrected, *commit.erased))
                    self._marks.reread(session.store, touched.union(named))
                self._reached = reached

    def marks(self, session: Session) -> dict[PersonId, Mark]:
        """Return the marks in force. That of someone with no sighting left may linger here after it has expired."""
        self.follow_journal(session)
        with self._lock:
            self._marks = self._marks or MarksInMemory(session.store)
            return self._marks.in_force(session.clock())

    def meeting_a_rule(
        self, session: Session, window: Window, marks: dict[PersonId, Mark], rule: str | None = None
    ) -> Meeting:
        """Return those who meet a rule in the window that no mark lifts: any rule, or the one that is named."""
        counts = self._claims(session, window, marks)
        meeting = Meeting([], [])
        for claim, weighed in self._weigh(session, list(counts)).items():
            if weighed.flags and (rule is None or under_rule(weighed.flags, rule)):
                meeting.flagged.append(counts[claim])
            if weighed.to_check and under_rule(weighed.to_check, rule):
                meeting.to_check.append(counts[claim])
        return meeting

    def weigh(self, session: Session, claims: Sequence[Claim]) -> dict[Claim, Weighed]:
        """Weigh claims, reading only those people who have changed since they were last weighed."""
        self.follow_journal(session)
        return self._weigh(session, claims)

    def weigh_ahead(self, session: Session, stopping: threading.Event) -> None:
        """For a background thread: weigh everyone whenever the scales or the day change, so that no page has to."""
        if not self._regulars:
            return
        scales = scales_of(session)
        with self._lock:
            weigher = self._weigher_for(scales)
            if weigher.scales != scales:
                weigher = Weigher(scales)
                self._weighers[1:] = [weigher]
        yesterday = read_day(session, "yesterday")
        if self._filled == (weigher, yesterday):
            return
        marks = self.marks(session)
        claims = list(self._claims(session, choose_window(session), marks))
        claims += claims_for(session, DayChoice(yesterday), self.crossed_on(session, yesterday), marks)
        for group in in_chunks(claims, _WEIGHED_AT_A_STRETCH):
            weigher.weigh(session.store, group)
            if stopping.wait(_REST_SECONDS):
                return
        with self._lock:
            self._filled = weigher, yesterday
            if weigher in self._weighers:
                self._weighers = [weigher]

    def crossed_on(self, session: Session, day: date) -> Iterator[Timeline]:
        """Read afresh the regulars with a crossing that began on the day."""
        window = day_window(session, day)
        self.follow_journal(session)
        with self._lock:
            people = [person for person, regular in self._regulars.items() if _any_in(regular.crossings, window)]
        return timelines_of(session.store, people)

    def _claims(self, session: Session, window: Window, marks: dict[PersonId, Mark]) -> dict[Claim, Counted]:
        self.follow_journal(session)
        with self._lock:
            counts = [regular.counted(window) for regular in self._regulars.values()]
        return {claim: count for count in counts if (claim := count.claim(marks.get(count.person)))}

    def _weigh(self, session: Session, claims: Sequence[Claim]) -> dict[Claim, Weighed]:
        if not claims:
            return {}
        scales = scales_of(session)
        with self._lock:
            weigher = self._weigher_for(scales)
        return weigher.weigh(session.store, claims)

    def _weigher_for(self, scales: Scales) -> Weigher:
        if not self._weighers or not _are_close(self._weighers[0].scales, scales):
            self._weighers = [Weigher(scales)]
        return self._weighers[0]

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
        self._marks = None
        self._weighers = []
        self._rulebook = session.rulebook
        self._add(session, flag_candidates(session))
        self._reached = position

    def _reread(self, session: Session, people: Collection[PersonId]) -> None:
        timelines = session.store.timelines_of(people)
        for person in people:
            self._regulars.pop(person, None)
        for weigher in self._weighers:
            weigher.forget(people)
        self._add(session, timelines)

    def _add(self, session: Session, timelines: Iterable[Timeline]) -> None:
        rulebook = session.rulebook
        for timeline in timelines:
            if rulebook.flags(rulebook.crossings(timeline.presences)):
                self._regulars[timeline.person] = Regular(timeline, rulebook)


def _are_close(one: Scales, other: Scales) -> bool:
    """Whether they differ only in the size of the crowd, and by little."""
    fewer, more = sorted((one.odds.people, other.odds.people))
    return more <= fewer * _CROWD_DRIFT and replace(one, odds=replace(one.odds, people=other.odds.people)) == other


def _any_in(stretches: Sequence[Timed], window: Window) -> bool:
    return any(map(window.holds, stretches))
