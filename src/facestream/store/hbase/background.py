"""Requests on other threads and connections, so that HBase works while the writer does."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from math import ceil
from queue import LifoQueue
from typing import TypeAlias, TypeVar

from facestream.chunks import in_chunks
from facestream.store.hbase.tables import Cells, Table, Tables

Result = TypeVar("Result")
Check: TypeAlias = Callable[[Tables], None]

_THREADS = 3


class Background:
    """A few threads, each with a connection for as long as it works. Neither is made until it is needed."""

    def __init__(self, tables: Tables) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="hbase")
        self._connections = [tables.with_own_connection() for _ in range(_THREADS)]
        self._idle = LifoQueue[Tables]()
        for connection in self._connections:
            self._idle.put(connection)

    def submit(self, work: Callable[[Tables], Result]) -> Future[Result]:
        return self._threads.submit(self._run, work)

    def write(self, table: Table, rows: Mapping[bytes, Cells | None], stamp: int | None, check: Check) -> None:
        """Do as `Tables.write` does, with a share of the rows on each connection, which `check` is given."""

        def write_share(share: Sequence[bytes], tables: Tables) -> None:
            tables.write(table, {key: rows[key] for key in share}, stamp, partial(check, tables))

        shares = in_chunks(sorted(rows), ceil(len(rows) / _THREADS))
        writes = [self.submit(partial(write_share, share)) for share in shares]
        # Even after a failure, none may still be under way when this returns.
        wait(writes)
        for write in writes:
            write.result()

    def close(self) -> None:
        """Cancel the calls that have not begun, and wait for the others."""
        self._threads.shutdown(cancel_futures=True)
        for connection in self._connections:
            connection.close()

    def _run(self, work: Callable[[Tables], Result]) -> Result:
        tables = self._idle.get()
        try:
            return work(tables)
        finally:
            self._idle.put(tables)
