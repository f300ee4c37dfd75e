"""A component's host on Storm: the machine's clocks, real threads, and the cluster's servers."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from typing import TypeVar

from facestream.events.redis_stream import RedisEvents
from facestream.features import FEATURES
from facestream.session.feature import Event
from facestream.session.opening import OpenSite, open_site
from facestream.session.session import Session
from facestream.settings import Settings
from facestream.sources.kafka.messages import site_header
from facestream.sources.kafka.partitions import PartitionReader
from facestream.sources.kafka.streams import Position
from facestream.sources.kafka.topics import DeadLetters, Message, Topics, WaitingSender
from facestream.store.hbase.tables import Tables
from facestream.times import Time, wall_clock
from facestream.writer.ledger import note_lost_frames

Result = TypeVar("Result")


class ClusterHost:
    """A `Host`. It reaches no server before it has to."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def clock(self) -> Time:
        return wall_clock()

    def monotonic(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def call_later(self, seconds: float, function: Callable[[], None]) -> None:
        threading.Timer(seconds, function).start()

    def new_thread(self) -> Executor:
        return ThreadPoolExecutor(1)

    def open_site(self) -> OpenSite:
        # Submitting has made the tables. A worker that outlives its topology must not bring back a removed site.
        with closing(Tables(self.settings.require_cluster().hbase, self.settings.site)) as tables:
            tables.refuse_if_missing()
        # Without `create`, an empty site that is tied to another pack opens as a scratch one, and the count is lost.
        return open_site(self.settings, wall_clock, FEATURES, create=True, follow_repack=True)

    def run_models(self, site: OpenSite, function: Callable[..., Result], *arguments: object) -> Result:
        # A crash in the bolt's own process would take down Storm's worker, and the slice would be replayed for ever.
        return site.inference.in_worker(function, *arguments)

    def frame_log(self, session: Session, number: int, count: int, warn: Callable[[str], None]) -> PartitionReader:
        def note_lost(first: Position, frames: int) -> None:
            note_lost_frames(session.store, first.partition, first.offset, frames, session.clock())

        return PartitionReader(self._topics, number, count, warn, note_lost)

    def dead_letters(self) -> DeadLetters:
        return DeadLetters(self._topics)

    def publish(self, events: Sequence[Event], *, afresh: bool) -> None:
        """Send events to Redis, and to Kafka keyed by their subject. Returns when both have taken them all."""
        self._redis.publish(events, afresh=afresh)
        headers = [site_header(self.settings.site)]
        messages = [Message(json.dumps(event).encode(), _subject_of(event).encode(), headers) for event in events]
        with self._topics.explained():
            self._sender.send_all(self._topics.events, messages)

    def note_error(self, error: Exception) -> None:
        """Storm's UI and the worker's log have it already."""

    @cached_property
    def _topics(self) -> Topics:
        return Topics(self.settings.require_cluster().kafka, self.settings.site)

    @cached_property
    def _sender(self) -> WaitingSender:
        return WaitingSender(self._topics)

    @cached_property
    def _redis(self) -> RedisEvents:
        return RedisEvents(self.settings)


def _subject_of(event: Event) -> str:
    """Its person, door or job. Events with one key stay in order."""
    return str(event.get("person") or event.get("door") or event.get("job") or event["type"])
