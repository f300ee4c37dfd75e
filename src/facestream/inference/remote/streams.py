"""Keeping a stream, which is a file, a camera or a door, on the version of the models with which it began.

Any worker may get any of a stream's slices, so the version is chosen by whoever hands them out, and goes with each.
Importing this needs no extra.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

Result = TypeVar("Result")

VERSION_OF_STREAM: ContextVar[int | None] = ContextVar("VERSION_OF_STREAM", default=None)
"""For the call in hand. Without one, the newest version is used."""
# Nobody says when a file has ended, so those that were used longest ago are forgotten.
_STREAMS_KEPT = 10_000


class StreamVersions:
    """Remembers each stream's version. Threads can share it."""

    def __init__(self) -> None:
        self._versions = OrderedDict[str, int]()
        self._lock = threading.Lock()

    def of(self, stream: str, version_for: Callable[[int | None], int]) -> int:
        """Give a stream's version: the newest at first, and another only when no server has that one any more.

        `version_for` is `Placement.version_for`.
        """
        with self._lock:
            version = version_for(self._versions.get(stream))
            self._versions[stream] = version
            self._versions.move_to_end(stream)
            if len(self._versions) > _STREAMS_KEPT:
                self._versions.popitem(last=False)
            return version


def on_version(version: int | None, function: Callable[..., Result], *arguments: object) -> Result:
    """Call a function, whose models are then of this version."""
    token = VERSION_OF_STREAM.set(version)
    try:
        return function(*arguments)
    finally:
        VERSION_OF_STREAM.reset(token)
