"""Corrections, left in the store for whoever is the writer."""

import uuid

from facestream.identity.batch import Batch
from facestream.records import PersonId
from facestream.store.contract import Store

_REQUEST, _ANSWER = "request", "answer"


def request_erasure(store: Store, person: PersonId) -> str:
    request = uuid.uuid4().hex
    store.put_document(_REQUEST, request, {"erase": person})
    return request


def pending_erasures(store: Store) -> dict[str, PersonId]:
    return {request: body["erase"] for request, body in store.documents(_REQUEST).items()}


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
