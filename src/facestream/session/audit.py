"""Writing the audit log: who looked at, searched for, exported, corrected or erased whom.

It holds no note and no picture. An entry has codes with their values, for a reader of any language, and also its
English, which stays as it was written whatever words a later release has.
"""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeAlias

from pydantic import BaseModel

from facestream.documents.collection import Collection
from facestream.documents.declarations import OF_THE_SITE, Term, after
from facestream.documents.draft import Draft
from facestream.documents.retention import SiteClock
from facestream.errors import FacestreamError, UnreadableError, code_of
from facestream.session.session import Actor, Session
from facestream.texts import valid_text
from facestream.times import END_OF_TIME, MINUTE, Time
from facestream.words import Language, Phrase, phrase, words_in

WATCH = "watch"
WATCHING_LOGGED_EVERY = 10 * MINUTE
"""Watching the live page is one entry for so long, and names nobody."""
MOST_NAMED = 10_000
"""A longer list would make the log grow faster than the counts, and is logged as showing everyone."""
MOST_SHOWN = 1000

Detail: TypeAlias = Phrase | str
"""Text is for names and ids, which are shown as they are."""


class SavedEntry(BaseModel, frozen=True):
    account: str
    via: str
    action: str
    people: list[str]
    detail: str
    failure: str | None
    at: Time | None = None
    """From when its retention runs. The key has the time that the clock showed, which is earlier if that was behind."""
    everyone: bool = False
    """It showed more people than it names: perhaps all who were stored."""
    phrases: list[Detail] = []
    """The parts of `detail`. Format 3 has none."""
    failure_code: str | None = None


AUDIT_LOG = Collection("audit", SavedEntry, owners=OF_THE_SITE, expiry=after(Term.AUDIT_RETENTION, "at"))


@dataclass
class AuditEvent:
    """What is being done. The block of `audited` may add to it."""

    action: str
    people: list[str] = field(default_factory=list)
    details: list[Detail] = field(default_factory=list)
    everyone: bool = False


def audit(
    session: Session,
    action: str,
    *people: str,
    details: Sequence[Detail] = (),
    failure: FacestreamError | None = None,
    everyone: bool = False,
) -> None:
    """Log a look. Call it before anything is shown, so that what cannot be logged is not shown."""
    _write(session, _new_key(session.clock()), AuditEvent(action, list(people), list(details), everyone), failure)


def audit_list(session: Session, action: str, people: Sequence[str], *details: Detail) -> None:
    """Log that a list of people, of any length, is shown."""
    if len(people) > MOST_SHOWN:
        details = (*details, phrase("detail.more", n=len(people) - MOST_SHOWN))
    is_too_long = len(people) > MOST_NAMED
    named = people[:MOST_SHOWN] if is_too_long else people
    audit(session, action, *named, details=details, everyone=is_too_long)


@contextmanager
def audited(session: Session, action: str, *people: str, details: Sequence[Detail] = ()) -> Iterator[AuditEvent]:
    """For a change: it is logged before it is tried, and again with how it went."""
    key = _new_key(session.clock())
    event = AuditEvent(action, list(people), list(details))
    _write(session, key, event, FacestreamError("not known to have finished", "unfinished"))
    try:
        yield event
    except UnreadableError as error:
        # Its message names the file, which is often named after a person.
        _write(session, key, event, UnreadableError("the photo cannot be used", error.code))
        raise
    except FacestreamError as error:
        _write(session, key, event, error)
        raise
    _write(session, key, event, None)


def audit_in_commit(batch: Draft, site_clock: SiteClock, now: Time, action: str, *details: Detail) -> None:
    """Log what the writer does unasked, in the commit that does it."""
    entry = _entry(Actor("facestream", "automatic"), AuditEvent(action, [], list(details)), None, site_clock.stamp())
    AUDIT_LOG.put(batch, _new_key(now), entry)


def key_prefix(moment: Time) -> str:
    """The start of the keys of entries made at this moment. Keys sort with the newest first."""
    return f"{END_OF_TIME - moment:019}"


def time_of(key: str) -> Time:
    return END_OF_TIME - int(key.partition("-")[0])


def _new_key(now: Time) -> str:
    return f"{key_prefix(now)}-{END_OF_TIME - time.monotonic_ns():016x}{secrets.token_hex(2)}"


def _write(session: Session, key: str, event: AuditEvent, failure: FacestreamError | None) -> None:
    at = SiteClock(session.store, session.clock).stamp()
    AUDIT_LOG.put(session.store, key, _entry(session.actor, event, failure, at))


def _entry(actor: Actor, event: AuditEvent, failure: FacestreamError | None, at: Time) -> SavedEntry:
    phrases = [valid_text(part) if isinstance(part, str) else part for part in event.details if part]
    return SavedEntry(
        account=valid_text(actor.name),
        via=actor.via,
        action=event.action,
        people=event.people,
        detail="; ".join(map(words_in(Language.EN).say, phrases)),
        phrases=phrases,
        failure=valid_text(str(failure)) if failure else None,
        failure_code=code_of(failure) if failure else None,
        at=at,
        everyone=event.everyone,
    )
