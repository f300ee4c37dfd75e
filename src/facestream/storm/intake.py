"""Reading frames from Kafka as slices, and committing only what is finished. It knows nothing of Storm."""

import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError, OffsetOutOfRangeError

from facestream.errors import UnreadableError
from facestream.identity.ledger import note_lost_frames
from facestream.operations.context import Context
from facestream.sources.kafka import DeadLetters, Topics
from facestream.sources.messages import decode, load_decoder
from facestream.sources.streams import Cut, Position, StreamSlicer

_POLL_MILLISECONDS, _POLLED_AT_ONCE = 50, 20
_COMMIT_SECONDS, _RETRY_SECONDS, _PARTITIONS_SECONDS, _RECOMMIT_SECONDS = 0.3, 1, 60, 3600
_MOST_BYTES_IN_FLIGHT = 64 << 20
# An open slice waits this long for its next frame: briefly when Kafka has nothing more, longer behind a backlog.
_QUIET_SECONDS, _FORGOTTEN_SECONDS = 1, 20


def age_of(key: str) -> float:
    """The seconds since an attempt was handed out."""
    return time.time() - int(key.partition("-")[0])


@dataclass
class _Source:
    slicer: StreamSlicer
    heard: float


class Intake:
    """Reads every `count`th partition. It polls only when it has nothing to hand out, which bounds its memory."""

    def __init__(self, context: Context, number: int, count: int, warn: Callable[[str], None]) -> None:
        settings = context.settings.require_cluster().kafka
        self._context, self._number, self._count, self._warn = context, number, count, warn
        self._topics, self._decoder = Topics(settings, context.settings.site), load_decoder(settings.decoder)
        self._consumer, self._dead_letters = self._topics.consumer(), DeadLetters(self._topics)
        self._polled: deque[Any] = deque()
        self._sources: dict[object, _Source] = {}
        self._ready: deque[Cut] = deque()
        self._in_flight: dict[str, Cut] = {}
        self._failed: deque[tuple[float, Cut]] = deque()
        self._unfinished: dict[int, set[int]] = {}
        self._next_offset: dict[int, int] = {}
        self._committed: dict[int, int] = {}
        self._next_commit = self._next_partitions = 0.0

    def close(self) -> None:
        self._consumer.close(autocommit=False)

    def take(self) -> tuple[str, Cut] | None:
        """The next slice, under a key for `done` or `failed`. After a ServiceError, simply call it again."""
        with self._topics.explained():
            self._assign()
            self._commit()
            self._recut_failed()
            if not self._ready and not self._failed:
                self._read()
        is_full = sum(cut.size for cut in self._in_flight.values()) > _MOST_BYTES_IN_FLIGHT
        if is_full or not self._ready:
            if is_full or self._failed:
                time.sleep(_POLL_MILLISECONDS / 1000)
            return None
        key = f"{time.time():.0f}-{uuid.uuid4().hex}"
        self._in_flight[key] = self._ready.popleft()
        return key, self._in_flight[key]

    def done(self, key: str) -> None:
        if cut := self._in_flight.pop(key, None):
            self._finish(arrival.position for arrival in cut.arrivals)

    def failed(self, key: str) -> None:
        if cut := self._in_flight.pop(key, None):
            self._failed.append((time.monotonic() + _RETRY_SECONDS, cut))

    def _assign(self) -> None:
        """By hand: a spout at its cap does not poll, and a consumer group would expel it."""
        if time.monotonic() < self._next_partitions:
            return
        own = {n for n in self._consumer.partitions_for_topic(self._topics.frames) if n % self._count == self._number}
        if added := own - self._next_offset.keys():
            starts = {n: self._consumer.committed(self._partition(n), timeout_ms=10_000) or 0 for n in added}
            self._next_offset |= starts
            self._unfinished |= {n: set() for n in added}
            self._consumer.assign([self._partition(n) for n in self._next_offset])
            self._polled.clear()
            for n, offset in self._next_offset.items():
                self._consumer.seek(self._partition(n), offset)
        self._next_partitions = time.monotonic() + (_PARTITIONS_SECONDS if own else _RETRY_SECONDS)

    def _read(self) -> None:
        if not self._polled:
            self._poll()
        patience = _FORGOTTEN_SECONDS if self._polled else _QUIET_SECONDS
        while self._polled:
            self._accept(self._polled[0])
            record = self._polled.popleft()
            self._next_offset[record.partition] = record.offset + 1
        for name, source in list(self._sources.items()):
            if (silence := time.monotonic() - source.heard) > patience:
                source.slicer.flush()
                self._collect(source.slicer)
            if silence > _FORGOTTEN_SECONDS:
                del self._sources[name]

    def _poll(self) -> None:
        if not self._next_offset:
            time.sleep(_POLL_MILLISECONDS / 1000)
            return
        try:
            for records in self._consumer.poll(_POLL_MILLISECONDS, _POLLED_AT_ONCE).values():
                self._polled += records
        except OffsetOutOfRangeError:
            self._skip_expired()

    def _skip_expired(self) -> None:
        partitions = [self._partition(n) for n in self._next_offset]
        firsts, ends = self._consumer.beginning_offsets(partitions), self._consumer.end_offsets(partitions)
        for partition, first in firsts.items():
            wanted = self._next_offset[partition.partition]
            if wanted < first:
                reason = f"{first - wanted} frames of partition {partition.partition} expired unread"
                note_lost_frames(
                    self._context.store, partition.partition, wanted, first - wanted, self._context.clock()
                )
                self._dead_letters.send(Position(partition.partition, wanted), reason, None, None, [])
                self._warn(reason)
            # An offset beyond the end is from a topic that has since been made anew.
            self._next_offset[partition.partition] = wanted if first <= wanted <= ends[partition] else first
            self._consumer.seek(partition, self._next_offset[partition.partition])

    def _accept(self, record: Any) -> None:
        position = Position(record.partition, record.offset)
        try:
            message = decode(record, self._decoder)
        except UnreadableError as error:
            self._dead_letters.send(position, str(error), record.key, record.value, record.headers)
            return
        name = message.file.recording if message.file else message.source
        if name not in self._sources:
            covered = self._context.store.receipts(message.source, message.time)
            self._sources[name] = _Source(StreamSlicer(covered, self._context.settings.frames_per_second), 0)
        source = self._sources[name]
        source.heard = time.monotonic()
        if source.slicer.add(message, position):
            self._unfinished[position.partition].add(position.offset)
        if message.file and message.file.end >= message.file.recording.end:
            # Should the file come again, its receipts may have been withdrawn.
            source.slicer.flush()
            del self._sources[name]
        self._collect(source.slicer)

    def _collect(self, slicer: StreamSlicer) -> None:
        self._ready += slicer.finished
        slicer.finished.clear()

    def _recut_failed(self) -> None:
        while self._failed and self._failed[0][0] <= time.monotonic():
            cut = self._failed[0][1]
            parts = list(cut.without(self._context.store.receipts(cut.slice.source, cut.slice.start)))
            self._failed.popleft()
            kept = {arrival.position for part in parts for arrival in part.arrivals}
            self._finish({arrival.position for arrival in cut.arrivals} - kept)
            self._ready += parts

    def _finish(self, positions: Iterable[Position]) -> None:
        for partition, offset in positions:
            self._unfinished[partition].discard(offset)

    def _commit(self) -> None:
        lowest = {n: min(self._unfinished[n], default=following) for n, following in self._next_offset.items()}
        # Kafka forgets offsets that are not committed again within a week.
        pause = 0 if lowest != self._committed else _RECOMMIT_SECONDS
        if time.monotonic() >= self._next_commit + pause:
            with suppress(KafkaError):
                offsets = {self._partition(n): OffsetAndMetadata(offset) for n, offset in lowest.items()}
                self._consumer.commit(offsets, timeout_ms=2000)
                self._committed = lowest
            self._next_commit = time.monotonic() + _COMMIT_SECONDS

    def _partition(self, number: int) -> Any:
        return TopicPartition(self._topics.frames, number)
