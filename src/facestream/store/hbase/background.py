"""Reading on other threads and connections, so that HBase works while the writer does."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import LifoQueue
from typing import TypeVar

from facestream.store.hbase.tables import Tables

Result = TypeVar("Result")

_THREADS = 3


class BackgroundReads:
    """A few threads, each with a connection for as long as it reads. Neither is made until it is needed."""

    def __init__(self, tables: Tables) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="hbase")
        self._connections = [tables.with_own_connection() for _ in range(_THREADS)]
        self._idle = LifoQueue[Tables]()
        for connection in self._connections:
            self._idle.put(connection)

    def submit(self, read: Callable[[Tables], Result]) -> Future[Result]:
        return self._threads.submit(self._run, read)

    def close(self) -> None:
        """Cancel the reads that have not begun, and wait for the others."""
        self._threads.shutdown(cancel_futures=True)
        for connection in self._connections:
            connection.close()

    def _run(self, read: Callable[[Tables], Result]) -> Result:
        tables = self._idle.get()
        try:
            return read(tables)
        finally:
            self._idle.put(tables)
