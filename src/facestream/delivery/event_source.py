"""Where a server reads events: the journal, or on a cluster Redis, for as long as Redis has them."""

import time
from typing import TYPE_CHECKING

from facestream.errors import ServiceError, needs_extra
from facestream.events.events import PUBLISHED, Cursor, EventBatch, events_after, newest_cursor
from facestream.session.feature import Event
from facestream.session.session import Session
from facestream.session.sites import OpenSites

if TYPE_CHECKING:
    from facestream.events.redis_stream import RedisEvents

_STALLED_SECONDS = 3
_REDIS_REST_SECONDS = 30


class EventSource:
    """Reads events for a server's push and webhooks, from Redis where that will do and else from the journal."""

    def __init__(self, sites: OpenSites) -> None:
        self._sites = sites
        self._redis: RedisEvents | None = None
        self._retry_redis_at = 0.0
        self._published = 0
        self._last_moving = time.monotonic()

    def close(self) -> None:
        if self._redis:
            self._redis.close()

    def newest(self) -> Cursor:
        """Return the cursor from which only events that are still to come are read."""
        with self._sites.reading() as site:
            return newest_cursor(site.session)

    def after(self, cursor: Cursor) -> EventBatch:
        """Return the next events after `cursor`, if any, with the cursor to go on from."""
        with self._sites.reading() as site:
            events = self._from_redis(site.session, cursor) if site.session.settings.cluster else None
            if events is None:
                return events_after(site.session, site.features, cursor)
            return EventBatch(events, Cursor.parse(events[-1]["id"]) if events else cursor)

    def _from_redis(self, session: Session, cursor: Cursor) -> list[Event] | None:
        """Return the events after `cursor` from Redis, or None if the journal must be read in its place.

        That is so while Redis is away or nothing fills it, since an officer's corrections must still be heard of. It is
        also so for a cursor that is older than the stream, or ahead of the journal.
        """
        newest = newest_cursor(session)
        published = PUBLISHED.get(session.store) or 0
        now = time.monotonic()
        if published != self._published or published + 1 >= newest.commit:
            self._published = published
            self._last_moving = now
        is_stalled = now - self._last_moving > _STALLED_SECONDS
        if cursor > newest or is_stalled or now < self._retry_redis_at:
            return None
        with needs_extra("cluster"):
            from facestream.events.redis_stream import RedisEvents
        try:
            self._redis = self._redis or RedisEvents(session.settings)
            return self._redis.after(str(cursor))
        except ServiceError:
            self._retry_redis_at = time.monotonic() + _REDIS_REST_SECONDS
            return None
