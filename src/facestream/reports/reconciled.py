"""What the writer's reconciling has done to a person, as users are shown it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from facestream.records import PersonId
from facestream.session.session import Session
from facestream.writer.reconciled import Change, reconciled_of


@dataclass(frozen=True, slots=True)
class ReconciledRecord:
    change: Change
    at: datetime
    sighting: str
    """The id of the visit's first."""
    seen: datetime
    """When the visit began."""
    person: str
    """Whose the visit is now."""
    score: float
    """Against the record that it joined, or that it left."""
    threshold: float


def describe_reconciled(session: Session, people: Iterable[PersonId]) -> dict[PersonId, list[ReconciledRecord]]:
    """Each one's, the oldest first. What an officer has since reversed is left out."""
    changes = reconciled_of(session.store, people)
    sightings = {own.id: own for own in session.store.sightings({id_ for _, id_ in changes})} if changes else {}
    records = defaultdict(list)
    for (person, id_), done in changes.items():
        sighting = sightings.get(id_)
        if sighting and (sighting.person == person) != (done.change is Change.TAKEN_OFF):
            records[person].append(
                ReconciledRecord(
                    change=done.change,
                    at=session.local(done.at),
                    sighting=f"{sighting.id:016x}",
                    seen=session.local(sighting.start),
                    person=sighting.person,
                    score=round(done.score, 3),
                    threshold=round(done.threshold, 3),
                )
            )
    return {person: sorted(own, key=lambda record: (record.at, record.seen)) for person, own in records.items()}
