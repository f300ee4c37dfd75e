"""Finding the person or sighting that a user has named."""

import re

from facestream.documents.ownership import current_id
from facestream.errors import NotFoundError, UsageError
from facestream.people.marks import mark_of
from facestream.records import PersonId, SightingId
from facestream.session.session import Session
from facestream.texts import valid_text


class UnknownPersonError(NotFoundError):
    def __init__(self, session: Session, person: str) -> None:
        current = current_id(session.store, person)
        self.merged_into = None if current == person else current
        advice = f"they were merged into {current}" if self.merged_into else "'facestream report' lists the ids"
        super().__init__(f"there is no person {person!r}; {advice}", "no_person")


def as_id(given: str) -> str:
    """An id as it was typed or pasted, in the form in which it is stored."""
    return valid_text(given).strip().lower()[:64]


def known_person(session: Session, given: str) -> PersonId:
    """Raises UnknownPersonError unless they have a retained sighting, or held evidence."""
    person = as_id(given)
    if session.store.last_sightings_of([person], 1):
        return person
    mark = mark_of(session.store, person, session.clock())
    if mark and mark.holds:
        return person
    raise UnknownPersonError(session, person)


def sighting_number(given: str) -> SightingId:
    """The number for an id as users see it. Raises UsageError if it is not one."""
    if not re.fullmatch("[0-7][0-9a-f]{15}", id_ := as_id(given)):
        raise UsageError(f"{given!r} is not the id of a visit or sighting; 'facestream person' lists them")
    return int(id_, 16)
