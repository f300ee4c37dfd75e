"""Finding and deleting what a person, sighting, listing or account owns. It goes by declarations alone."""

from collections import defaultdict
from collections.abc import Collection as Several
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from pydantic import BaseModel

from facestream.documents.collection import Body, Collection, Place
from facestream.documents.declarations import WRITERS_OWNERS, OnMerge, Owner, with_its
from facestream.documents.draft import Address, Draft, declaration_of, saved_declarations
from facestream.records import PersonId, SightingId


class FormerId(BaseModel, frozen=True):
    """Stored under the id of someone who has been merged into another."""

    person: PersonId
    sighting: SightingId | None = None
    """After a merge by the matcher: one that was theirs. If it moves on, the id leads to wherever it goes."""


FORMER_IDS = Collection(
    "former id",
    FormerId,
    owners={Owner.PERSON: "person", Owner.SIGHTING: "sighting"},
    expiry=with_its(Owner.PERSON),
    on_merge=OnMerge.KEEP,
)


class Dropped:
    """Documents that have just been deleted, as they were."""

    def __init__(self) -> None:
        self.bodies: dict[Address, Any] = {}

    def __bool__(self) -> bool:
        return bool(self.bodies)

    def of(self, collection: Collection[Body]) -> dict[str, Body]:
        """Those of one collection, by key."""
        return {key: collection.parse(body) for (name, key), body in self.bodies.items() if name == collection.name}


def owned_by(draft: Draft, owner: Owner, ids: Several[object]) -> list[Address]:
    """Every document that one of these owns."""
    if owner in WRITERS_OWNERS:
        return list(dict.fromkeys(chain.from_iterable(draft.owned(owner, ids).values())))
    # Anyone may write an account's documents, so no index could be kept of them. They are few.
    return [
        Address(name, key)
        for name, declaration in saved_declarations(draft.store).items()
        if owner in declaration.owners and declaration.stands_for is not owner
        for key, body in draft.store.documents(name).items()
        if declaration.owner_of(owner, key, body) in ids
    ]


def expiring_with(draft: Draft, owner: Owner, ids: Several[object]) -> list[Address]:
    """The documents that last only as long as one of these."""
    owned = owned_by(draft, owner, ids)
    return [found for found in owned if owner in declaration_of(draft.store, found.collection).expiry.with_owners]


def drop(draft: Draft, addresses: Iterable[Address]) -> Dropped:
    """Delete these documents and, for one that is itself a listing or an account, all that it owns."""
    dropped = Dropped()
    doomed = list(addresses)
    while doomed:
        gone_owners: dict[Owner, set[object]] = defaultdict(set)
        for address, body in list(read_documents(draft, doomed)):
            declaration = declaration_of(draft.store, address.collection)
            draft.put(declaration, address.key, None)
            dropped.bodies[address] = body
            if owner := declaration.stands_for:
                gone_owners[owner].add(declaration.owner_of(owner, address.key, body))
        doomed = [address for owner, ids in gone_owners.items() for address in owned_by(draft, owner, ids)]
    return dropped


def current_ids(place: Place, people: Iterable[PersonId]) -> dict[PersonId, PersonId]:
    """For each of these, the person whom they are part of now: themselves, unless they have been merged."""
    current = {person: person for person in people}
    unchecked = set(current)
    while moved := FORMER_IDS.get_many(place, unchecked):
        current = {person: moved[id_].person if id_ in moved else id_ for person, id_ in current.items()}
        unchecked = {former.person for former in moved.values()}
    return current


def current_id(place: Place, person: PersonId) -> PersonId:
    return current_ids(place, [person])[person]


def ids_of(draft: Draft, person: PersonId) -> set[PersonId]:
    """The person's own id, and those of everyone who has been merged into them."""
    ids = {person}
    unchecked = {person}
    while unchecked:
        owned = owned_by(draft, Owner.PERSON, unchecked)
        unchecked = {key for name, key in owned if name == FORMER_IDS.name} - ids
        ids |= unchecked
    return ids


def is_protected(draft: Draft, person: PersonId) -> bool:
    """Whether the person owns an officer's work, so that the matcher must not merge them into another."""
    owned = owned_by(draft, Owner.PERSON, [person])
    return any(declaration_of(draft.store, name).on_merge is OnMerge.PROTECT for name, _ in owned)


def has_lasting_documents(draft: Draft, person: PersonId) -> bool:
    """Whether the person owns something that could not be derived from their sightings again."""
    owned = owned_by(draft, Owner.PERSON, ids_of(draft, person))
    lasting = (name for name, _ in owned if name != FORMER_IDS.name)
    return any(declaration_of(draft.store, name).on_merge is not OnMerge.DROP for name in lasting)


def is_kept(draft: Draft, ids: Several[PersonId]) -> bool:
    """Whether a document under one of these ids keeps their person on record with no sighting."""
    return any(declaration_of(draft.store, name).keeps_person for name, _ in owned_by(draft, Owner.PERSON, ids))


def read_documents(draft: Draft, addresses: Iterable[Address]) -> Iterator[tuple[Address, Any]]:
    """The stored bodies of those that exist."""
    keys = defaultdict(list)
    for name, key in addresses:
        keys[name].append(key)
    for name, wanted in keys.items():
        for key, body in draft.documents_at(name, wanted).items():
            yield Address(name, key), body
