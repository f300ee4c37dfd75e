"""Reading rows from the disk on other threads, so that the writer finds them in the system's cache."""

import sqlite3
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from facestream.chunks import in_chunks
from facestream.records import SightingId
from facestream.store.sqlite.database import LISTED, listed

_THREADS = 4
_AT_ONCE = 128
# One row comes back, so SQLite does all of it without the interpreter's lock.
_TOUCH = (
    "SELECT sum(other.quality) FROM sightings AS own JOIN sightings AS other ON other.person = own.person "
    f"WHERE own.id {LISTED}"
)


class ReadAhead:
    """Threads that read a database on connections of their own, only to bring its pages into the cache."""

    def __init__(self, path: Path) -> None:
        self._address = f"{path.absolute().as_uri()}?mode=ro"
        self._threads = ThreadPoolExecutor(_THREADS)

    def people_of(self, ids: Sequence[SightingId]) -> None:
        """Start reading every sighting of the people who own these sightings, and return at once."""
        for some in in_chunks(ids, _AT_ONCE):
            self._threads.submit(self._touch, some)

    def close(self) -> None:
        """Cancel the reads that have not begun, and wait for the others."""
        self._threads.shutdown(cancel_futures=True)

    def _touch(self, ids: Sequence[SightingId]) -> None:
        # The real read reports whatever is wrong.
        with suppress(sqlite3.Error), closing(sqlite3.connect(self._address, uri=True)) as connection:
            connection.execute(_TOUCH, [listed(ids)]).fetchone()
