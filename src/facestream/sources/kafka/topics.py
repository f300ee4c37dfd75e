"""A site's topics, and the clients that reach them."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import kafka
from kafka.admin import ConfigResource
from kafka.errors import (
    KafkaConfigurationError,
    KafkaError,
    MessageSizeTooLargeError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
)

from facestream.errors import ServiceError, UsageError
from facestream.settings.cluster import KafkaSettings
from facestream.sources.kafka.messages import LARGEST_MESSAGE, FrameMessage, headers_for
from facestream.sources.kafka.streams import Position

_CLIENTS = (kafka.KafkaAdminClient, kafka.KafkaConsumer, kafka.KafkaProducer)
_MOST_UNSENT_BYTES = 32 << 20
_DELIVERY_MILLISECONDS = 600_000
_HOUR_MILLISECONDS = 3_600_000

logging.getLogger("kafka").addHandler(logging.NullHandler())
# Its warnings are about its own retries and timing.
logging.getLogger("kafka").setLevel(logging.ERROR)


class Topics:
    """The names of a site's topics and its consumer group, and clients made with its settings.

    Raises UsageError if the settings name an option that none of kafka-python's clients has.
    """

    def __init__(self, settings: KafkaSettings, site: str) -> None:
        self._settings = settings
        self.frames = f"facestream.{site}.frames"
        self.dead_letters = f"facestream.{site}.dead"
        self.events = f"facestream.{site}.events"
        self.group = f"facestream.{site}"
        known = {name for client in _CLIENTS for name in client.DEFAULT_CONFIG}
        if unknown := settings.options.keys() - known:
            raise UsageError(f"setting cluster.kafka.options: kafka-python has no option {unknown.pop()!r}")

    def prepare(self) -> None:
        """Make the topics that are missing, and shorten the retention of any that keeps frames too long."""
        retention = round(self._settings.retention_hours * _HOUR_MILLISECONDS)
        configs = {
            # By the producer's timestamps, old footage would expire on arrival.
            "message.timestamp.type": "LogAppendTime",
            "retention.ms": str(retention),
            # Kafka deletes only whole segments, and by default fills one for a week.
            "segment.ms": str(max(retention // 24, 1000)),
            "max.message.bytes": str(LARGEST_MESSAGE),
        }
        partitions = {self.frames: self._settings.partitions, self.dead_letters: 1, self.events: 1}
        with self.explained(), closing(self._client(kafka.KafkaAdminClient)) as admin:
            existing = partitions.keys() & set(admin.list_topics())
            for topic in existing:
                _shorten_retention(admin, topic, {name: configs[name] for name in ("retention.ms", "segment.ms")})
            for topic in partitions.keys() - existing:
                shape = {"num_partitions": partitions[topic], "replication_factor": self._settings.replication or -1}
                with suppress(TopicAlreadyExistsError):
                    admin.create_topics({topic: shape | {"configs": configs}}, wait_for_metadata=True)

    def consumer(self) -> Any:
        """Make a consumer that is assigned its partitions, and commits for the site's group only when told to."""
        fixed = {"group_id": self.group, "enable_auto_commit": False, "auto_offset_reset": "none"}
        sizes = {"receive_message_max_bytes": 4 * LARGEST_MESSAGE, "fetch_max_bytes": LARGEST_MESSAGE}
        # While a fetch waits on idle partitions, the busy ones are not asked.
        return self._client(kafka.KafkaConsumer, fixed, fetch_max_wait_ms=50, **sizes)

    def producer(self) -> Any:
        """Make a producer that can send the largest frames."""
        sizes: dict[str, Any] = {"max_request_size": LARGEST_MESSAGE, "batch_size": 1 << 20}
        return self._client(kafka.KafkaProducer, delivery_timeout_ms=_DELIVERY_MILLISECONDS, **sizes)

    def finished_offsets(self) -> Iterator[dict[int, int]]:
        """Yield each partition's lowest unfinished offset, read afresh each time, without end.

        While the brokers are away, the result is empty.
        """
        with self.explained(), closing(self._client(kafka.KafkaAdminClient)) as admin:
            while True:
                offsets = {}
                with suppress(KafkaError):
                    offsets = admin.list_group_offsets(self.group)[self.group]
                yield {part.partition: kept.offset for part, kept in offsets.items() if part.topic == self.frames}

    def backlog(self) -> int:
        """Count the frames in the topic that the site's group has not finished with."""
        with self.explained(), closing(self.consumer()) as consumer:
            parts = [kafka.TopicPartition(self.frames, n) for n in consumer.partitions_for_topic(self.frames) or ()]
            firsts = consumer.beginning_offsets(parts)
            ends = consumer.end_offsets(parts)
            return sum(ends[part] - max(consumer.committed(part) or 0, firsts[part]) for part in parts)

    def rewind(self) -> None:
        """Move the group's offsets back, so that every frame which the topic still holds is read again."""
        with self.explained(), closing(self.consumer()) as consumer:
            parts = [kafka.TopicPartition(self.frames, n) for n in consumer.partitions_for_topic(self.frames)]
            consumer.assign(parts)
            # An offset below the first stays, so that the spout reports the frames that it has missed.
            offsets = {}
            for part, first in consumer.beginning_offsets(parts).items():
                committed = consumer.committed(part)
                offsets[part] = kafka.OffsetAndMetadata(first if committed is None else min(committed, first))
            consumer.commit(offsets)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn Kafka's errors in the block into ServiceError, or UsageError for a wrong option."""
        try:
            yield
        except KafkaConfigurationError as error:
            raise UsageError(f"setting cluster.kafka.options: {error}") from None
        except KafkaError as error:
            raise ServiceError(f"Kafka at {', '.join(self._settings.servers)}: {str(error)[:300]}") from None

    def _client(self, kind: Any, fixed: dict[str, Any] | None = None, /, **defaults: Any) -> Any:
        """Make a client. The user's options win over `defaults`, and `fixed` wins over the user's."""
        timeouts = {"bootstrap_timeout_ms": 10_000, "reconnect_backoff_max_ms": 2000}
        user_options = {name: value for name, value in self._settings.options.items() if name in kind.DEFAULT_CONFIG}
        options = timeouts | defaults | user_options | (fixed or {})
        options["bootstrap_servers"] = self._settings.servers
        with self.explained():
            return kind(**options)


def _shorten_retention(admin: Any, topic: str, wanted: dict[str, str]) -> None:
    """Give a topic the `wanted` retention if it keeps messages longer, unless we may not configure it.

    A broker that made the topic for an early producer gave it a week.
    """
    with suppress(TopicAuthorizationFailedError):
        current = admin.describe_configs([ConfigResource("topic", topic)], config_filter="all")["topic"][topic]
        if "retention.ms" not in current or 0 <= int(current["retention.ms"]["value"]) <= int(wanted["retention.ms"]):
            return
        outcome = admin.alter_configs([ConfigResource("topic", topic, wanted)])["topic"][topic]
        if outcome != "OK":
            raise UsageError(f"{topic} keeps frames longer than retention_hours, and cannot be changed: {outcome}")


class FrameSender:
    """Sends frames with bounded memory: kafka-python itself would queue them without end."""

    def __init__(self, topics: Topics) -> None:
        self.sent: dict[int, tuple[int, int]] = {}
        """Each partition's first and last offset."""
        self._topics = topics
        self._producer = topics.producer()
        self._unsent: deque[tuple[Any, int]] = deque()
        self._unsent_bytes = 0

    def send(self, message: FrameMessage) -> None:
        """Queue a frame, and wait while too many bytes are unsent. An earlier frame's failure can raise here."""
        with self._topics.explained():
            future = self._producer.send(
                self._topics.frames, message.jpeg, message.camera.encode(), headers_for(message)
            )
            self._unsent.append((future, len(message.jpeg)))
            self._unsent_bytes += len(message.jpeg)
            while self._unsent and (self._unsent_bytes > _MOST_UNSENT_BYTES or self._unsent[0][0].is_done):
                self._await_oldest()

    def flush(self) -> None:
        """Wait until Kafka has stored every frame."""
        with self._topics.explained():
            while self._unsent:
                self._await_oldest()

    def close(self) -> None:
        self._producer.close(timeout=5)

    def _await_oldest(self) -> None:
        future, size = self._unsent.popleft()
        stored = future.get()
        self._unsent_bytes -= size
        first, _ = self.sent.get(stored.partition, (stored.offset, stored.offset))
        self.sent[stored.partition] = first, stored.offset


class DeadLetters:
    """Sends messages that cannot be counted to the site's topic of dead letters."""

    def __init__(self, topics: Topics) -> None:
        self._topics = topics
        self._producer: Any = None

    def send(
        self,
        position: Position,
        reason: str,
        key: bytes | None,
        value: bytes | None,
        headers: Sequence[tuple[str, bytes]],
    ) -> None:
        """Send a message on, with the reason and its `position` as further headers. Returns once it is stored."""
        why = [
            ("reason", reason.encode()),
            ("partition", b"%d" % position.partition),
            ("offset", b"%d" % position.offset),
        ]
        with self._topics.explained():
            if self._producer is None:
                self._producer = self._topics.producer()
            try:
                self._producer.send(self._topics.dead_letters, value or b"", key, [*headers, *why]).get(timeout=10)
            except (MessageSizeTooLargeError, AssertionError, TypeError, ValueError):
                # The original cannot be sent on as it is; the reason still can.
                self._producer.send(self._topics.dead_letters, b"", None, why).get(timeout=10)
