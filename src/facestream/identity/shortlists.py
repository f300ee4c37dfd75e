"""Where shortlists come from: an index of one's own, or shards that follow the journal."""

from collections.abc import Collection, Sequence
from typing import Protocol

import numpy as np

from facestream.index.days import DayIndex
from facestream.index.space import Space
from facestream.records import Codes, Shortlist, SightingId
from facestream.store.contract import CodeBatch, Store
from facestream.times import DAY

SHORTLIST_LENGTH = 64
# Shards answer a little out of step, so the writer keeps the codes of some entries that they have all passed.
_ENTRIES_KEPT = 100


class Shortlists(Protocol):
    def nearest(self, code: Codes, from_shards: Shortlist | None) -> list[SightingId]: ...

    def add(self, entry: int, codes: CodeBatch) -> None: ...

    def remove(self, ids: Collection[SightingId]) -> None: ...


class Shard:
    """The codes of every `count`th sighting. With the defaults it is the whole index, loaded when first needed."""

    def __init__(self, store: Store, space: Space, number: int = 0, count: int = 1) -> None:
        self._store, self._space, self._number, self._count = store, space, number, count
        self._index: DayIndex | None = None
        self._reached = 0

    def nearest(self, code: Codes, from_shards: Shortlist | None = None) -> list[SightingId]:
        return list(self.search(code[None])[0].sightings)

    def search(self, codes: Codes) -> list[Shortlist]:
        distances, ids = self._loaded().search(codes, SHORTLIST_LENGTH)
        return [Shortlist(*found, self._reached) for found in zip(ids.tolist(), distances.tolist(), strict=True)]

    def add(self, entry: int, codes: CodeBatch) -> None:
        own = np.flatnonzero(np.array(codes.sightings) % self._count == self._number).tolist()
        if own:
            self._loaded().add(codes.day, [codes.sightings[n] for n in own], codes.codes[own])

    def remove(self, ids: Collection[SightingId]) -> None:
        if self._index is not None:
            self._index.remove(ids)
            self._index.drop_days_before(self._store.horizon() // DAY)

    def follow_journal(self) -> None:
        self._loaded()
        while entries := self._store.entries_after(self._reached):
            if entries[0].number != self._reached + 1:
                # The journal no longer goes back this far.
                self._index = None
                self._loaded()
                continue
            for codes in self._store.codes_of([id_ for entry in entries for id_ in entry.indexed]):
                self.add(0, codes)
            # A file counted afresh gives the same ids again.
            gone: set[SightingId] = set()
            for entry in entries:
                gone = gone.difference(entry.indexed).union(entry.unindexed)
            self.remove(gone)
            self._reached = entries[-1].number

    def _loaded(self) -> DayIndex:
        if self._index is None:
            reached, self._index = self._store.position(), DayIndex(self._space.bits)
            try:
                for codes in self._store.codes(self._space.version):
                    self.add(0, codes)
            except BaseException:
                self._index = None
                raise
            self._reached = reached
        return self._index


class BehindShards:
    """For a writer whose faces arrive with the shards' shortlists: it searches what they had not reached."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._holds_after = store.position()
        self._recent: list[tuple[int, SightingId, Codes]] = []

    def nearest(self, code: Codes, from_shards: Shortlist | None) -> list[SightingId]:
        assert from_shards is not None
        self._hold_all_after(from_shards.reached)
        unreached = [(id_, own) for entry, id_, own in self._recent if entry > from_shards.reached]
        distances = [int(np.bitwise_count(own ^ code).sum()) for _, own in unreached]
        return list(merged([from_shards, Shortlist([id_ for id_, _ in unreached], distances, 0)]).sightings)

    def add(self, entry: int, codes: CodeBatch) -> None:
        self._recent += ((entry, *named) for named in zip(codes.sightings, codes.codes, strict=True))

    def remove(self, ids: Collection[SightingId]) -> None:
        self._recent = [recent for recent in self._recent if recent[1] not in ids]

    def _hold_all_after(self, reached: int) -> None:
        missing = reached
        while missing < self._holds_after and (entries := self._store.entries_after(missing)):
            for entry in entries:
                for codes in self._store.codes_of(entry.indexed) if entry.number <= self._holds_after else ():
                    self.add(entry.number, codes)
            missing = entries[-1].number
        self._holds_after = max(min(self._holds_after, reached), reached - _ENTRIES_KEPT)
        self._recent = [recent for recent in self._recent if recent[0] > self._holds_after]


def merged(parts: Sequence[Shortlist]) -> Shortlist:
    nearest = sorted(pair for part in parts for pair in zip(part.distances, part.sightings, strict=True))
    del nearest[SHORTLIST_LENGTH:]
    return Shortlist([id_ for _, id_ in nearest], [distance for distance, _ in nearest], min(p.reached for p in parts))
