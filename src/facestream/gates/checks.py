"""Things to check: one face with two documents, and one document with two faces."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum

from facestream.chunks import in_chunks
from facestream.documents.draft import Draft
from facestream.gates.lookup import GateRecordView, bearing, people_of, tied_to, views_of
from facestream.gates.records import TO_CHECK, document_key
from facestream.records import PersonId
from facestream.session.session import Session
from facestream.times import Time

_AT_ONCE = 100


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


def all_checks(session: Session) -> Iterator[Check]:
    """Of the whole site, beginning with the people who passed a gate last. They are read as they are asked for."""
    latest = TO_CHECK.scan(session.store)
    people = sorted(latest, key=latest.__getitem__, reverse=True)
    given = set[frozenset[str]]()
    for some in in_chunks(people, _AT_ONCE):
        checks = checks_of(session, some)
        for check in sorted(checks, key=lambda own: max(record.time for record in own.records), reverse=True):
            # A document's two faces can come up in different rounds.
            if (records := frozenset(record.id for record in check.records)) not in given:
                given.add(records)
                yield check


def note_checks(draft: Draft, people: Collection[PersonId]) -> None:
    """Note which of these people have something to check, so that a list need not read every record."""
    own = tied_to(draft, people)
    documents = defaultdict(set)
    for key, person in people_of(draft, own).items():
        documents[person].add(document_key(own[key].document))

    shared = bearing(draft, set[str]().union(*documents.values()))
    bearers = defaultdict(set)
    latest: dict[PersonId, Time] = defaultdict(int)
    for key, person in people_of(draft, shared).items():
        bearers[document_key(shared[key].document)].add(person)
        latest[person] = max(latest[person], shared[key].time)

    doubtful = {person for person, numbers in documents.items() if len(numbers) > 1}
    doubtful.update(*(group for group in bearers.values() if len(group) > 1))
    TO_CHECK.put_many(draft, {person: latest[person] for person in doubtful})
    TO_CHECK.put_many(draft, dict.fromkeys(TO_CHECK.get_many(draft, set(people) - doubtful)))
