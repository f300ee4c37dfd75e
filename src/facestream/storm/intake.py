"""Reading frames from Kafka as slices, and committing only what is finished. It knows nothing of Storm."""

import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError, LogTruncationError, OffsetOutOfRangeError

from facestream.errors import UnreadableError
from facestream.session.session import Session
from facestream.sources.kafka.messages import decode, load_decoder
from facestream.sources.kafka.streams import Cut, Position, StreamSlicer
from facestream.sources.kafka.topics import DeadLetters, Topics
from facestream.writer.ledger import note_lost_frames

_POLL_MILLISECONDS = 50
_POLLED_AT_ONCE = 20
_OFFSET_COMMIT_SECONDS = 0.3
_RETRY_SECONDS = 1
_PARTITIONS_SECONDS = 60
_RECOMMIT_SECONDS = 3600
_MOST_BYTES_IN_FLIGHT = 64 << 20
# An open slice waits this long for its next frame: briefly when Kafka has nothing more, longer behind a backlog.
_QUIET_SECONDS = 1
_FORGOTTEN_SECONDS = 20
_NO_EPOCH = -1


def age_of(key: str) -> float:
    """Give the seconds since the attempt with this key was handed out."""
    return time.time() - int(key.partition("-")[0])


@dataclass
class _Source:
    """One camera's or file's slices, and when its last frame was read."""

    slicer: StreamSlicer
    heard: float


class Intake:
    """Reads every `count`th partition. It polls only when it has nothing to hand out, which bounds its memory."""

    def __init__(self, session: Session, number: int, count: int, warn: Callable[[str], None]) -> None:
        """This is intake `number` of `count`, from 0. `warn` is told of frames that Kafka has lost."""
        settings = session.settings.require_cluster().kafka
        self._session = session
        self._number = number
        self._count = count
        self._warn = warn
        self._topics = Topics(settings, session.settings.site)
        self._decoder = load_decoder(settings.decoder)
        self._consumer = self._topics.consumer()
        self._dead_letters = DeadLetters(self._topics)
        self._polled: deque[Any] = deque()
        self._sources: dict[object, _Source] = {}
        self._ready: deque[Cut] = deque()
        self._in_flight: dict[str, Cut] = {}
        self._failed: deque[tuple[float, Cut]] = deque()
        self._unfinished: dict[int, Counter[int]] = {}
        """Each partition's offsets that are read but not stored. After a truncation, one can stand for two frames."""
        self._next_offset: dict[int, int] = {}
        self._epochs: dict[int, int] = {}
        """The leader epoch of each partition's last frame. By it, Kafka tells whether the log was truncated since."""
        self._committed: dict[int, int] = {}
        self._next_commit = 0.0
        self._next_partitions = 0.0

    def close(self) -> None:
        """Let go of Kafka. What is unfinished is read again by the next intake."""
        self._consumer.close(autocommit=False)

    def take(self) -> tuple[str, Cut] | None:
        """Give the next slice, under a key for `done` or `failed`, or None if there is none to give now.

        Raises `ServiceError` while a server is away. After that, simply call it again.
        """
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
        """Take note that a slice is stored, so that its offsets may be committed."""
        if cut := self._in_flight.pop(key, None):
            self._finish(arrival.position for arrival in cut.arrivals)

    def failed(self, key: str) -> None:
        """Take a slice back. What receipts have not covered of it is handed out again after a pause."""
        if cut := self._in_flight.pop(key, None):
            self._failed.append((time.monotonic() + _RETRY_SECONDS, cut))

    def _assign(self) -> None:
        """Take on the partitions that are this intake's, now and then, since a topic can gain more.

        It is done by hand: a spout at its cap does not poll, and a consumer group would expel it.
        """
        if time.monotonic() < self._next_partitions:
            return
        partitions = self._consumer.partitions_for_topic(self._topics.frames)
        share = {number for number in partitions if number % self._count == self._number}
        if added := share - self._next_offset.keys():
            # All are asked for first, so that an error leaves none half taken on.
            starts = {number: self._start_of(number) for number in added}
            for number, start in starts.items():
                self._move(number, start.offset, start.leader_epoch)
                self._unfinished[number] = Counter()
            self._consumer.assign([self._partition(number) for number in self._next_offset])
            self._seek()
        self._next_partitions = time.monotonic() + (_PARTITIONS_SECONDS if share else _RETRY_SECONDS)

    def _start_of(self, number: int) -> Any:
        """Give the offset to read a partition from: the committed one, or else the first that is left.

        With no committed offset, nothing says that what has left the log was ever ours to read.
        """
        committed = self._consumer.committed(self._partition(number), metadata=True, timeout_ms=10_000)
        return committed or OffsetAndMetadata(self._first_offset(number))

    def _first_offset(self, number: int) -> int:
        partition = self._partition(number)
        return int(self._consumer.beginning_offsets([partition])[partition])

    def _move(self, number: int, offset: int, epoch: int = _NO_EPOCH) -> None:
        self._next_offset[number] = offset
        self._epochs[number] = epoch

    def _seek(self) -> None:
        self._polled.clear()
        for number, offset in self._next_offset.items():
            # The consumer's own `seek` takes no epoch.
            self._consumer._subscription.seek(self._partition(number), self._with_epoch(number, offset))

    def _with_epoch(self, number: int, offset: int) -> Any:
        return OffsetAndMetadata(offset, "", self._epochs[number])

    def _read(self) -> None:
        if not self._polled:
            self._poll()
        patience = _FORGOTTEN_SECONDS if self._polled else _QUIET_SECONDS
        while self._polled:
            self._accept(self._polled[0])
            record = self._polled.popleft()
            self._move(record.partition, record.offset + 1, record.leader_epoch)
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
        except OffsetOutOfRangeError as error:
            with self._moving():
                self._skip_expired(error.args[0])
        except LogTruncationError as error:
            with self._moving():
                for partition, divergence in error.divergent_offsets.items():
                    self._go_back(partition.partition, divergence)

    @contextmanager
    def _moving(self) -> Iterator[None]:
        """Seek after the block, even if it fails: Kafka tells of a truncation only once for each seek."""
        try:
            yield
        finally:
            self._seek()

    def _skip_expired(self, partitions: Iterable[Any]) -> None:
        for number in (partition.partition for partition in partitions):
            wanted = self._next_offset[number]
            first = self._first_offset(number)
            if wanted < first:
                note_lost_frames(self._session.store, number, wanted, first - wanted, self._session.clock())
                self._report(Position(number, wanted), f"{first - wanted} frames of partition {number} expired unread")
                self._move(number, first)
            else:
                # The log is shorter than it was, or the topic has been made anew.
                self._go_back(number, None)

    def _go_back(self, number: int, divergence: Any) -> None:
        """Read again from `divergence`, where new frames have taken old offsets, or from the start if it is None."""
        start = divergence or OffsetAndMetadata(self._first_offset(number))
        count = self._next_offset[number] - start.offset
        self._report(Position(number, start.offset), f"partition {number} was truncated; going back {count} offsets")
        self._move(number, start.offset, start.leader_epoch)

    def _report(self, position: Position, reason: str) -> None:
        self._dead_letters.send(position, reason, None, None, [])
        self._warn(reason)

    def _accept(self, record: Any) -> None:
        position = Position(record.partition, record.offset)
        try:
            message = decode(record, self._decoder)
        except UnreadableError as error:
            self._dead_letters.send(position, str(error), record.key, record.value, record.headers)
            return
        name = message.file.recording if message.file else message.source
        if name not in self._sources:
            covered = self._session.store.receipts(message.source, message.time)
            self._sources[name] = _Source(StreamSlicer(covered, self._session.settings.frames_per_second), 0)
        source = self._sources[name]
        source.heard = time.monotonic()
        if source.slicer.add(message, position):
            self._unfinished[position.partition][position.offset] += 1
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
            # It leaves the queue only once the store has answered.
            _, cut = self._failed[0]
            parts = list(cut.without(self._session.store.receipts(cut.slice.source, cut.slice.start)))
            self._failed.popleft()
            kept = Counter(arrival.position for part in parts for arrival in part.arrivals)
            self._finish((Counter(arrival.position for arrival in cut.arrivals) - kept).elements())
            self._ready += parts

    def _finish(self, positions: Iterable[Position]) -> None:
        for partition, offset in positions:
            self._unfinished[partition][offset] -= 1
            if self._unfinished[partition][offset] <= 0:
                del self._unfinished[partition][offset]

    def _commit(self) -> None:
        """Commit each partition's lowest unfinished offset, if it is time to."""
        lowest = {
            number: min([*self._unfinished[number], following]) for number, following in self._next_offset.items()
        }
        # Kafka forgets offsets that are not committed again within a week.
        pause = 0 if lowest != self._committed else _RECOMMIT_SECONDS
        if time.monotonic() >= self._next_commit + pause:
            with suppress(KafkaError):
                offsets = {
                    self._partition(number): self._with_epoch(number, offset) for number, offset in lowest.items()
                }
                self._consumer.commit(offsets, timeout_ms=2000)
                self._committed = lowest
            self._next_commit = time.monotonic() + _OFFSET_COMMIT_SECONDS

    def _partition(self, number: int) -> Any:
        return TopicPartition(self._topics.frames, number)
