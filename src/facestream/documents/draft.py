"""Changes to documents that are not stored yet, and the two indexes that every change keeps up to date.

The index of owners has a row for each person, sighting and listing that owns something. The index of expiry has a
row for each document with a time limit, in order of time.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from facestream.documents.declarations import WRITERS_OWNERS, Declaration, Owner, Term
from facestream.store.contract import Store
from facestream.times import END_OF_TIME, Time

CATALOGUE = "collection"
BY_OWNER = "by owner"
BY_EXPIRY = "by expiry"


class Address(NamedTuple):
    collection: str
    key: str


def expiry_prefix(term: Term, time: Time) -> str:
    """The start of the keys that the index of expiry has for this time. Keys sort as their times do."""
    return f"{term}/{END_OF_TIME + time:019}/"


def expiry_row(declaration: Declaration, key: str, body: Any) -> str | None:
    """A document's key in the index of expiry, if it has a time limit."""
    time = None if body is None else declaration.time_of(body)
    return None if time is None else f"{expiry_prefix(declaration.expiry.term, time)}{declaration.name}/{key}"


def saved_declarations(store: Store) -> dict[str, Declaration]:
    """Of every collection that has ever been written to this store, by name."""
    return {name: Declaration.model_validate(body) for name, body in store.documents(CATALOGUE).items()}


def declaration_of(store: Store, name: str) -> Declaration:
    """The declaration that the store has for a collection that it holds."""
    if name not in store.declarations:
        store.declarations[name] = Declaration.model_validate(store.document(CATALOGUE, name))
    declaration: Declaration = store.declarations[name]
    return declaration


def _declare(store: Store, declaration: Declaration) -> None:
    """Before a collection's first document is written, so that none is ever stored undeclared."""
    if store.declarations.get(declaration.name) is not declaration:
        body = declaration.model_dump(mode="json")
        if store.document(CATALOGUE, declaration.name) != body:
            store.put_document(CATALOGUE, declaration.name, body)
        store.declarations[declaration.name] = declaration


class Draft:
    """It reads as the store will once the changes are in it. Bodies are JSON values, and None deletes.

    It remembers who owns what, so use one for a single operation.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self._clear()

    def _clear(self) -> None:
        self._changes: dict[Address, Any] = {}
        self._unindexed: dict[Address, None] = {}
        """The changes that the indexes do not show yet. They are indexed together, to spare reads."""
        self._as_indexed: dict[Address, Any] = {}
        """For a document that has been changed here: the body that the indexes show."""
        self._owned: dict[str, dict[Address, None]] = {}
        """The rows of the index of owners that have been read. Dictionaries stand in for ordered sets."""
        self._changed_rows: set[str] = set()

    @property
    def has_documents(self) -> bool:
        return bool(self._changes)

    def document(self, kind: str, key: str) -> Any:
        address = Address(kind, key)
        return self._changes[address] if address in self._changes else self.store.document(kind, key)

    def documents_at(self, kind: str, keys: Collection[str]) -> dict[str, Any]:
        changed = {key: self._changes[Address(kind, key)] for key in keys if (kind, key) in self._changes}
        unchanged = [key for key in keys if key not in changed]
        found = self.store.documents_at(kind, unchanged) if unchanged else {}
        return found | {key: body for key, body in changed.items() if body is not None}

    def put(self, declaration: Declaration, key: str, body: Any, *, is_new: bool = False) -> None:
        """With `is_new`, the indexes are taken to know nothing of the document, and no earlier body is read."""
        _declare(self.store, declaration)
        address = Address(declaration.name, key)
        self._changes[address] = body
        if declaration.is_the_writers or declaration.expiry.field:
            self._unindexed[address] = None
            if is_new:
                self._as_indexed.setdefault(address, None)

    def delete_expiry_row(self, row: str) -> None:
        self._changes[Address(BY_EXPIRY, row)] = None

    def owned(self, owner: Owner, ids: Iterable[object]) -> dict[str, list[Address]]:
        """What each of these people, sightings or listings owns. Those that own nothing are left out."""
        self._update_indexes()
        rows = {f"{owner}/{id_}": str(id_) for id_ in ids}
        self._read_owner_rows(rows)
        return {id_: list(self._owned[row]) for row, id_ in rows.items() if self._owned[row]}

    def changes(self) -> dict[Address, Any]:
        """All of them, with the indexes' rows."""
        self._update_indexes()
        rows = {Address(BY_OWNER, row): list(map(list, self._owned[row])) or None for row in sorted(self._changed_rows)}
        return self._changes | rows

    def save(self) -> None:
        """Write the changes straight to the store. The writer's go with a commit instead."""
        if changes := self.changes():
            self.store.put_documents({(kind, key): body for (kind, key), body in changes.items()})
        self._clear()

    def _update_indexes(self) -> None:
        if not self._unindexed:
            return
        self._read_earlier_bodies()
        gained: dict[str, list[Address]] = defaultdict(list)
        lost: dict[str, set[Address]] = defaultdict(set)
        for address in self._unindexed:
            declaration = declaration_of(self.store, address.collection)
            before = self._as_indexed[address]
            after = self._as_indexed[address] = self._changes[address]
            self._index_expiry(declaration, address, before, after)
            rows_before = _owner_rows(declaration, address.key, before)
            rows_after = _owner_rows(declaration, address.key, after)
            for row in rows_after - rows_before:
                gained[row].append(address)
            for row in rows_before - rows_after:
                lost[row].add(address)
        self._unindexed.clear()

        rows = gained.keys() | lost.keys()
        self._read_owner_rows(rows)
        self._changed_rows |= rows
        for row in rows:
            self._owned[row].update(dict.fromkeys(gained[row]))
            for address in lost[row]:
                self._owned[row].pop(address, None)

    def _read_owner_rows(self, rows: Iterable[str]) -> None:
        if unread := [row for row in rows if row not in self._owned]:
            saved = self.store.documents_at(BY_OWNER, unread)
            for row in unread:
                self._owned[row] = dict.fromkeys(map(Address._make, saved.get(row, ())))

    def _read_earlier_bodies(self) -> None:
        unread = defaultdict(list)
        for address in self._unindexed:
            if address not in self._as_indexed:
                unread[address.collection].append(address.key)
        for name, keys in unread.items():
            found = self.store.documents_at(name, keys)
            self._as_indexed.update((Address(name, key), found.get(key)) for key in keys)

    def _index_expiry(self, declaration: Declaration, address: Address, before: Any, after: Any) -> None:
        if row := expiry_row(declaration, address.key, before):
            self.delete_expiry_row(row)
        if row := expiry_row(declaration, address.key, after):
            self._changes[Address(BY_EXPIRY, row)] = list(address)


def _owner_rows(declaration: Declaration, key: str, body: Any) -> set[str]:
    if body is None:
        return set()
    # A listing does not need to list itself.
    owners = WRITERS_OWNERS.intersection(declaration.owners) - {declaration.stands_for}
    return {f"{owner}/{id_}" for owner in owners if (id_ := declaration.owner_of(owner, key, body))}
