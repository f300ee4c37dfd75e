"""Where shortlists come from: an index of one's own, or shards that follow the journal."""

from collections.abc import Collection, Sequence
from itertools import chain
from operator import itemgetter
from typing import Protocol

import numpy as np

from facestream.documents.retention import swept_to
from facestream.index.days import DayIndex
from facestream.index.gpu import card
from facestream.matching.fits import fit_of, space_of
from facestream.records import Codes, Shortlist, SightingId
from facestream.settings import Settings
from facestream.store.contract import CodeBatch, Store
from facestream.store.following import follow
from facestream.times import DAY

# Shards answer a little out of step, so the writer keeps the codes of some commits that they have all passed.
_COMMITS_KEPT = 100


class Shortlists(Protocol):
    """An index of codes, as the matcher searches it and the writer keeps it up to date."""

    def prefetch_shortlists(self, codes: Codes) -> list[Shortlist]:
        """Prepare for searches for these codes, which may be asked for soon. Returns what it has found so far."""

    def nearest(self, code: Codes, from_shards: Shortlist | None) -> Shortlist:
        """Return the sightings whose codes are nearest to `code`. `from_shards` is what shards have found for it."""

    def add(self, commit: int, codes: CodeBatch) -> None:
        """Take in the codes that the commit of this number indexes."""

    def remove(self, ids: Collection[SightingId]) -> None:
        """Drop the codes of these sightings."""


class Shard:
    """The codes of every `count`th sighting. With the defaults it is the whole index, loaded when first needed."""

    def __init__(self, store: Store, settings: Settings, number: int = 0, count: int = 1) -> None:
        self._store = store
        self._settings = settings
        self._number = number
        self._count = count
        if settings.device == "cuda":
            # The index is loaded later, but a missing GPU should be named now.
            card()
        self._index: DayIndex | None = None
        self._reached = 0
        self._space = ""

    def holds(self, space: str) -> bool:
        """Whether its codes are of this version of the space."""
        self._loaded()
        return self._space == space

    def search(self, codes: Codes) -> list[Shortlist]:
        """Return a shortlist for each code. Each says up to which commit the shard had followed the journal."""
        distances, ids = self._loaded().search(codes, self._settings.shortlist_length)
        return [Shortlist(*found, self._reached) for found in zip(ids.tolist(), distances.tolist(), strict=True)]

    def add(self, codes: CodeBatch) -> None:
        """Add those of the codes that belong to this shard."""
        ids = np.asarray(codes.sightings, np.int64)
        in_shard = ids % self._count == self._number if self._count > 1 else slice(None)
        self._loaded().add(codes.day, ids[in_shard], codes.codes[in_shard])

    def remove(self, ids: Collection[SightingId]) -> None:
        """Drop the codes of these sightings, and those of the days that have been swept."""
        if self._index is not None:
            self._index.remove(ids)
            self._index.drop_days_before(swept_to(self._store) // DAY)

    def follow_journal(self) -> None:
        """Apply the commits made since the last call. While a new fit is re-hashing the store, it stands still."""
        self._loaded()
        for commits, reached, missed in follow(self._store, self._reached):
            if fit_of(self._store).replacing:
                return
            if missed or any(commit.refitted for commit in commits):
                # The journal no longer goes back this far, or every code has changed.
                self._index = None
                self._loaded()
                return
            indexed = (id_ for commit in commits for id_ in commit.indexed)
            for codes in self._store.codes_of([id_ for id_ in indexed if id_ % self._count == self._number]):
                self.add(codes)
            # A file counted afresh gives the same ids again.
            gone: set[SightingId] = set()
            for commit in commits:
                gone = gone.difference(commit.indexed).union(commit.unindexed)
            if any(commit.removed for commit in commits):
                self.remove(gone)
            self._reached = reached

    def _loaded(self) -> DayIndex:
        """Return the index, after reading it from the store if that has not been done."""
        if self._index is None:
            reached = self._store.position()
            self._space = fit_of(self._store).space
            self._index = DayIndex(space_of(self._store, self._space).bits, self._settings.device)
            try:
                # The only code of someone who is still retained may be hidden, and wait for the sweep to replace it.
                with self._store.at_horizon(swept_to(self._store)):
                    for codes in self._store.codes(self._space, self._number, self._count):
                        self.add(codes)
            except BaseException:
                self._index = None
                raise
            self._reached = reached
        return self._index


class OwnIndex:
    """The whole index. Codes that are prefetched are searched in one pass, which costs little more than one."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._shard = Shard(store, settings)
        self._length = settings.shortlist_length
        self._prefetched: dict[bytes, Shortlist] = {}
        self._added_since: list[tuple[SightingId, Codes]] = []

    def follow_journal(self) -> None:
        """Catch up with the journal. This is for a reader, who does not see the writer's changes as they are made."""
        self._shard.follow_journal()
        self._prefetched = {}
        self._added_since = []

    def prefetch_shortlists(self, codes: Codes) -> list[Shortlist]:
        """Search for all of these codes at once, and keep their shortlists in place of those kept before."""
        self._prefetched = dict(zip(map(bytes, codes), self._shard.search(codes), strict=True))
        self._added_since = []
        return list(self._prefetched.values())

    def nearest(self, code: Codes, from_shards: Shortlist | None) -> Shortlist:
        """Return the code's shortlist, with the codes added since it was prefetched. `from_shards` is not used."""
        if bytes(code) not in self._prefetched:
            self.prefetch_shortlists(code[None])
        return _with_later_codes(self._prefetched[bytes(code)], self._added_since, code, self._length)

    def add(self, commit: int, codes: CodeBatch) -> None:
        self._shard.add(codes)
        self._added_since += zip(codes.sightings, codes.codes, strict=True)

    def remove(self, ids: Collection[SightingId]) -> None:
        self._shard.remove(ids)
        self._prefetched = {}
        self._added_since = []


class BehindShards:
    """For a writer whose faces arrive with the shards' shortlists: it searches what they had not reached."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._length = settings.shortlist_length
        self._holds_after = store.position()
        self._recent: list[tuple[int, SightingId, Codes]] = []

    def prefetch_shortlists(self, codes: Codes) -> list[Shortlist]:
        """Do nothing, since the shards have searched already."""
        return []

    def nearest(self, code: Codes, from_shards: Shortlist | None) -> Shortlist:
        """Complete the shards' shortlist with the codes of the commits that they had not reached."""
        assert from_shards is not None
        self._hold_all_after(from_shards.reached)
        unreached = [(id_, recent_code) for commit, id_, recent_code in self._recent if commit > from_shards.reached]
        return _with_later_codes(from_shards, unreached, code, self._length)

    def add(self, commit: int, codes: CodeBatch) -> None:
        self._recent += ((commit, id_, code) for id_, code in zip(codes.sightings, codes.codes, strict=True))

    def remove(self, ids: Collection[SightingId]) -> None:
        self._recent = [recent for recent in self._recent if recent[1] not in ids]

    def _hold_all_after(self, reached: int) -> None:
        """Have the codes of every commit after number `reached` at hand, and let go of much older ones."""
        if reached < self._holds_after:
            for commit in chain.from_iterable(stretch.commits for stretch in follow(self._store, reached)):
                if commit.number > self._holds_after:
                    break
                for codes in self._store.codes_of(commit.indexed):
                    self.add(commit.number, codes)
        self._holds_after = max(min(self._holds_after, reached), reached - _COMMITS_KEPT)
        self._recent = [recent for recent in self._recent if recent[0] > self._holds_after]


def merged(parts: Sequence[Shortlist], length: int) -> Shortlist:
    """Join shortlists into one of the `length` nearest sightings. The earlier part wins a tie.

    The result has reached only the commit that all of its parts have.
    """
    pairs = (pair for part in parts for pair in zip(part.distances, part.sightings, strict=True))
    nearest = sorted(pairs, key=itemgetter(0))[:length]
    ids = [id_ for _, id_ in nearest]
    distances = [distance for distance, _ in nearest]
    return Shortlist(ids, distances, min(part.reached for part in parts))


def _with_later_codes(
    found: Shortlist, later: Sequence[tuple[SightingId, Codes]], code: Codes, length: int
) -> Shortlist:
    """Merge into `found`, the shortlist of `code`, the codes that its search did not cover."""
    if not later:
        return found
    ids, codes = zip(*later, strict=True)
    distances = np.bitwise_count(np.array(codes) ^ code).sum(axis=1).tolist()
    return merged([found, Shortlist(ids, distances, found.reached)], length)
