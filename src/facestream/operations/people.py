"""One person's visits, and every sighting, with the evidence for each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache, partial

from facestream.errors import FacestreamError
from facestream.identity.ledger import recording_of
from facestream.identity.visits import Window, visits_of
from facestream.operations.context import Context
from facestream.operations.report import flag
from facestream.records import Box, Recording, Sighting
from facestream.times import SECOND

_Recordings = Callable[[str], Recording | None]


class UnknownPersonError(FacestreamError):
    def __init__(self, person: str) -> None:
        super().__init__(f"there is no person {person!r}; 'facestream report' lists the ids")


@dataclass(frozen=True, slots=True)
class SightingRecord:
    id: str
    person: str
    camera: str
    start: datetime
    end: datetime
    box: Box
    quality: float
    file: str | None
    offset: float | None
    """Seconds into the file."""
    reason: str
    score: float
    threshold: float


@dataclass(frozen=True, slots=True)
class VisitRecord:
    start: datetime
    end: datetime
    in_window: bool
    sightings: list[SightingRecord]

    @property
    def day(self) -> date:
        """The day on which it began, in the site's zone."""
        return self.start.date()

    @property
    def cameras(self) -> list[str]:
        return list(dict.fromkeys(sighting.camera for sighting in self.sightings))

    @property
    def best(self) -> SightingRecord:
        return max(self.sightings, key=lambda sighting: sighting.quality)


@dataclass(frozen=True, slots=True)
class PersonRecord:
    person: str
    flagged: bool
    visits: list[VisitRecord]
    """All that are retained, oldest first."""

    @property
    def visits_in_window(self) -> list[VisitRecord]:
        return [visit for visit in self.visits if visit.in_window]


def describe_person(context: Context, person: str, window: Window) -> PersonRecord:
    person = person.strip().lower()
    visits = visits_of(context.store.sightings_of([person]), context.settings.visit_gap)
    if not visits:
        raise UnknownPersonError(person)
    record = partial(_record, context, _recordings(context))
    return PersonRecord(
        person,
        flag(context, [visit for visit in visits if window.holds(visit)]),
        [
            VisitRecord(context.local(v.start), context.local(v.end), window.holds(v), list(map(record, v.sightings)))
            for v in visits
        ],
    )


def all_sightings(context: Context) -> Iterator[SightingRecord]:
    return map(partial(_record, context, _recordings(context)), context.store.all_sightings())


def crop_of(context: Context, sighting: SightingRecord) -> bytes | None:
    return context.store.crop(int(sighting.id, 16))


def _recordings(context: Context) -> _Recordings:
    return lru_cache(maxsize=1024)(partial(recording_of, context.store))


def _record(context: Context, recordings: _Recordings, sighting: Sighting) -> SightingRecord:
    recording = recordings(sighting.source)
    return SightingRecord(
        id=f"{sighting.id:016x}",
        person=sighting.person,
        camera=sighting.camera,
        start=context.local(sighting.start),
        end=context.local(sighting.end),
        box=sighting.box,
        quality=sighting.quality,
        file=recording.path if recording else None,
        offset=(sighting.start - recording.start) / SECOND if recording else None,
        reason=str(sighting.link.reason),
        score=sighting.link.score,
        threshold=sighting.link.threshold,
    )
