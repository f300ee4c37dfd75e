"""Bringing marks, holds and histories forward from an earlier format."""

from functools import partial
from typing import Any

from facestream.documents.collection import stored_pages
from facestream.documents.converting import add, convert
from facestream.documents.draft import Draft
from facestream.documents.ownership import FORMER_IDS
from facestream.people.history import HISTORIES, last_standing
from facestream.people.holds import HELD, HELD_CROPS, OWED_CROPS
from facestream.people.marks import DISMISSAL_ENDS, HOLD_ENDS, MARK_HISTORIES, MARKS, NOTES
from facestream.people.notes import CASE_NOTES
from facestream.records import PersonId
from facestream.session.session import Session
from facestream.store.contract import Store
from facestream.times import Time
from facestream.writer.recordings import path_of

_HELD_FIELDS_OF_FORMAT_3 = ("id", "source", "camera", "start", "end", "box", "quality", "stored", "link")


def to_format_4(session: Session) -> None:
    store = session.store
    convert(store, MARKS)
    # A request that was cut off could leave a note, or held evidence, with no mark.
    convert(store, NOTES, lambda person, note: note if MARKS.get(store, person) else None)
    convert(store, HELD, partial(_held, store))
    convert(store, HELD_CROPS, partial(_held_crop, store))
    convert(store, HISTORIES, partial(_history, store))

    draft = Draft(store)
    for person, mark in MARKS.scan(store).items():
        values = {"mark": mark.kind, "until": mark.until, "note": NOTES.get(store, person)}
        first = {"by": mark.by, "at": mark.at, "values": {field: value for field, value in values.items() if value}}
        add(draft, MARK_HISTORIES, person, [first])
        if values["note"]:
            add(draft, CASE_NOTES, person, [{"by": mark.by, "at": mark.at, "text": values["note"], "with_mark": True}])
        if mark.until:
            add(draft, HOLD_ENDS if mark.holds else DISMISSAL_ENDS, person, {"until": mark.until})
        if mark.holds:
            # A hold of format 3 left out the visits that came later. This has the next writer take them in.
            add(draft, OWED_CROPS, person, {"sightings": [], "retry": 0})
    for page in stored_pages(store, HISTORIES.name):
        for person in page:
            last = last_standing(store, person)
            if last and last.kind == "merge" and last.other == person and last.person:
                add(draft, FORMER_IDS, person, {"person": last.person})
    draft.save()


def _held(store: Store, key: str, body: Any) -> Any:
    if isinstance(body, dict):
        return body
    held = dict(zip(_HELD_FIELDS_OF_FORMAT_3, body, strict=True))
    until = _end_of_hold(store, key.partition("/")[0])
    return held | {"file": path_of(store, held["source"]), "until": until} if until else None


def _held_crop(store: Store, sighting: str, body: dict[str, Any]) -> dict[str, Any] | None:
    until = _end_of_hold(store, body["person"])
    return body | {"until": until} if until else None


def _end_of_hold(store: Store, person: PersonId) -> Time | None:
    mark = MARKS.get(store, person)
    return mark.until if mark and mark.holds else None


def _history(store: Store, person: PersonId, body: Any) -> Any:
    """Format 3 left the ids and scores of erased people in the other side's history. They have no history or mark."""
    history = HISTORIES.parse(body)
    # Whoever was split off and joined again had no history either, and is still part of this person.
    named = {other for done in history if not (done.kind == "split" and done.undone) for other in done.people}
    gone = named - HISTORIES.get_many(store, named).keys() - MARKS.get_many(store, named).keys()
    return HISTORIES.dump([done if gone.isdisjoint(done.people) else done.without(gone) for done in history])
