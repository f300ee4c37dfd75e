"""What stands in for Kafka's topic of frames."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from facestream.sources.kafka.messages import FrameMessage, headers_for
from facestream.sources.kafka.streams import Position


class _Record(NamedTuple):
    """As much of kafka-python's as is read."""

    partition: int
    offset: int
    key: bytes
    value: bytes
    headers: list[tuple[str, bytes]]


class MemoryTopic:
    """One partition for each spout. A message stays until a spout has finished with it."""

    def __init__(self, partitions: int) -> None:
        self.partitions: list[dict[int, _Record]] = [{} for _ in range(partitions)]
        self._offsets = count()

    def __len__(self) -> int:
        return sum(map(len, self.partitions))

    def add(self, message: FrameMessage) -> None:
        key = message.camera.encode()
        partition = zlib.crc32(key) % len(self.partitions)
        offset = next(self._offsets)
        self.partitions[partition][offset] = _Record(partition, offset, key, message.jpeg, headers_for(message))


class MemoryReader:
    """A `FrameLog` on one partition. A new one begins with what its forerunner left unfinished."""

    def __init__(self, topic: MemoryTopic, partition: int) -> None:
        self._records = topic.partitions[partition]
        self._held: set[int] = set()

    def keep_up(self) -> None:
        """Nothing is saved."""

    def unread(self) -> Iterator[_Record]:
        for record in [record for offset, record in self._records.items() if offset not in self._held]:
            yield record
            if record.offset not in self._held:
                del self._records[record.offset]

    def hold(self, position: Position) -> None:
        self._held.add(position.offset)

    def release(self, positions: Iterable[Position]) -> None:
        for position in positions:
            self._held.remove(position.offset)
            del self._records[position.offset]

    def close(self) -> None:
        """Nothing is open."""
