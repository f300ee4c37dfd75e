"""A site's topics, and the clients that reach them."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

import kafka
from kafka.errors import (
    GroupIdNotFoundError,
    KafkaConfigurationError,
    KafkaError,
    MessageSizeTooLargeError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
)

from facestream.errors import ServiceError, UsageError
from facestream.settings.cluster import KafkaSettings
from facestream.sources.kafka.messages import LARGEST_MESSAGE, is_of_another_site, site_header
from facestream.sources.kafka.shaping import RETENTION, SEGMENT, SIZE, TIMESTAMPS, ExistingTopic
from facestream.sources.kafka.streams import Position

_CLIENTS = (kafka.KafkaAdminClient, kafka.KafkaConsumer, kafka.KafkaProducer)
_DELIVERY_MILLISECONDS = 600_000
_ANSWER_SECONDS = 10
_DELETING_SECONDS = 60
_POLL_SECONDS = 0.1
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
        self.site = site
        self.frames = f"facestream.{site}.frames"
        self.dead_letters = f"facestream.{site}.dead"
        self.events = f"facestream.{site}.events"
        self.group = f"facestream.{site}"
        self.place = f"Kafka at {', '.join(settings.servers)}"
        known = {name for client in _CLIENTS for name in client.DEFAULT_CONFIG}
        if unknown := settings.options.keys() - known:
            raise UsageError(f"setting cluster.kafka.options: kafka-python has no option {unknown.pop()!r}")

    def prepare(self) -> None:
        """Make the topics that are missing, and correct those that are there as `shaping` describes."""
        settings = self._settings
        configs = self._configs()
        with self.explained(), closing(self._client(kafka.KafkaAdminClient)) as admin:
            for name, partitions in ((self.frames, settings.partitions), (self.dead_letters, 1), (self.events, 1)):
                if self._make_if_missing(admin, name, partitions):
                    continue
                topic = ExistingTopic(admin, name)
                topic.shorten_retention(configs[RETENTION], configs[SEGMENT])
                if name != self.events:
                    topic.allow_size(configs[SIZE])
                if name == self.frames:
                    self._shape_frames(topic)

    def prepare_for_sending(self) -> None:
        """See that the topic of frames is there, and takes the largest.

        It changes nothing else, since a camera's host need not have the site's whole settings.
        """
        with self.explained(), closing(self._client(kafka.KafkaAdminClient)) as admin:
            if not self._make_if_missing(admin, self.frames, self._settings.partitions):
                ExistingTopic(admin, self.frames).allow_size(self._configs()[SIZE])

    def existing(self) -> list[str]:
        """The names of the topics and consumer groups that Kafka has for the site."""
        with self.explained(), closing(self._client(kafka.KafkaAdminClient)) as admin:
            return [*self._own_topics(admin), *self._own_groups(admin)]

    def delete(self) -> None:
        """Delete the site's topics and consumer groups, and return when Kafka no longer lists them."""
        with self.explained(), closing(self._client(kafka.KafkaAdminClient)) as admin:
            deadline = time.monotonic() + _DELETING_SECONDS
            # A broker goes on listing a topic for a moment after the controller has deleted it.
            while topics := self._own_topics(admin):
                if time.monotonic() > deadline:
                    raise ServiceError(f"{self.place} still has {', '.join(topics)}; is something sending to it?")
                with suppress(UnknownTopicOrPartitionError):
                    admin.delete_topics(topics)
                time.sleep(_POLL_SECONDS)
            if groups := self._own_groups(admin):
                for group, outcome in admin.delete_groups(groups).items():
                    if outcome not in ("OK", GroupIdNotFoundError.__name__):
                        raise ServiceError(f"{self.place} does not delete the consumer group {group}: {outcome}")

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
            raise ServiceError(f"{self.place}: {str(error)[:300]}") from None

    def _own_topics(self, admin: Any) -> list[str]:
        return sorted(filter(self._is_own, admin.list_topics()))

    def _own_groups(self, admin: Any) -> list[str]:
        return sorted(filter(self._is_own, (group["group_id"] for group in admin.list_groups())))

    def _is_own(self, name: str) -> bool:
        """No site's name has a dot, so nothing of another site's begins in this way."""
        return name == self.group or name.startswith(f"{self.group}.")

    def _configs(self) -> dict[str, str]:
        retention = round(self._settings.retention_hours * _HOUR_MILLISECONDS)
        return {
            # By the producer's timestamps, old footage would expire on arrival.
            TIMESTAMPS: "LogAppendTime",
            RETENTION: str(retention),
            # Kafka deletes only whole segments, and by default fills one for a week.
            SEGMENT: str(max(retention // 24, 1000)),
            SIZE: str(LARGEST_MESSAGE),
        }

    def _shape_frames(self, topic: ExistingTopic) -> None:
        settings = self._settings
        topic.add_partitions(settings.partitions, is_given="partitions" in settings.model_fields_set)
        topic.name_shorter_retention(self._configs()[RETENTION])
        if settings.replication:
            topic.name_fewer_replicas(settings.replication)
        # A decoder may take a message's own timestamp for its capture time.
        if not settings.decoder:
            topic.stamp_on_arrival(self._configs()[TIMESTAMPS])

    def _make_if_missing(self, admin: Any, name: str, partitions: int) -> bool:
        """Make a topic unless Kafka has it. Returns whether it was missing."""
        if name in admin.list_topics():
            return False
        shape = {"num_partitions": partitions, "replication_factor": self._settings.replication or -1}
        with suppress(TopicAlreadyExistsError):
            admin.create_topics({name: shape | {"configs": self._configs()}}, wait_for_metadata=True)
        return True

    def _client(self, kind: Any, fixed: dict[str, Any] | None = None, /, **defaults: Any) -> Any:
        """Make a client. The user's options win over `defaults`, and `fixed` wins over the user's."""
        timeouts = {"bootstrap_timeout_ms": 10_000, "reconnect_backoff_max_ms": 2000}
        # Kafka's quotas go by the client's id. And a sender that still runs must not bring back a removed topic.
        wanted = {"client_id": self.group, "allow_auto_create_topics": False} | self._settings.options
        taken = {name: value for name, value in wanted.items() if name in kind.DEFAULT_CONFIG}
        options = timeouts | defaults | taken | (fixed or {})
        options["bootstrap_servers"] = self._settings.servers
        with self.explained():
            return kind(**options)


class Message(NamedTuple):
    value: bytes
    key: bytes | None
    headers: list[tuple[str, bytes]]


class WaitingSender:
    """Sends a few messages at a time, and waits for Kafka's answer. It connects at its first use."""

    def __init__(self, topics: Topics) -> None:
        self._topics = topics
        self._producer: Any = None

    def send_all(self, topic: str, messages: Sequence[Message]) -> None:
        """Returns once they are all stored. It raises kafka-python's own errors."""
        if self._producer is None:
            self._producer = self._topics.producer()
        try:
            for future in [self._producer.send(topic, *message) for message in messages]:
                future.get(timeout=_ANSWER_SECONDS)
        except KafkaError:
            # After one refusal, kafka-python's producer can fail every later message too.
            self._producer.close(timeout=0)
            self._producer = None
            raise


class DeadLetters:
    """Sends messages that cannot be counted to the site's topic of dead letters."""

    def __init__(self, topics: Topics) -> None:
        self._topics = topics
        self._sender = WaitingSender(topics)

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
        topic = self._topics.dead_letters
        ours = site_header(self._topics.site)
        reason_alone = Message(b"", None, [ours, *why])
        if is_of_another_site(headers, self._topics.site):
            # Its picture is not this site's to keep.
            letter = reason_alone
        else:
            letter = Message(value or b"", key, [*headers, *([] if ours in headers else [ours]), *why])
        with self._topics.explained():
            try:
                self._sender.send_all(topic, [letter])
            except (MessageSizeTooLargeError, AssertionError, TypeError, ValueError):
                # The original cannot be sent on as it is; the reason still can.
                self._sender.send_all(topic, [reason_alone])
