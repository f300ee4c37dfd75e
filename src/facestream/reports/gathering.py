"""Reading all that some people's records are made of, with a number of reads that does not grow with the people."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from facestream.documents.revisions import Revision
from facestream.people.history import HISTORIES, Correction
from facestream.people.holds import OWED_CROPS, Held, held_by_person
from facestream.people.marks import MARK_HISTORIES, Mark, marks_in_force, newest_notes
from facestream.people.notes import Note, notes_by_person
from facestream.records import PersonId, Recording, Sighting, SightingId
from facestream.reports.reconciled import ReconciledRecord, describe_reconciled
from facestream.session.session import Session
from facestream.writer.recordings import recordings_of


@dataclass(frozen=True)
class Gathered:
    """What the store has of one person."""

    person: PersonId
    retained: list[Sighting]
    held: list[Held]
    """Empty unless a hold is in force."""
    owed_crops: Sequence[SightingId]
    mark: Mark | None
    note: str
    """The one that goes with the mark."""
    mark_history: list[Revision]
    notes: list[Note]
    corrections: list[Correction]
    reconciled: list[ReconciledRecord]
    recordings: Mapping[str, Recording]
    """By source. It can have other people's too."""


def gather(session: Session, people: Sequence[PersonId]) -> list[Gathered]:
    """Those with neither a retained sighting nor held evidence are left out."""
    store = session.store
    # Before the marks, so that a change in between makes a view stale rather than pass for one that was seen.
    mark_histories = MARK_HISTORIES.get_many(store, people)
    marks = marks_in_force(store, people, session.clock())
    retained = defaultdict(list, store.sightings_by_person(people))
    held = defaultdict(list, held_by_person(store, [person for person, mark in marks.items() if mark.holds]))
    owed = OWED_CROPS.get_many(store, held)
    known = [person for person in people if retained[person] or held[person]]
    sources = {sighting.source for person in known for sighting in retained[person]}
    sources.update(evidence.source for person in known for evidence in held[person])
    recordings = recordings_of(store, sources)
    marks_notes = newest_notes(store, marks, marks)
    notes = notes_by_person(store, known)
    corrections = HISTORIES.get_many(store, known)
    reconciled = describe_reconciled(session, known)
    return [
        Gathered(
            person=person,
            retained=retained[person],
            held=held[person],
            owed_crops=owed[person].sightings if person in owed else (),
            mark=marks.get(person),
            note=marks_notes.get(person, ""),
            mark_history=mark_histories.get(person, []),
            notes=notes[person],
            corrections=corrections.get(person, []),
            reconciled=reconciled.get(person, []),
            recordings=recordings,
        )
        for person in known
    ]
