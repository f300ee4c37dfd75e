"""A commit: one batch of the writer's decisions. The journal keeps its summary, which is mostly ids."""

from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from facestream.records import Box, Link, ModelId, PersonId, SightingId
from facestream.times import Time


class Receipt(NamedTuple):
    source: str
    start: Time
    end: Time


class Extension(NamedTuple):
    end: Time
    last_box: Box


class SavedTemplate(NamedTuple):
    """A person's template as it is kept under each of their codes: a cache, so that a shortlist costs one read."""

    person: PersonId
    space: str
    oldest: Time
    """When the first of its sightings was stored. It holds only until that one expires."""
    vector: bytes


class Staging(NamedTuple):
    """Sightings' features of the model that the site is moving to. Each is kept beside the one in use."""

    model: ModelId
    features: dict[SightingId, bytes]


class Settling(NamedTuple):
    """Sightings that are to be left with one feature: that of `model`."""

    model: ModelId
    sightings: list[SightingId]


class Track(NamedTuple):
    """One face followed across slices on one camera, kept while its visit is open."""

    sightings: list[SightingId]
    candidates: list[PersonId]
    """The best of its shortlists so far, for the second look."""
    crowding: float
    settled: bool = False
    """An officer has said whose it is."""


class WriterState(BaseModel):
    """All that a restarted writer needs, besides the records, to decide as it would have."""

    tracks: list[Track] = []
    people_founded: int = 0


class Commit(BaseModel):
    """Applying a commit twice changes nothing more, so a restart can always finish the last one."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    number: int
    at: Time = 0
    """When it was made. Its summary is kept for as long as a sighting stored then."""
    state: WriterState = WriterState()
    links: dict[SightingId, Link] = {}
    arrived: list[SightingId] = []
    """Those of `links` that are new, or have changed person."""
    extensions: dict[SightingId, Extension] = {}
    indexed: list[SightingId] = []
    recoded: list[SightingId] = []
    """Indexed earlier, and now given their code in a new space."""
    refitted: bool = False
    """Whether a new space begins or is complete."""
    recalibrated: bool = False
    """Whether the fit's calibration has changed, and its space has not."""
    removed: list[SightingId] = []
    unindexed: list[SightingId] = []
    """Those of `removed` whose codes must leave memory now, rather than with their day."""
    erased: list[PersonId] = []
    corrected: list[PersonId] = []
    """Merged, split or marked."""
    notices: dict[str, list[str]] = {}
    """Ids that features will make events of, by the kind of event."""
    deletes_private: bool = False
    """Whether its documents delete a note, a name or a crop, of which no log may keep a copy."""
    touched: set[PersonId] = set()
    """Everyone whose sightings have changed."""
    withdrawn: list[str] = []
    """Sources whose receipts are void."""
    receipts: list[Receipt] = []
    documents: dict[str, dict[str, Any]] = {}
    """Kind, then key, to the new body; None deletes. These are the collections that may enter the journal."""
    private: dict[str, dict[str, Any]] = {}
    """The same for all other documents. A store keeps them with the commit only until it is applied."""
    templates: dict[SightingId, SavedTemplate] = {}
    """Of everyone whose sightings or codes have changed. These too are kept with the commit only until then."""
    staging: Staging | None = None
    """And so are these."""
    settling: Settling | None = None

    @property
    def bodies(self) -> dict[tuple[str, str], Any]:
        """Every document that it changes, by kind and key."""
        kinds = (*self.documents.items(), *self.private.items())
        return {(kind, key): body for kind, bodies in kinds for key, body in bodies.items()}

    @property
    def is_empty(self) -> bool:
        return self == Commit(number=self.number, at=self.at, state=self.state)

    def without_private(self) -> str:
        """As JSON: what a store keeps of its last commit."""
        return self.model_dump_json(exclude={"private", "templates", "staging"})

    def summary(self) -> str:
        """As JSON: what the journal keeps for its followers, with no box and no score."""
        left_out = {"private", "templates", "staging", "settling", "state", "links", "extensions"}
        return self.model_dump_json(exclude=left_out)
