"""Things to check: one face with two documents, and one document with two faces."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from facestream.documents.draft import Draft
from facestream.gates.lookup import GateRecordView, bearing, people_of, tied_to, views_of
from facestream.gates.records import TO_CHECK, document_key
from facestream.records import PersonId
from facestream.session.session import Session


class CheckKind(StrEnum):
    TWO_DOCUMENTS = "two_documents"
    """Two people counted as one, a wrong tie, or somebody who really travels on two."""
    TWO_FACES = "two_faces"
    """One person counted as two, which a merge puts right; or a document that is passed around."""


@dataclass(frozen=True)
class Check:
    kind: CheckKind
    records: list[GateRecordView]
    """The latest of each document, or of each person."""


def checks_of(session: Session, people: Collection[PersonId]) -> list[Check]:
    """All that concern any of these people."""
    by_person: dict[PersonId | None, dict[str, GateRecordView]] = defaultdict(dict)
    for view in views_of(session, tied_to(Draft(session.store), people)):
        by_person[view.person][document_key(view.document)] = view

    documents = {document for own in by_person.values() for document in own}
    by_document: dict[str, dict[PersonId, GateRecordView]] = defaultdict(dict)
    for view in views_of(session, bearing(session.store, documents)):
        if view.person:
            by_document[document_key(view.document)][view.person] = view

    checks = [Check(CheckKind.TWO_DOCUMENTS, list(own.values())) for own in by_person.values()]
    checks += (Check(CheckKind.TWO_FACES, list(own.values())) for own in by_document.values())
    return [check for check in checks if len(check.records) > 1]


def all_checks(session: Session) -> list[Check]:
    """Of the whole site, the latest first."""
    checks = checks_of(session, TO_CHECK.keys(session.store))
    return sorted(checks, key=lambda check: max(record.time for record in check.records), reverse=True)


def note_checks(draft: Draft, people: Collection[PersonId]) -> None:
    """Note which of these people have something to check, so that a list need not read every record."""
    own = tied_to(draft, people)
    documents = defaultdict(set)
    for key, person in people_of(draft, own).items():
        documents[person].add(document_key(own[key].document))

    shared = bearing(draft, set[str]().union(*documents.values()))
    bearers = defaultdict(set)
    for key, person in people_of(draft, shared).items():
        bearers[document_key(shared[key].document)].add(person)

    doubtful = {person for person, numbers in documents.items() if len(numbers) > 1}
    doubtful.update(*(group for group in bearers.values() if len(group) > 1))
    noted = TO_CHECK.get_many(draft, doubtful.union(people)).keys()
    TO_CHECK.put_many(draft, dict.fromkeys(doubtful - noted, True))
    TO_CHECK.put_many(draft, dict.fromkeys(noted - doubtful))
