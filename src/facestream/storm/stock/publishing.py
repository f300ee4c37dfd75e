"""The bolt that follows the journal and publishes its events."""

from itertools import islice
from typing import Any

from facestream.events.events import PUBLISHED, events_of
from facestream.store.following import follow
from facestream.storm.base import Bolt
from facestream.storm.streams import Event


class EventsBolt(Bolt):
    """`events`: publishes each new commit's events to Redis and Kafka, and emits each as an `Event`.

    It keeps its place in the store, so after a crash events come again rather than not at all.
    """

    outputs = (Event.stream(),)
    tick_seconds = 1
    auto_anchor = False
    _published: int | None = None

    def process(self, tup: Any) -> None:
        session = self._opened.session
        if self._published is None:
            self._published = PUBLISHED.get(session.store) or 0
        # One stretch at a time, since the bolt must answer Storm in between.
        for commits, reached, missed in islice(follow(session.store, self._published), 1):
            if missed:
                self.warn(f"events after those of commit {self._published} were lost")
            events = events_of(session, self._opened.features, commits)
            # A stream left by earlier tables of this site would refuse the new journal's lower numbers.
            self._task_host.publish(events, afresh=not self._published)
            for event in events:
                self.emit(Event(event))
            PUBLISHED.put(session.store, reached)
            self._published = reached

    process_tick = process
