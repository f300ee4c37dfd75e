"""The audit log: who looked at, searched for, exported, corrected or erased whom. It holds no note and no picture."""

import json
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from facestream.errors import FacestreamError, UnreadableError
from facestream.session.session import Session
from facestream.times import END_OF_TIME

_AUDIT = "audit"
_READ_AT_ONCE = 500
_MOST_READ = 10_000
_MOST_NAMED = 1000


@dataclass
class AuditEvent:
    action: str
    people: list[str] = field(default_factory=list)
    detail: str = ""


@dataclass(frozen=True)
class AuditEntry:
    time: datetime
    account: str
    via: str
    action: str
    people: list[str]
    detail: str
    failure: str | None


@dataclass(frozen=True)
class AuditPage:
    entries: list[AuditEntry]
    """The newest first."""
    older: str | None
    """Where to read on, if anywhere."""


def audit(session: Session, action: str, *people: str, detail: str = "", failure: str | None = None) -> None:
    """Call it before anything is shown, so that what cannot be logged is not shown."""
    _write(session, _new_key(session), AuditEvent(action, list(people), detail), failure)


def audit_list(session: Session, action: str, people: Sequence[str], detail: str) -> None:
    more = f"; and {len(people) - _MOST_NAMED:,} more people" if len(people) > _MOST_NAMED else ""
    audit(session, action, *people[:_MOST_NAMED], detail=detail + more)


@contextmanager
def audited(session: Session, action: str, *people: str, detail: str = "") -> Iterator[AuditEvent]:
    """For a change: it is logged before it is tried, and again with how it went."""
    key = _new_key(session)
    event = AuditEvent(action, list(people), detail)
    _write(session, key, event, "not known to have finished")
    try:
        yield event
    except FacestreamError as error:
        # That message names the file, which is often named after a person.
        _write(session, key, event, "the photo cannot be used" if isinstance(error, UnreadableError) else str(error))
        raise
    _write(session, key, event, None)


def read_audit(
    session: Session, limit: int, older: str | None = None, account: str | None = None, person: str | None = None
) -> AuditPage:
    """With a filter, a page can be short though more follows."""
    account = account and account.strip().casefold()
    person = person and person.strip().lower()
    entries = list[AuditEntry]()
    place = older or ""
    for _ in range(_MOST_READ // _READ_AT_ONCE):
        bodies = session.store.documents(_AUDIT, after=place, limit=_READ_AT_ONCE)
        for key, body in bodies.items():
            if (not account or account == body["account"].casefold()) and (not person or person in body["people"]):
                if len(entries) == limit:
                    return AuditPage(entries, place)
                entries.append(AuditEntry(session.local(END_OF_TIME - int(key.partition("-")[0])), **body))
            place = key
        if len(bodies) < _READ_AT_ONCE:
            return AuditPage(entries, None)
    return AuditPage(entries, place)


def _new_key(session: Session) -> str:
    """Keys sort with the newest first."""
    return f"{END_OF_TIME - session.clock():019}-{END_OF_TIME - time.monotonic_ns():016x}{secrets.token_hex(2)}"


def _write(session: Session, key: str, event: AuditEvent, failure: str | None) -> None:
    body = {"account": session.actor.name, "via": session.actor.via, **vars(event), "failure": failure}
    session.store.put_document(_AUDIT, key, json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace")))
