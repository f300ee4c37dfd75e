"""The console's lists of people: ranked, filtered by day and camera, and paged."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from operator import attrgetter
from typing import NamedTuple

from facestream.crossings import Direction
from facestream.errors import UsageError
from facestream.people.holds import Held, held_by_person
from facestream.people.marks import Mark, MarkKind, marks_in_force, newest_notes
from facestream.records import PersonId, Sighting
from facestream.reports.flags import CheckRecord, FlagRecord, check_rule, flag_fields
from facestream.reports.headings import CONFIDENCE_COLUMNS
from facestream.reports.person import MarkRecord, describe_mark
from facestream.reports.report import make_report
from facestream.reports.roster import Counted, Meeting, Passage, Regular, Roster
from facestream.reports.spreadsheets import as_spreadsheet, check_cells
from facestream.reports.timelines import in_groups
from facestream.reports.weighing import NOTHING_MET, Weighed
from facestream.session.session import Session
from facestream.session.windows import choose_window, day_window
from facestream.store.contract import Presence, Timeline
from facestream.visits import Window
from facestream.words import Language, Phrase, phrase

_CROP_AMONG_LAST = 4
_COLUMNS = ("person", "visits", "sightings", "first_seen", "last_seen", "flagged", "cameras")
_MARK_COLUMNS = ("mark", "marked_by", "marked_until", "note")
_CROSSING_COLUMNS = ("crossings", "entries", "exits", "rules")


class Show(StrEnum):
    EVERYONE = "everyone"
    FLAGGED = "flagged"
    UNREVIEWED = "unreviewed"
    """Flagged, and not yet confirmed."""
    TO_CHECK = "to_check"
    """Meeting a rule only through a doubtful link."""
    CONFIRMED = "confirmed"
    DISMISSED = "dismissed"
    STAFF = "staff"
    POSTER = "poster"
    EXEMPT = "exempt"


@dataclass(frozen=True)
class Selection:
    """Whom to list. With `day` or `camera`, only those with a visit on that day and at that camera."""

    show: Show = Show.EVERYONE
    day: date | None = None
    camera: str | None = None
    rule: str | None = None
    """Only those who meet this rule."""

    def details(self) -> list[Phrase | str]:
        """For the audit log."""
        return [phrase(f"list.{self.show}"), *(str(part) for part in (self.day, self.camera, self.rule) if part)]


@dataclass(frozen=True)
class ListedPerson:
    person: str
    visits: int
    sightings: int
    first_seen: datetime | None
    last_seen: datetime | None
    """Both are None for a marked person with no visit in the window, unless all that is left of them is held."""
    flagged: bool
    cameras: list[str]
    mark: MarkRecord | None
    crossings: int
    entries: int
    exits: int
    rules: list[str]
    flags: list[FlagRecord]
    confidence: float | None
    to_check: list[CheckRecord]
    crop: str | None = None
    """The id of the sighting whose crop to show."""


@dataclass(frozen=True)
class PeoplePage:
    people: list[ListedPerson]
    total: int | None
    """Unknown for 'everyone' on a large site."""
    more: bool
    """Whether another page follows."""
    window_start: datetime | None
    window_end: datetime | None


class Waiting(NamedTuple):
    """What awaits an officer."""

    unreviewed: list[ListedPerson]
    total_unreviewed: int
    total_to_check: int


def page_of_people(session: Session, roster: Roster, selection: Selection, offset: int, limit: int) -> PeoplePage:
    """Return `limit` of the selected people from `offset` on: most visits first, then the earliest seen.

    Raises UsageError if 'everyone' is filtered.
    """
    window = choose_window(session)
    marks = roster.marks(session)
    # One more than the page holds tells whether another page follows.
    ranked, total = _ranked(session, roster, selection, window, marks, offset + limit + 1)
    rows = _rows(session, roster, ranked[offset : offset + limit], window, marks)
    start = None if window.start is None else session.local(window.start)
    end = None if window.end is None else session.local(window.end)
    return PeoplePage(rows, total, len(ranked) > offset + limit, start, end)


def last_unreviewed(session: Session, roster: Roster, count: int) -> Waiting:
    """Return the `count` flagged people with no mark who were seen last, and how many people await an officer."""
    window = choose_window(session)
    marks = roster.marks(session)
    meeting = roster.meeting_a_rule(session, window, marks)
    waiting = _among(meeting, Show.UNREVIEWED, marks)
    last = heapq.nlargest(count, waiting, key=lambda counted: counted.visits[-1].start)
    rows = _rows(session, roster, [counted.person for counted in last], window, marks)
    return Waiting(rows, len(waiting), len(meeting.to_check))


def people_as_csv(
    session: Session, roster: Roster, selection: Selection, language: Language
) -> tuple[bytes, list[PersonId]]:
    """Return a CSV file of everyone selected, and their ids."""
    window = choose_window(session)
    marks = roster.marks(session)
    people, _ = _ranked(session, roster, selection, window, marks, None)

    def rows() -> Iterator[tuple[object, ...]]:
        for group in in_groups(people):
            described = _describe_marks(session, group, marks)
            for count, weighed in _weighed(session, roster, _counts(session, group, window, marks), marks):
                row = _row(session, count, weighed, described.get(count.person), None)
                mark = (row.mark.kind, row.mark.by, row.mark.until, row.mark.note) if row.mark else (None,) * 4
                doubts = (row.confidence, check_cells(row.to_check, language))
                yield *attrgetter(*_COLUMNS)(row), *mark, *attrgetter(*_CROSSING_COLUMNS)(row), *doubts

    columns = [*_COLUMNS, *_MARK_COLUMNS, *_CROSSING_COLUMNS, *CONFIDENCE_COLUMNS]
    return as_spreadsheet(columns, rows(), language), people


def _ranked(
    session: Session,
    roster: Roster,
    selection: Selection,
    window: Window,
    marks: dict[PersonId, Mark],
    most: int | None,
) -> tuple[list[PersonId], int | None]:
    """Return the selected people in order of rank, and their number if it is known.

    `most` is how many the caller needs, or None for all. Only 'everyone' is cut to that length.
    """
    is_filtered = selection.day or selection.camera is not None
    check_rule(session, selection.rule)
    if selection.show is Show.EVERYONE:
        if is_filtered or selection.rule:
            raise UsageError("day, camera and rule filter the flagged and the marked, not 'everyone'; add show=flagged")
        report = make_report(session, window, 1, most, roster.weigh, marks)
        return [row.person for row in report.people], report.total_people
    day = day_window(session, selection.day) if selection.day else Window(None, None)

    def is_selected(visit: Passage) -> bool:
        return (selection.camera is None or selection.camera in visit.cameras) and day.holds(visit)

    counts = _candidates(session, roster, selection, window, marks)
    people = [count.person for count in sorted(counts) if not is_filtered or any(map(is_selected, count.visits))]
    return people, len(people)


def _candidates(
    session: Session, roster: Roster, selection: Selection, window: Window, marks: dict[PersonId, Mark]
) -> list[Counted]:
    """Return the counts of the people whom a selection's list and rule name, in no order. It cannot be 'everyone'."""
    if selection.show in (Show.FLAGGED, Show.UNREVIEWED, Show.TO_CHECK):
        return _among(roster.meeting_a_rule(session, window, marks, selection.rule), selection.show, marks)
    kind = MarkKind(selection.show.value)
    counts = _counts(session, [person for person, mark in marks.items() if mark.kind is kind], window, marks)
    # The roster can still have the mark of someone who has no sighting, and has since been forgotten.
    unseen = {count.person for count in counts if not count.visits}
    forgotten = unseen - marks_in_force(session.store, unseen, session.clock()).keys()
    counts = [count for count in counts if count.person not in forgotten]
    return [count for count in counts if not selection.rule or selection.rule in (met.rule.name for met in count.met)]


def _among(meeting: Meeting, show: Show, marks: dict[PersonId, Mark]) -> list[Counted]:
    """Pick the flagged, the unreviewed or those to check."""
    if show is Show.UNREVIEWED:
        return [count for count in meeting.flagged if count.person not in marks]
    return meeting.to_check if show is Show.TO_CHECK else meeting.flagged


def _rows(
    session: Session, roster: Roster, people: Sequence[PersonId], window: Window, marks: dict[PersonId, Mark]
) -> list[ListedPerson]:
    """Make the people's rows, leaving out those of whom nothing is left.

    They are read afresh, so that nothing shown has expired.
    """
    counts = _counts(session, people, window, marks)
    crops = _crops(session, people, marks)
    described = _describe_marks(session, people, marks)
    return [
        _row(session, count, weighed, described.get(count.person), crops[count.person])
        for count, weighed in _weighed(session, roster, counts, marks)
        if count.person in crops
    ]


def _describe_marks(
    session: Session, people: Sequence[PersonId], marks: dict[PersonId, Mark]
) -> dict[PersonId, MarkRecord]:
    marked = [person for person in people if person in marks]
    notes = newest_notes(session.store, marked, marks)
    return {person: describe_mark(session, marks[person], notes.get(person, "")) for person in marked}


def _weighed(
    session: Session, roster: Roster, counts: list[Counted], marks: dict[PersonId, Mark]
) -> list[tuple[Counted, Weighed]]:
    claims = [count.claim(marks.get(count.person)) for count in counts]
    weights = roster.weigh(session, list(filter(None, claims)))
    return [(count, weights[claim] if claim else NOTHING_MET) for count, claim in zip(counts, claims, strict=True)]


def _counts(session: Session, people: Sequence[PersonId], window: Window, marks: dict[PersonId, Mark]) -> list[Counted]:
    """Count these people in the window. Someone of whom only held evidence is left keeps the count of that."""
    timelines = {timeline.person: timeline for timeline in session.store.timelines_of(people)}
    held = _held(session, set(people) - timelines.keys(), marks)
    counts = []
    for person in people:
        if person in timelines:
            counts.append(Regular(timelines[person], session.rulebook).counted(window))
            continue
        kept = Timeline(person, [Presence(own.start, own.end, own.camera, own.stored) for own in held.get(person, ())])
        # What is only held flags nobody.
        counts.append(Regular(kept, session.rulebook).counted(Window(None, None))._replace(met=[], unmarked_claim=None))
    return counts


def _held(session: Session, people: set[PersonId], marks: dict[PersonId, Mark]) -> dict[PersonId, list[Held]]:
    return held_by_person(session.store, [person for person in people if person in marks and marks[person].holds])


def _crops(session: Session, people: Sequence[PersonId], marks: dict[PersonId, Mark]) -> dict[PersonId, str]:
    """Choose each person's crop: the best of their last sightings or, with none left, of their held evidence."""
    sightings: list[Sighting] = session.store.last_sightings_of(people, _CROP_AMONG_LAST)
    for held in _held(session, set(people).difference(sighting.person for sighting in sightings), marks).values():
        sightings += (evidence.as_sighting() for evidence in held)
    # The best comes last, and so is the one that stays.
    sightings = sorted(sightings, key=lambda sighting: sighting.quality)
    return {sighting.person: f"{sighting.id:016x}" for sighting in sightings}


def _row(session: Session, count: Counted, weighed: Weighed, mark: MarkRecord | None, crop: str | None) -> ListedPerson:
    visits = count.visits
    directions = [crossing.direction for crossing in count.crossings]
    return ListedPerson(
        person=count.person,
        visits=len(visits),
        sightings=sum(visit.sightings for visit in visits),
        first_seen=session.local(visits[0].start) if visits else None,
        last_seen=session.local(visits[-1].end) if visits else None,
        cameras=sorted({camera for visit in visits for camera in visit.cameras}),
        mark=mark,
        crossings=len(directions),
        entries=directions.count(Direction.IN),
        exits=directions.count(Direction.OUT),
        **flag_fields(session, weighed),
        crop=crop,
    )
