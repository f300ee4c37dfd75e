"""Roles between machines. A lease only keeps writers out of each other's way: the journal's claim keeps them safe."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from facestream.errors import ServiceError
from facestream.store.hbase.tables import Table, Tables

_SECONDS, _RENEWAL_SECONDS = 15, 3


@contextmanager
def try_lease(tables: Tables, role: str) -> Iterator[bool]:
    """Hold the role for the block if it is free; says whether it was."""
    row, holder, over = f"lease/{role}".encode(), uuid.uuid4().hex, threading.Event()

    def hold_until(deadline: float, *, if_free: bool = False) -> bool:
        current = tables.row(Table.JOURNAL, row).get("lease")
        owner, _, until = (current or b"nobody 0").decode().partition(" ")
        if owner != holder and not (if_free and float(until) < time.time()):
            return False
        return tables.swap(Table.JOURNAL, row, "lease", current, f"{holder} {deadline}".encode())

    def renew() -> None:
        while not over.wait(_RENEWAL_SECONDS):
            with suppress(ServiceError):
                hold_until(time.time() + _SECONDS, if_free=True)

    if not hold_until(time.time() + _SECONDS, if_free=True):
        yield False
        return
    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield True
    finally:
        over.set()
        renewer.join()
        with suppress(ServiceError):
            hold_until(0)
