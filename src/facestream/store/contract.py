"""What a backend must do. It needs no more than single-row commits: the journal supplies the atomicity."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from itertools import groupby, islice
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from facestream.errors import DamagedError, FacestreamError, RepackedError, ServiceError
from facestream.records import FIRST_MODEL, Box, Codes, Floats, ModelId, PersonId, Sighting, SightingId
from facestream.store.journal import Commit, SavedTemplate
from facestream.store.tallies import QUARTER
from facestream.times import END_OF_TIME, Clock, Spans, Time

FORMAT_VERSION = 4
OLDEST_FORMAT = 3
"""That of the first release. A store of any format from this one on is brought forward."""
SMALL_SITE = 20_000
"""Up to this many people, a store stays in memory, and reading everyone is quick."""
JOURNAL_LENGTH = 10_000
COMMITS_AT_ONCE = 100


class StaleWriterError(ServiceError):
    def __init__(self) -> None:
        super().__init__("another writer has taken over this site")


class BeingRemovedError(FacestreamError):
    def __init__(self, site: str) -> None:
        super().__init__(f"the site {site} is partly removed; 'facestream site remove {site}' finishes that")


def check_format(place: object, version: int) -> None:
    """Raises unless this release can open, or upgrade, a store of that version."""
    if not OLDEST_FORMAT <= version <= FORMAT_VERSION:
        advice = "upgrade facestream" if version > FORMAT_VERSION else "that was never released; count afresh elsewhere"
        raise FacestreamError(
            f"{place} is in format version {version}, and this facestream reads version {FORMAT_VERSION}: {advice}"
        )


class Presence(NamedTuple):
    """As much of a sighting as counting needs."""

    start: Time
    end: Time
    camera: str
    stored: Time


class Glimpse(NamedTuple):
    """A sighting without its feature: who was where, and when."""

    id: SightingId
    person: PersonId
    camera: str
    start: Time
    end: Time
    box: Box


class Rank(NamedTuple):
    """A summary for speed: with visits ended by `gap` or more, no window shows more visits or an earlier one."""

    visits: int
    first_seen: Time
    gap: Time


class Timeline(NamedTuple):
    person: PersonId
    presences: list[Presence]
    rank: Rank | None = None


class Turn(NamedTuple):
    """A sighting's place in the order of storing."""

    stored: Time
    id: SightingId


BEFORE_ALL = Turn(-END_OF_TIME, 0)


class CodeBatch(NamedTuple):
    day: int
    sightings: Sequence[SightingId] | NDArray[np.int64]
    codes: Codes


def in_batches(rows: Iterable[tuple[int, SightingId, bytes]]) -> Iterator[CodeBatch]:
    """Rows of day, sighting and code, gathered into arrays."""
    for day, within in groupby(rows, key=itemgetter(0)):
        while some := list(islice(within, 1 << 16)):
            _, ids, codes = zip(*some, strict=True)
            yield CodeBatch(day, ids, np.frombuffer(b"".join(codes), np.uint8).reshape(len(ids), -1))


class Store(ABC):
    """One site's records. Reads return only sightings that are linked and were stored after `horizon()`."""

    summary_gap: Time
    """The gap by which the summaries count visits. It never changes, so that all of them agree."""
    model: ModelId = FIRST_MODEL
    """That of the features which it reads and writes. After a repack by another process, `catch_up` moves it on."""
    _horizon: Clock

    @cached_property
    def declarations(self) -> dict[str, Any]:
        """A cache for `documents.draft`: the declarations that this store is known to hold, by collection."""
        return {}

    @abstractmethod
    def format_version(self) -> int:
        """Below FORMAT_VERSION, only documents, roles and `upgrade_layout` may be used."""

    @abstractmethod
    def upgrade_layout(self) -> None:
        """Take on the present format, which earlier releases refuse. The caller holds the writer's role."""

    @abstractmethod
    def rewrite_journal(self, change: Callable[[dict[str, Any]], Commit]) -> None:
        """For upgrades: finish the last commit, and put what `change` makes of each stored commit in its place."""

    @abstractmethod
    def close(self) -> None: ...

    def horizon(self) -> Time:
        """Whatever was stored at or before this time has expired. It moves back if a wrong clock is put right."""
        return self._horizon()

    @contextmanager
    def at_horizon(self, horizon: Time) -> Iterator[None]:
        """Use this horizon for the block. What is hidden is deleted later, and until then changes must reach it."""
        usual = self._horizon
        self._horizon = lambda: horizon
        try:
            yield
        finally:
            self._horizon = usual

    def catch_up(self) -> None:
        """Go by the model that the site has now. Whatever holds features from before must check their model."""
        fit = self.document("site", "fit") or {}
        self.model = fit.get("model", FIRST_MODEL)

    def overtaken(self) -> RepackedError:
        """Catch up, and return the error for an operation that has met another model than it began with."""
        self.catch_up()
        return RepackedError()

    def check_retention(self, retention: Time) -> None:  # noqa: B027 (most backends can keep anything)
        """Raise if the backend would not keep sightings for so long."""

    @abstractmethod
    def writer_role(self) -> AbstractContextManager[bool]:
        """Be the site's writer for the block, unless another is; says which."""

    @abstractmethod
    def counter_role(self) -> AbstractContextManager[bool]:
        """The same for a whole count. The writer's role would not do: other commands borrow it for a moment."""

    @abstractmethod
    def job_counter_role(self) -> AbstractContextManager[bool]:
        """The same for the one job that may ask for the counter's role. Jobs take turns by it."""

    # A commit is these steps in order.

    def announced(self) -> AbstractContextManager[None]:
        """For the block, let other machines know that the site is in use here, so that none removes it."""
        return nullcontext()

    @abstractmethod
    def put_evidence(self, sightings: Sequence[tuple[Sighting, bytes]], codes: Sequence[CodeBatch], space: str) -> None:
        """Take features, crops and codes. They are durable after `append`, and are read once that commit is applied."""

    @abstractmethod
    def append(self, commit: Commit) -> None:
        """Durably claim the commit's number, or raise StaleWriterError."""

    @abstractmethod
    def apply(self, commit: Commit) -> None: ...

    @abstractmethod
    def last_commit(self) -> Commit | None:
        """The last that was claimed, with the writer's state. Its private documents may be left out."""

    @abstractmethod
    def position(self) -> int:
        """The number of the last commit that is applied, or 0."""

    @abstractmethod
    def commits_after(self, number: int, limit: int = COMMITS_AT_ONCE) -> list[Commit]:
        """The summaries of the next applied commits. At most the last JOURNAL_LENGTH are kept."""

    @abstractmethod
    def forget_commits(self, numbers: Collection[int]) -> None:
        """Take the oldest summaries out of the journal. The last commit's must stay."""

    @abstractmethod
    def replace_summaries(self, commits: Collection[Commit]) -> None:
        """Put these in the place of the journal's summaries of the same numbers. The caller is the writer."""

    @abstractmethod
    def needs_recovery(self) -> bool:
        """Whether a commit is under way or was cut off."""

    @abstractmethod
    def recover(self) -> None:
        """Finish the last commit, and delete evidence that no commit names."""

    @abstractmethod
    def tidy(self) -> None:
        """After each sweep: go on with deletions that could not be finished at once."""

    def purge(self) -> bool:
        """For whoever asked for a deletion: whether it is complete, after one more try to make it so."""
        return not self.owes_deletions()

    def wipe_remnants(self) -> None:  # noqa: B027 (HBase compacts its own files)
        """Remove the stray copies of deleted records from the backend's files. It takes time; `purge` completes it."""

    def owes_deletions(self) -> bool:
        """Whether crops of removed sightings still wait for `tidy`."""
        return False

    def faults(self, *, thorough: bool = True) -> list[str]:
        """What is damaged and cannot be made again, in sentences. HBase and HDFS check their own files.

        Unless `thorough`, it checks only the documents and the lengths of the crops' files.
        """
        return []

    @abstractmethod
    def size(self) -> int:
        """The bytes that the site's records and crops take. It is quick at any size, and falls as they are deleted."""

    # Reads.

    @abstractmethod
    def sightings(self, ids: Collection[SightingId]) -> list[Sighting]: ...

    @abstractmethod
    def sightings_of(self, people: Collection[PersonId]) -> list[Sighting]: ...

    def sightings_by_person(self, people: Collection[PersonId]) -> dict[PersonId, list[Sighting]]:
        """The same, by person. Whoever has none is left out."""
        found: dict[PersonId, list[Sighting]] = {}
        for sighting in self.sightings_of(people) if people else ():
            found.setdefault(sighting.person, []).append(sighting)
        return found

    @abstractmethod
    def last_sightings_of(self, people: Collection[PersonId], count: int) -> list[Sighting]:
        """The `count` of each that began last."""

    def best_sightings(self, people: Collection[PersonId], after: Time, until: Time) -> dict[PersonId, SightingId]:
        """Each person's sighting of the highest quality, among those that began in this time."""
        sightings = (sighting for sighting in self.sightings_of(people) if after < sighting.start <= until)
        # The best comes last, and so is the one that stays.
        return {sighting.person: sighting.id for sighting in sorted(sightings, key=attrgetter("quality"))}

    @abstractmethod
    def last_stored(self, count: int) -> list[Sighting]:
        """The newest first."""

    @abstractmethod
    def sightings_from(self, source: str) -> Iterator[Sighting]: ...

    @abstractmethod
    def all_sightings(self) -> Iterator[Sighting]:
        """In order of capture."""

    @abstractmethod
    def turns_after(self, turn: Turn, limit: int) -> list[Turn]:
        """The next sightings in the order of storing, expired or not."""

    @abstractmethod
    def staged_features(self, model: ModelId, ids: Collection[SightingId]) -> dict[SightingId, Floats]:
        """Those of `model` that commits have staged for these sightings, and have not settled."""

    @abstractmethod
    def glimpses(self, cameras: Collection[str], start: Time, end: Time) -> list[Glimpse]:
        """The sightings of these cameras that ended from `start` up to but not including `end`, in any order."""

    @abstractmethod
    def expired(self, limit: int) -> list[Sighting]:
        """For the sweep alone: the oldest sightings that other reads no longer return."""

    @abstractmethod
    def owners(self, ids: Collection[SightingId]) -> dict[SightingId, PersonId]: ...

    @abstractmethod
    def timelines(self, *, ranked: bool = False) -> Iterator[Timeline]:
        """Everyone. Those that come with a rank come in its order; ask for that if you may stop early."""

    @abstractmethod
    def timelines_of(self, people: Collection[PersonId]) -> list[Timeline]: ...

    @abstractmethod
    def tallies(self, first: int, last: int, camera: str | None) -> dict[int, int]:
        """The visits that began in each of these quarters of an hour, as of the last sweep, by `summary_gap`."""

    @abstractmethod
    def people_outside(self, start: Time | None, end: Time | None, most: int) -> list[Timeline]:
        """Up to `most` people with a sighting that began at or before `start`, or after `end`."""

    @abstractmethod
    def people_seen(self, start: Time, end: Time, most: int) -> list[PersonId]:
        """For samples: the first `most` people seen from `start` up to `end`. A sighting across either may count."""

    @abstractmethod
    def newest_capture(self, not_after: Time) -> Time | None:
        """The latest end of a sighting that began by `not_after`."""

    @abstractmethod
    def count_people(self) -> int:
        """It can include people who have expired since the last sweep."""

    def count_visits(self) -> int:
        """Of all people, by `summary_gap`. It can include some that have expired since the last sweep."""
        return sum(self.tallies(-END_OF_TIME // QUARTER, END_OF_TIME // QUARTER, None).values())

    @abstractmethod
    def crop(self, sighting: SightingId) -> bytes | None:
        """None if the sighting is gone. Raises DamagedError if only its crop is."""

    def crops(self, sightings: Collection[SightingId]) -> dict[SightingId, bytes]:
        """The same for many. Those that are gone or damaged are left out."""
        found = {}
        for sighting in sightings:
            with suppress(DamagedError):
                if crop := self.crop(sighting):
                    found[sighting] = crop
        return found

    @abstractmethod
    def codes(self, space: str, shard: int = 0, shards: int = 1) -> Iterator[CodeBatch]:
        """Each day's codes in the order of indexing. Those whose id modulo `shards` is not `shard` may be left out."""

    @abstractmethod
    def codes_of(self, ids: Collection[SightingId]) -> Iterator[CodeBatch]: ...

    @abstractmethod
    def templates(self, ids: Collection[SightingId]) -> dict[SightingId, SavedTemplate]:
        """What commits have saved under these sightings, expired or not."""

    @abstractmethod
    def read_templates_ahead(self, ids: Collection[SightingId]) -> Callable[[], dict[SightingId, SavedTemplate]]:
        """Begin `templates` in the background. The result gives them as they were at some moment before its call."""

    @abstractmethod
    def receipts(self, source: str, since: Time = -END_OF_TIME) -> Spans:
        """Those that reach `since`. A camera that records on motion gathers thousands a day."""

    # Small records, as JSON. Features reach them through the typed collections of `facestream.documents`.

    @abstractmethod
    def document(self, kind: str, key: str) -> Any:
        """The body, or None."""

    @abstractmethod
    def documents(
        self, kind: str, prefix: str = "", *, after: str = "", limit: int | None = None, containing: Sequence[str] = ()
    ) -> dict[str, Any]:
        """In the order of their keys. With `containing`, only those whose JSON holds one of these ASCII texts."""

    @abstractmethod
    def documents_at(self, kind: str, keys: Collection[str]) -> dict[str, Any]:
        """Those that exist."""

    @abstractmethod
    def put_documents(self, bodies: Mapping[tuple[str, str], Any]) -> None:
        """By kind and key. None deletes."""

    @abstractmethod
    def swap_document(self, kind: str, key: str, expected: Any, body: Any) -> bool:
        """Compare-and-set: store `body` only if the document is `expected`, or absent for None. Says whether it was."""

    def put_document(self, kind: str, key: str, body: Any) -> None:
        self.put_documents({(kind, key): body})
