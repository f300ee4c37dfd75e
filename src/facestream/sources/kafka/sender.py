"""Sending frames to Kafka with bounded memory: kafka-python itself would queue them without end."""

from collections import deque
from contextlib import suppress
from datetime import UTC
from typing import Any, NamedTuple

from kafka.errors import KafkaError

from facestream.errors import ServiceError
from facestream.sources.kafka.messages import FrameMessage, headers_for, site_header
from facestream.sources.kafka.topics import Topics
from facestream.texts import counted
from facestream.times import Time, to_datetime

_MOST_UNSENT_BYTES = 32 << 20


class _Unsent(NamedTuple):
    future: Any
    size: int
    camera: str
    time: Time


class FrameSender:
    """Use it from one thread at a time, and close it.

    `send` and `flush` raise `ServiceError` once for the earlier frames that Kafka has refused, and if it stores none
    for `timeout` seconds. Without a timeout they wait until the client gives a frame up, after 10 minutes.
    """

    def __init__(self, topics: Topics, timeout: float | None = None) -> None:
        self.sent: dict[int, tuple[int, int]] = {}
        """Each partition's first and last offset."""
        self._topics = topics
        self._timeout = timeout
        self._producer = topics.producer()
        self._unsent = deque[_Unsent]()
        self._unsent_bytes = 0
        self._has_failed = False

    def send(self, message: FrameMessage) -> None:
        """Queue a frame, as soon as there is room. If this raises, the frame was not taken."""
        size = len(message.jpeg)
        self._settle(most_left=_MOST_UNSENT_BYTES - size)
        if self._has_failed:
            self._replace_client()
        headers = [*headers_for(message), site_header(self._topics.site)]
        with self._topics.explained():
            future = self._producer.send(self._topics.frames, message.jpeg, message.camera.encode(), headers)
        self._unsent.append(_Unsent(future, size, message.camera, message.time))
        self._unsent_bytes += size

    def flush(self) -> None:
        """Wait until Kafka has stored every frame."""
        self._settle(most_left=-1)

    def close(self) -> None:
        self._producer.close(timeout=5)

    def _replace_client(self) -> None:
        """After one refusal, kafka-python's producer can fail every later message too."""
        self.flush()
        self.close()
        self._producer = self._topics.producer()
        self._has_failed = False

    def _settle(self, most_left: int) -> None:
        """Take note of the frames that Kafka has answered for, and wait for more until few enough bytes are left."""
        refused = []
        is_stalled = False
        while self._unsent and (self._unsent_bytes > most_left or self._unsent[0].future.is_done):
            future = self._unsent[0].future
            with suppress(KafkaError):
                future.get(self._timeout)
            if is_stalled := not future.is_done:
                break
            frame = self._unsent.popleft()
            self._unsent_bytes -= frame.size
            if future.failed():
                refused.append(frame)
                self._has_failed = True
            else:
                first, _ = self.sent.get(future.value.partition, (future.value.offset, None))
                self.sent[future.value.partition] = first, future.value.offset
        causes = [_describe_refused(refused)] if refused else []
        if is_stalled:
            waiting = counted(len(self._unsent), "frame")
            causes.append(f"it has stored nothing for {self._timeout:g} s, with {waiting} unsent")
        if causes:
            raise ServiceError(f"{self._topics.place}: {'; '.join(causes)}")


def _describe_refused(refused: list[_Unsent]) -> str:
    first = refused[0]
    captured = to_datetime(first.time, UTC).isoformat(timespec="milliseconds")
    cause = str(first.future.exception)[:300]
    return f"it did not store {counted(len(refused), 'frame')}, the first from {first.camera} at {captured}: {cause}"
