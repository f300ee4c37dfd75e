"""One person's visits, and every sighting, with the evidence for each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import lru_cache, partial

from facestream.people.history import history_of
from facestream.people.holds import Held, held_crop, held_of
from facestream.people.lookup import UnknownPersonError, as_id, sighting_number
from facestream.people.marks import Mark, MarkKind, mark_history, mark_in_force, note_of
from facestream.records import SAMPLING_SHIFT, Box, PersonId, Reason, Recording, Sighting
from facestream.reports.flags import FlagRecord, describe_flags, in_force
from facestream.session.revisions import RevisionRecord, describe_revisions
from facestream.session.session import Session
from facestream.times import SECOND
from facestream.visits import Window, visits_of
from facestream.writer.recordings import FORGOTTEN_PATH, recording_of

_Recordings = Callable[[str], Recording | None]
_NO_LINK_BETWEEN_VISITS = (Reason.NEW, Reason.SPLIT)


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
    id: str
    """That of its first sighting."""
    start: datetime
    end: datetime
    in_window: bool
    sightings: list[SightingRecord]
    held: bool = False
    """Past retention, and kept only as the evidence of a confirmed flag. It is never counted."""
    least_certain: bool = False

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

    @property
    def link(self) -> SightingRecord:
        """The sighting that says why this visit is the person's: the founder, or else the weakest match."""
        links = [sighting for sighting in self.sightings if sighting.reason != Reason.CONTINUED] or self.sightings
        return min(links, key=lambda link: (link.reason not in _NO_LINK_BETWEEN_VISITS, link.score))


@dataclass(frozen=True, slots=True)
class MarkRecord:
    kind: MarkKind
    by: str
    at: datetime
    until: datetime | None
    note: str


@dataclass(frozen=True, slots=True)
class CorrectionRecord:
    kind: str
    person: str
    other: str
    """Who was merged into `person`, or split off. The id of somebody who has since gone is empty."""
    visits: int
    by: str
    at: datetime
    undone: bool


@dataclass(frozen=True, slots=True)
class PersonRecord:
    person: str
    flagged: bool
    visits: list[VisitRecord]
    """All that are retained or held, oldest first."""
    meets_rule: bool
    """Whether they would be flagged with no mark."""
    flags: list[FlagRecord]
    """The rules that they meet, even if their mark lifts the flag."""
    mark: MarkRecord | None
    corrections: list[CorrectionRecord]
    mark_version: int
    mark_history: list[RevisionRecord]
    """Every change that an officer has made to the mark, the oldest first."""

    @property
    def visits_in_window(self) -> list[VisitRecord]:
        return [visit for visit in self.visits if visit.in_window]


def describe_person(session: Session, person: str, window: Window) -> PersonRecord:
    """Raises UnknownPersonError unless they have a retained sighting, or held evidence."""
    person = as_id(person)
    # Before the mark, so that a change in between makes the view stale rather than pass for one that was seen.
    revisions = describe_revisions(session, mark_history(session.store, person))
    mark = mark_in_force(session.store, person, session.clock())
    retained = session.store.sightings_of([person])
    held = _only_held(session, person, retained) if mark and mark.holds else []
    if not retained and not held:
        raise UnknownPersonError(session, person)

    recordings = _recordings(session)
    gap = session.settings.visit_gap
    counted = visits_of(retained, gap)
    files = {evidence.id: evidence.file for evidence in held}
    visits = []
    for visit in visits_of((evidence.as_sighting() for evidence in held), gap):
        records = [_record(session, recordings, sighting, files[sighting.id]) for sighting in visit.sightings]
        visits.append(VisitRecord(records[0].id, records[0].start, session.local(visit.end), False, records, held=True))
    for visit in counted:
        records = [_record(session, recordings, sighting) for sighting in visit.sightings]
        visits.append(
            VisitRecord(records[0].id, records[0].start, session.local(visit.end), window.holds(visit), records)
        )

    count = session.rulebook.count(session.rulebook.crossings(retained), window)
    return PersonRecord(
        person=person,
        flagged=bool(in_force(count.flags, mark)),
        visits=_with_least_certain(sorted(visits, key=lambda visit: visit.start.timestamp())),
        meets_rule=bool(count.flags),
        flags=describe_flags(session, count.flags),
        mark=describe_mark(session, person, mark) if mark else None,
        corrections=[
            CorrectionRecord(
                done.kind, done.person, done.other, done.visits, done.by, session.local(done.at), done.undone
            )
            for done in history_of(session.store, person)
        ],
        mark_version=len(revisions),
        mark_history=revisions,
    )


def describe_mark(session: Session, person: PersonId, mark: Mark) -> MarkRecord:
    until = None if mark.until is None else session.local(mark.until)
    return MarkRecord(mark.kind, mark.by, session.local(mark.at), until, note_of(session.store, person, mark))


def all_sightings(session: Session) -> Iterator[SightingRecord]:
    return map(partial(_record, session, _recordings(session)), session.store.all_sightings())


def crop_of(session: Session, sighting: str) -> bytes | None:
    id_ = sighting_number(sighting)
    return held_crop(session.store, id_, session.clock()) or session.store.crop(id_)


def _only_held(session: Session, person: PersonId, retained: Sequence[Sighting]) -> list[Held]:
    """Their held evidence, less what a retained sighting shows anyway."""
    ids = {sighting.id for sighting in retained}
    held = held_of(session.store, person)
    return [evidence for evidence in held if evidence.id not in ids and not _was_recounted(evidence, retained)]


def _was_recounted(held: Held, retained: Sequence[Sighting]) -> bool:
    """A recount samples other frames, and can leave a held one at the edge of a visit that is shown anyway."""
    return any(
        sighting.start - SAMPLING_SHIFT <= held.end and held.start <= sighting.end + SAMPLING_SHIFT
        for sighting in retained
        if sighting.source == held.source
    )


def _with_least_certain(visits: list[VisitRecord]) -> list[VisitRecord]:
    linked = [visit for visit in visits if visit.link.reason not in _NO_LINK_BETWEEN_VISITS]
    weakest = min(linked, key=lambda visit: visit.link.score) if linked and len(visits) > 1 else None
    return [replace(visit, least_certain=True) if visit is weakest else visit for visit in visits]


def _recordings(session: Session) -> _Recordings:
    return lru_cache(maxsize=1024)(partial(recording_of, session.store))


def _record(session: Session, recordings: _Recordings, sighting: Sighting, file: str | None = None) -> SightingRecord:
    """`file` is for held evidence, which keeps the path for longer than the store does."""
    recording = recordings(sighting.source)
    if recording and recording.path != FORGOTTEN_PATH:
        file = recording.path
    return SightingRecord(
        id=f"{sighting.id:016x}",
        person=sighting.person,
        camera=sighting.camera,
        start=session.local(sighting.start),
        end=session.local(sighting.end),
        box=sighting.box,
        quality=sighting.quality,
        file=file,
        offset=(sighting.start - recording.start) / SECOND if recording else None,
        reason=str(sighting.link.reason),
        score=sighting.link.score,
        threshold=sighting.link.threshold,
    )
