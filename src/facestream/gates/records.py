"""What is stored of the gates: their records, the index by document, and each gate's clock."""

import hashlib
import re
import secrets
import unicodedata
from enum import StrEnum
from functools import lru_cache

from pydantic import BaseModel

from facestream.crossings import Direction
from facestream.documents.collection import Collection
from facestream.documents.declarations import KEY, NEVER, OF_THE_SITE, Expiry, OnMerge, Owner, Term, after, with_its
from facestream.records import PersonId, SightingId
from facestream.times import Time

_PLACE_LENGTH = 22


class Outcome(StrEnum):
    """Whether a record is tied to a face, or why not."""

    TIED = "tied"
    AMBIGUOUS = "ambiguous"
    NO_FACE = "no_face"
    NO_OFFSET = "no_offset"
    """The offset between the gate's clock and the cameras' is not established at that time."""
    NO_CAMERA = "no_camera"
    UNTIED = "untied"
    """By an officer."""
    WAITING = "waiting"
    """It has just been stored, and has yet to be compared with the faces."""


class Passage(BaseModel, frozen=True):
    """One line of a gate's log."""

    time: Time
    """By the gate's clock."""
    gate: str
    direction: Direction | None
    document: str
    name: str


class GateRecord(Passage, frozen=True):
    kept_from: Time | None
    """When its retention began. None once that has run out, and only its person's hold keeps it."""
    outcome: Outcome = Outcome.WAITING
    person: PersonId | None = None
    sighting: SightingId | None = None
    officer: str | None = None
    """Who tied or untied it by hand. After that, only an officer changes it."""
    decided: Time | None = None
    version: int = 0
    """How often its outcome or its sighting has been set."""


class DocumentUses(BaseModel, frozen=True):
    """The records that bear one document."""

    records: dict[str, Time | None]
    """The `kept_from` of each, by key."""
    kept_from: Time | None


class Gate(BaseModel, frozen=True):
    """A gate that a log has named. An offset is how far its clock is ahead of the cameras'."""

    name: str
    given_offset: Time | None = None
    found_offset: Time | None = None
    """As estimated at the record of `found_at`, the latest for which it was established."""
    found_at: Time | None = None
    last_record: Time | None = None


class ErasedFace(BaseModel, frozen=True):
    """When an erased person stood before a camera. Without it, whoever stood beside them would seem to be alone."""

    camera: str
    start: Time
    end: Time
    erased: Time


_WITH_THE_RETENTION = Expiry(field="kept_from", term=Term.RETENTION, with_owners=(Owner.PERSON,))
RECORDS = Collection(
    "gate record",
    GateRecord,
    owners={Owner.PERSON: "person", Owner.SIGHTING: "sighting"},
    expiry=_WITH_THE_RETENTION,
    on_merge=OnMerge.KEEP,
)
# Two people can share a document, so neither owns its row. A row goes with the last of its records.
BY_DOCUMENT = Collection("gate document", DocumentUses, owners=OF_THE_SITE, expiry=after(Term.RETENTION, "kept_from"))
TO_CHECK = Collection(
    "gate check", bool, owners={Owner.PERSON: KEY}, expiry=with_its(Owner.PERSON), on_merge=OnMerge.DROP
)
GATES = Collection("gate", Gate, owners=OF_THE_SITE, expiry=NEVER)
# Only a gate and a time, so that the same log cannot bring an erased record back.
ERASED_RECORDS = Collection("erased gate record", bool, owners=OF_THE_SITE, expiry=NEVER)
ERASED_FACES = Collection("erased gate face", ErasedFace, owners=OF_THE_SITE, expiry=after(Term.RETENTION, "erased"))


def _folded(text: str) -> str:
    """Without what spreadsheets and typists change: case, width, spaces and a number's leading zeros."""
    plain = "".join(unicodedata.normalize("NFKC", text).upper().split())
    return plain.lstrip("0") if plain.isdigit() else plain


@lru_cache(maxsize=4096)
def gate_key(name: str) -> str:
    """The same for every way of writing one gate's name. Its records' keys begin with it."""
    return hashlib.sha256(_folded(name).encode()).hexdigest()[:8]


def document_key(number: str) -> str:
    """The same for every way of writing one document's number."""
    return hashlib.sha256(_folded(re.sub(r"[\W_]", "", number)).encode()).hexdigest()[:24]


def time_key(time: Time) -> str:
    """It sorts as the times do."""
    return f"{max(time, 0):014x}"


def place_of(passage: Passage) -> str:
    """Its gate and time, as the beginning of a key."""
    return gate_key(passage.gate) + time_key(passage.time)


def new_key(passage: Passage) -> str:
    """A key is also the record's id, which the audit log names. So nothing in it comes from the document."""
    return place_of(passage) + secrets.token_hex(4)


def place_in(key: str) -> str:
    return key[:_PLACE_LENGTH]


def time_in(key: str) -> Time:
    return int(key[8:_PLACE_LENGTH], 16)
