"""Finding the JPEGs in a stream by their own markers.

Cameras misspell their parts' boundaries, and leave out or miscount their lengths, so neither is read.
"""

import re
from collections.abc import Iterator

from facestream.errors import UnreadableError

MOST_JPEG_BYTES = 32_000_000
_START_OF_JPEG = b"\xff\xd8\xff"
_START = 0xD8
_END = 0xD9
# In a picture's data, 0xFF comes only before a zero, or before one of the restart markers 0xD0 to 0xD7.
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")


class JpegSplitter:
    """Takes a stream in chunks of any size, and gives each JPEG as soon as its last byte has come."""

    def __init__(self) -> None:
        self._held = bytearray()
        # How far the JPEG that begins `_held` has been read, or 0 if none has begun.
        self._read = 0

    def add(self, chunk: bytes) -> Iterator[bytes]:
        """Yield the JPEGs that end in this chunk. Raises UnreadableError if one is too large."""
        self._held += chunk
        while self._find_start() and (end := self._find_end()):
            yield bytes(self._held[:end])
            del self._held[:end]
            self._read = 0
        if len(self._held) > MOST_JPEG_BYTES:
            raise UnreadableError(f"it sent a picture of more than {MOST_JPEG_BYTES // 10**6} MB", "camera_undecodable")

    def _find_start(self) -> bool:
        """Drop what comes before a JPEG, and say whether one has begun."""
        if self._read:
            return True
        start = self._held.find(_START_OF_JPEG)
        if start < 0:
            # The last two bytes may be the first of one.
            del self._held[:-2]
            return False
        del self._held[:start]
        self._read = 2
        return True

    def _find_end(self) -> int | None:
        """Give the JPEG's length, or None if more must come."""
        while marker := _MARKER.search(self._held, self._read):
            kind = marker[0][1]
            if kind == _END:
                return marker.end()
            if kind == _START:
                # The next has begun, so this one has no end marker. The decoder will tell whether it is whole.
                return marker.start()
            length = self._held[marker.end() : marker.end() + 2]
            if len(length) < 2:
                self._read = marker.start()
                return None
            # A segment is stepped over, as it may hold a thumbnail with a start and an end of its own.
            self._read = marker.end() + int.from_bytes(length)
        # The last byte may be the first of a marker.
        self._read = max(self._read, len(self._held) - 1)
        return None
