"""What a backend must do. It needs no more than single-row commits: the journal supplies the atomicity."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from facestream.errors import FacestreamError
from facestream.records import Codes, PersonId, Sighting, SightingId
from facestream.store.journal import Entry
from facestream.times import Spans, Time

FORMAT_VERSION = 1


class StaleWriterError(FacestreamError):
    def __init__(self) -> None:
        super().__init__("another writer has taken over this site")


class Presence(NamedTuple):
    """As much of a sighting as counting needs."""

    start: Time
    end: Time
    camera: str


class CodeBatch(NamedTuple):
    day: int
    sightings: Sequence[SightingId]
    codes: Codes


class Store(ABC):
    """One site's records. Reads return only sightings that are linked and were stored after `horizon()`."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def horizon(self) -> Time:
        """Whatever was stored at or before this time has expired."""

    @abstractmethod
    def writer_role(self) -> AbstractContextManager[bool]:
        """Be the site's writer for the block, unless another is; says which."""

    # A commit is these steps in order.

    @abstractmethod
    def put_evidence(self, sightings: Sequence[tuple[Sighting, bytes]], codes: Sequence[CodeBatch], space: str) -> None:
        """Durably keep features, crops and codes. No read sees them until an entry that names them is applied."""

    @abstractmethod
    def append(self, entry: Entry) -> None:
        """Durably claim the entry's number, or raise StaleWriterError."""

    @abstractmethod
    def apply(self, entry: Entry) -> None: ...

    @abstractmethod
    def last_entry(self) -> Entry | None: ...

    @abstractmethod
    def needs_recovery(self) -> bool:
        """Whether a commit is under way or was cut off."""

    @abstractmethod
    def recover(self) -> None:
        """Finish the last entry, and delete evidence that no entry names."""

    # Reads.

    @abstractmethod
    def sightings(self, ids: Collection[SightingId]) -> list[Sighting]: ...

    @abstractmethod
    def sightings_of(self, people: Collection[PersonId]) -> list[Sighting]: ...

    @abstractmethod
    def sightings_from(self, source: str) -> list[Sighting]: ...

    @abstractmethod
    def all_sightings(self) -> Iterator[Sighting]:
        """In order of capture."""

    @abstractmethod
    def expired(self, limit: int) -> list[Sighting]:
        """For the sweep alone: the oldest sightings that other reads no longer return."""

    @abstractmethod
    def owners(self, ids: Collection[SightingId]) -> dict[SightingId, PersonId]: ...

    @abstractmethod
    def timelines(self) -> Iterator[tuple[PersonId, list[Presence]]]: ...

    @abstractmethod
    def newest_capture(self, not_after: Time) -> Time | None:
        """The latest end of a sighting that began by `not_after`."""

    @abstractmethod
    def count_people(self) -> int: ...

    @abstractmethod
    def crop(self, sighting: SightingId) -> bytes | None: ...

    @abstractmethod
    def codes(self, space: str, day: int | None = None) -> Iterator[CodeBatch]:
        """Each day's codes in the order of indexing."""

    @abstractmethod
    def receipts(self, source: str) -> Spans: ...

    # Small records, as JSON.

    @abstractmethod
    def document(self, kind: str, key: str) -> Any:
        """The body, or None."""

    @abstractmethod
    def documents(self, kind: str, prefix: str = "") -> dict[str, Any]: ...

    @abstractmethod
    def put_document(self, kind: str, key: str, body: Any) -> None:
        """None deletes."""
