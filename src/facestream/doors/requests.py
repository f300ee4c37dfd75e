"""What a door asks of the writer. Neither request opens anything: only the door's own server triggers, in time."""

from pydantic import BaseModel

from facestream.doors.records import Attempt, Cause
from facestream.records import FIRST_MODEL, ModelId
from facestream.times import Time
from facestream.writer.requests import Request


class BeginAttempt(Request, frozen=True):
    """Store an attempt, finished or not. It is answered with a `Leave`."""

    action = "begin_attempt"
    id: str
    attempt: Attempt
    server: str
    crop: str | None = None
    feature: str | None = None
    """Both in base64."""
    model: ModelId = FIRST_MODEL
    """That which made the feature."""


class Leave(BaseModel, frozen=True):
    """With no `refusal`, the door may open if the face proves live."""

    refusal: Cause | None = None
    paused_until: Time | None = None


class FinishAttempt(Request, frozen=True):
    """Store how an unfinished attempt ended."""

    action = "finish_attempt"
    id: str
    attempt: Attempt
    proven: bool
    """Whether the face passed every test, even if the door then failed."""


class EraseAttempt(Request, frozen=True):
    action = "erase_attempt"
    id: str
