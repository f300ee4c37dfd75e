"""Each person's merges and splits, with what it takes to undo them. They hold ids and scores alone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel

from facestream.documents.collection import Collection, Place
from facestream.documents.declarations import KEY, OnMerge, Owner, with_its
from facestream.records import Link, PersonId, Reason, Sighting, SightingId
from facestream.times import Time
from facestream.writer.batch import Batch

GONE = ""
"""In a correction, stands for the id of somebody who has since been erased or has expired."""


class Correction(BaseModel):
    kind: Literal["merge", "split"]
    person: PersonId
    other: PersonId
    """Who was merged into `person`, or split off."""
    by: str
    at: Time
    visits: int
    moved: list[SightingId] = []
    replaced: dict[SightingId, Link] = {}
    """The links that gave way to the officer's."""
    undone: bool = False

    @property
    def people(self) -> set[PersonId]:
        return {self.person, self.other} - {GONE}

    @property
    def can_be_undone(self) -> bool:
        return not self.undone and GONE not in (self.person, self.other)

    @property
    def reason(self) -> Reason:
        """That of the links which it gives."""
        return Reason.MERGED if self.kind == "merge" else Reason.SPLIT

    def without(self, gone: set[PersonId]) -> "Correction":
        """With these people's ids left out, and with them all that an undo would need."""
        person = GONE if self.person in gone else self.person
        other = GONE if self.other in gone else self.other
        return self.model_copy(update={"person": person, "other": other, "moved": [], "replaced": {}})

    def without_sightings(self, gone: set[SightingId]) -> "Correction":
        """With these sightings left out. The rest can still be given back."""
        moved = [id_ for id_ in self.moved if id_ not in gone]
        replaced = {id_: link for id_, link in self.replaced.items() if id_ not in gone}
        return self.model_copy(update={"moved": moved, "replaced": replaced})


HISTORIES = Collection(
    "history", list[Correction], owners={Owner.PERSON: KEY}, expiry=with_its(Owner.PERSON), on_merge=OnMerge.PROTECT
)
"""Both people of a correction have a copy of it."""


def history_of(place: Place, person: PersonId) -> list[Correction]:
    """The oldest first."""
    return HISTORIES.get(place, person) or []


def last_standing(place: Place, person: PersonId) -> Correction | None:
    """The person's last merge or split that can be undone. One whose other side has gone blocks no earlier one."""
    return next((done for done in reversed(history_of(place, person)) if done.can_be_undone), None)


def told_apart(place: Place, person: PersonId) -> set[PersonId]:
    """Those who were split from them, or whose merge with them was undone."""
    apart = [done for done in history_of(place, person) if (done.kind == "split") != done.undone]
    return {other for done in apart for other in done.people} - {person}


def that_brought(visit: Sequence[Sighting], corrections: Sequence[Correction]) -> Correction | None:
    """The last merge or split that stands, and that gave this visit to its person."""
    ids = {sighting.id for sighting in visit}
    for done in reversed(corrections):
        receiver = done.person if done.kind == "merge" else done.other
        if not done.undone and receiver == visit[0].person and not ids.isdisjoint(done.moved):
            return done
    return None


def with_true_link(sighting: Sighting, corrections: Sequence[Correction]) -> Sighting:
    """Format 3 left most moved sightings a score against somebody else. Give such a one the officer's link."""
    correction = that_brought([sighting], corrections)
    if correction is None or sighting.link.reason is correction.reason:
        return sighting
    return replace(sighting, link=Link(sighting.person, correction.reason, 0, 0))


def record(batch: Batch, correction: Correction) -> None:
    for person in correction.people:
        HISTORIES.put(batch, person, [*history_of(batch, person), correction])


def record_undoing(batch: Batch, correction: Correction) -> None:
    undone = correction.model_copy(update={"undone": True, "moved": [], "replaced": {}})
    for person in correction.people:
        HISTORIES.put(batch, person, [undone if done == correction else done for done in history_of(batch, person)])


def forget_in_others(batch: Batch, dropped: Mapping[PersonId, list[Correction]]) -> None:
    """These histories have gone with their people. Take those people out of the histories of the other sides."""
    gone = set(dropped)
    corrections = [done for history in dropped.values() for done in history]
    # Their sightings can also be listed in an earlier correction, of which each side has a copy.
    theirs = {id_ for done in corrections if done.kind == "split" and done.other in gone for id_ in done.moved}
    for person, history in _connected(batch, corrections).items():
        cleaned = [
            done.without_sightings(theirs) if gone.isdisjoint(done.people) else done.without(gone) for done in history
        ]
        HISTORIES.put(batch, person, cleaned)


def _connected(batch: Batch, corrections: Iterable[Correction]) -> dict[PersonId, list[Correction]]:
    """The histories of these corrections' people, of everyone whom those name, and so on."""
    found: dict[PersonId, list[Correction]] = {}
    named = {person for done in corrections for person in done.people}
    while more := HISTORIES.get_many(batch, named - found.keys()):
        found |= more
        named = {person for history in more.values() for done in history for person in done.people}
    return found
