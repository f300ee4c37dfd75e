"""The bolt that follows the journal and publishes its events: to Redis, to Kafka, and to users' bolts."""

import json
from functools import cached_property
from itertools import islice
from typing import Any

from facestream.events.events import PUBLISHED, events_of
from facestream.events.redis_stream import RedisEvents
from facestream.sources.kafka.topics import Topics
from facestream.store.following import follow
from facestream.storm.base import Bolt

_TIMEOUT_SECONDS = 10


class EventsBolt(Bolt):
    """Publishes the events of new commits whenever a tuple or a tick arrives.

    It keeps its place in the store, so after a crash events come again rather than not at all.
    """

    outputs = ("event",)
    auto_anchor = False
    _published: int | None = None

    def process(self, tup: Any) -> None:
        session = self.site.session
        if self._published is None:
            self._published = PUBLISHED.get(session.store) or 0
        # One stretch at a time, since the bolt must answer Storm in between.
        for commits, reached, missed in islice(follow(session.store, self._published), 1):
            if missed:
                self.warn(f"events after those of commit {self._published} were lost")
            events = [(event, json.dumps(event)) for event in events_of(session, self.site.features, commits)]
            # A stream left by earlier tables of this site would refuse the new journal's lower numbers.
            self._redis.publish([event for event, _ in events], afresh=not self._published)
            self._to_kafka(events)
            for _, text in events:
                self.emit([text])
            PUBLISHED.put(session.store, reached)
            self._published = reached

    process_tick = process

    @cached_property
    def _topics(self) -> Topics:
        return Topics(self.settings.require_cluster().kafka, self.settings.site)

    @cached_property
    def _producer(self) -> Any:
        return self._topics.producer()

    @cached_property
    def _redis(self) -> RedisEvents:
        return RedisEvents(self.settings)

    def _to_kafka(self, events: list[tuple[dict[str, Any], str]]) -> None:
        """Send events, each given with its JSON, keyed by their person. Returns when Kafka has taken them all."""
        with self._topics.explained():
            sent = [
                self._producer.send(self._topics.events, text.encode(), event["person"].encode())
                for event, text in events
            ]
            for future in sent:
                future.get(timeout=_TIMEOUT_SECONDS)
