"""Telling other machines that a site is being served. Any number of processes can be, and none waits for another."""

import os
import socket
import threading
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from facestream.errors import ServiceError
from facestream.store.hbase.tables import Table, Tables

LASTS_SECONDS = 15
"""How long a process that was killed still counts as present."""
_RENEWAL_SECONDS = 4
_TIMEOUT_SECONDS = 4
_PREFIX = b"present/"


@contextmanager
def announced(tables: Tables) -> Iterator[None]:
    """Be present for the block. A thread renews that."""
    row = _PREFIX + uuid.uuid4().hex.encode()
    process = f"process {os.getpid()} on {socket.gethostname()}"
    finished = threading.Event()

    def renew(tables: Tables) -> None:
        tables.write(Table.JOURNAL, {row: {"process": process.encode(), "at": b"%d" % tables.next_stamp()}})

    def keep_renewing() -> None:
        # The site's own connection can be busy for longer than a presence lasts.
        with closing(tables.with_own_connection(_TIMEOUT_SECONDS)) as own:
            while not finished.wait(_RENEWAL_SECONDS):
                with suppress(ServiceError):
                    renew(own)

    tables.write(Table.JOURNAL, {key: None for key, _, is_fresh in _announcements(tables) if not is_fresh})
    renew(tables)
    renewer = threading.Thread(target=keep_renewing, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        finished.set()
        renewer.join()
        with suppress(ServiceError):
            tables.write(Table.JOURNAL, {row: None})


def present_processes(tables: Tables) -> list[str]:
    """Describe the processes that serve the site now."""
    return sorted({process for _, process, is_fresh in _announcements(tables) if is_fresh})


def _announcements(tables: Tables) -> Iterator[tuple[bytes, str, bool]]:
    """Yield each one's row and process, and whether it has been renewed lately by HBase's clock."""
    now = tables.next_stamp()
    for key, cells in tables.scan(Table.JOURNAL, _PREFIX, _PREFIX + b"\xff"):
        yield key, cells["process"].decode(), abs(now - int(cells["at"])) < LASTS_SECONDS * 1000
