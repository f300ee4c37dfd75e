"""Events: what a commit means to the outside. They hold no picture, feature or note."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from facestream.documents.collection import SiteValue
from facestream.errors import UsageError
from facestream.session.feature import Event, Feature
from facestream.session.session import Session
from facestream.store.following import follow
from facestream.store.journal import Commit

PUBLISHED = SiteValue("events published", int)
"""The last commit whose events the topology has published."""


class Cursor(NamedTuple):
    """A place among the events. An event's id is the place just after it."""

    commit: int
    place: int = 0

    def __str__(self) -> str:
        return f"{self.commit}-{self.place}"

    @staticmethod
    def parse(given: object) -> "Cursor":
        if not (found := re.fullmatch(r"([0-9]{1,18})-([0-9]{1,9})", str(given))):
            raise UsageError(f"{str(given)[:40]!r} is not an event's id or a cursor, such as '812-3'")
        return Cursor(int(found[1]), int(found[2]))


class EventBatch(NamedTuple):
    events: list[Event]
    cursor: Cursor
    missed: bool = False
    """Whether events before these are no longer kept."""

    def as_json(self) -> dict[str, Any]:
        return {"events": self.events, "cursor": str(self.cursor), "missed": self.missed}


def newest_cursor(session: Session) -> Cursor:
    return Cursor(session.store.position() + 1)


def events_after(session: Session, features: Sequence[Feature], cursor: Cursor) -> EventBatch:
    """The next few, from the journal. A cursor from beyond it, as of another store, has missed everything."""
    cursor = max(cursor, Cursor(1))
    for commits, reached, missed in follow(session.store, cursor.commit - 1):
        events = [event for event in events_of(session, features, commits) if Cursor.parse(event["id"]) > cursor]
        return EventBatch(events, Cursor(reached + 1), missed)
    return EventBatch([], cursor)


def events_of(session: Session, features: Sequence[Feature], commits: Sequence[Commit]) -> list[Event]:
    """Every feature's events for these commits, in order. An event's id is fixed by its commit."""
    by_feature = [feature.events(session, commits) for feature in features if feature.events]
    events = []
    for commit, *of_commit in zip(commits, *by_feature, strict=True):
        for place, event in enumerate(chain.from_iterable(of_commit), 1):
            if event:
                events.append({"id": str(Cursor(commit.number, place)), **event})
    return events
