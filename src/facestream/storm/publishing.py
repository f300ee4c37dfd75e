"""The bolt that follows the journal and publishes its events: to Redis, to Kafka, and to users' bolts."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import redis

from facestream.errors import ServiceError, UsageError
from facestream.operations.events import events_of
from facestream.settings import Settings
from facestream.sources.kafka import Topics
from facestream.storm.base import Bolt

_CURSOR = ("site", "events published")
_EVENTS_IN_REDIS = 100_000
_TIMEOUT_SECONDS = 10


class EventsBolt(Bolt):
    """It keeps its place in the store, so after a crash events come again rather than not at all."""

    outputs = ("event",)
    auto_anchor = False
    _published: int | None = None

    def process(self, tup: Any) -> None:
        store = self.site.store
        if self._published is None:
            self._published = store.document(*_CURSOR) or 0
        position = store.position()
        if entries := [entry for entry in store.entries_after(self._published) if entry.number <= position]:
            if entries[0].number > self._published + 1:
                self.warn(f"the events of journal entries {self._published + 1} to {entries[0].number - 1} were lost")
            events = [(event, json.dumps(event)) for event in events_of(self.site, entries)]
            self._to_redis(events)
            self._to_kafka(events)
            for _, text in events:
                self.emit([text])
            store.put_document(*_CURSOR, entries[-1].number)
            self._published = entries[-1].number

    process_tick = process

    @cached_property
    def _topics(self) -> Topics:
        return Topics(self.settings.require_cluster().kafka, self.settings.site)

    @cached_property
    def _producer(self) -> Any:
        return self._topics.producer()

    @cached_property
    def _redis(self) -> redis.Redis:
        return connect_redis(self.settings)

    def _to_redis(self, events: list[tuple[dict[str, Any], str]]) -> None:
        stream, commands = f"facestream:{self.settings.site}:events", self._redis.pipeline(transaction=False)
        if not self._published:
            # A stream left by earlier tables of this site would refuse the new journal's lower numbers.
            commands.delete(stream)
        for event, text in events:
            commands.xadd(stream, {"event": text}, event["id"], maxlen=_EVENTS_IN_REDIS)
        commands.expire(stream, round(self.settings.require_cluster().kafka.retention_hours * 3600))
        with _explained():
            for reply in commands.execute(raise_on_error=False):
                # Redis refuses an id that it has already had.
                if isinstance(reply, redis.RedisError) and "equal or smaller" not in str(reply):
                    raise reply

    def _to_kafka(self, events: list[tuple[dict[str, Any], str]]) -> None:
        with self._topics.explained():
            sent = [self._producer.send(self._topics.events, text.encode(), e["person"].encode()) for e, text in events]
            for future in sent:
                future.get(timeout=_TIMEOUT_SECONDS)


def connect_redis(settings: Settings) -> redis.Redis:
    own = settings.require_cluster().redis
    try:
        with _explained():
            client = redis.Redis.from_url(own.url, **{"socket_timeout": _TIMEOUT_SECONDS} | own.options)
            client.ping()
    except (TypeError, ValueError):
        raise UsageError("setting cluster.redis: the url or the options are not valid") from None
    return client


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        raise ServiceError(f"Redis: {error}") from None
