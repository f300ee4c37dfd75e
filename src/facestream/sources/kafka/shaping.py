"""Giving a topic that already exists the shape that frames need.

A broker makes a topic for whoever sends to it first, with its own defaults: one partition, messages of 1 MB, and a
week's retention. What nobody chose is corrected. What an administrator chose is kept, and named if it falls short.
"""

import logging
from typing import Any

from kafka.admin import ConfigResource
from kafka.errors import KafkaError, TopicAuthorizationFailedError

from facestream.errors import UsageError

SIZE = "max.message.bytes"
TIMESTAMPS = "message.timestamp.type"
RETENTION = "retention.ms"
SEGMENT = "segment.ms"

log = logging.getLogger("facestream")


class ExistingTopic:
    """One topic, as an admin client sees it. Each change, and each that is not allowed, is logged as a warning."""

    def __init__(self, admin: Any, name: str) -> None:
        self._admin = admin
        self._name = name
        try:
            described = admin.describe_configs([ConfigResource("topic", name)], config_filter="all")
            self._configs: dict[str, Any] = described["topic"][name]
        except TopicAuthorizationFailedError:
            self._configs = {}

    def allow_size(self, wanted: str) -> None:
        """Let it take messages of so many bytes."""
        if SIZE in self._configs and int(self._configs[SIZE]["value"]) < int(wanted):
            self._correct(SIZE, wanted, "it refuses larger frames")

    def stamp_on_arrival(self, wanted: str) -> None:
        if TIMESTAMPS in self._configs and self._configs[TIMESTAMPS]["value"] != wanted:
            self._correct(TIMESTAMPS, wanted, "old footage can expire as it arrives")

    def shorten_retention(self, retention: str, segment: str) -> None:
        """Keep no message for longer than `retention`, whoever chose that. Raises `UsageError` if Kafka refuses."""
        if RETENTION not in self._configs or 0 <= int(self._configs[RETENTION]["value"]) <= int(retention):
            return
        if refusal := self._alter({RETENTION: retention, SEGMENT: segment}):
            raise UsageError(f"{self._name} keeps frames longer than retention_hours, and cannot be changed: {refusal}")

    def name_shorter_retention(self, wanted: str) -> None:
        """It is not lengthened, since whoever chose it may have done so to keep faces no longer."""
        if RETENTION in self._configs and 0 <= int(current := self._configs[RETENTION]["value"]) < int(wanted):
            log.warning(f"{self._name} keeps frames for less than retention_hours; raise its {RETENTION}={current}")

    def name_fewer_replicas(self, wanted: int) -> None:
        count = min(len(partition["replica_nodes"]) for partition in self._partitions())
        if count < wanted:
            log.warning(f"{self._name} has {count} of its {wanted} replicas; Kafka's reassignment tool can add more")

    def add_partitions(self, wanted: int, *, is_given: bool) -> None:
        """Bring it up to so many partitions. That cannot be undone, so unless the number `is_given`, only from one."""
        count = len(self._partitions())
        if count >= wanted or (count > 1 and not is_given):
            return
        try:
            self._admin.create_partitions({self._name: wanted})
        except KafkaError as error:
            log.warning(f"{self._name} has {count} of its {wanted} partitions, and none can be added: {error}")
        else:
            log.warning(f"{self._name} now has {wanted} partitions, rather than {count}")

    def _partitions(self) -> Any:
        (described,) = self._admin.describe_topics([self._name])
        return described["partitions"]

    def _correct(self, option: str, wanted: str, harm: str) -> None:
        current = self._configs[option]
        state = f"{self._name} has {option}={current['value']} rather than {wanted}, so {harm}"
        if current["config_source"] == "DYNAMIC_TOPIC_CONFIG":
            log.warning(f"{state}. That was set on the topic, and is left as it is")
        elif refusal := self._alter({option: wanted}):
            log.warning(f"{state}. It cannot be changed: {refusal}")
        else:
            log.warning(f"{self._name} now has {option}={wanted}, rather than the broker's {current['value']}")

    def _alter(self, options: dict[str, str]) -> str | None:
        """Set options. Returns Kafka's refusal, if there is one."""
        outcome = self._admin.alter_configs([ConfigResource("topic", self._name, options)])["topic"][self._name]
        return None if outcome == "OK" else str(outcome)
