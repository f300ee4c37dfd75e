"""What an officer has said of a person, and what an exemption list says in an officer's place."""

from collections.abc import Collection as Several
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from pydantic import BaseModel

from facestream.documents.collection import Collection, Place
from facestream.documents.declarations import KEY, OnMerge, Owner, at, with_its
from facestream.documents.revisions import Revision
from facestream.matching.vouching import Confirmed
from facestream.people.notes import notes_by_person
from facestream.records import PersonId, SightingId
from facestream.store.contract import Store
from facestream.times import Time

CONFIRMATIONS = "confirmations"
"""The kind of a commit's notices of `Confirmation`."""


class MarkKind(StrEnum):
    CONFIRMED = "confirmed"
    DISMISSED = "dismissed"
    STAFF = "staff"
    POSTER = "poster"
    EXEMPT = "exempt"
    """No officer's mark: it stands for a match on an exemption list."""


class Mark(BaseModel, frozen=True):
    kind: MarkKind
    by: str
    at: Time
    until: Time | None = None
    """When a dismissal lapses, or a confirmed flag stops holding its evidence."""
    unseen: tuple[SightingId, ...] = ()
    """Of a confirmation: older sightings that have come to the person since, and so were not shown to the officer."""

    @property
    def holds(self) -> bool:
        """Whether it keeps the person's crops past the retention."""
        return self.kind is MarkKind.CONFIRMED and self.until is not None

    def as_of(self, now: Time) -> "Mark | None":
        """After its date, a dismissal is gone, and a confirmed flag stays without its hold."""
        if self.until is None or now < self.until:
            return self
        return self.model_copy(update={"until": None}) if self.holds else None


class Confirmation(NamedTuple):
    """A commit's notice that an officer has confirmed a person, which can make a flag of one to check."""

    person: PersonId
    earlier: Confirmed | None
    """The confirmation that it replaces."""

    def __str__(self) -> str:
        numbers = [self.earlier.at, *sorted(self.earlier.unseen)] if self.earlier else []
        return f"{self.person}/{' '.join(map(str, numbers))}"

    @staticmethod
    def parse(notice: str) -> "Confirmation":
        person, _, earlier = notice.partition("/")
        if not earlier:
            return Confirmation(person, None)
        moment, *unseen = map(int, earlier.split())
        return Confirmation(person, Confirmed(moment, frozenset(unseen)))


class MarkEnd(BaseModel, frozen=True):
    """Its expiry tells the writer that a mark's date has come."""

    until: Time


class Exemption(BaseModel, frozen=True):
    """A person's match on an exemption list, with as much of the listing as their record shows."""

    listing: str
    name: str
    by: str
    at: Time
    until: Time


_OF_A_PERSON = {Owner.PERSON: KEY}
_WITH_THEM = with_its(Owner.PERSON)
MARKS = Collection("mark", Mark, owners=_OF_A_PERSON, expiry=_WITH_THEM, on_merge=OnMerge.PROTECT)
NOTES = Collection("note", str, owners=_OF_A_PERSON, expiry=_WITH_THEM, on_merge=OnMerge.KEEP)
"""The note that the present mark came with. `people.notes` has every note."""
MARK_HISTORIES = Collection(
    "mark's history", list[Revision], owners=_OF_A_PERSON, expiry=_WITH_THEM, on_merge=OnMerge.KEEP
)
DISMISSAL_ENDS = Collection(
    "dismissal's end", MarkEnd, owners=_OF_A_PERSON, expiry=at("until", Owner.PERSON), on_merge=OnMerge.KEEP
)
HOLD_ENDS = Collection(
    "hold's end", MarkEnd, owners=_OF_A_PERSON, expiry=at("until"), on_merge=OnMerge.KEEP, keeps_person=True
)
EXEMPTIONS = Collection(
    "exemption",
    Exemption,
    owners={Owner.PERSON: KEY, Owner.LISTING: "listing"},
    expiry=with_its(Owner.PERSON, Owner.LISTING),
    on_merge=OnMerge.DROP,
)


def lifts_flag(mark: Mark | None) -> bool:
    return mark is not None and mark.kind is not MarkKind.CONFIRMED


def confirmed_by(mark: Mark | None) -> Confirmed | None:
    """An officer's word that the person's pictures show one individual, if that is their mark."""
    return Confirmed(mark.at, frozenset(mark.unseen)) if mark and mark.kind is MarkKind.CONFIRMED else None


def mark_of(place: Place, person: PersonId, now: Time) -> Mark | None:
    """An officer's own mark, as it stands at `now`."""
    mark = MARKS.get(place, person)
    return mark.as_of(now) if mark else None


def mark_history(place: Place, person: PersonId) -> list[Revision]:
    """Every change that an officer has made to the person's mark, the oldest first."""
    return MARK_HISTORIES.get(place, person) or []


def all_marks(store: Store, now: Time) -> dict[PersonId, Mark]:
    """Every mark in force, exemptions included."""
    return MarksInMemory(store).in_force(now)


def marks_in_force(store: Store, people: Several[PersonId], now: Time) -> dict[PersonId, Mark]:
    return _in_force(MARKS.get_many(store, people), EXEMPTIONS.get_many(store, people), now)


class MarksInMemory:
    """Everyone's marks and exemptions, for a reader who knows whose have changed."""

    def __init__(self, store: Store) -> None:
        self._marks = MARKS.scan(store)
        self._exemptions = EXEMPTIONS.scan(store)

    def reread(self, store: Store, people: Several[PersonId]) -> None:
        for person in people:
            self._marks.pop(person, None)
            self._exemptions.pop(person, None)
        self._marks |= MARKS.get_many(store, people)
        self._exemptions |= EXEMPTIONS.get_many(store, people)

    def in_force(self, now: Time) -> dict[PersonId, Mark]:
        return _in_force(self._marks, self._exemptions, now)


def newest_notes(store: Store, people: Several[PersonId], marks: Mapping[PersonId, Mark]) -> dict[PersonId, str]:
    """Each one's newest note that stands: an earlier mark's does not. An exemption's is the name of its listing."""
    marked = [person for person in people if person in marks]
    exempt = {person for person in marked if marks[person].kind is MarkKind.EXEMPT}
    newest = {person: exemption.name for person, exemption in EXEMPTIONS.get_many(store, exempt).items()}
    of_marks = NOTES.get_many(store, marked)
    for person, notes in notes_by_person(store, set(people) - exempt).items():
        of_the_mark = of_marks.get(person, "")
        texts = (note.text for note in reversed(notes) if not note.with_mark or note.text == of_the_mark)
        newest[person] = next(filter(None, texts), of_the_mark)
    return newest


def _in_force(marks: Mapping[str, Mark], exemptions: Mapping[str, Exemption], now: Time) -> dict[PersonId, Mark]:
    """An officer's mark comes before an exemption."""
    in_force = {
        person: Mark(kind=MarkKind.EXEMPT, by=exemption.by, at=exemption.at, until=exemption.until)
        for person, exemption in exemptions.items()
        if now < exemption.until
    }
    return in_force | {person: current for person, mark in marks.items() if (current := mark.as_of(now))}
