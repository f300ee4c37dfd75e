"""Sending a program's own frames to a cluster."""

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Self

from numpy.typing import ArrayLike

from facestream.errors import ServiceError, UnreadableError, UsageError, needs_extra
from facestream.settings import load_settings
from facestream.sources.jpeg import as_jpeg
from facestream.sources.kafka.messages import FrameMessage, check_jpeg, check_size, checked_camera
from facestream.sources.slicing import tick
from facestream.times import Time, parse_time


class Producer:
    """Sends cameras' frames to the site's topic in Kafka, for the topology to count. Close it, or use `with`.

    It needs only Kafka, and makes the topic if there is none. Other keywords are settings, of which it uses `site`,
    `frames_per_second`, `timezone` and `cluster.kafka`. Threads can share one. Raises `FacestreamError` if the
    settings name no cluster, or Kafka cannot be reached.

    `timeout` is how many seconds a call waits for a Kafka that stores nothing. None waits up to 10 minutes.
    """

    def __init__(
        self, *, config: str | os.PathLike[str] | None = None, timeout: float | None = 30, **settings: Any
    ) -> None:
        with needs_extra("cluster"):
            from facestream.sources.kafka.sender import FrameSender
            from facestream.sources.kafka.topics import Topics

        self._settings = load_settings(config, **settings)
        topics = Topics(self._settings.require_cluster().kafka, self._settings.site)
        topics.prepare_for_sending()
        self._sender = FrameSender(topics, timeout)
        self._last_ticks: dict[str, Time] = {}
        self._lock = threading.Lock()
        self._is_closed = False
        # Left to itself, the client would drop the last frames at the program's end, with no word.
        atexit.register(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def send(self, camera: str, time: datetime | str, frame: bytes | ArrayLike) -> bool:
        """Queue a frame, and say whether it was wanted: only the first of each `1 / frames_per_second` is.

        `time` is its capture time, with an offset unless `timezone` is set. `frame` is an RGB array of `uint8`, or a
        JPEG of up to 16 MB. It waits while 32 MB are unsent.

        Raises `FacestreamError`, and does not take this frame, if it is malformed or too large, if Kafka has refused
        earlier ones, or at the timeout. The producer can be used again after that.
        """
        try:
            camera = checked_camera(camera)
        except UnreadableError as error:
            raise UsageError(f"a frame cannot be sent: {error}") from None
        moment = self._capture_time(time)
        start, _ = tick(moment, self._settings.frames_per_second)
        if self._last_ticks.get(camera) == start:
            return False
        message = FrameMessage(camera, moment, _checked_jpeg(frame))
        with self._sending():
            if self._is_closed:
                raise UsageError("the producer is closed")
            self._sender.send(message)
            self._last_ticks[camera] = start
        return True

    def flush(self) -> None:
        """Wait until Kafka has stored every frame. Raises `FacestreamError` if it refuses any, or at the timeout."""
        with self._sending():
            self._sender.flush()

    def close(self) -> None:
        """Flush, and let go of Kafka. If that raises, the frames that it names are lost."""
        atexit.unregister(self.close)
        with self._lock:
            if self._is_closed:
                return
            self._is_closed = True
            try:
                self._sender.flush()
            finally:
                self._sender.close()

    @contextmanager
    def _sending(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except ServiceError:
                # So that a frame which was refused is wanted again. One that is sent twice counts once.
                self._last_ticks.clear()
                raise

    def _capture_time(self, time: datetime | str) -> Time:
        moment = parse_time(time, self._settings.timezone)
        stated = time if isinstance(time, datetime) else datetime.fromisoformat(time.strip())
        # The site's zone is in its store, which is out of reach, and this machine's may be another.
        if stated.utcoffset() is None and not self._settings.given("timezone"):
            raise UsageError(f"the time {time} has no offset; give it one, or set timezone")
        return moment


def _checked_jpeg(frame: bytes | ArrayLike) -> bytes:
    jpeg = as_jpeg(frame)
    try:
        check_size(jpeg)
        check_jpeg(jpeg)
    except UnreadableError as error:
        raise UsageError(f"a frame cannot be sent: {error}") from None
    return jpeg
