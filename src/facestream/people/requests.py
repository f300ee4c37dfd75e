"""What an officer asks of the writer. `gap` is always the visit gap by which the officer saw the visits."""

from facestream.people.marks import Mark
from facestream.people.notes import Note
from facestream.records import PersonId, SightingId
from facestream.times import Time
from facestream.writer.requests import Request, View


class Merge(Request, frozen=True):
    action = "merge"
    person: PersonId
    other: PersonId
    by: str
    gap: Time
    view: View | None = None
    other_view: View | None = None


class Split(Request, frozen=True):
    action = "split"
    person: PersonId
    sightings: list[SightingId]
    by: str
    gap: Time
    view: View | None = None


class Undo(Request, frozen=True):
    action = "undo"
    person: PersonId
    other: PersonId
    gap: Time
    release: bool = False
    """Whether it may delete held crops that are the only copies."""
    view: View | None = None
    other_view: View | None = None


class SetMark(Request, frozen=True):
    action = "mark"
    person: PersonId
    mark: Mark | None
    """None clears it."""
    note: str | None
    """None keeps the note of an earlier mark of the same kind."""
    by: str
    view: View | None = None
    release: bool = False
    """Whether clearing the mark may delete held evidence."""


class AddNote(Request, frozen=True):
    action = "note"
    person: PersonId
    note: Note


class Unhold(Request, frozen=True):
    """Delete visits that are past the retention from a hold."""

    action = "unhold"
    person: PersonId
    sightings: list[SightingId]
    gap: Time
