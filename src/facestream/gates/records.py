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
from facestream.documents.declarations import KEY, NEVER, OF_THE_SITE, Expiry, OnMerge, Owner, Term, after, at, with_its
from facestream.records import PersonId, Sighting, SightingId
from facestream.times import Time

USUAL_RISK = 0.001
"""The share of a gate's ties that may be to a passer-by, unless the site has said otherwise."""
_GATE_LENGTH = 8
_PLACE_LENGTH = _GATE_LENGTH + 14


class TieOutcome(StrEnum):
    """Whether a record is tied to a face, or why not."""

    TIED = "tied"
    AMBIGUOUS = "ambiguous"
    NO_FACE = "no_face"
    NO_OFFSET = "no_offset"
    """The offset between the gate's clock and the cameras' is not established at that time."""
    CROWDED = "crowded"
    """One face was there. But the gate's cameras miss too many travellers, and see too many others, to trust it."""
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
    outcome: TieOutcome = TieOutcome.WAITING
    person: PersonId | None = None
    sighting: SightingId | None = None
    officer: str | None = None
    """Who tied or untied it by hand. After that, only an officer changes it."""
    decided: Time | None = None
    version: int = 0
    """How often its outcome or its sighting has been set."""
    doubted_from: Time | None = None
    """When the oldest face or record that made it ambiguous was stored. That one's expiry settles nothing."""

    def changed(self, **changes: object) -> "GateRecord":
        return self.model_copy(update={**changes, "version": self.version + 1})

    def untied(self, outcome: TieOutcome) -> "GateRecord":
        return self.changed(outcome=outcome, person=None, sighting=None)

    def tied(self, sighting: Sighting) -> "GateRecord":
        """It then lasts at least as long as the sighting does."""
        kept_from = max(self.kept_from or 0, sighting.stored)
        return self.changed(
            outcome=TieOutcome.TIED,
            person=sighting.person,
            sighting=sighting.id,
            kept_from=kept_from,
            doubted_from=None,
        )


class UnreadRow(BaseModel, frozen=True):
    """All that is kept of a refused row: somebody passed then, so the face there may be theirs."""

    rows: int
    """How many its log had at that gate and time. Once as many are stored, it has been put right."""
    kept_from: Time


class DocumentUses(BaseModel, frozen=True):
    """The records that bear one document."""

    records: dict[str, Time | None]
    """The `kept_from` of each, by key."""
    kept_from: Time | None


class Gate(BaseModel, frozen=True):
    """A gate that a log has named. An offset is how far its clock is ahead of the cameras'."""

    name: str
    given_offset: Time | None = None
    accepted_risk: float = USUAL_RISK
    found_offset: Time | None = None
    """As estimated at the record of `found_at`, the latest for which it was established."""
    found_at: Time | None = None
    last_record: Time | None = None

    @property
    def has_own_settings(self) -> bool:
        return self.given_offset is not None or self.accepted_risk != USUAL_RISK


class ErasedFace(BaseModel, frozen=True):
    """When an erased person stood before a camera. Without it, whoever stood beside them would seem to be alone."""

    camera: str
    start: Time
    end: Time
    erased: Time


class Reminder(BaseModel, frozen=True):
    """Its expiry tells the writer to compare the records of some time with the faces again."""

    due: Time
    start: Time
    end: Time
    gate: str
    """The times are on its clock."""
    sighting: None = None
    """Always empty. The writer's parts hear only of the expiry of what a sighting could own."""


class AwaitedFace(BaseModel, frozen=True):
    """Where a tied face stood in a file that is being counted afresh. It is stored under its record's key."""

    sighting: SightingId
    source: str
    start: Time
    end: Time
    """Both from the beginning of the file."""
    withdrawn: Time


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
# For each person who has something to check, the time of their latest record.
TO_CHECK = Collection(
    "gate check", Time, owners={Owner.PERSON: KEY}, expiry=with_its(Owner.PERSON), on_merge=OnMerge.DROP
)
REMINDERS = Collection("gate reminder", Reminder, owners={Owner.SIGHTING: "sighting"}, expiry=at("due"))
AWAITED_FACES = Collection(
    "awaited gate face", AwaitedFace, owners={Owner.SIGHTING: "sighting"}, expiry=after(Term.RETENTION, "withdrawn")
)
GATES = Collection("gate", Gate, owners=OF_THE_SITE, expiry=NEVER)
# Both are stored by `slot_of`: only a gate, a time and a direction.
UNREAD_ROWS = Collection("unread gate row", UnreadRow, owners=OF_THE_SITE, expiry=after(Term.RETENTION, "kept_from"))
# For good, so that the same log cannot bring an erased record back.
ERASED_RECORDS = Collection("erased gate record", bool, owners=OF_THE_SITE, expiry=NEVER)
ERASED_FACES = Collection("erased gate face", ErasedFace, owners=OF_THE_SITE, expiry=after(Term.RETENTION, "erased"))


def _folded(text: str) -> str:
    """Without what spreadsheets and typists change: case, width, spaces and a number's leading zeros."""
    plain = "".join(unicodedata.normalize("NFKC", text).upper().split())
    return plain.lstrip("0") if plain.isdigit() else plain


@lru_cache(maxsize=4096)
def gate_key(name: str) -> str:
    """The same for every way of writing one gate's name. Its records' keys begin with it."""
    return hashlib.sha256(_folded(name).encode()).hexdigest()[:_GATE_LENGTH]


def document_key(number: str) -> str:
    """The same for every way of writing one document's number."""
    return hashlib.sha256(_folded(re.sub(r"[\W_]", "", number)).encode()).hexdigest()[:24]


def time_key(time: Time) -> str:
    """It sorts as the times do."""
    return f"{max(time, 0):014x}"


def place_of(passage: Passage) -> str:
    """Its gate and time, as the beginning of a key."""
    return gate_key(passage.gate) + time_key(passage.time)


def slot_of(place: str, direction: Direction | None) -> str:
    """A place with its direction, since one gate's number can stand for a lane each way."""
    return place + (direction or "")


def slots_like(place: str, direction: Direction | None) -> list[str]:
    """Those that could be the same row's. A log need not give the direction."""
    directions = [direction] if direction else list(Direction)
    return [slot_of(place, own) for own in (*directions, None)]


def new_key(passage: Passage) -> str:
    """A key is also the record's id, which the audit log names. So nothing in it comes from the document."""
    return place_of(passage) + secrets.token_hex(4)


def name_order(name: str) -> list[str]:
    """For sorting gates, so that 2 comes before 10."""
    return [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", name.casefold())]


def gate_in(key: str) -> str:
    return key[:_GATE_LENGTH]


def place_in(key: str) -> str:
    return key[:_PLACE_LENGTH]


def direction_in(slot: str) -> Direction | None:
    return Direction(slot[_PLACE_LENGTH:]) if slot[_PLACE_LENGTH:] else None


def time_in(key: str) -> Time:
    return int(key[_GATE_LENGTH:_PLACE_LENGTH], 16)
