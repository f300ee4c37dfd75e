"""Reading the audit log, and answering "who looked at this person?" from it."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from facestream.documents.draft import Draft
from facestream.documents.ownership import ids_of
from facestream.documents.retention import audit_retention_of
from facestream.records import PersonId, Reason
from facestream.session.audit import AUDIT_LOG, MOST_SHOWN, WATCH, WATCHING_LOGGED_EVERY, Detail, SavedEntry, time_of
from facestream.session.session import Session
from facestream.times import END_OF_TIME, Time

# An entry can name thousands of people, so few are read at once.
_PAGE = 200


@dataclass(frozen=True)
class AuditEntry:
    time: datetime
    account: str
    via: str
    action: str
    people: list[str]
    detail: str
    failure: str | None
    everyone: bool
    """It showed more people than it names: perhaps all who were stored."""
    phrases: list[Detail]
    """The parts of `detail`: codes with their values, and names or ids."""
    failure_code: str | None


@dataclass(frozen=True)
class AuditPage:
    entries: list[AuditEntry]
    """The newest first."""
    older: str | None
    """Where to read on, if there is more."""


def read_audit(
    session: Session, limit: int, older: str | None = None, account: str | None = None, person: str | None = None
) -> AuditPage:
    """Up to `limit` entries, from the newest or from `older` on. A filter looks through the whole log."""
    older = older or ""
    horizon = session.clock() - audit_retention_of(session.store)
    if person := person and person.strip().lower():
        # Which ids are theirs shows only on the way from the newest entry.
        entries = ((key, entry) for key, entry in _Trail(session, person).entries() if key > older)
    else:
        entries = (item for page in AUDIT_LOG.pages(session.store, after=older, size=_PAGE) for item in page.items())
    account = account and account.strip().casefold()
    wanted = (
        (key, entry)
        for key, entry in entries
        if (entry.at or time_of(key)) > horizon and (not account or account == entry.account.casefold())
    )
    found = list(islice(wanted, limit + 1))
    shown = [_described(session, key, entry) for key, entry in found[:limit]]
    return AuditPage(shown, found[limit - 1][0] if len(found) > limit else None)


def entries_naming(session: Session, ids: set[PersonId]) -> Iterator[AuditEntry]:
    """The entries that name one of these ids, the newest first.

    Unlike a filter of `read_audit`, it leaves out what was done to somebody else before the person was split from them.
    """
    horizon = session.clock() - audit_retention_of(session.store)
    for page in AUDIT_LOG.pages(session.store, containing=[json.dumps(id_) for id_ in sorted(ids)], size=_PAGE):
        for key, entry in page.items():
            if (entry.at or time_of(key)) > horizon and not ids.isdisjoint(entry.people):
                yield _described(session, key, entry)


def _described(session: Session, key: str, entry: SavedEntry) -> AuditEntry:
    return AuditEntry(
        time=session.local(time_of(key)),
        account=entry.account,
        via=entry.via,
        action=entry.action,
        people=entry.people[:MOST_SHOWN],
        detail=entry.detail,
        failure=entry.failure,
        everyone=entry.everyone,
        phrases=entry.phrases or list(filter(None, [entry.detail])),
        failure_code=entry.failure_code,
    )


class _Trail:
    """The entries that concern one person, the newest first.

    They name one of the person's ids, or showed everyone while the person may have been stored, or watched the live
    page as they passed. The log's own merges, splits and erasures tell of earlier ids.
    """

    def __init__(self, session: Session, person: PersonId) -> None:
        self._store = session.store
        self._ids = ids_of(Draft(self._store), person)
        self._undone = Counter[frozenset[PersonId]]()
        with self._store.at_horizon(-END_OF_TIME):
            sightings = self._store.sightings_of([person])
        self._stored = [sighting.stored for sighting in sightings]
        is_founded_here = any(sighting.link.reason is Reason.NEW for sighting in sightings)
        self._arrived = min(self._stored) if is_founded_here and len(self._ids) == 1 else -END_OF_TIME
        self._erased = END_OF_TIME if sightings else self._time_of_erasure(person)

    def entries(self) -> Iterator[tuple[str, SavedEntry]]:
        place = ""
        texts = self._texts(END_OF_TIME)
        while page := next(AUDIT_LOG.pages(self._store, after=place, containing=texts, size=_PAGE), None):
            for place, entry in page.items():
                if self._concerns_them(entry, time_of(place)):
                    self._learn_ids(entry)
                    yield place, entry
                if (now_sought := self._texts(time_of(place))) != texts:
                    texts = now_sought
                    break
            else:
                # A short page has been looked for right to the end of the log.
                if len(page) < _PAGE:
                    return

    def _texts(self, reached: Time) -> list[str]:
        """An older entry concerns them only if its JSON holds one of these. The store finds such entries quickly."""
        texts = [json.dumps(id_) for id_ in sorted(self._ids)]
        if reached >= self._arrived:
            texts.append('"everyone": true')
        if self._stored and reached >= min(self._stored) - WATCHING_LOGGED_EVERY:
            texts.append(json.dumps(WATCH))
        return texts

    def _concerns_them(self, entry: SavedEntry, time: Time) -> bool:
        if not self._ids.isdisjoint(entry.people):
            return True
        if entry.action == WATCH:
            return any(time <= stored <= time + WATCHING_LOGGED_EVERY for stored in self._stored)
        return entry.everyone and self._arrived <= time <= self._erased

    def _learn_ids(self, entry: SavedEntry) -> None:
        if entry.failure or entry.action not in ("merge", "split", "undo", "erase"):
            return
        pair = frozenset(entry.people)
        if entry.action == "undo" and entry.detail == "merge":
            self._undone[pair] += 1
        elif entry.action == "merge" and self._undone[pair]:
            self._undone[pair] -= 1
        # Whoever was split off was, until then, seen under the other's id.
        elif entry.action != "split" or entry.people[-1] in self._ids:
            self._ids |= pair
            self._arrived = -END_OF_TIME

    def _time_of_erasure(self, person: PersonId) -> Time:
        for page in AUDIT_LOG.pages(self._store, containing=[json.dumps(person)], size=_PAGE):
            for key, entry in page.items():
                if entry.action == "erase" and not entry.failure:
                    return time_of(key)
        return END_OF_TIME
