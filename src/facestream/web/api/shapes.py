"""A person as the API gives them."""

from datetime import date, datetime

from pydantic import BaseModel

from facestream.reports.person import CorrectionRecord, MarkRecord, PersonRecord, VisitRecord
from facestream.reports.search import SearchMatch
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
    least_certain: bool
    in_window: bool
    held: bool
    file: str | None
    offset: float | None

    @staticmethod
    def of(visit: VisitRecord) -> "Visit":
        best = visit.best
        link = visit.link
        return Visit(
            id=visit.id,
            start=visit.start,
            end=visit.end,
            cameras=visit.cameras,
            sightings=len(visit.sightings),
            crop=best.id,
            link=Link(reason=link.reason, score=link.score, threshold=link.threshold),
            least_certain=visit.least_certain,
            in_window=visit.in_window,
            held=visit.held,
            file=best.file,
            offset=best.offset,
        )


class DayCount(BaseModel):
    day: date
    visits: int


class Person(BaseModel):
    person: str
    visits_in_window: int
    flagged: bool
    meets_rule: bool
    mark: MarkRecord | None
    mark_version: int
    mark_history: list[RevisionRecord]
    days: list[DayCount]
    visits: list[Visit]
    corrections: list[CorrectionRecord]
    read_at: datetime

    @staticmethod
    def of(record: PersonRecord, days: list[date], now: datetime) -> "Person":
        began = [visit.day for visit in record.visits_in_window]
        return Person(
            person=record.person,
            visits_in_window=len(began),
            flagged=record.flagged,
            meets_rule=record.meets_rule,
            mark=record.mark,
            mark_version=record.mark_version,
            mark_history=record.mark_history,
            days=[DayCount(day=day, visits=began.count(day)) for day in days],
            visits=list(map(Visit.of, record.visits)),
            corrections=record.corrections,
            read_at=now,
        )


class Match(BaseModel):
    person: str
    score: float
    visits: int
    flagged: bool
    mark: MarkRecord | None
    last_seen: datetime
    crops: list[str]

    @staticmethod
    def of(match: SearchMatch) -> "Match":
        record = match.record
        return Match(
            person=record.person,
            score=match.score,
            visits=len(record.visits_in_window),
            flagged=record.flagged,
            mark=record.mark,
            last_seen=record.visits[-1].end,
            crops=[visit.best.id for visit in record.visits[-_CROPS_OF_A_MATCH:]],
        )
