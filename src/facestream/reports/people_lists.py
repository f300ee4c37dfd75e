"""The console's lists of people: ranked, filtered by day and camera, and paged."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum

from facestream.errors import UsageError
from facestream.people.holds import held_of
from facestream.people.marks import Mark, MarkKind, all_marks, lifts_flag
from facestream.records import PersonId, Sighting
from facestream.reports.person import MarkRecord, describe_mark
from facestream.reports.report import make_report
from facestream.reports.roster import Counted, Passage, Regular, Roster
from facestream.session.session import Session
from facestream.session.windows import choose_window, day_window
from facestream.store.contract import Timeline
from facestream.texts import as_csv
from facestream.visits import Window

_CROP_AMONG_LAST = 4
_MANY_REGULARS = 1000
_COLUMNS = ("person", "visits", "sightings", "first_seen", "last_seen", "flagged", "cameras")
_MARK_COLUMNS = ("mark", "marked_by", "marked_until", "note")


class Show(StrEnum):
    EVERYONE = "everyone"
    FLAGGED = "flagged"
    UNREVIEWED = "unreviewed"
    """Flagged, and not yet confirmed."""
    CONFIRMED = "confirmed"
    DISMISSED = "dismissed"
    STAFF = "staff"
    POSTER = "poster"
    EXEMPT = "exempt"


@dataclass(frozen=True)
class Selection:
    show: Show = Show.EVERYONE
    day: date | None = None
    camera: str | None = None

    def __str__(self) -> str:
        return ", ".join(str(part) for part in (self.show, self.day, self.camera) if part)


@dataclass(frozen=True)
class ListedPerson:
    person: str
    visits: int
    sightings: int
    first_seen: datetime | None
    last_seen: datetime | None
    """Both are None for a marked person with no visit in the window."""
    flagged: bool
    cameras: list[str]
    mark: MarkRecord | None
    crop: str | None = None
    """The id of the sighting whose crop to show."""


@dataclass(frozen=True)
class PeoplePage:
    people: list[ListedPerson]
    total: int | None
    """Unknown for 'everyone' on a large site."""
    more: bool
    window_start: datetime | None
    window_end: datetime | None


def page_of_people(session: Session, roster: Roster, selection: Selection, offset: int, limit: int) -> PeoplePage:
    window = choose_window(session)
    marks = all_marks(session.store, session.clock())
    ranked, total = _ranked(session, roster, selection, window, marks, offset + limit + 1)
    rows = _rows(session, ranked[offset : offset + limit], window, marks)
    start, end = (None if bound is None else session.local(bound) for bound in (window.start, window.end))
    return PeoplePage(rows, total, len(ranked) > offset + limit, start, end)


def last_unreviewed(session: Session, roster: Roster, count: int) -> tuple[list[ListedPerson], int]:
    """Those seen last, and how many there are in all."""
    window = choose_window(session)
    marks = all_marks(session.store, session.clock())
    waiting = list(_candidates(session, roster, Show.UNREVIEWED, window, marks))
    last = heapq.nlargest(count, waiting, key=lambda own: own.visits[-1].start)
    return _rows(session, [own.person for own in last], window, marks), len(waiting)


def people_as_csv(session: Session, roster: Roster, selection: Selection) -> tuple[bytes, list[PersonId]]:
    """Everyone selected, and their ids."""
    window = choose_window(session)
    marks = all_marks(session.store, session.clock())
    people, _ = _ranked(session, roster, selection, window, marks, None)

    def rows() -> Iterator[tuple[object, ...]]:
        for first in range(0, len(people), 1000):
            for count in _counts(session, people[first : first + 1000], window).values():
                row = _row(session, count, marks.get(count.person), None)
                marked = (row.mark.kind, row.mark.by, row.mark.until, row.mark.note) if row.mark else [None] * 4
                yield *(getattr(row, name) for name in _COLUMNS), *marked

    return as_csv([*_COLUMNS, *_MARK_COLUMNS], rows()), people


def _ranked(
    session: Session,
    roster: Roster,
    selection: Selection,
    window: Window,
    marks: dict[PersonId, Mark],
    most: int | None,
) -> tuple[list[PersonId], int | None]:
    is_filtered = selection.day or selection.camera is not None
    if selection.show is Show.EVERYONE:
        if is_filtered:
            raise UsageError("day and camera filter the flagged and the marked, not 'everyone'; add show=flagged")
        if most and len(regulars := roster.regulars(session, window)) >= max(most, _MANY_REGULARS):
            return [count.person for count in heapq.nsmallest(most, regulars)], None
        report = make_report(session, window, 1, most)
        return [row.person for row in report.people], report.total_people
    day = day_window(session, selection.day) if selection.day else Window(None, None)

    def is_selected(visit: Passage) -> bool:
        return (selection.camera is None or selection.camera in visit.cameras) and day.holds(visit)

    counts = _candidates(session, roster, selection.show, window, marks)
    people = [count.person for count in sorted(counts) if not is_filtered or any(map(is_selected, count.visits))]
    return people, len(people)


def _candidates(
    session: Session, roster: Roster, show: Show, window: Window, marks: dict[PersonId, Mark]
) -> Iterator[Counted]:
    if show in (Show.FLAGGED, Show.UNREVIEWED):
        flagged = roster.flagged(session, window, marks)
        return (count for count in flagged if show is Show.FLAGGED or count.person not in marks)
    marked = [person for person, mark in marks.items() if mark.kind is MarkKind(show.value)]
    return iter(_counts(session, marked, window).values())


def _rows(
    session: Session, people: Sequence[PersonId], window: Window, marks: dict[PersonId, Mark]
) -> list[ListedPerson]:
    """Read afresh, so that nothing shown has expired."""
    counts = _counts(session, people, window)
    crops = _crops(session, people, marks)
    return [_row(session, counts[person], marks.get(person), crops[person]) for person in people if person in crops]


def _counts(session: Session, people: Sequence[PersonId], window: Window) -> dict[PersonId, Counted]:
    timelines = {person: Timeline(person, []) for person in people}
    timelines |= {timeline.person: timeline for timeline in session.store.timelines_of(people)}
    return {p: Regular(own, session.settings.visit_gap).counted(session, window) for p, own in timelines.items()}


def _crops(session: Session, people: Sequence[PersonId], marks: dict[PersonId, Mark]) -> dict[PersonId, str]:
    sightings: list[Sighting] = session.store.last_sightings_of(people, _CROP_AMONG_LAST)
    for person in set(people).difference(sighting.person for sighting in sightings):
        if person in marks and marks[person].holds:
            sightings += (held.as_sighting() for held in held_of(session.store, person))
    return {s.person: f"{s.id:016x}" for s in sorted(sightings, key=lambda sighting: sighting.quality)}


def _row(session: Session, count: Counted, mark: Mark | None, crop: str | None) -> ListedPerson:
    visits = count.visits
    return ListedPerson(
        person=count.person,
        visits=len(visits),
        sightings=sum(visit.sightings for visit in visits),
        first_seen=session.local(visits[0].start) if visits else None,
        last_seen=session.local(visits[-1].end) if visits else None,
        flagged=count.meets_rule and not lifts_flag(mark),
        cameras=sorted({camera for visit in visits for camera in visit.cameras}),
        mark=describe_mark(session, count.person, mark) if mark else None,
        crop=crop,
    )
