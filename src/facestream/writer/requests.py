"""Requests for changes, left in the store for whoever is the writer, and their answers."""

import time
import uuid
from typing import Any, ClassVar

from pydantic import BaseModel, ValidationError

from facestream.documents.collection import Collection
from facestream.documents.declarations import NEVER, OF_THE_SITE, at
from facestream.errors import FacestreamError, RefusedError, RepackedError
from facestream.matching.fits import Fit
from facestream.records import FIRST_MODEL, ModelId, PersonId, Recording, SightingId
from facestream.store.contract import Store
from facestream.times import MINUTE, Time
from facestream.writer.batch import Batch

# A caller waits for two minutes at most.
ANSWERS_KEPT = 10 * MINUTE


class Request(BaseModel, frozen=True):
    """A subclass names its action, and holds the arguments as fields."""

    action: ClassVar[str]
    changes_fit: ClassVar[bool] = False
    """If so, it waits until the codes of the fit before it are complete, and its own are made at once."""


class View(BaseModel, frozen=True):
    """A person as an officer saw them: the version of their record, and the terms on which it was read."""

    version: str
    gap: Time
    horizon: Time
    """What was stored by then is hidden from the officer, though the writer may still have it."""


class Erase(Request, frozen=True):
    action = "erase"
    person: PersonId
    view: View | None = None


class Withdraw(Request, frozen=True):
    """Remove some files' sightings and receipts, so that they can be counted afresh."""

    action = "withdraw"
    recordings: list[Recording]
    """With the files' new times and cameras."""
    crop_features: dict[SightingId, str] = {}
    """For their sightings of which only a crop is kept: a feature made from that, in base64."""
    model: ModelId = FIRST_MODEL
    """That which made them."""

    @property
    def sources(self) -> list[str]:
        return [recording.source for recording in self.recordings]


class Refit(Request, frozen=True):
    action = "refit"
    changes_fit = True
    fit: Fit
    """Its space is already in the store."""


class SavedRequest(BaseModel, frozen=True):
    action: str = ""
    subject: Any = None
    """Unchecked until it is served, since the request may be for a feature that the writer lacks."""


class Answer(BaseModel, frozen=True):
    result: Any
    refusal: tuple[str, str | None] | None
    """The error's message and code."""
    expires: Time


# Every writer answers all that it finds, so a request needs no time limit of its own.
REQUESTS = Collection("request", SavedRequest, owners=OF_THE_SITE, expiry=NEVER)
ANSWERS = Collection("answer", Answer, owners=OF_THE_SITE, expiry=at("expires"))


def make_request(store: Store, request: Request) -> str:
    """Leave a request for the writer, and return its key. Requests are served in the order of making."""
    key = f"{time.time_ns():020}{uuid.uuid4().hex[:12]}"
    REQUESTS.put(store, key, SavedRequest(action=request.action, subject=request.model_dump(mode="json")))
    return key


def answer(batch: Batch, key: str, now: Time, result: Any = None, refusal: FacestreamError | None = None) -> None:
    """Replace a request with its answer, in the same commit as its changes."""
    REQUESTS.put(batch, key, None)
    said = None
    if refusal:
        said = str(refusal).encode(errors="backslashreplace").decode(), refusal.code
        # The request can hold a note or a face, which a refusal leaves nobody to erase.
        batch.pending.deletes_private = True
    ANSWERS.put(batch, key, Answer(result=result, refusal=said, expires=now + ANSWERS_KEPT))


def refuse_other_model(fit: Fit, model: ModelId) -> None:
    """For a request that carries features: raise RefusedError if a repack has overtaken it."""
    if not fit.suits(model):
        overtaken = RepackedError()
        raise RefusedError(str(overtaken), overtaken.code)


def as_failure(error: Exception) -> FacestreamError:
    """What the caller is told of a request that raised."""
    if isinstance(error, FacestreamError):
        return error
    # A validation error quotes its input, which can be a feature or a note.
    cause = f"{error.error_count()} in {error.title}" if isinstance(error, ValidationError) else str(error)[:300]
    return FacestreamError(f"that failed, and nothing was changed ({type(error).__name__}: {cause})", "failed")


def collect(store: Store, key: str, found: Answer) -> Any:
    """Delete an answer, and return its result. Raises RefusedError if it is a refusal."""
    ANSWERS.put(store, key, None)
    if found.refusal:
        raise RefusedError(*found.refusal)
    return found.result
