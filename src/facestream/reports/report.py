"""People by visits in the window."""

from bisect import insort
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from facestream.chunks import in_chunks
from facestream.errors import NotFoundError, UsageError
from facestream.people.marks import Mark, MarkKind, all_marks
from facestream.records import PersonId
from facestream.reports.flag_index import flag_candidates
from facestream.reports.flags import CheckRecord, FlagRecord, claim_of, flag_fields, under_rule
from facestream.reports.weigher import Claim, Weigh, weigh_claims
from facestream.reports.weighing import NOTHING_MET, Weighed
from facestream.rules import Count
from facestream.session.session import Session
from facestream.store.contract import Presence, Rank, Timeline
from facestream.times import DAY, Time
from facestream.visits import Window
from facestream.writer.ledger import lost_frames

_MOST_OUTSIDERS = 2000
# Weighing is most of what a list costs. Beyond so many people, a full list does not wait for its totals.
_MOST_WEIGHED_FOR_TOTALS = 500
_WEIGHED_AT_ONCE = 100


@dataclass(frozen=True, slots=True)
class PersonCount:
    """One person's row of a report. The numbers and times are of their visits in the window."""

    person: str
    visits: int
    sightings: int
    first_seen: datetime
    last_seen: datetime
    flagged: bool
    mark: MarkKind | None
    crossings: int
    entries: int
    exits: int
    rules: list[str]
    """The names of those under which they are flagged."""
    flags: list[FlagRecord]
    """The same, each with its time and confidence."""
    confidence: float | None
    """That of the surest rule that they meet. None if they meet none, or a mark lifts it."""
    to_check: list[CheckRecord]
    """The rules that they meet only through a doubtful link."""


@dataclass(frozen=True)
class Report:
    """The people with visits in a window, and the totals of that window."""

    people: list[PersonCount]
    """Those asked for: most visits first, then the earliest seen."""
    start: datetime | None
    end: datetime | None
    days: float | None
    total_people: int | None
    """The totals are None where a ranking, or the index of flags, spared the store from reading everyone."""
    total_visits: int | None
    total_flagged: int | None
    total_to_check: int | None
    total_meeting_a_rule: int | None
    """In a list of the flagged or of those to check: everyone who is either, under any rule."""
    visits_before: int
    visits_after: int
    outside_is_whole: bool
    """If not, there are more visits outside the window than these two say."""
    frames_lost: int


class Row(NamedTuple):
    """A person's count, with its fields in the order of sorting. Visits are negated, so that most come first."""

    negated_visits: int
    first_seen: Time
    person: str
    last_seen: Time
    sightings: int
    crossings: int
    entries: int
    exits: int
    claim: Claim | None
    mark: MarkKind | None

    @staticmethod
    def of(person: str, count: Count[Presence], mark: Mark | None) -> "Row":
        """The count must hold a visit."""
        visits = count.visits
        return Row(
            negated_visits=-len(visits),
            first_seen=visits[0].start,
            person=person,
            last_seen=visits[-1].end,
            sightings=sum(len(visit.sightings) for visit in visits),
            crossings=len(count.crossings),
            entries=len(count.entries),
            exits=len(count.exits),
            claim=claim_of(person, count.crossings, count.flags, mark),
            mark=mark.kind if mark else None,
        )

    def weighed(self, weights: Mapping[Claim, Weighed]) -> Weighed:
        return weights[self.claim] if self.claim else NOTHING_MET

    def described(self, session: Session, weighed: Weighed) -> dict[str, Any]:
        """The fields of its `PersonCount`."""
        return {
            "person": self.person,
            "visits": -self.negated_visits,
            "sightings": self.sightings,
            "first_seen": session.local(self.first_seen),
            "last_seen": session.local(self.last_seen),
            "mark": self.mark,
            "crossings": self.crossings,
            "entries": self.entries,
            "exits": self.exits,
            **flag_fields(session, weighed),
        }


def make_report(
    session: Session,
    window: Window,
    min_visits: int,
    limit: int | None,
    weigh: Weigh = weigh_claims,
    marks: Mapping[PersonId, Mark] | None = None,
) -> Report:
    """List the people with at least `min_visits` in the window: the first `limit` of them, or all if that is None.

    With a limit or a minimum above 1, it stops reading as soon as the store's ranking shows that nobody else can make
    the list. The totals are then unknown. `marks` are those in force, if the caller has them. Raises UsageError if
    `limit` is negative.
    """
    check_limit(limit)
    tally = _Tally(session, window, all_marks(session.store, session.clock()) if marks is None else marks)
    rows = list[Row]()
    for timeline in session.store.timelines(ranked=limit is not None or min_visits > 1):
        if _none_can_follow(timeline.rank, session.settings.visit_gap, rows, min_visits, limit):
            return _report_of_some(session, window, rows, weigh(session, claims_of(rows)))
        row = tally.add(timeline)
        if row and -row.negated_visits >= min_visits:
            if limit is None:
                rows.append(row)
            else:
                insort(rows, row)
                del rows[limit:]
    weights = weigh(session, tally.claims)
    return replace(
        _report(session, window, rows, weights, tally),
        total_people=tally.people,
        total_visits=tally.visits,
        total_flagged=sum(bool(weighed.flags) for weighed in weights.values()),
        total_to_check=sum(bool(weighed.to_check) for weighed in weights.values()),
    )


def make_flagged_report(
    session: Session, window: Window, rule: str | None, min_visits: int, limit: int | None, *, to_check: bool = False
) -> Report:
    """The same for those who are flagged, or else those to check, under any rule or under the one that is named.

    Where many meet a rule, it stops weighing once the list is full, and the totals are then unknown. A limit of 0 asks
    for the totals alone.
    """
    check_limit(limit)
    tally = _Tally(session, window, all_marks(session.store, session.clock()))
    counted = filter(None, map(tally.add, flag_candidates(session)))
    rows = sorted(row for row in counted if row.claim and -row.negated_visits >= min_visits)
    enough = limit if limit and len(rows) > _MOST_WEIGHED_FOR_TOTALS else len(rows)
    weights: dict[Claim, Weighed] = {}
    flagged = list[Row]()
    doubtful = list[Row]()
    chosen = doubtful if to_check else flagged
    for group in in_chunks(rows, _WEIGHED_AT_ONCE):
        weights |= weigh_claims(session, claims_of(group))
        flagged += (row for row in group if under_rule(row.weighed(weights).flags, rule))
        doubtful += (row for row in group if under_rule(row.weighed(weights).to_check, rule))
        if len(chosen) >= enough:
            break
    report = replace(_report_of_some(session, window, chosen[:limit], weights), total_meeting_a_rule=len(rows))
    if len(weights) < len(rows):
        return report
    return replace(report, total_flagged=len(flagged), total_to_check=len(doubtful))


def claims_of(rows: Iterable[Row]) -> list[Claim]:
    return [row.claim for row in rows if row.claim]


def check_limit(limit: int | None) -> None:
    if limit is not None and limit < 0:
        raise UsageError(f"the limit cannot be negative, as {limit} is")


def require_store(session: Session) -> None:
    """Raise NotFoundError where nothing was ever counted. A mistyped folder must not read as 'nobody is flagged'."""
    if not session.store.position() and not session.store.count_people():
        place = session.settings.place
        raise NotFoundError(f"there is no store in {place}, or nothing has been counted into it", "no_store")


def window_facts(session: Session, window: Window) -> dict[str, Any]:
    """The `start`, `end` and `days` of a report."""
    return {
        "start": None if window.start is None else session.local(window.start),
        "end": None if window.end is None else session.local(window.end),
        "days": None if window.start is None or window.end is None else (window.end - window.start) / DAY,
    }


def _report(
    session: Session, window: Window, rows: list[Row], weights: Mapping[Claim, Weighed], tally: "_Tally"
) -> Report:
    """The caller fills in the totals that it knows."""
    return Report(
        people=[PersonCount(**row.described(session, row.weighed(weights))) for row in sorted(rows)],
        **window_facts(session, window),
        total_people=None,
        total_visits=None,
        total_flagged=None,
        total_to_check=None,
        total_meeting_a_rule=None,
        visits_before=tally.before,
        visits_after=tally.after,
        outside_is_whole=True,
        frames_lost=lost_frames(session.store),
    )


def _report_of_some(session: Session, window: Window, rows: list[Row], weights: Mapping[Claim, Weighed]) -> Report:
    """Not everyone was read, so those with visits outside the window are asked for separately."""
    outsiders = session.store.people_outside(window.start, window.end, _MOST_OUTSIDERS)
    tally = _Tally(session, window, marks={})
    for timeline in outsiders:
        tally.add(timeline)
    return replace(_report(session, window, rows, weights, tally), outside_is_whole=len(outsiders) < _MOST_OUTSIDERS)


class _Tally:
    """The running totals of the people who have been read."""

    def __init__(self, session: Session, window: Window, marks: Mapping[PersonId, Mark]) -> None:
        self._session = session
        self._window = window
        self._marks = marks
        self.people = 0
        self.visits = 0
        self.claims: list[Claim] = []
        self.before = 0
        self.after = 0

    def add(self, timeline: Timeline) -> Row | None:
        """Add a person to the totals. Returns their row, or None if they have no visit in the window."""
        rulebook = self._session.rulebook
        crossings = rulebook.crossings(timeline.presences)
        count = rulebook.count(crossings, self._window)
        inside = count.visits
        visits = [visit for crossing in crossings for visit in crossing.visits]
        end = self._window.end
        later = 0 if end is None else sum(visit.start > end for visit in visits)
        self.before += len(visits) - len(inside) - later
        self.after += later
        if not inside:
            return None
        row = Row.of(timeline.person, count, self._marks.get(timeline.person))
        self.people += 1
        self.visits += len(inside)
        if row.claim:
            self.claims.append(row.claim)
        return row


def _none_can_follow(rank: Rank | None, gap: Time, rows: list[Row], min_visits: int, limit: int | None) -> bool:
    """Whether everyone from this place in the store's ranking on is sure to miss the list."""
    if rank is None or gap < rank.gap:
        return False
    if rank.visits < min_visits:
        return True
    is_full = limit is not None and len(rows) == limit
    if not is_full:
        return False
    # A full list is empty only if the limit is 0.
    return not rows or (-rank.visits, rank.first_seen) > (rows[-1].negated_visits, rows[-1].first_seen)
