"""Finding the crops that the new model has yet to embed. What is staged is the only record of how far a repack is."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from facestream.chunks import in_chunks
from facestream.records import ModelId, SightingId, decoded
from facestream.repacking.holders import HOLDERS, Holder
from facestream.store.contract import BEFORE_ALL, Store
from facestream.store.following import follow
from facestream.store.journal import Commit
from facestream.times import END_OF_TIME

_READ_AT_ONCE = 1000


class Document(NamedTuple):
    holder: Holder[Any]
    key: str
    pictures: Sequence[str]


class Lack(NamedTuple):
    """Some sightings and documents that have no feature of the new model."""

    sightings: Sequence[SightingId] = ()
    documents: Sequence[Document] = ()
    newly_seen: int = 0
    """How many sightings, lacking or not, the search has come across for the first time."""

    @property
    def crops(self) -> int:
        return len(self.sightings) + sum(len(document.pictures) for document in self.documents)


class JournalMissedError(Exception):
    """The journal no longer tells of all that has changed, so the whole store must be gone through."""


def lacking_anywhere(store: Store, model: ModelId, *, retry_blanks: bool) -> Iterator[Lack]:
    """Go through the whole store, a page at a time. With `retry_blanks`, a blank feature counts as none."""
    for holder in HOLDERS:
        for page in holder.collections.of(store.model).pages(store, size=_READ_AT_ONCE):
            yield _of_documents(store, model, holder, page, retry_blanks)
    reached = BEFORE_ALL
    while turns := store.turns_after(reached, _READ_AT_ONCE):
        reached = turns[-1]
        yield Lack(_unstaged(store, model, [turn.id for turn in turns], retry_blanks), newly_seen=len(turns))


def lacking_since(store: Store, model: ModelId, reached: int) -> Iterator[Lack]:
    """Go through what the commits after number `reached` have brought. Raises JournalMissedError."""
    for stretch in follow(store, reached):
        if stretch.missed:
            raise JournalMissedError
        yield from _of_commits(store, model, stretch.commits)


def _of_commits(store: Store, model: ModelId, commits: Sequence[Commit]) -> Iterator[Lack]:
    arrived = _distinct(id_ for commit in commits for id_ in commit.arrived)
    for ids in in_chunks(arrived, _READ_AT_ONCE):
        # What a wrong clock hides can come back, and must then have its feature.
        with store.at_horizon(-END_OF_TIME):
            stored = store.owners(ids)
        unstaged = _unstaged(store, model, list(stored), retry_blanks=False)
        yield Lack(unstaged, newly_seen=len(unstaged))
    for holder in HOLDERS:
        written = _distinct(key for commit in commits for key in commit.notices.get(holder.notice, ()))
        for keys in in_chunks(written, _READ_AT_ONCE):
            page = holder.collections.of(store.model).get_many(store, keys)
            yield _of_documents(store, model, holder, page, retry_blanks=False)


def _unstaged(store: Store, model: ModelId, ids: Sequence[SightingId], retry_blanks: bool) -> list[SightingId]:
    staged = store.staged_features(model, ids)
    done = {id_ for id_, feature in staged.items() if not retry_blanks or feature.any()}
    return [id_ for id_ in ids if id_ not in done]


def _of_documents(
    store: Store, model: ModelId, holder: Holder[Any], page: Mapping[str, Any], retry_blanks: bool
) -> Lack:
    done = {
        key
        for key, staged in holder.collections.of(model).get_many(store, page).items()
        if not retry_blanks or decoded(holder.features_of(staged).values()).any(axis=1).all()
    }
    documents = [Document(holder, key, list(holder.features_of(own))) for key, own in page.items() if key not in done]
    return Lack(documents=documents)


def _distinct(items: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(items))
