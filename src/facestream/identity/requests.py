"""Corrections, left in the store for whoever is the writer."""

import uuid
from enum import StrEnum
from typing import Any

from facestream.identity.batch import Batch
from facestream.store.contract import Store

_REQUEST, _ANSWER = "request", "answer"


class Action(StrEnum):
    ERASE = "erase"
    """The subject is a person."""
    WITHDRAW = "withdraw"
    """A file's sightings and receipts. The subject is its recording, in its new place."""
    REFIT = "refit"
    """The subject is the new fit, whose space is already in the store."""


def make_request(store: Store, action: Action, subject: Any) -> str:
    request = uuid.uuid4().hex
    store.put_document(_REQUEST, request, {"action": action, "subject": subject})
    return request


def pending_requests(store: Store) -> list[tuple[str, Action, Any]]:
    return [(request, Action(body["action"]), body["subject"]) for request, body in store.documents(_REQUEST).items()]


def answer(batch: Batch, request: str, sightings: int) -> None:
    batch.put_document(_REQUEST, request, None)
    batch.put_document(_ANSWER, request, {"sightings": sightings})


def collect_answer(store: Store, request: str) -> int | None:
    """The number of sightings changed, once the request has been applied."""
    body = store.document(_ANSWER, request)
    if body is None:
        return None
    store.put_document(_ANSWER, request, None)
    return int(body["sightings"])
