"""Reading one person's record, and every sighting, with the evidence for each."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from facestream.chunks import in_chunks
from facestream.crossings import Crossing, Direction
from facestream.people.holds import held_crop, held_crops, only_held
from facestream.people.lookup import UnknownPersonError, as_id, sighting_number
from facestream.people.marks import Mark, confirmed_by, lifts_flag
from facestream.people.versions import version_of
from facestream.records import PersonId, Reason, Recording, Sighting, SightingId
from facestream.reports.basis import basis_of
from facestream.reports.ever_met import rules_ever_met
from facestream.reports.flags import describe_checks, describe_flags
from facestream.reports.gathering import Gathered, gather
from facestream.reports.parting import other_side
from facestream.reports.person_record import CorrectionRecord, CrossingRecord, NoteRecord, PersonTotals, VisitRecord
from facestream.reports.person_record import MarkRecord as MarkRecord
from facestream.reports.person_record import PersonRecord as PersonRecord
from facestream.reports.person_record import SightingRecord as SightingRecord
from facestream.reports.weighing import NOTHING_MET, Met, Scales, scales_of
from facestream.rules import Count
from facestream.session.revisions import describe_revisions
from facestream.session.session import Session
from facestream.times import SECOND
from facestream.visits import Visit, Window
from facestream.writer.recordings import FORGOTTEN_PATH, recordings_of

_PEOPLE_AT_ONCE = 50
_SIGHTINGS_AT_ONCE = 500


def describe_person(session: Session, person: str, window: Window) -> PersonRecord:
    """Raises UnknownPersonError unless they have a retained sighting, or held evidence."""
    for record in describe_people(session, [as_id(person)], window):
        return record
    raise UnknownPersonError(session, as_id(person))


def describe_people(session: Session, people: Sequence[PersonId], window: Window) -> Iterator[PersonRecord]:
    """The same for many, in the order given. Whoever has been erased, or joined to another, is left out."""
    scales = cache(partial(scales_of, session))
    for group in in_chunks(people, _PEOPLE_AT_ONCE):
        for gathered in gather(session, group):
            yield _describe(session, gathered, window, scales)


def _describe(session: Session, gathered: Gathered, window: Window, scales: Callable[[], Scales]) -> PersonRecord:
    """`scales` is called only if they meet a rule."""
    mark = gathered.mark
    retained = gathered.retained
    revisions = describe_revisions(session, gathered.mark_history)
    past_retention = [evidence.as_sighting() for evidence in only_held(gathered.held, retained)]

    # What is only held is shown, but never flags anybody.
    count = session.rulebook.count(session.rulebook.crossings(retained), window)
    crossings = session.rulebook.crossings([*past_retention, *retained])
    describer = _Describer(session, gathered, count)
    described = _with_least_certain([describer.crossing(crossing) for crossing in crossings])
    weighed = scales().weigh(count.crossings, confirmed_by(mark)) if count.flags else NOTHING_MET
    in_force = NOTHING_MET if lifts_flag(mark) else weighed
    return PersonRecord(
        person=gathered.person,
        flagged=bool(in_force.flags),
        visits=[visit for crossing in described for visit in crossing.visits],
        crossings=described,
        totals=_totals(session, crossings),
        meets_rule=bool(weighed.flags),
        flags=describe_flags(session, weighed.flags),
        confidence=in_force.confidence,
        to_check=describe_checks(session, in_force.to_check),
        to_split=_to_split(scales(), in_force.to_check, retained, window, mark) if in_force.to_check else {},
        rules_met=rules_ever_met(session, scales, crossings, set(retained), confirmed_by(mark), weighed),
        mark=describe_mark(session, mark, gathered.note) if mark else None,
        notes=[NoteRecord(note.by, session.local(note.at), note.text, note.outcome) for note in gathered.notes],
        corrections=[
            CorrectionRecord(
                done.kind, done.person, done.other, done.visits, done.by, session.local(done.at), done.undone
            )
            for done in gathered.corrections
        ],
        reconciled=gathered.reconciled,
        version=version_of(
            retained, session.settings.visit_gap, mark, gathered.mark_history, gathered.notes, gathered.corrections
        ),
        mark_history=revisions,
    )


def describe_mark(session: Session, mark: Mark, note: str) -> MarkRecord:
    until = None if mark.until is None else session.local(mark.until)
    return MarkRecord(mark.kind, mark.by, session.local(mark.at), until, note)


def all_sightings(session: Session) -> Iterator[SightingRecord]:
    sightings = session.store.all_sightings()
    while some := list(islice(sightings, _SIGHTINGS_AT_ONCE)):
        recordings = recordings_of(session.store, {sighting.source for sighting in some})
        yield from (_record(session, recordings, sighting) for sighting in some)


def crop_of(session: Session, sighting: str) -> bytes | None:
    id_ = sighting_number(sighting)
    return held_crop(session.store, id_, session.clock()) or session.store.crop(id_)


def crops_of(session: Session, sightings: Iterable[str]) -> dict[str, bytes]:
    """The same for many. One that is gone or lost is left out. Raises FacestreamError while they cannot be read."""
    found: dict[SightingId, bytes] = {}
    for ids in in_chunks(list(map(sighting_number, sightings)), _SIGHTINGS_AT_ONCE):
        held = held_crops(session.store, ids, session.clock())
        found |= held | session.store.crops([id_ for id_ in ids if id_ not in held])
    return {f"{id_:016x}": crop for id_, crop in found.items()}


class _Describer:
    """Makes the records of one person's crossings and visits."""

    def __init__(self, session: Session, gathered: Gathered, count: Count[Sighting]) -> None:
        held = gathered.held
        self._session = session
        self._confirmed = confirmed_by(gathered.mark)
        self._recordings = gathered.recordings
        self._corrections = gathered.corrections
        self._retained = set(gathered.retained)
        self._files = {evidence.id: evidence.file for evidence in held}
        # A second look can bring a sighting that was stored long before.
        self._joined = {evidence.id: evidence.joined for evidence in held if evidence.joined}
        self._in_hold = self._files.keys() - gathered.owed_crops
        self._in_counted_visit = {sighting for visit in count.visits for sighting in visit.sightings}
        self._in_counted_crossing = {sighting for crossing in count.crossings for sighting in crossing.sightings}

    def crossing(self, crossing: Crossing[Sighting]) -> CrossingRecord:
        return CrossingRecord(
            start=self._session.local(crossing.start),
            end=self._session.local(crossing.end),
            direction=crossing.direction,
            in_window=not self._in_counted_crossing.isdisjoint(crossing.sightings),
            visits=list(map(self._visit, crossing.visits)),
        )

    def _visit(self, visit: Visit[Sighting]) -> VisitRecord:
        session = self._session
        sightings = visit.sightings
        records = [_record(session, self._recordings, own, self._files.get(own.id)) for own in sightings]
        basis = basis_of(session, sightings, self._corrections)
        is_new = all(map(self._came_since_confirmed, sightings))
        return VisitRecord(
            id=records[0].id,
            start=records[0].start,
            end=session.local(visit.end),
            in_window=not self._in_counted_visit.isdisjoint(sightings),
            sightings=records,
            basis=basis,
            held=self._retained.isdisjoint(sightings),
            in_hold=all(sighting.id in self._in_hold for sighting in sightings),
            since_confirmed=is_new and basis.reason != Reason.MERGED,
        )

    def _came_since_confirmed(self, sighting: Sighting) -> bool:
        if (confirmed := self._confirmed) is None:
            return False
        return not confirmed.covers(sighting) or self._joined.get(sighting.id, confirmed.at) > confirmed.at


def _totals(session: Session, crossings: Sequence[Crossing[Sighting]]) -> PersonTotals:
    directions = [crossing.direction for crossing in crossings]
    return PersonTotals(
        crossings=len(crossings),
        entries=directions.count(Direction.IN),
        exits=directions.count(Direction.OUT),
        visits=sum(len(crossing.visits) for crossing in crossings),
        first_seen=session.local(crossings[0].start),
        last_seen=session.local(crossings[-1].end),
    )


def _to_split(
    scales: Scales, to_check: Sequence[Met], retained: Sequence[Sighting], window: Window, mark: Mark | None
) -> dict[str, list[str]]:
    found = {}
    for met in to_check:
        if met.weakest:
            crossings = scales.rulebook.crossings(retained)
            leaving = other_side(scales, crossings, window, met.weakest, confirmed_by(mark))
            found[met.rule.name] = [f"{visit.sightings[0].id:016x}" for visit in leaving]
    return found


def _with_least_certain(crossings: list[CrossingRecord]) -> list[CrossingRecord]:
    visits = [visit for crossing in crossings for visit in crossing.visits]
    scored = [visit for visit in visits if visit.basis.score is not None]
    if not scored or len(visits) == 1:
        return crossings
    weakest = min(scored, key=lambda visit: visit.basis.score or 0)
    return [
        replace(crossing, visits=[replace(visit, least_certain=visit is weakest) for visit in crossing.visits])
        for crossing in crossings
    ]


def _record(
    session: Session, recordings: Mapping[str, Recording], sighting: Sighting, file: str | None = None
) -> SightingRecord:
    """`file` is for held evidence, which keeps the path for longer than the store does."""
    recording = recordings.get(sighting.source)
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
