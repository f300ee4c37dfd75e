"""What a collection says of itself.

A declaration is plain data, and the store keeps a copy. So erasure, retention and merging reach a feature's documents
even in a process that has never imported the feature.
"""

from enum import StrEnum
from typing import Any, Self

from pydantic import BaseModel, model_validator

from facestream.times import Time

_KEY = "@key:"
KEY = f"{_KEY}0"
"""Where an id is found: in the document's key, up to any slash."""
SECOND_OF_KEY = f"{_KEY}1"
"""In the key, after its first slash and up to any other."""
BODY = "@body"
"""The whole body is the id. Any other text names a field of the body."""


class Owner(StrEnum):
    PERSON = "person"
    SIGHTING = "sighting"
    LISTING = "listing"
    ACCOUNT = "account"
    SITE = "site"
    """The document is about nobody in particular."""


OF_THE_SITE = {Owner.SITE: ""}
WRITERS_OWNERS = frozenset({Owner.PERSON, Owner.SIGHTING, Owner.LISTING})
"""Only the writer changes documents that have one of these owners."""


class OnMerge(StrEnum):
    """What happens to a person's document when they become part of another person."""

    KEEP = "keep"
    """It stays under the old id, where an undo finds it. It is erased, and expires, with the merged person."""
    PROTECT = "protect"
    """The same, but it is an officer's work, so only an officer may merge its person into another."""
    DROP = "drop"
    """It was derived from the person's sightings, and is deleted."""


class Term(StrEnum):
    """How long a document lasts after the time that it gives."""

    NONE = "date"
    RETENTION = "retention"
    AUDIT_RETENTION = "audit"


class Expiry(BaseModel, frozen=True):
    """When a document is deleted, short of erasure. Make one with the functions below."""

    with_owners: tuple[Owner, ...] = ()
    field: str | None = None
    term: Term = Term.NONE


NEVER = Expiry()


def with_its(*owners: Owner) -> Expiry:
    """It goes when the first of these owners does."""
    return Expiry(with_owners=owners)


def at(field: str, *or_with: Owner) -> Expiry:
    """It goes at the time in this field, or earlier with the first of these owners."""
    return Expiry(field=field, with_owners=or_with)


def after(term: Term, field: str) -> Expiry:
    """It goes when the site's retention, or the audit log's, has passed since the time in this field."""
    return Expiry(field=field, term=term)


class Declaration(BaseModel, frozen=True):
    name: str
    owners: dict[Owner, str]
    """For each owner, where its id is found. Erasing or deleting any of them deletes the document."""
    expiry: Expiry
    on_merge: OnMerge | None = None
    """Required where a person is an owner."""
    in_journal: bool = False
    """Whether a commit may carry it. Erasure does not reach the journal, so only the site's documents may."""
    keeps_person: bool = False
    """Whether its person stays, with all that is theirs, while it does, even with no sighting."""
    stands_for: Owner | None = None
    """Set if each document is itself an owner: the listing or account whose id its `owners` gives."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.owners:
            raise ValueError(f"the collection {self.name!r} declares no owner")
        if (Owner.PERSON in self.owners) != (self.on_merge is not None):
            raise ValueError(
                f"the collection {self.name!r} must say what a merge does if, and only if, it is a person's"
            )
        if self.in_journal and self.owners != OF_THE_SITE:
            raise ValueError(f"the collection {self.name!r} is somebody's, so it must stay out of the journal")
        if not self.owners.keys() >= set(self.expiry.with_owners):
            raise ValueError(f"the collection {self.name!r} expires with an owner that it does not have")
        if self.expiry == NEVER and self.owners != OF_THE_SITE and not self.stands_for:
            raise ValueError(f"the collection {self.name!r} is somebody's, so it must expire")
        return self

    @property
    def is_the_writers(self) -> bool:
        return not WRITERS_OWNERS.isdisjoint(self.owners)

    @property
    def fields(self) -> set[str]:
        """The fields of the body that this names."""
        places = {*self.owners.values(), self.expiry.field}
        return {place for place in places if place and not place.startswith("@")}

    def owner_of(self, owner: Owner, key: str, body: Any) -> str | None:
        """The id of a stored document's owner of this kind, if it has one."""
        place = self.owners.get(owner)
        if not place:
            return None
        if place.startswith(_KEY):
            return key.split("/")[int(place.removeprefix(_KEY))]
        found = body if place == BODY else body.get(place)
        return None if found is None else str(found)

    def time_of(self, body: Any) -> Time | None:
        """The time from which a stored document's term runs, if it has one."""
        time: Time | None = body.get(self.expiry.field) if self.expiry.field else None
        return time
