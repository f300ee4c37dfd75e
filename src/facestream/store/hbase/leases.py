"""Roles between machines. A lease only keeps writers out of each other's way: the journal's claim keeps them safe."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from facestream.errors import ServiceError
from facestream.store.hbase.tables import Table, Tables

_SECONDS = 15.0
_RENEWAL_SECONDS = 3.0
_TIMEOUT_SECONDS = 4


@contextmanager
def try_lease(tables: Tables, role: str) -> Iterator[bool]:
    """Hold the role for the block if it is free, without waiting. Yields whether it was free.

    A thread renews the lease while the block runs. If its holder dies, it runs out by itself.
    """
    row = f"lease/{role}".encode()
    holder = uuid.uuid4().hex
    finished = threading.Event()

    def hold(tables: Tables) -> bool:
        """Take or renew the lease, unless another holds it. Returns whether it is now held here."""
        current = tables.row(Table.JOURNAL, row).get("lease")
        owner, _, until = (current or b"nobody 0").decode().partition(" ")
        # By HBase's clock, so that a host with a wrong one neither takes a role that is held nor keeps one for years.
        now = tables.next_stamp() / 1000
        if owner != holder and now <= float(until) <= now + 2 * _SECONDS:
            return False
        return tables.swap(Table.JOURNAL, row, "lease", current, f"{holder} {now + _SECONDS}".encode())

    def renew() -> None:
        # On a connection of its own, since one call of the holder's can outlast the lease.
        with closing(tables.with_own_connection(_TIMEOUT_SECONDS)) as renewing_tables:
            while not finished.wait(_RENEWAL_SECONDS):
                with suppress(ServiceError):
                    hold(renewing_tables)

    def release() -> None:
        current = tables.row(Table.JOURNAL, row).get("lease", b"")
        if current.startswith(holder.encode()):
            tables.swap(Table.JOURNAL, row, "lease", current, f"{holder} 0".encode())

    if not hold(tables):
        yield False
        return
    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield True
    finally:
        finished.set()
        renewer.join()
        with suppress(ServiceError):
            release()
