"""Users' files, read so that nothing hangs on them. Each function raises UnreadableError, or its StalledError."""

import io
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from facestream.sources.reading import reader_process
from facestream.sources.reading.readers import Reader, call_on

_FURTHEST_OFFSET = 1 << 62


class _RawFile(io.RawIOBase):
    """A file that is read through a Reader. A small one is fetched whole; a failed read is kept in `failure`."""

    def __init__(self, path: Path, reader: Reader) -> None:
        # FFmpeg tells some formats by their extension.
        self.name = str(path)
        self.failure: Exception | None = None
        self._reader = reader
        self._size, self._content = reader.call(reader_process.size_and_content)[0]
        self._offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._offset, os.SEEK_END: self._size}[whence]
        # A damaged file can point anywhere.
        self._offset = min(max(origin + offset, 0), _FURTHEST_OFFSET)
        return self._offset

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(reader_process.READ_AT_ONCE), b""))

    def readinto(self, buffer: Any) -> int:
        # A decoder that tries again after a failure must not wait again.
        if self.failure:
            return 0
        try:
            block = self._next_block(min(len(buffer), reader_process.READ_AT_ONCE))
        except Exception as error:
            self.failure = error
            raise
        buffer[: len(block)] = block
        self._offset += len(block)
        return len(block)

    def _next_block(self, size: int) -> bytes:
        if self._content is not None:
            return self._content[self._offset : self._offset + size]
        return self._reader.call(reader_process.read, self._offset, size)[0]


@contextmanager
def open_file(path: Path) -> Iterator[io.BufferedReader]:
    """Open a file for reading in the block.

    A failed read is raised again at the end, since a decoder may take it for damage or for the file's end.
    """
    with closing(Reader(path)) as reader:
        raw = _RawFile(path, reader)
        try:
            yield io.BufferedReader(raw, reader_process.READ_AT_ONCE)
        finally:
            if raw.failure:
                raise raw.failure


def read_file(path: Path) -> bytes:
    with open_file(path) as file:
        return file.read()


def status_of(path: Path) -> os.stat_result:
    """Return a file's status. Raises UnreadableError unless it is an ordinary file that can be opened."""
    return call_on(path, reader_process.file_status)[0]


def digest_of(path: Path) -> str:
    """Return the SHA-256 of a file's content, in hexadecimal."""
    return call_on(path, reader_process.digests)[-1]


def is_folder(path: Path) -> bool:
    return call_on(path, reader_process.is_folder)[0]
