"""An officer's corrections. They go through the writer, whether or not a count is running."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

from facestream.errors import FacestreamError, RefusedError, UsageError
from facestream.people.history import last_standing
from facestream.people.marks import Mark, MarkKind, held_sightings, mark_in_force
from facestream.people.recounting import is_expected_back
from facestream.records import PersonId
from facestream.reports.person import as_id, known_person, sighting_number
from facestream.reports.report import choose_window, end_of, meets_rule
from facestream.session.audit import audited
from facestream.session.session import Session
from facestream.session.writer_client import POLL_SECONDS, WriterClient
from facestream.texts import paragraph
from facestream.times import DAY, END_OF_TIME, Time
from facestream.visits import visits_of
from facestream.writer.requests import Action

LONGEST_NOTE = 2000
LONGEST_DAYS = {MarkKind.DISMISSED: 366, MarkKind.CONFIRMED: 3660}
_PURGING_SECONDS = 5
_LOG_IN_USE = "SQLite's log keeps their features until another program's long read ends"


@dataclass(frozen=True)
class Corrected:
    person: str
    other: str
    """Who was merged into `person`, or split off."""


def merge_people(session: Session, client: WriterClient, person: str, other: str) -> Corrected:
    person = known_person(session, person)
    other = known_person(session, other)
    if person == other:
        raise UsageError(f"a merge takes two different people, not {person} twice", "same_person")
    with audited(session, "merge", person, other):
        return Corrected(*_ask(session, client, Action.MERGE, person=person, other=other, by=session.actor.name))


def split_person(session: Session, client: WriterClient, person: str, sightings: Iterable[str]) -> Corrected:
    person = known_person(session, person)
    named = list(map(sighting_number, sightings))
    if not named:
        raise UsageError("name at least one visit to split off")
    with audited(session, "split", person, detail=" ".join(f"{id_:016x}" for id_ in named)) as event:
        event.people.append(_ask(session, client, Action.SPLIT, person=person, sightings=named, by=session.actor.name))
    return Corrected(*event.people)


def undo_correction(session: Session, client: WriterClient, person: str, other: str | None = None) -> Corrected:
    """The person's last merge or split. With `other`, only if it was with them."""
    person = known_person(session, person)
    if (last := last_standing(session.store, person)) is None:
        raise RefusedError(f"{person} has no merge or split to undo", "not_last")
    other = as_id(other) if other else last.other if last.person == person else last.person
    with audited(session, "undo", person, other, detail=last.kind):
        _ask(session, client, Action.UNDO, person=person, other=other)
    return Corrected(last.person, last.other)


def mark_person(
    session: Session,
    client: WriterClient,
    person: str,
    kind: MarkKind | None,
    until: date | str | None,
    note: str | None,
) -> None:
    """A person has one mark at a time; None clears it. Marked the same again, they keep a note or hold not given."""
    person = known_person(session, person)
    note = note and paragraph(note, "a note", LONGEST_NOTE)
    if kind is MarkKind.EXEMPT:
        raise UsageError("exemption comes from a list; mark them as staff, or enrol them on an exemption list")
    end = _end_of_mark(session, kind, until)
    mark = kind and Mark(kind=kind, by=session.actor.name, at=session.clock(), until=end).model_dump(mode="json")
    detail = f"{kind or 'cleared'}{f' until {session.local(end):%Y-%m-%d %H:%M}' if end else ''}"
    with audited(session, "mark", person, detail=detail):
        if kind is MarkKind.CONFIRMED:
            _require_flag(session, person)
        client.request(Action.MARK, {"person": person, "mark": mark, "note": note})


def erase_person(session: Session, client: WriterClient, person: str) -> int:
    """Returns the number of sightings erased."""
    person = _stored_person(session, person)
    with audited(session, "erase", person) as event:
        erased, entries = client.request(Action.ERASE, person)
        if not erased:
            raise RefusedError(f"nothing was erased: {person} has just been joined to another, or erased", "gone")
        event.detail = f"sightings: {erased}" + f"; watchlist entries that lost photos: {entries}" * bool(entries)
        deadline = time.monotonic() + _PURGING_SECONDS
        while not session.store.purge():
            if time.monotonic() > deadline:
                files = "HDFS" if session.settings.cluster else "the disk"
                left = f"{files} has yet to wipe some crops" if session.store.owes_deletions() else _LOG_IN_USE
                raise FacestreamError(f"{person} is erased, but {left}; every sweep tries again", "erased_in_part")
            time.sleep(POLL_SECONDS)
    return int(erased)


def _stored_person(session: Session, given: str) -> PersonId:
    """Also someone who is not shown, but would be again: once a wrong clock is put right, or a recount is resumed."""
    person = as_id(given)
    if held_sightings(session.store, person) or is_expected_back(session.store, person):
        return person
    with session.store.at_horizon(-END_OF_TIME):
        return known_person(session, person)


def _ask(session: Session, client: WriterClient, action: Action, **arguments: object) -> Any:
    return client.request(action, arguments | {"gap": session.settings.visit_gap})


def _end_of_mark(session: Session, kind: MarkKind | None, until: date | str | None) -> Time | None:
    if until is None:
        if kind is MarkKind.DISMISSED:
            raise UsageError("a flag is dismissed until a date, which is missing", "bad_until")
        return None
    if kind is None or kind not in LONGEST_DAYS:
        raise UsageError("only a confirmed or dismissed flag takes a date", "bad_until")
    end = end_of(session, until)
    if not 0 < end - session.clock() <= (LONGEST_DAYS[kind] + 1) * DAY:
        raise UsageError(
            f"the date must lie within the next {LONGEST_DAYS[kind]:,} days; {until} does not", "bad_until"
        )
    return end


def _require_flag(session: Session, person: str) -> None:
    """A hold can be changed even when the visits behind it have left the window."""
    mark = mark_in_force(session.store, person, session.clock())
    window = choose_window(session)
    visits = visits_of(session.store.sightings_of([person]), session.settings.visit_gap)
    if mark and mark.kind is MarkKind.EXEMPT:
        raise RefusedError(f"{person} is on an exemption list; remove them from it first", "exempt")
    if not (mark and mark.kind is MarkKind.CONFIRMED) and not meets_rule(session, list(filter(window.holds, visits))):
        raise RefusedError(f"{person} has too few visits to be flagged, so there is no flag to confirm", "not_flagged")
