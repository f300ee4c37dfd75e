"""What is happening now: the latest arrivals."""

from dataclasses import dataclass
from datetime import datetime

from facestream.crossings import Direction
from facestream.people.marks import MarkKind
from facestream.records import PersonId, Sighting
from facestream.reports.flags import rule_names
from facestream.reports.standing import standings
from facestream.session.session import Session
from facestream.times import Time

ARRIVALS_SHOWN = 36
_SIGHTINGS_READ = 8 * ARRIVALS_SHOWN


@dataclass(frozen=True)
class Arrival:
    person: str
    start: datetime
    camera: str
    crop: str
    """The id of the sighting whose crop to show."""
    direction: Direction | None
    """That of the crossing to which the visit belongs."""
    visits: int
    crossings: int
    entries: int
    exits: int
    flagged: bool
    rules: list[str]
    confidence: float | None
    to_check: list[str]
    """The names of the rules that they meet only through a doubtful link."""
    newly_flagged: bool
    """Whether this is the visit that flagged them."""
    mark: MarkKind | None


def latest_arrivals(session: Session) -> list[Arrival]:
    """Return the visits whose first sightings were stored last, the newest first.

    Going by its first sighting, a visit keeps its place while it grows.
    """
    sightings = session.store.last_stored(_SIGHTINGS_READ)
    standing_of = standings(session, {sighting.person for sighting in sightings})
    visits: dict[tuple[Time, Time, PersonId], list[Sighting]] = {}
    for sighting in sightings:
        if standing := standing_of.get(sighting.person):
            first = standing.visit_at(sighting.start).sightings[0]
            visits.setdefault((first.stored, first.start, sighting.person), []).append(sighting)

    arrivals = []
    for (_, start, person), recent_sightings in sorted(visits.items(), reverse=True)[:ARRIVALS_SHOWN]:
        standing = standing_of[person]
        best = max(recent_sightings, key=lambda sighting: sighting.quality)
        arrivals.append(
            Arrival(
                person=person,
                start=session.local(start),
                camera=recent_sightings[0].camera,
                crop=f"{best.id:016x}",
                direction=standing.crossing_at(start).direction,
                visits=len(standing.count.visits),
                crossings=len(standing.count.crossings),
                entries=len(standing.count.entries),
                exits=len(standing.count.exits),
                flagged=bool(standing.weighed.flags),
                rules=rule_names(standing.weighed.flags),
                confidence=standing.weighed.confidence,
                to_check=rule_names(standing.weighed.to_check),
                newly_flagged=standing.flagged_at == start,
                mark=standing.mark.kind if standing.mark else None,
            )
        )
    return arrivals
