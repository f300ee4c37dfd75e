"""The morning list: who crossed on one day, judged on the window up to that day's end."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

from facestream.cameras.outages import Outage, has_footage, outages_on
from facestream.errors import NotFoundError
from facestream.gates.lookup import documents_of
from facestream.people.marks import Mark, all_marks, confirmed_by, newest_notes
from facestream.records import PersonId, SightingId
from facestream.reports.flags import check_rule, under_rule
from facestream.reports.report import PersonCount, Row, check_limit, claims_of, require_store, window_facts
from facestream.reports.timelines import in_groups
from facestream.reports.weigher import Claim, Weigh, weigh_claims
from facestream.reports.weighing import NOTHING_MET, Weighed
from facestream.rules import Count, Counted
from facestream.session.session import Session
from facestream.session.windows import WindowDays, choose_window, day_window
from facestream.store.contract import Presence, Timeline
from facestream.times import END_OF_TIME
from facestream.visits import Window
from facestream.words import Phrase, phrase
from facestream.writer.ledger import expired_until, lost_frames


@dataclass(frozen=True)
class DayChoice:
    """Whom to list of those who crossed on `day`."""

    day: date
    flagged: bool = True
    rule: str | None = None
    """Only those who are flagged under this rule."""
    window: WindowDays = None
    min_visits: int = 1

    @property
    def is_of_flagged(self) -> bool:
        return self.flagged or self.rule is not None

    def details(self) -> list[Phrase | str]:
        """For the audit log."""
        return [str(self.day), self.rule or phrase("list.flagged" if self.flagged else "list.everyone")]


@dataclass(frozen=True, slots=True)
class DayRow(PersonCount):
    crop: str
    """The id of their best sighting in the window."""
    new: bool
    """Whether they are flagged under a rule under which they were not the day before."""
    entry_times: list[datetime]
    exit_times: list[datetime]
    crossing_times: list[datetime]
    """All three are of the whole window. The crossings include the entries and exits."""
    counted: list[Counted]
    """Which of those their rules count, and so which to show."""
    documents: list[str]
    note: str


@dataclass(frozen=True)
class DayList:
    day: date
    outages: list[Outage]
    people: list[DayRow]
    """New flags first, then the other flags. Within each, most crossings first."""
    total: int
    """Of everyone chosen, and not only of those who are listed."""
    total_flagged: int
    total_new: int
    to_check: list[DayRow]
    """Those who meet a rule only through a doubtful link, the likeliest first. Some may be in `people` too."""
    total_to_check: int
    start: datetime | None
    end: datetime | None
    days: float | None
    frames_lost: int
    expired_until: datetime | None
    """Set if sightings that the list is judged on have expired. A flag may then be missing, or pass for new."""

    @property
    def shown(self) -> list[PersonId]:
        """Everyone who has a row, for the audit log."""
        return list(dict.fromkeys(row.person for row in (*self.people, *self.to_check)))


class _Crossed(NamedTuple):
    """Somebody who crossed on the day, before their rules are weighed."""

    row: Row
    counted: Count[Presence]
    before: Claim | None
    """If they met a rule the day before too."""


class _Chosen(NamedTuple):
    """Its fields are in the order of sorting."""

    is_old: bool
    is_unflagged: bool
    negated_crossings: int
    row: Row
    counted: Count[Presence]
    weighed: Weighed


def check_choice(session: Session, choice: DayChoice) -> None:
    """Raise unless there is something to judge: an empty list must mean that nobody is flagged."""
    check_rule(session, choice.rule)
    require_store(session)
    if has_footage(session, choice.day):
        return
    newest = session.store.newest_capture(session.clock())
    advice = f"the newest sighting is of {session.local(newest):%Y-%m-%d}" if newest else "count it with 'run'"
    raise NotFoundError(f"{session.settings.place} has no footage of {choice.day}; {advice}", "no_footage")


def make_day_list(
    session: Session,
    choice: DayChoice,
    candidates: Iterable[Timeline],
    offset: int,
    limit: int | None,
    *,
    to_check_offset: int = 0,
    with_documents: bool = True,
    weigh: Weigh = weigh_claims,
    marks: Mapping[PersonId, Mark] | None = None,
) -> DayList:
    """List those of the candidates whom the choice names: `limit` of them from `offset` on, or all if that is None.

    Those to check have an offset of their own. `marks` are those in force, if the caller has them.
    """
    check_limit(limit)
    window = choose_window(session, choice.day, choice.window)
    if marks is None:
        marks = all_marks(session.store, session.clock())
    crossed = list(_crossed(session, choice, candidates, marks))
    weights = weigh(session, _claims(crossed))
    judged = sorted((_judge(person, choice.rule, weights) for person in crossed), key=lambda person: person[:4])
    chosen = [person for person in judged if not (choice.is_of_flagged and person.is_unflagged)]
    doubtful = [person for person in judged if under_rule(person.weighed.to_check, choice.rule)]
    doubtful.sort(key=lambda person: -max(met.confidence for met in person.weighed.to_check))
    return DayList(
        day=choice.day,
        outages=outages_on(session, choice.day),
        people=_rows(session, chosen[offset:][:limit], window, marks, with_documents),
        total=len(chosen),
        total_flagged=sum(not person.is_unflagged for person in chosen),
        total_new=sum(not person.is_old for person in chosen),
        to_check=_rows(session, doubtful[to_check_offset:][:limit], window, marks, with_documents),
        total_to_check=len(doubtful),
        **window_facts(session, window),
        frames_lost=lost_frames(session.store),
        expired_until=_expired_within(session, _window_before(session, choice)),
    )


def claims_for(
    session: Session, choice: DayChoice, candidates: Iterable[Timeline], marks: Mapping[PersonId, Mark]
) -> list[Claim]:
    """Return what that list would weigh, for a server that does so ahead."""
    return _claims(list(_crossed(session, choice, candidates, marks)))


def _claims(crossed: Sequence[_Crossed]) -> list[Claim]:
    return claims_of(person.row for person in crossed) + [person.before for person in crossed if person.before]


def _window_before(session: Session, choice: DayChoice) -> Window:
    return choose_window(session, choice.day - timedelta(days=1), choice.window)


def _expired_within(session: Session, window: Window) -> datetime | None:
    until = expired_until(session.store)
    return session.local(until) if until is not None and until > (window.start or -END_OF_TIME) else None


def _crossed(
    session: Session, choice: DayChoice, candidates: Iterable[Timeline], marks: Mapping[PersonId, Mark]
) -> Iterator[_Crossed]:
    rulebook = session.rulebook
    day = day_window(session, choice.day)
    window = choose_window(session, choice.day, choice.window)
    window_before = _window_before(session, choice)
    for person, presences, _ in candidates:
        crossings = rulebook.crossings(presences)
        if not any(map(day.holds, crossings)):
            continue
        count = rulebook.count(crossings, window)
        if len(count.visits) < max(choice.min_visits, 1):
            continue
        mark = marks.get(person)
        row = Row.of(person, count, mark)
        if row.claim:
            earlier = list(filter(window_before.holds, crossings))
            # A flag that an officer has made of one to check since then is new.
            confirmed = confirmed_by(mark)
            confirmed_then = confirmed if confirmed and confirmed.at <= (day.start or 0) else None
            yield _Crossed(row, count, Claim.of(person, earlier, confirmed_then) if rulebook.flags(earlier) else None)
        elif not choice.is_of_flagged:
            yield _Crossed(row, count, None)


def _judge(person: _Crossed, rule: str | None, weights: Mapping[Claim, Weighed]) -> _Chosen:
    weighed = person.row.weighed(weights)
    before = weights[person.before] if person.before else NOTHING_MET
    rules = {flag.rule for flag in under_rule(weighed.flags, rule)}
    is_old = rules <= {flag.rule for flag in before.flags}
    return _Chosen(is_old, not rules, -len(person.counted.crossings), person.row, person.counted, weighed)


def _rows(
    session: Session, chosen: Sequence[_Chosen], window: Window, marks: Mapping[PersonId, Mark], with_documents: bool
) -> list[DayRow]:
    """Make the rows, leaving out anyone who has been erased or merged meanwhile."""
    people = [person.row.person for person in chosen]
    best = _best_sightings(session, people, window)
    notes = newest_notes(session.store, people, marks)
    documents = documents_of(session, people) if with_documents else {}
    return [
        DayRow(
            **row.described(session, weighed),
            crop=f"{best[row.person]:016x}",
            new=not is_old,
            entry_times=[session.local(entry.start) for entry in count.entries],
            exit_times=[session.local(exit_.start) for exit_ in count.exits],
            counted=_counted(weighed, count),
            crossing_times=[session.local(crossing.start) for crossing in count.crossings],
            documents=documents.get(row.person, []),
            note=notes.get(row.person, ""),
        )
        for is_old, _, _, row, count, weighed in chosen
        if row.person in best
    ]


def _counted(weighed: Weighed, count: Count[Presence]) -> list[Counted]:
    of_rules = list(dict.fromkeys(met.rule.counts for met in (*weighed.flags, *weighed.to_check)))
    return of_rules or [Counted.ENTRIES if count.entries else Counted.CROSSINGS]


def _best_sightings(session: Session, people: Sequence[PersonId], window: Window) -> dict[PersonId, SightingId]:
    best: dict[PersonId, SightingId] = {}
    for group in in_groups(people):
        best |= session.store.best_sightings(group, window.start or -END_OF_TIME, window.end or END_OF_TIME)
    return best
