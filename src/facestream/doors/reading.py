"""Reading and erasing the attempts at a site's doors."""

import base64
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from facestream.doors.records import ATTEMPTS, CROPS, FEATURES_BY_MODEL, Attempt, Cause, Outcome
from facestream.doors.requests import EraseAttempt
from facestream.errors import NotFoundError, UsageError
from facestream.people.lookup import as_id
from facestream.session.audit import audit, audited
from facestream.session.session import Session
from facestream.session.writer_client import WriterClient
from facestream.watchlists.listings import LISTINGS

_READ_AT_ONCE = 200


@dataclass(frozen=True)
class AttemptRecord:
    id: str
    door: str
    time: datetime
    outcome: Outcome
    cause: Cause | None
    fault: str | None
    """The code of the error behind the cause."""
    entry: str | None
    name: str | None
    """The id and the name of the listing that the face matched. The name goes with the listing, as the face does."""
    score: float | None
    threshold: float | None
    liveness: list[str]
    by: str | None
    """The officer who opened by hand."""
    has_face: bool
    paused_until: datetime | None


@dataclass(frozen=True)
class AttemptsPage:
    attempts: list[AttemptRecord]
    """The newest first."""
    older: str | None
    """Where to read on, if there is more."""


def read_attempts(
    session: Session, limit: int, door: str | None = None, outcome: Outcome | None = None, older: str | None = None
) -> AttemptsPage:
    """Up to `limit` attempts, from the newest or from `older` on. The caller logs the look."""
    if limit < 1:
        raise UsageError(f"the limit is at least 1, not {limit}")
    wanted = (
        (id_, attempt)
        for page in ATTEMPTS.pages(session.store, after=older or "", size=_READ_AT_ONCE)
        for id_, attempt in _retained(session, page).items()
        if door in (None, attempt.door) and outcome in (None, attempt.outcome)
    )
    found = list(islice(wanted, limit + 1))
    shown = _described(session, dict(found[:limit]))
    return AttemptsPage(list(shown.values()), found[limit - 1][0] if len(found) > limit else None)


def log_look(session: Session, door: str | None) -> None:
    audit(session, "list door attempts", details=[door or ""])


def describe_attempts(session: Session, ids: Iterable[str]) -> dict[str, AttemptRecord]:
    """Those that are still kept."""
    return _described(session, _retained(session, ATTEMPTS.get_many(session.store, ids)))


def crop_of_attempt(session: Session, given: str) -> bytes | None:
    saved = CROPS.get(session.store, as_id(given))
    return base64.b64decode(saved.content) if saved and saved.stored > session.store.horizon() else None


def erase_attempt(session: Session, client: WriterClient, given: str) -> None:
    """Delete one attempt with its face. Raises NotFoundError if there is none with that id."""
    if ATTEMPTS.get(session.store, as_id(given)) is None:
        raise NotFoundError("there is no such attempt; it has been erased, or has expired", "no_attempt")
    with audited(session, "erase door attempt", details=[as_id(given)]):
        client.request(EraseAttempt(id=as_id(given)))
        session.store.wipe_remnants()
        session.store.purge()


def _retained(session: Session, attempts: Mapping[str, Attempt]) -> dict[str, Attempt]:
    horizon = session.store.horizon()
    return {id_: attempt for id_, attempt in attempts.items() if attempt.stored > horizon}


def _described(session: Session, attempts: Mapping[str, Attempt]) -> dict[str, AttemptRecord]:
    listings = LISTINGS.get_many(session.store, {attempt.listing for attempt in attempts.values() if attempt.listing})
    with_faces = FEATURES_BY_MODEL.of(session.store.model).get_many(session.store, attempts)
    return {
        id_: AttemptRecord(
            id=id_,
            door=attempt.door,
            time=session.local(attempt.at),
            outcome=attempt.outcome,
            cause=attempt.cause,
            fault=attempt.fault,
            entry=attempt.listing,
            name=listings[attempt.listing].name if attempt.listing in listings else None,
            score=attempt.score,
            threshold=attempt.threshold,
            liveness=attempt.liveness,
            by=attempt.by,
            has_face=id_ in with_faces,
            paused_until=session.local(attempt.paused_until) if attempt.paused_until else None,
        )
        for id_, attempt in attempts.items()
    }
