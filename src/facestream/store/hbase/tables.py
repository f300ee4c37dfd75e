"""A site's tables, through happybase. Every row has the one family `d`; callers name columns without it."""

import logging
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from enum import StrEnum
from typing import Any, TypeAlias, TypeVar

import happybase
from happybase.batch import Mutation
from thriftpy2.thrift import TException

from facestream.cluster_settings import HBaseSettings
from facestream.errors import FacestreamError, ServiceError, UsageError
from facestream.times import DAY, SECOND, Time

Cells: TypeAlias = dict[str, bytes]
Result = TypeVar("Result")

_FOR_EVER = 2**31 - 1
_ROWS_AT_ONCE = 1000
_TIMEOUT_MILLISECONDS = 30_000
BACKSTOP = 30 * DAY
"""How long after retention ends HBase's own TTL deletes whatever no sweep has."""

# It logs each failure to connect, which we report ourselves.
logging.getLogger("thriftpy2").addHandler(logging.NullHandler())


class Table(StrEnum):
    HASH = "HashTable"
    TIMES = "TimesTable"
    INDEX = "IndexTable"
    ORDER = "OrderTable"
    JOURNAL = "JournalTable"
    DOCUMENTS = "DocumentTable"


_EXPIRING = (Table.HASH, Table.TIMES, Table.INDEX, Table.ORDER)


class Tables:
    def __init__(self, settings: HBaseSettings, site: str) -> None:
        self._settings, self._site = settings, site
        self._connection: Any = None
        self._lock = threading.Lock()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def prepare(self, retention: Time, *, create: bool) -> None:
        """Make the tables that are missing."""
        existing = self._call(lambda connection: connection.tables())
        if not create and not any(table.encode() in existing for table in Table):
            raise FacestreamError(f"HBase has no tables for the site {self._site}; 'facestream submit' makes them")
        for table in Table:
            if table.encode() not in existing:
                family = {"max_versions": 1, "block_cache_enabled": True, "bloom_filter_type": "ROW"}
                self._create(table, family | {"time_to_live": _ttl(table, retention + BACKSTOP)})

    def refuse_short_ttl(self, retention: Time) -> None:
        """The sweep must come first, for only it deletes the crops. Receipts and documents must never expire."""
        for table in Table:
            families = self._call(lambda connection: connection.table(table).families())  # noqa: B023 (called at once)
            if b"d" not in families:
                raise FacestreamError(f"the HBase table {self._site}_{table} lacks the column family 'd'")
            if 0 < (seconds := families[b"d"]["time_to_live"]) < _ttl(table, retention + DAY):
                raise UsageError(
                    f"HBase would delete from {self._site}_{table} after {seconds * SECOND / DAY:g} days, which is "
                    f"too soon. In its shell: alter '{self._site}_{table}', NAME => 'd', "
                    f"TTL => {_ttl(table, retention + BACKSTOP)}"
                )

    def row(self, table: Table, key: bytes) -> Cells:
        return self.rows(table, [key]).get(key, {})

    def rows(self, table: Table, keys: Collection[bytes], columns: Collection[str] = ()) -> dict[bytes, Cells]:
        listed, found = list(keys), dict[bytes, Cells]()
        wanted = [f"d:{column}" for column in columns] or None
        for first in range(0, len(listed), _ROWS_AT_ONCE):
            some = listed[first : first + _ROWS_AT_ONCE]
            rows = self._call(lambda connection: connection.table(table).rows(some, wanted))  # noqa: B023
            found.update((key, _plain(cells)) for key, cells in rows)
        return found

    def pages(self, table: Table, start: bytes, stop: bytes, first: int = 64) -> Iterator[list[tuple[bytes, Cells]]]:
        """The rows from `start` up to `stop`, in pages that grow. No scanner stays open between them."""
        size = first
        while start < stop:
            page = self._page(table, start, stop, size)
            if page:
                yield page
            if len(page) < size:
                return
            start, size = page[-1][0] + b"\0", min(size * 4, _ROWS_AT_ONCE)

    def scan(self, table: Table, start: bytes, stop: bytes) -> Iterator[tuple[bytes, Cells]]:
        return (row for page in self.pages(table, start, stop) for row in page)

    def last_keys(self, table: Table, after: bytes, before: bytes, count: int) -> list[bytes]:
        """The highest first."""
        scan = {"limit": count, "batch_size": count, "reverse": True}
        return self._call(lambda c: [key for key, _ in c.table(table).scan(before, after, **scan)])

    def write(self, table: Table, rows: Mapping[bytes, Cells | None], stamp: int | None = None) -> None:
        """None deletes a row. `stamp` is the cells' time in milliseconds; without it the server's clock is used."""

        def send(connection: Any) -> None:
            with connection.table(table).batch(timestamp=stamp, batch_size=_ROWS_AT_ONCE) as batch:
                for key, cells in rows.items():
                    if cells is None:
                        batch.delete(key, ["d"])
                    else:
                        batch.put(key, {f"d:{column}": value for column, value in cells.items()})

        if rows:
            self._call(send)

    def swap(self, table: Table, key: bytes, column: str, expected: bytes | None, value: bytes) -> bool:
        """checkAndPut. `value` must be unique to the caller: that is how a lost reply is told from a lost race."""
        name, put = f"{self._site}_{table}", Mutation(column=f"d:{column}", value=value)
        swapped = self._call(lambda c: c.client.checkAndPut(name, key, f"d:{column}", expected or b"", put, {}))
        return bool(swapped) or self.row(table, key).get(column) == value

    def _page(self, table: Table, start: bytes, stop: bytes, size: int) -> list[tuple[bytes, Cells]]:
        rows = self._call(lambda c: list(c.table(table).scan(start, stop, limit=size, batch_size=size)))
        return [(key, _plain(cells)) for key, cells in rows]

    def _create(self, table: Table, family: dict[str, Any]) -> None:
        try:
            self._call(lambda connection: connection.create_table(table, {"d": family}))
        except ServiceError:
            # Another process may have made it first.
            if table.encode() not in self._call(lambda connection: connection.tables()):
                raise

    def _call(self, request: Callable[[Any], Result]) -> Result:
        """The server closes idle connections, so a failed request is sent once more on a new one."""
        with self._lock:
            with suppress(TException, OSError):
                return request(self._connect())
            self.close()
            try:
                return request(self._connect())
            except (TException, OSError) as error:
                self.close()
                cause = getattr(error, "message", None) or str(error)
                cause = (cause.decode(errors="replace") if isinstance(cause, bytes) else cause).partition("\n")[0]
                raise ServiceError(f"HBase at {self._settings.host}:{self._settings.port}: {cause[:300]}") from None

    def _connect(self) -> Any:
        if self._connection is None:
            options = {"timeout": _TIMEOUT_MILLISECONDS, **self._settings.options, "table_prefix": self._site}
            try:
                self._connection = happybase.Connection(self._settings.host, self._settings.port, **options)
            except (TypeError, ValueError) as error:
                raise UsageError(f"setting cluster.hbase.options: {error}") from None
        return self._connection


def _ttl(table: Table, length: Time) -> int:
    return min(length // SECOND, _FOR_EVER) if table in _EXPIRING else _FOR_EVER


def _plain(cells: dict[bytes, bytes]) -> Cells:
    return {column[2:].decode(): value for column, value in cells.items()}
