"""A person as the API gives them."""

from datetime import date, datetime

from pydantic import BaseModel

from facestream.crossings import Direction
from facestream.reports.basis import Basis
from facestream.reports.flags import CheckRecord, FlagRecord
from facestream.reports.gains import Gain
from facestream.reports.person_record import (
    CorrectionRecord,
    MarkRecord,
    NoteRecord,
    PersonRecord,
    PersonTotals,
    VisitRecord,
)
from facestream.reports.reconciled import ReconciledRecord
from facestream.reports.search import Duplicate, SearchMatch
from facestream.session.revisions import RevisionRecord

_CROPS_OF_A_MATCH = 4


class Link(BaseModel):
    reason: str
    score: float
    threshold: float


class Visit(BaseModel):
    id: str
    start: datetime
    end: datetime
    cameras: list[str]
    sightings: int
    crop: str
    """The id of its best sighting."""
    link: Link
    basis: Basis
    least_certain: bool
    in_window: bool
    held: bool
    in_hold: bool
    since_confirmed: bool
    file: str | None
    offset: float | None

    @staticmethod
    def of(visit: VisitRecord) -> "Visit":
        best = visit.best
        # One that an officer moved can still hold a score against somebody else.
        link = visit.basis if visit.basis.by else visit.link
        return Visit(
            id=visit.id,
            start=visit.start,
            end=visit.end,
            cameras=visit.cameras,
            sightings=len(visit.sightings),
            crop=best.id,
            link=Link(reason=link.reason, score=link.score or 0, threshold=link.threshold or 0),
            basis=visit.basis,
            least_certain=visit.least_certain,
            in_window=visit.in_window,
            held=visit.held,
            in_hold=visit.in_hold,
            since_confirmed=visit.since_confirmed,
            file=best.file,
            offset=best.offset,
        )


class Crossing(BaseModel):
    start: datetime
    end: datetime
    direction: Direction | None
    in_window: bool
    visits: list[str]
    """The ids of its visits."""
    crop: str
    """The id of its best sighting."""


class DayCount(BaseModel):
    day: date
    visits: int
    crossings: int


class Person(BaseModel):
    person: str
    visits_in_window: int
    crossings_in_window: int
    entries_in_window: int
    exits_in_window: int
    totals: PersonTotals
    flagged: bool
    meets_rule: bool
    flags: list[FlagRecord]
    confidence: float | None
    to_check: list[CheckRecord]
    to_split: dict[str, list[str]]
    rules_met: list[FlagRecord]
    mark: MarkRecord | None
    notes: list[NoteRecord]
    version: str
    mark_history: list[RevisionRecord]
    days: list[DayCount]
    crossings: list[Crossing]
    visits: list[Visit]
    corrections: list[CorrectionRecord]
    reconciled: list[ReconciledRecord]
    read_at: datetime

    @staticmethod
    def of(record: PersonRecord, days: list[date], now: datetime) -> "Person":
        began = [visit.day for visit in record.visits_in_window]
        crossed = [crossing.day for crossing in record.crossings_in_window]
        crossings = [
            Crossing(
                start=crossing.start,
                end=crossing.end,
                direction=crossing.direction,
                in_window=crossing.in_window,
                visits=[visit.id for visit in crossing.visits],
                crop=crossing.best.id,
            )
            for crossing in record.crossings
        ]
        return Person(
            person=record.person,
            visits_in_window=len(began),
            crossings_in_window=len(crossed),
            entries_in_window=len(record.entries),
            exits_in_window=len(record.exits),
            totals=record.totals,
            flagged=record.flagged,
            meets_rule=record.meets_rule,
            flags=record.flags,
            confidence=record.confidence,
            to_check=record.to_check,
            to_split=record.to_split,
            rules_met=record.rules_met,
            mark=record.mark,
            notes=record.notes,
            version=record.version,
            mark_history=record.mark_history,
            days=[DayCount(day=day, visits=began.count(day), crossings=crossed.count(day)) for day in days],
            crossings=crossings,
            visits=list(map(Visit.of, record.visits)),
            corrections=record.corrections,
            reconciled=record.reconciled,
            read_at=now,
        )


class Match(BaseModel):
    person: str
    version: str
    score: float
    visits: int
    totals: PersonTotals
    flagged: bool
    mark: MarkRecord | None
    last_seen: datetime
    crops: list[str]

    @staticmethod
    def of(match: SearchMatch) -> "Match":
        record = match.record
        return Match(
            person=record.person,
            version=record.version,
            score=match.score,
            visits=len(record.visits_in_window),
            totals=record.totals,
            flagged=record.flagged,
            mark=record.mark,
            last_seen=record.visits[-1].end,
            crops=[visit.best.id for visit in record.visits[-_CROPS_OF_A_MATCH:]],
        )


class OfferedCrossing(BaseModel):
    start: datetime
    direction: Direction | None
    crop: str


class NearMiss(Match):
    """Somebody whose crossings may be the person's."""

    crossings: list[OfferedCrossing]
    own_crop: str
    gain: Gain

    @staticmethod
    def offered(duplicate: Duplicate) -> "NearMiss":
        crossings = [
            OfferedCrossing(start=crossing.start, direction=crossing.direction, crop=crossing.best.id)
            for crossing in duplicate.record.crossings
        ]
        return NearMiss(
            **dict(Match.of(duplicate)), crossings=crossings, own_crop=duplicate.own_crop, gain=duplicate.gain
        )


class Comparison(BaseModel):
    """What an officer needs to know before merging another with a person."""

    other: Person
    score: float | None
    """None if only held evidence, which keeps no feature, is left of either."""
    threshold: float
    gain: Gain
