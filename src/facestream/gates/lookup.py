"""Reading the gates' records by person and by document. Nothing here audits, or checks a role."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from facestream.crossings import Direction
from facestream.documents.collection import Place
from facestream.documents.declarations import Owner
from facestream.documents.draft import Draft
from facestream.documents.ownership import FORMER_IDS, current_ids
from facestream.gates.records import BY_DOCUMENT, RECORDS, GateRecord, TieOutcome, document_key
from facestream.people.marks import HOLD_ENDS
from facestream.records import PersonId
from facestream.session.session import Session
from facestream.texts import valid_text


@dataclass(frozen=True)
class GateRecordView:
    """One line of a gate's log, and the face that it is tied to."""

    id: str
    time: datetime
    """By the gate's clock."""
    gate: str
    direction: Direction | None
    document: str
    name: str
    outcome: TieOutcome
    person: PersonId | None
    sighting: str | None
    tied_by: str | None
    """The officer, if it was tied by hand."""
    untied_by: str | None
    decided: datetime | None
    """When that officer did so."""
    version: int


def documents_of(session: Session, people: Collection[PersonId]) -> dict[PersonId, list[str]]:
    """Each person's document numbers, in the order of first use. People with none are left out."""
    documents: dict[PersonId, dict[str, str]] = defaultdict(dict)
    for view in views_of(session, tied_to(Draft(session.store), people)):
        if view.person:
            documents[view.person].setdefault(document_key(view.document), view.document)
    return {person: list(numbers.values()) for person, numbers in documents.items()}


def records_of(session: Session, person: PersonId) -> list[GateRecordView]:
    """The records that are tied to a person, the earliest first."""
    return views_of(session, tied_to(Draft(session.store), [person]))


def records_with_document(session: Session, number: str) -> list[GateRecordView]:
    """Tied or not, the earliest first. Case, spaces, punctuation and leading zeros do not matter."""
    return views_of(session, bearing(session.store, [document_key(valid_text(number))]))


def people_with_document(session: Session, number: str) -> list[PersonId]:
    """Everyone to whom a record of this document is tied."""
    return list(dict.fromkeys(view.person for view in records_with_document(session, number) if view.person))


def tied_to(draft: Draft, people: Iterable[PersonId]) -> dict[str, GateRecord]:
    """By key, expired or not. A record whose sighting has gone can lie under the id of someone who was merged in."""
    keys: list[str] = []
    seen: set[PersonId] = set()
    unread = set(people)
    while unread:
        seen |= unread
        owned = [address for addresses in draft.owned(Owner.PERSON, unread).values() for address in addresses]
        keys += (key for name, key in owned if name == RECORDS.name)
        unread = {key for name, key in owned if name == FORMER_IDS.name} - seen
    return RECORDS.get_many(draft, keys)


def bearing(place: Place, documents: Iterable[str]) -> dict[str, GateRecord]:
    """The records of these documents, each given by its `document_key`. Expired or not."""
    uses = BY_DOCUMENT.get_many(place, documents).values()
    return RECORDS.get_many(place, (key for used in uses for key in used.records))


def people_of(place: Place, records: Mapping[str, GateRecord]) -> dict[str, PersonId]:
    """For each record that is tied, by key: whose it is now."""
    current = current_ids(place, {record.person for record in records.values() if record.person})
    return {key: current[record.person] for key, record in records.items() if record.person}


def views_of(session: Session, records: Mapping[str, GateRecord]) -> list[GateRecordView]:
    """Those that are within the retention or under a hold, the earliest first."""
    people = people_of(session.store, records)
    horizon = session.store.horizon()
    expired = {key for key, record in records.items() if record.kept_from is None or record.kept_from <= horizon}
    hold_ends = HOLD_ENDS.get_many(session.store, {people[key] for key in expired if key in people})
    held = {person for person, end in hold_ends.items() if session.clock() < end.until}
    shown = [key for key in records if key not in expired or people.get(key) in held]
    shown.sort(key=lambda key: (records[key].time, key))
    return [_view(session, key, records[key], people.get(key)) for key in shown]


def _view(session: Session, key: str, record: GateRecord, person: PersonId | None) -> GateRecordView:
    return GateRecordView(
        id=key,
        time=session.local(record.time),
        gate=record.gate,
        direction=record.direction,
        document=record.document,
        name=record.name,
        outcome=record.outcome,
        person=person,
        sighting=None if record.sighting is None else f"{record.sighting:016x}",
        tied_by=record.officer if person else None,
        untied_by=None if person else record.officer,
        decided=None if record.decided is None else session.local(record.decided),
        version=record.version,
    )
