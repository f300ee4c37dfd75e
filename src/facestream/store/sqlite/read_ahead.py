"""Reading rows from the disk on other threads, so that the writer finds them in the system's cache."""

import sqlite3
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from facestream.records import SightingId
from facestream.store.sqlite.database import LISTED, listed

_THREADS = 8
# One row comes back, so SQLite does all of it without the interpreter's lock.
_TOUCH = f"SELECT max(oldest) FROM templates WHERE sighting {LISTED}"


class ReadAhead:
    """Threads that read a database on connections of their own, only to bring its pages into the cache."""

    def __init__(self, path: Path) -> None:
        self._address = f"{path.absolute().as_uri()}?mode=ro"
        self._threads = ThreadPoolExecutor(_THREADS)

    def templates(self, ids: Collection[SightingId]) -> None:
        """Start reading the templates that are saved under these sightings, and return at once."""
        self._threads.submit(self._touch, listed(ids))

    def close(self) -> None:
        """Cancel the reads that have not begun, and wait for the others."""
        self._threads.shutdown(cancel_futures=True)

    def _touch(self, ids: str) -> None:
        # The real read reports whatever is wrong.
        with suppress(sqlite3.Error), closing(sqlite3.connect(self._address, uri=True)) as connection:
            connection.execute(_TOUCH, [ids]).fetchone()
