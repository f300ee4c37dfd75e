"""One person's record, as users are given it."""

import json
from dataclasses import asdict, dataclass, replace
from datetime import date, datetime
from typing import Any

from facestream.crossings import Direction
from facestream.people.marks import MarkKind
from facestream.people.notes import Outcome
from facestream.records import Box
from facestream.reports.basis import Basis, weakest_link
from facestream.reports.flags import CheckRecord, FlagRecord
from facestream.reports.reconciled import ReconciledRecord
from facestream.session.revisions import RevisionRecord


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
    basis: Basis
    held: bool = False
    """Past retention, and kept only as the evidence of a confirmed mark. It is never counted."""
    in_hold: bool = False
    """Whether a hold covers it, so that it outlasts the retention."""
    since_confirmed: bool = False
    """The matcher added it after an officer last confirmed the person."""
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
        """The founder, or else the weakest match. `basis` says why the visit is the person's."""
        return weakest_link(self.sightings)


@dataclass(frozen=True, slots=True)
class CrossingRecord:
    start: datetime
    end: datetime
    direction: Direction | None
    """IN for an entry and OUT for an exit. None if no camera told."""
    in_window: bool
    visits: list[VisitRecord]

    @property
    def best(self) -> SightingRecord:
        return max((visit.best for visit in self.visits), key=lambda sighting: sighting.quality)

    @property
    def day(self) -> date:
        """The day on which it began, in the site's zone."""
        return self.start.date()


@dataclass(frozen=True, slots=True)
class PersonTotals:
    """Of all that is retained or held of a person, whatever the window."""

    crossings: int
    entries: int
    exits: int
    visits: int
    first_seen: datetime
    last_seen: datetime


@dataclass(frozen=True, slots=True)
class NoteRecord:
    by: str
    at: datetime
    text: str
    outcome: Outcome | None


@dataclass(frozen=True, slots=True)
class MarkRecord:
    kind: MarkKind
    by: str
    at: datetime
    until: datetime | None
    note: str
    """The newest note that stands."""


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
    crossings: list[CrossingRecord]
    """The same visits, grouped."""
    totals: PersonTotals
    meets_rule: bool
    """Whether they would be flagged with no mark."""
    flags: list[FlagRecord]
    """The rules that they meet with no doubtful link, even if their mark lifts the flag."""
    confidence: float | None
    to_check: list[CheckRecord]
    """Both are as in a report's row."""
    to_split: dict[str, list[str]]
    """For each rule to check, the ids of the visits to split off if its link joins two people."""
    rules_met: list[FlagRecord]
    """When they first met each rule with no doubtful link, in any window, by all that is retained or held."""
    mark: MarkRecord | None
    notes: list[NoteRecord]
    """The oldest first."""
    corrections: list[CorrectionRecord]
    reconciled: list[ReconciledRecord]
    """The visits that the writer has brought to this record, or taken off it, on deciding again."""
    version: str
    """Give it with a change, which is then refused if their visits, mark, notes or corrections have changed since."""
    mark_history: list[RevisionRecord]
    """Every change that an officer has made to the mark, the oldest first."""

    @property
    def visits_in_window(self) -> list[VisitRecord]:
        return [visit for visit in self.visits if visit.in_window]

    @property
    def crossings_in_window(self) -> list[CrossingRecord]:
        return [crossing for crossing in self.crossings if crossing.in_window]

    @property
    def entries(self) -> list[CrossingRecord]:
        """Those in the window."""
        return [crossing for crossing in self.crossings_in_window if crossing.direction is Direction.IN]

    @property
    def exits(self) -> list[CrossingRecord]:
        """Those in the window."""
        return [crossing for crossing in self.crossings_in_window if crossing.direction is Direction.OUT]

    @property
    def held_until(self) -> datetime | None:
        """The end of the hold, if their evidence is held."""
        return self.mark.until if self.mark and self.mark.kind is MarkKind.CONFIRMED else None

    def as_dict(self) -> dict[str, Any]:
        """For JSON, in which a crossing names its visits by their ids."""
        crossings = [
            asdict(replace(crossing, visits=[])) | {"visits": [visit.id for visit in crossing.visits]}
            for crossing in self.crossings
        ]
        return asdict(replace(self, crossings=[])) | {"crossings": crossings}


def as_json(value: object) -> str:
    """With times in ISO 8601."""
    return json.dumps(value, indent=1, default=lambda when: when.isoformat(timespec="microseconds"))
