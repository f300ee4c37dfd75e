"""Reading a share of the topic of frames, and committing only the offsets that are finished."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError, LogTruncationError, OffsetOutOfRangeError

from facestream.sources.kafka.streams import Position
from facestream.sources.kafka.topics import DeadLetters, Topics

_POLL_MILLISECONDS = 50
_POLLED_AT_ONCE = 20
_OFFSET_COMMIT_SECONDS = 0.3
_RETRY_SECONDS = 1
_PARTITIONS_SECONDS = 60
_RECOMMIT_SECONDS = 3600
_NO_EPOCH = -1


class PartitionReader:
    """A `FrameLog` on every `count`th partition. Its methods raise `ServiceError` while Kafka is away."""

    def __init__(
        self,
        topics: Topics,
        number: int,
        count: int,
        warn: Callable[[str], None],
        note_lost: Callable[[Position, int], None],
    ) -> None:
        """This is reader `number` of `count`, from 0.

        `warn` is told of frames that Kafka has lost, and `note_lost` of the first that expired unread and their number.
        """
        self._topics = topics
        self._number = number
        self._count = count
        self._warn = warn
        self._note_lost = note_lost
        self._consumer = topics.consumer()
        self._dead_letters = DeadLetters(topics)
        self._polled: deque[Any] = deque()
        self._unfinished: dict[int, Counter[int]] = {}
        """Each partition's offsets that are read but not stored. After a truncation, one can stand for two frames."""
        self._next_offset: dict[int, int] = {}
        self._epochs: dict[int, int] = {}
        """The leader epoch of each partition's last frame. By it, Kafka tells whether the log was truncated since."""
        self._committed: dict[int, int] = {}
        self._next_commit = 0.0
        self._next_partitions = 0.0

    def close(self) -> None:
        """Let go of Kafka. What is unfinished is read again by the next reader."""
        self._consumer.close(autocommit=False)

    def keep_up(self) -> None:
        with self._topics.explained():
            self._assign()
            self._commit()

    def unread(self) -> Iterator[Any]:
        if not self._polled:
            with self._topics.explained():
                self._poll()
        while self._polled:
            yield self._polled[0]
            record = self._polled.popleft()
            self._move(record.partition, record.offset + 1, record.leader_epoch)

    def hold(self, position: Position) -> None:
        self._unfinished[position.partition][position.offset] += 1

    def release(self, positions: Iterable[Position]) -> None:
        for partition, offset in positions:
            self._unfinished[partition][offset] -= 1
            if self._unfinished[partition][offset] <= 0:
                del self._unfinished[partition][offset]

    def _assign(self) -> None:
        """Take on the partitions that are this reader's, now and then, since a topic can gain more.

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
                self._note_lost(Position(number, wanted), first - wanted)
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
