"""For upgrades: bringing a collection's documents to their present shape, and into the indexes."""

from collections.abc import Callable
from typing import Any

from facestream.documents.collection import Collection, stored_pages
from facestream.documents.draft import Draft
from facestream.store.contract import Store


def add(draft: Draft, collection: Collection[Any], key: str, body: Any) -> None:
    """Check a body against the collection's model, and put it in the draft and the indexes."""
    draft.put(collection.declaration, key, collection.dump(collection.parse(body)), is_new=True)


def convert(store: Store, collection: Collection[Any], change: Callable[[str, Any], Any] | None = None) -> None:
    """Declare and index every document of a collection, after `change` has made a new body of its key and body.

    An upgrade that was cut off is run again, so `change` must leave a body that it has made as it is. If it gives
    None, the document is deleted.
    """
    for page in stored_pages(store, collection.name):
        draft = Draft(store)
        for key, body in page.items():
            changed = change(key, body) if change else body
            if changed is None:
                draft.put(collection.declaration, key, None, is_new=True)
            else:
                add(draft, collection, key, changed)
        # Most bodies stay as they are, and crops are large.
        changes = draft.changes().items()
        store.put_documents(
            {(name, key): body for (name, key), body in changes if name != collection.name or body != page[key]}
        )


def delete_all(store: Store, name: str) -> None:
    """Delete a collection that the new format does without."""
    for page in stored_pages(store, name):
        store.put_documents({(name, key): None for key in page})
