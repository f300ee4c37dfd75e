"""What is kept of the attempts at a site's doors."""

import secrets
import time
from enum import StrEnum

from pydantic import BaseModel

from facestream.documents.collection import Collection
from facestream.documents.declarations import KEY, NEVER, OF_THE_SITE, Owner, Term, after, at
from facestream.documents.per_model import PerModel
from facestream.times import END_OF_TIME, Time

ATTEMPTED = "door"
PAUSED = "door_paused"
"""The kinds of a commit's notices of attempts' ids, and of their events."""


class Outcome(StrEnum):
    OPENED = "opened"
    SHUT = "shut"
    UNFINISHED = "unfinished"
    """It is under way, or its server stopped. The door may have opened."""


class Cause(StrEnum):
    """Why a door stayed shut."""

    UNKNOWN = "unknown"
    NOT_LIVE = "not_live"
    PROMPT = "prompt"
    OUTSIDE_HOURS = "outside_hours"
    REMOVED = "removed"
    PAUSED = "paused"
    REPEATED = "repeated"
    TWO_FACES = "two_faces"
    POOR_FACE = "poor_face"
    LEFT = "left"
    EXPIRED = "expired"
    """A kiosk's prompt was answered too late."""
    REPLAYED = "replayed"
    LATE = "late"
    OTHER_SERVER = "other_server"
    WRITER_AWAY = "writer_away"
    STORE_AWAY = "store_away"
    MODEL_AWAY = "model_away"
    TRIGGER = "trigger"

    @property
    def is_fault(self) -> bool:
        """Whether the door is to blame, and not the person."""
        return self in _FAULTS


_FAULTS = {Cause.LATE, Cause.OTHER_SERVER, Cause.WRITER_AWAY, Cause.STORE_AWAY, Cause.MODEL_AWAY, Cause.TRIGGER}


class Attempt(BaseModel, frozen=True):
    door: str
    at: Time
    outcome: Outcome = Outcome.UNFINISHED
    cause: Cause | None = None
    fault: str | None = None
    """The code of the error behind the cause."""
    listing: str | None = None
    score: float | None = None
    threshold: float | None = None
    liveness: list[str] = []
    """The reasons of its verdict."""
    by: str | None = None
    """The officer who opened by hand."""
    paused_until: Time | None = None
    """If it was one failure too many."""
    stored: Time = 0

    def shut(self, cause: Cause, fault: str | None = None) -> "Attempt":
        return self.model_copy(update={"outcome": Outcome.SHUT, "cause": cause, "fault": fault})

    def opened(self) -> "Attempt":
        return self.model_copy(update={"outcome": Outcome.OPENED})


class OfAttempt(BaseModel, frozen=True):
    """An attempt's crop or feature, in base64."""

    content: str
    listing: str | None
    stored: Time


class DoorState(BaseModel, frozen=True):
    strangers: list[Time] = []
    """When its latest attempts matched nobody."""
    server: str = ""
    heard: Time = 0
    """Which server last asked to open it, and when."""


class Tries(BaseModel, frozen=True):
    """What one listing has lately done, at any door."""

    unproven: list[Time] = []
    """When its face was shown and was not proven live. A try counts from its start, so breaking off gains nothing."""
    opened: dict[str, Time] = {}
    """By door."""
    forgotten: Time = 0


_OF_ITS_LISTING = {Owner.LISTING: "listing"}
_RETAINED = after(Term.RETENTION, "stored")
ATTEMPTS = Collection("door attempt", Attempt, owners=OF_THE_SITE, expiry=_RETAINED)
"""It holds no name and no face, and so outlasts its listing: removing somebody does not hide that the door opened."""
CROPS = Collection("door crop", OfAttempt, owners=_OF_ITS_LISTING, expiry=_RETAINED)
FEATURES = Collection("door feature", OfAttempt, owners=_OF_ITS_LISTING, expiry=_RETAINED)
"""Kept only so that a person's erasure finds their attempts."""
FEATURES_BY_MODEL = PerModel(FEATURES)
FEATURE_KEPT = "door feature kept"
"""The kind of a commit's notices of the attempts that have brought one, by which a repack keeps up."""
DOOR_STATES = Collection("door state", DoorState, owners=OF_THE_SITE, expiry=NEVER)
TRIES = Collection("door tries", Tries, owners={Owner.LISTING: KEY}, expiry=at("forgotten", Owner.LISTING))


def new_attempt_id(now: Time) -> str:
    """Ids sort with the newest first, also within one tick of the clock."""
    return f"{END_OF_TIME - now:016x}{END_OF_TIME - time.monotonic_ns():016x}{secrets.token_hex(2)}"
