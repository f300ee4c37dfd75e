"""Typed access to one kind of document."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Generic, Self, TypeAlias, TypeVar

from pydantic import TypeAdapter, ValidationError

from facestream.documents.declarations import NEVER, OF_THE_SITE, Declaration, Expiry, OnMerge, Owner
from facestream.documents.draft import Address, Draft
from facestream.errors import DamagedError
from facestream.store.contract import Store
from facestream.store.journal import Commit

Body = TypeVar("Body")
Place: TypeAlias = Store | Draft
"""Where documents are read and written: the store itself, or changes on their way to it, such as the writer's batch."""

_PAGE = 2000


def stored_pages(
    store: Store, name: str, prefix: str = "", *, after: str = "", containing: Sequence[str] = (), size: int = 1000
) -> Iterator[dict[str, Any]]:
    """A collection's bodies as they are stored, whatever their shape, a page at a time."""
    while page := store.documents(name, prefix, after=after, limit=size, containing=containing):
        yield page
        if len(page) < size:
            return
        after = next(reversed(page))


class Collection(Generic[Body]):
    """Documents of one type, by key. `Declaration` explains the keyword arguments.

    Raises ValueError if they leave a document with no owner, or keep what is somebody's for ever.
    """

    def __init__(
        self,
        name: str,
        model: type[Body],
        *,
        owners: Mapping[Owner, str],
        expiry: Expiry,
        on_merge: OnMerge | None = None,
        in_journal: bool = False,
        keeps_person: bool = False,
        stands_for: Owner | None = None,
    ) -> None:
        self.name = name
        self._model = model
        self.declaration = Declaration(
            name=name,
            owners=dict(owners),
            expiry=expiry,
            on_merge=on_merge,
            in_journal=in_journal,
            keeps_person=keeps_person,
            stands_for=stands_for,
        )
        if missing := self.declaration.fields - set(getattr(model, "model_fields", ())):
            raise ValueError(f"the collection {name!r} names a field that its model lacks: {min(missing)}")

    @cached_property
    def _adapter(self) -> TypeAdapter[Body]:
        """Made at first use, since most commands use few collections."""
        return TypeAdapter(self._model)

    def renamed(self, name: str) -> Self:
        """Another collection, which differs from this one only in its name."""
        other = copy(self)
        other.name = name
        other.declaration = self.declaration.model_copy(update={"name": name})
        return other

    def parse(self, body: Any) -> Body:
        """The document for a stored body. Raises DamagedError if it is not one."""
        try:
            return self._adapter.validate_python(body)
        except ValidationError:
            # That error quotes the body, which can be a face or a note.
            raise DamagedError(f"the store is damaged: a record among {self.name!r} cannot be read") from None

    def dump(self, document: Body) -> Any:
        """The body to store for a document."""
        return self._adapter.dump_python(document, mode="json")

    def get(self, place: Place, key: str) -> Body | None:
        body = place.document(self.name, key)
        return None if body is None else self.parse(body)

    def get_many(self, place: Place, keys: Iterable[str]) -> dict[str, Body]:
        """Those of the keys that exist."""
        wanted = list(keys)
        return self._parsed(place.documents_at(self.name, wanted)) if wanted else {}

    def scan(self, store: Store, prefix: str = "", *, after: str = "", limit: int | None = None) -> dict[str, Body]:
        """Those whose keys begin with `prefix` and come after `after`, in the order of their keys."""
        return self._parsed(store.documents(self.name, prefix, after=after, limit=limit))

    def keys(self, store: Store, prefix: str = "") -> list[str]:
        """In their order, for a caller who needs no body."""
        return list(store.documents(self.name, prefix))

    def pages(
        self, store: Store, prefix: str = "", *, after: str = "", containing: Sequence[str] = (), size: int = _PAGE
    ) -> Iterator[dict[str, Body]]:
        """The same, a page at a time. With `containing`, only those whose JSON holds one of these ASCII texts."""
        for page in stored_pages(store, self.name, prefix, after=after, containing=containing, size=size):
            yield self._parsed(page)

    def owned_by(self, draft: Draft, owner: Owner, ids: Iterable[object]) -> dict[str, Body]:
        """Those that any of these people, sightings or listings own."""
        addresses = (address for owned in draft.owned(owner, ids).values() for address in owned)
        return self.get_many(draft, dict.fromkeys(key for name, key in addresses if name == self.name))

    def addresses(self, keys: Iterable[str]) -> list[Address]:
        return [Address(self.name, key) for key in keys]

    def put(self, place: Place, key: str, document: Body | None) -> None:
        """None deletes it, and nothing else. What a listing or an account owns goes with `ownership.drop`."""
        self.put_many(place, {key: document})

    def put_many(self, place: Place, documents: Mapping[str, Body | None]) -> None:
        if isinstance(place, Store):
            if self.declaration.is_the_writers:
                raise TypeError(f"only the writer changes {self.name!r}: give its batch, not the store")
            draft = Draft(place)
            self.put_many(draft, documents)
            draft.save()
            return
        for key, document in documents.items():
            place.put(self.declaration, key, None if document is None else self.dump(document))

    def update(self, store: Store, key: str, change: Callable[[Body | None], Body]) -> Body:
        """Store what `change` makes of the document, unless another process has changed it meanwhile; then try again.

        `change` may raise to leave it as it is. This is for collections that no index follows, such as accounts.
        """
        if self.declaration.is_the_writers or self.declaration.expiry.field:
            raise TypeError(f"{self.name!r} is indexed, so it cannot be changed by compare-and-set")
        while True:
            before = store.document(self.name, key)
            changed = change(None if before is None else self.parse(before))
            # A draft that is never saved still declares the collection.
            self.put(Draft(store), key, changed)
            if store.swap_document(self.name, key, before, self.dump(changed)):
                return changed

    def _parsed(self, bodies: Mapping[str, Any]) -> dict[str, Body]:
        return {key: self.parse(body) for key, body in bodies.items()}


SITE: Collection[Any] = Collection("site", object, owners=OF_THE_SITE, expiry=NEVER, in_journal=True)


class SiteValue(Generic[Body]):
    """One thing that a site remembers for good, such as its retention. Each is a document of `SITE`."""

    def __init__(self, key: str, model: type[Body]) -> None:
        self._key = key
        self._typed = Collection(SITE.name, model, owners=OF_THE_SITE, expiry=NEVER, in_journal=True)
        self._typed.declaration = SITE.declaration

    def get(self, place: Place) -> Body | None:
        return self._typed.get(place, self._key)

    def put(self, place: Place, value: Body | None) -> None:
        self._typed.put(place, self._key, value)

    def update(self, store: Store, change: Callable[[Body | None], Body]) -> Body:
        """Change it by compare-and-set, as `Collection.update` does."""
        return self._typed.update(store, self._key, change)

    def in_commit(self, commit: Commit) -> Body | None:
        """The value that a commit sets, if it sets one."""
        body = commit.documents.get(SITE.name, {}).get(self._key)
        return None if body is None else self._typed.parse(body)

    def strike_from(self, commit: Commit) -> None:
        del commit.documents[SITE.name][self._key]
