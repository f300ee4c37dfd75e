"""Officers' notes on a person. They only ever add up, so no officer's note can replace a colleague's."""

from collections.abc import Collection as Several
from enum import StrEnum
from itertools import chain

from pydantic import BaseModel

from facestream.documents.collection import Collection
from facestream.documents.declarations import KEY, OnMerge, Owner, with_its
from facestream.documents.draft import Draft
from facestream.documents.ownership import ids_of
from facestream.records import PersonId
from facestream.store.contract import Store
from facestream.times import Time
from facestream.writer.batch import Batch


class Outcome(StrEnum):
    """What came of stopping a person."""

    NOTHING_FOUND = "nothing-found"
    WARNED = "warned"
    DUTY_PAID = "duty-paid"
    SEIZED = "seized"
    REFERRED = "referred"


class Note(BaseModel, frozen=True):
    by: str
    at: Time
    text: str
    outcome: Outcome | None = None
    with_mark: bool = False
    """It was given with a mark, and is shown beside that mark only."""


CASE_NOTES = Collection(
    "case notes", list[Note], owners={Owner.PERSON: KEY}, expiry=with_its(Owner.PERSON), on_merge=OnMerge.PROTECT
)
"""Under the id that they were written on, so that an undone merge gives each side its own again."""


def notes_by_person(store: Store, people: Several[PersonId]) -> dict[PersonId, list[Note]]:
    """The notes on each person and on everyone who was merged into them, the oldest first."""
    draft = Draft(store)
    # The draft remembers these, so that only someone who has been merged with another takes a read of their own.
    draft.owned(Owner.PERSON, people)
    ids = {person: sorted(ids_of(draft, person)) for person in people}
    saved = CASE_NOTES.get_many(store, chain.from_iterable(ids.values()))
    return {person: _in_order([saved[id_] for id_ in own if id_ in saved]) for person, own in ids.items()}


def _in_order(lists: list[list[Note]]) -> list[Note]:
    # One list is in the order of writing, whatever the clock did meanwhile.
    return lists[0] if len(lists) == 1 else sorted(chain.from_iterable(lists), key=lambda note: note.at)


def append_note(batch: Batch, person: PersonId, note: Note) -> None:
    """Add a note. A mark that is given again with the note that it has adds none."""
    earlier = CASE_NOTES.get(batch, person) or []
    if note.with_mark and earlier and earlier[-1].with_mark and earlier[-1].text == note.text:
        return
    CASE_NOTES.put(batch, person, [*earlier, note])
