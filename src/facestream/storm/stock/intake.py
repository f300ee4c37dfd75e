"""Handing out the frames that were sent as slices, and again those that fail. It knows nothing of Storm."""

import re
import uuid
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from facestream.errors import UnreadableError
from facestream.quotas.gate import QuotaGate
from facestream.session.session import Session
from facestream.sources.kafka.messages import decode, load_decoder
from facestream.sources.kafka.streams import Cut, Position, StreamSlicer
from facestream.storm.host import Host
from facestream.times import SECOND, Time

_PAUSE_SECONDS = 0.05
_RETRY_SECONDS = 1
_MOST_BYTES_IN_FLIGHT = 64 << 20
# An open slice waits this long for its next frame: briefly when Kafka has nothing more, longer behind a backlog.
_QUIET_SECONDS = 1
_FORGOTTEN_SECONDS = 20


def age_of(key: str, now: Time) -> float:
    """Give the seconds since the attempt with this key was handed out, or 0 for a key of a user's own spout."""
    ours = re.fullmatch(r"([0-9]+)-[0-9a-f]{32}", key)
    return now / SECOND - int(ours[1]) if ours else 0


@dataclass
class _Source:
    """One camera's or file's slices, and when its last frame was read."""

    slicer: StreamSlicer
    heard: float


class Intake:
    """It reads only when it has nothing to hand out, which bounds its memory."""

    def __init__(self, host: Host, session: Session, number: int, count: int, warn: Callable[[str], None]) -> None:
        """This is intake `number` of `count`, from 0. `warn` is told of frames that Kafka lost, and of full storage."""
        cluster = session.settings.cluster
        self._host = host
        self._session = session
        self._decoder = load_decoder(cluster.kafka.decoder if cluster else None)
        self._log = host.frame_log(session, number, count, warn)
        self._dead_letters = host.dead_letters()
        self._warn = warn
        self._gate = QuotaGate(session, monotonic=host.monotonic)
        self._is_paused = False
        self._sources: dict[object, _Source] = {}
        self._ready: deque[Cut] = deque()
        self._in_flight: dict[str, Cut] = {}
        self._failed: deque[tuple[float, Cut]] = deque()

    def close(self) -> None:
        """What is unfinished is read again by the next intake."""
        self._log.close()

    def take(self) -> tuple[str, Cut] | None:
        """Give the next slice, under a key for `done` or `failed`, or None if there is none to give now.

        Raises `ServiceError` while a server is away. After that, simply call it again.
        """
        self._log.keep_up()
        if self._waits_for_room():
            self._host.sleep(_PAUSE_SECONDS)
            return None
        self._recut_failed()
        if not self._ready and not self._failed:
            self._read()
        is_full = sum(cut.size for cut in self._in_flight.values()) > _MOST_BYTES_IN_FLIGHT
        if is_full or not self._ready:
            if is_full or self._failed:
                self._host.sleep(_PAUSE_SECONDS)
            return None
        key = f"{self._host.clock() // SECOND}-{uuid.uuid4().hex}"
        self._in_flight[key] = self._ready.popleft()
        return key, self._in_flight[key]

    def done(self, key: str) -> None:
        """Take note that a slice is stored, so that its offsets may be committed."""
        if cut := self._in_flight.pop(key, None):
            self._log.release(arrival.position for arrival in cut.arrivals)

    def failed(self, key: str) -> None:
        """Take a slice back. What receipts have not covered of it is handed out again after a pause."""
        if cut := self._in_flight.pop(key, None):
            self._failed.append((self._host.monotonic() + _RETRY_SECONDS, cut))

    def _waits_for_room(self) -> bool:
        """At the site's storage quota nothing is read, so the frames wait in Kafka."""
        full = self._gate.storage_refusal()
        if full and not self._is_paused:
            self._warn(f"{full}; the frames wait in Kafka")
        self._is_paused = full is not None
        return self._is_paused

    def _read(self) -> None:
        patience = _QUIET_SECONDS
        for record in self._log.unread():
            patience = _FORGOTTEN_SECONDS
            self._accept(record)
        for name, source in list(self._sources.items()):
            if (silence := self._host.monotonic() - source.heard) > patience:
                source.slicer.flush()
                self._collect(source.slicer)
            if silence > _FORGOTTEN_SECONDS:
                del self._sources[name]

    def _accept(self, record: Any) -> None:
        position = Position(record.partition, record.offset)
        try:
            message = decode(record, self._decoder, self._session.settings.site)
        except UnreadableError as error:
            self._dead_letters.send(position, str(error), record.key, record.value, record.headers)
            return
        if refusal := self._gate.camera_refusal(message.camera):
            # They cannot wait in the topic, where they would hold up the other cameras of their partition.
            self._gate.note_refused(message.camera, message.time, message.time + 1, refusal)
            self._dead_letters.send(position, str(refusal), record.key, record.value, record.headers)
            return
        name = message.file.recording if message.file else message.source
        if name not in self._sources:
            covered = self._session.store.receipts(message.source, message.time)
            self._sources[name] = _Source(StreamSlicer(covered, self._session.settings.frames_per_second), 0)
        source = self._sources[name]
        source.heard = self._host.monotonic()
        if source.slicer.add(message, position):
            self._log.hold(position)
        if message.file and message.file.end >= message.file.recording.end:
            # Should the file come again, its receipts may have been withdrawn.
            source.slicer.flush()
            del self._sources[name]
        self._collect(source.slicer)

    def _collect(self, slicer: StreamSlicer) -> None:
        self._ready += slicer.finished
        slicer.finished.clear()

    def _recut_failed(self) -> None:
        while self._failed and self._failed[0][0] <= self._host.monotonic():
            # It leaves the queue only once the store has answered.
            _, cut = self._failed[0]
            parts = list(cut.without(self._session.store.receipts(cut.slice.source, cut.slice.start)))
            self._failed.popleft()
            kept = Counter(arrival.position for part in parts for arrival in part.arrivals)
            self._log.release((Counter(arrival.position for arrival in cut.arrivals) - kept).elements())
            self._ready += parts
