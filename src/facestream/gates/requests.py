"""What the writer is asked to do with the gates' records."""

from typing import Literal

from pydantic import BaseModel

from facestream.gates.records import Passage, TieOutcome
from facestream.records import PersonId, SightingId
from facestream.times import Time
from facestream.writer.requests import Request


class AddRecords(Request, frozen=True):
    action = "add gate records"
    passages: list[Passage]
    ties_soon: bool
    """Whether the writer ties them within a minute or two. Otherwise it does so only if the caller fails to."""


class AddUnreadRows(Request, frozen=True):
    action = "add unread gate rows"
    rows: dict[str, int]
    """For each slot that has a refused row, how many rows the log has there."""


class Added(BaseModel, frozen=True):
    """The answer to `AddRecords`."""

    keys: list[str | None]
    """For each passage, the key of its record. None if that has been erased."""
    new: int
    reminders: list[str]


class Verdict(BaseModel, frozen=True):
    """What comparing a record with the faces has given."""

    key: str
    version: int
    """That of the record as it was compared. If it has changed since, the verdict is stale."""
    outcome: TieOutcome
    sighting: SightingId | None
    rivals: list[SightingId] = []
    """If it is ambiguous, a sighting of each face that was there."""
    doubted_from: Time | None = None
    """If it is ambiguous, when the oldest of the records around it was stored."""


class ApplyVerdicts(Request, frozen=True):
    action = "tie gate records"
    gate: str
    verdicts: list[Verdict]
    found_offset: Time | None = None
    found_at: Time | None = None


class DropReminders(Request, frozen=True):
    action = "drop gate reminders"
    reminders: list[str]


class SetGate(Request, frozen=True):
    """What is None stays as it is."""

    action = "set gate"
    gate: str
    offset: Time | Literal["auto"] | None
    risk: float | None


class TieByHand(Request, frozen=True):
    action = "tie gate record"
    key: str
    person: PersonId
    sighting: SightingId
    by: str
    version: int | None


class UntieByHand(Request, frozen=True):
    action = "untie gate record"
    key: str
    by: str
    version: int | None


class EraseRecords(Request, frozen=True):
    action = "erase gate records"
    document: str
    """Its `document_key`."""
