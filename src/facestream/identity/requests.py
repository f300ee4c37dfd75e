"""Corrections, left in the store for whoever is the writer."""

import time
import uuid
from enum import StrEnum
from typing import Any

from facestream.errors import RefusedError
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
    MERGE = "merge"
    """For this and the next three, the subject holds the arguments of the corrector's method of the same name."""
    SPLIT = "split"
    UNDO = "undo"
    MARK = "mark"
    CREATE_LIST = "create_list"
    """And for these, of the list keeper's."""
    DELETE_LIST = "delete_list"
    ENROL = "enrol"
    REMOVE_ENTRIES = "remove_entries"
    REVIEW = "review"


def make_request(store: Store, action: Action, subject: Any) -> str:
    """Requests are applied in the order of making."""
    request = f"{time.time_ns():020}{uuid.uuid4().hex[:12]}"
    store.put_document(_REQUEST, request, {"action": action, "subject": subject})
    return request


def pending_requests(store: Store) -> list[tuple[str, Action, Any]]:
    return [(request, Action(body["action"]), body["subject"]) for request, body in store.documents(_REQUEST).items()]


def answer(batch: Batch, request: str, result: Any = None, refusal: RefusedError | None = None) -> None:
    batch.put_document(_REQUEST, request, None)
    batch.put_document(_ANSWER, request, {"result": result, "refusal": refusal and [str(refusal), refusal.code]})


def is_answered(store: Store, request: str) -> bool:
    return store.document(_ANSWER, request) is not None


def collect_answer(store: Store, request: str) -> Any:
    body = store.document(_ANSWER, request)
    store.put_document(_ANSWER, request, None)
    if body["refusal"]:
        raise RefusedError(*body["refusal"])
    return body["result"]
