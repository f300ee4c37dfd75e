"""The cases that are held, listed or found by a document or an id."""

from dataclasses import dataclass
from datetime import datetime

from facestream.documents.ownership import current_id
from facestream.gates.lookup import documents_of, people_with_document
from facestream.people.lookup import as_id
from facestream.people.marks import HOLD_ENDS, marks_in_force
from facestream.people.notes import Outcome
from facestream.records import PersonId
from facestream.reports.flags import FlagRecord
from facestream.reports.person import describe_people
from facestream.reports.person_record import PersonRecord, PersonTotals
from facestream.session.audit import audit_list
from facestream.session.session import Session
from facestream.session.windows import choose_window
from facestream.words import phrase


@dataclass(frozen=True)
class HeldCase:
    person: str
    until: datetime
    by: str
    at: datetime
    """Who last confirmed the person, and when."""
    totals: PersonTotals
    rules_met: list[FlagRecord]
    documents: list[str]
    note: str
    outcome: Outcome | None
    """Each is the newest."""
    visits_since_confirmed: int
    crop: str
    """The id of their best sighting."""


@dataclass(frozen=True)
class CasesPage:
    cases: list[HeldCase]
    total: int


def held_cases(session: Session, find: str | None = None, offset: int = 0, limit: int | None = None) -> CasesPage:
    """List the holds in force, the last confirmed first. The audit log notes whom that showed, but not `find`.

    `find` is a document's number or a person's id, also one that was merged away.
    """
    store = session.store
    people = _found(session, find) if find and find.strip() else set(HOLD_ENDS.keys(store))
    marks = {person: mark for person, mark in marks_in_force(store, people, session.clock()).items() if mark.holds}
    ranked = sorted(marks, key=lambda person: (-marks[person].at, person))
    shown = ranked[offset:][:limit]

    window = choose_window(session)
    documents = documents_of(session, shown)
    records = describe_people(session, shown, window)
    # A hold can have been released meanwhile.
    cases = [case for record in records if (case := _as_case(record, documents.get(record.person, [])))]
    detail = phrase("detail.casesFound" if find else "detail.cases")
    audit_list(session, "list", [case.person for case in cases], detail)
    return CasesPage(cases, len(ranked))


def _found(session: Session, text: str) -> set[PersonId]:
    return {current_id(session.store, as_id(text)), *people_with_document(session, text)}


def _as_case(record: PersonRecord, documents: list[str]) -> HeldCase | None:
    if not record.mark or not record.held_until:
        return None
    return HeldCase(
        person=record.person,
        until=record.held_until,
        by=record.mark.by,
        at=record.mark.at,
        totals=record.totals,
        rules_met=record.rules_met,
        documents=documents,
        note=record.mark.note,
        outcome=next((note.outcome for note in reversed(record.notes) if note.outcome), None),
        visits_since_confirmed=sum(visit.since_confirmed for visit in record.visits),
        crop=max((visit.best for visit in record.visits), key=lambda sighting: sighting.quality).id,
    )
