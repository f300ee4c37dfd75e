"""An officer's corrections. They go through the writer, whether or not a count is running."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from facestream.documents.declarations import Owner
from facestream.documents.draft import Draft
from facestream.documents.ownership import current_id, owned_by
from facestream.errors import FacestreamError, RefusedError, UsageError
from facestream.people.history import history_of, last_standing
from facestream.people.lookup import as_id, known_person, sighting_number
from facestream.people.marks import Mark, MarkKind
from facestream.people.notes import Note, Outcome
from facestream.people.requests import AddNote, Merge, SetMark, Split, Undo, Unhold
from facestream.people.versions import explaining_stale_person, view_at
from facestream.records import PersonId, SightingId
from facestream.session.audit import audited
from facestream.session.session import Session
from facestream.session.windows import end_of
from facestream.session.writer_client import POLL_SECONDS, WriterClient
from facestream.texts import paragraph
from facestream.times import DAY, END_OF_TIME, Time
from facestream.words import phrase
from facestream.writer.removal import Erased
from facestream.writer.requests import Erase

LONGEST_NOTE = 2000
LONGEST_DAYS = {MarkKind.DISMISSED: 366, MarkKind.CONFIRMED: 3660}
_PURGING_SECONDS = 5
_LOG_IN_USE = "SQLite's log keeps their features until another program's long read ends"


@dataclass(frozen=True)
class Corrected:
    person: str
    other: str
    """Who was merged into `person`, or split off."""


def merge_people(
    session: Session,
    client: WriterClient,
    person: str,
    other: str,
    *,
    version: str | None = None,
    other_version: str | None = None,
) -> Corrected:
    """Make two people one.

    Raises RefusedError if both are marked or they were seen in one frame, and StaleViewError if either has changed.
    """
    person = known_person(session, person)
    other = known_person(session, other)
    if person == other:
        raise UsageError(f"a merge takes two different people, not {person} twice", "same_person")
    merge = Merge(
        person=person,
        other=other,
        by=session.actor.name,
        gap=session.settings.visit_gap,
        view=view_at(session, version),
        other_view=view_at(session, other_version),
    )
    with audited(session, "merge", person, other), explaining_stale_person(session, person, merge.view):
        return Corrected(*client.request(merge))


def split_person(
    session: Session, client: WriterClient, person: str, sightings: Iterable[str], *, version: str | None = None
) -> Corrected:
    """Make the visits that hold these sightings one new person. At least one visit must stay."""
    person = known_person(session, person)
    named = list(map(sighting_number, sightings))
    if not named:
        raise UsageError("name at least one visit to split off")
    view = view_at(session, version)
    split = Split(person=person, sightings=named, by=session.actor.name, gap=session.settings.visit_gap, view=view)
    with audited(session, "split", person, details=[_listed(named)]) as event:
        with explaining_stale_person(session, person, view):
            other = client.request(split)
        event.people.append(other)
    return Corrected(person, other)


def undo_correction(
    session: Session,
    client: WriterClient,
    person: str,
    other: str | None = None,
    *,
    release: bool = False,
    version: str | None = None,
    other_version: str | None = None,
) -> Corrected:
    """Undo the person's last merge or split. With `other`, only if it was with them.

    Without `release`, it is refused if it would delete held crops of which there is no other copy.
    """
    person = known_person(session, person)
    last = last_standing(session.store, person)
    if last is None:
        if blocked := [done.kind for done in history_of(session.store, person) if not done.undone]:
            raise RefusedError(
                f"the other side of the last {blocked[-1]} of {person} was erased, or has expired", "gone"
            )
        raise RefusedError(f"{person} has no merge or split to undo", "not_last")
    other = as_id(other) if other else min(last.people - {person})
    undo = Undo(
        person=person,
        other=other,
        gap=session.settings.visit_gap,
        release=release,
        view=view_at(session, version),
        other_view=view_at(session, other_version),
    )
    details = [phrase(f"detail.{last.kind}")]
    with audited(session, "undo", person, other, details=details), explaining_stale_person(session, person, undo.view):
        client.request(undo)
    return Corrected(last.person, last.other)


def mark_person(
    session: Session,
    client: WriterClient,
    person: str,
    kind: MarkKind | None,
    until: date | str | None,
    note: str | None,
    *,
    version: str | None = None,
    release: bool = False,
) -> None:
    """A person has one mark at a time; None clears it. Marked the same again, they keep a note or hold not given.

    Raises StaleViewError if they are no longer at `version`. Clearing a hold is refused without `release`.
    """
    person = known_person(session, person)
    note = note and paragraph(note, "a note", LONGEST_NOTE)
    if kind is MarkKind.EXEMPT:
        raise UsageError("exemption comes from a list; mark them as staff, or enrol them on an exemption list")
    end = _end_of_mark(session, kind, until)
    by = session.actor.name
    mark = Mark(kind=kind, by=by, at=session.clock(), until=end) if kind else None
    detail = phrase(f"revision.is.{kind}" if kind else "detail.cleared")
    if end:
        detail = phrase("detail.until", mark=detail, time=f"{session.local(end):%Y-%m-%d %H:%M}")
    view = view_at(session, version)
    with audited(session, "mark", person, details=[detail]), explaining_stale_person(session, person, view):
        client.request(SetMark(person=person, mark=mark, note=note, by=by, view=view, release=release))


def add_note(session: Session, client: WriterClient, person: str, text: str, outcome: Outcome | None) -> PersonId:
    """Add a note, whatever colleagues have done meanwhile. Returns whom it is on: the merged person, after a merge."""
    person = as_id(person)
    current = known_person(session, current_id(session.store, person))
    text = paragraph(text, "a note", LONGEST_NOTE)
    if not text and not outcome:
        raise UsageError("a note needs a text or an outcome", "empty_note")
    note = Note(by=session.actor.name, at=session.clock(), text=text, outcome=outcome)
    with audited(session, "note", current):
        noted: PersonId = client.request(AddNote(person=person, note=note))
    return noted


def unhold_visits(session: Session, client: WriterClient, person: str, sightings: Iterable[str]) -> int:
    """Delete visits that only the hold has, since they show somebody else. Returns how many they were."""
    person = known_person(session, person)
    named = list(map(sighting_number, sightings))
    if not named:
        raise UsageError("name at least one visit to take out of the hold")
    with audited(session, "unhold", person, details=[_listed(named)]):
        visits: int = client.request(Unhold(person=person, sightings=named, gap=session.settings.visit_gap))
    return visits


def erase_person(session: Session, client: WriterClient, person: str, *, version: str | None = None) -> int:
    """Delete all that is kept of a person, and return the number of their sightings.

    Raises StaleViewError if they are no longer at `version`, since a colleague may have merged or held them meanwhile.
    """
    person = _stored_person(session, person)
    view = view_at(session, version)
    with audited(session, "erase", person) as event, explaining_stale_person(session, person, view):
        erased = Erased.model_validate(client.request(Erase(person=person, view=view)))
        if not erased.found:
            raise RefusedError(f"nothing was erased: {person} has just been joined to another, or erased", "gone")
        event.people += (former for former in erased.people if former != person)
        tallies = {"sightings": erased.sightings, **erased.tallies}
        event.details += (phrase(f"detail.erased.{what}", n=number) for what, number in tallies.items())
        _wait_until_purged(session, person)
    return erased.sightings


def _listed(sightings: Iterable[SightingId]) -> str:
    return " ".join(f"{id_:016x}" for id_ in sightings)


def _stored_person(session: Session, given: str) -> PersonId:
    """Also someone who is not shown, but of whom something is kept: a hidden sighting, or a listing's photo."""
    person = as_id(given)
    if current_id(session.store, person) == person and owned_by(Draft(session.store), Owner.PERSON, [person]):
        return person
    with session.store.at_horizon(-END_OF_TIME):
        return known_person(session, person)


def _wait_until_purged(session: Session, person: PersonId) -> None:
    session.store.wipe_remnants()
    deadline = time.monotonic() + _PURGING_SECONDS
    while not session.store.purge():
        if time.monotonic() > deadline:
            files = "HDFS" if session.settings.cluster else "the disk"
            left = f"{files} has yet to wipe some crops" if session.store.owes_deletions() else _LOG_IN_USE
            raise FacestreamError(f"{person} is erased, but {left}; every sweep tries again", "erased_in_part")
        time.sleep(POLL_SECONDS)


def _end_of_mark(session: Session, kind: MarkKind | None, until: date | str | None) -> Time | None:
    if until is None:
        if kind is MarkKind.DISMISSED:
            raise UsageError("a flag is dismissed until a date, which is missing", "bad_until")
        return None
    if kind is None or kind not in LONGEST_DAYS:
        raise UsageError("only a confirmed or dismissed mark takes a date", "bad_until")
    end = end_of(session, until)
    if not 0 < end - session.clock() <= (LONGEST_DAYS[kind] + 1) * DAY:
        raise UsageError(
            f"the date must lie within the next {LONGEST_DAYS[kind]:,} days; {until} does not", "bad_until"
        )
    return end
