"""A site's tables, through happybase. Every row has the one family `d`; callers name columns without it."""

import logging
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from enum import StrEnum
from functools import partial
from importlib import import_module
from typing import Any, TypeAlias, TypeVar

import happybase
from happybase.batch import BatchMutation, Mutation
from thriftpy2.thrift import TException

from facestream.errors import FacestreamError, ServiceError, UsageError
from facestream.settings.cluster import HBaseSettings
from facestream.store.hbase import parts
from facestream.times import DAY, SECOND, Time

Cells: TypeAlias = parts.Cells
Result = TypeVar("Result")

_FOR_EVER = 2**31 - 1
_ROWS_AT_ONCE = 1000
_TIMEOUT_SECONDS = 30
_CLOCK = b"clock"
BACKSTOP = 30 * DAY
"""How long after retention ends HBase's own TTL deletes whatever no sweep has."""

# It logs each failure to connect, which we report ourselves.
logging.getLogger("thriftpy2").addHandler(logging.NullHandler())


class Table(StrEnum):
    """A site's tables. In HBase each name follows the site's and an underscore."""

    HASH = "HashTable"
    TIMES = "TimesTable"
    INDEX = "IndexTable"
    ORDER = "OrderTable"
    JOURNAL = "JournalTable"
    DOCUMENTS = "DocumentTable"


_EXPIRING = (Table.HASH, Table.TIMES, Table.INDEX, Table.ORDER)
# Only in these is a large value ever replaced by another.
_GROWING = (Table.TIMES, Table.DOCUMENTS)


class Tables:
    """One connection to a site's tables, opened at first use. Threads take turns at it.

    A request that fails is sent once more, and then raises ServiceError. Large values are split and joined as `parts`
    describes.
    """

    def __init__(self, settings: HBaseSettings, site: str, timeout_seconds: float = _TIMEOUT_SECONDS) -> None:
        self._settings = settings
        self._site = site
        self._timeout_seconds = timeout_seconds
        self._connection: Any = None
        self._lock = threading.RLock()

    def with_own_connection(self, timeout_seconds: float = _TIMEOUT_SECONDS) -> "Tables":
        """Return the same tables on another connection, which does not wait for calls on this one."""
        return Tables(self._settings, self._site, timeout_seconds)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def prepare(self, retention: Time, *, create: bool) -> None:
        """Make the tables that are missing, with a TTL that outlasts `retention` by BACKSTOP.

        Without `create` it raises FacestreamError instead, so that no reader brings back a site that is being removed.
        """
        if not create:
            self.refuse_if_missing()
            return
        for table in self._missing():
            family = {"max_versions": 1, "block_cache_enabled": True, "bloom_filter_type": "ROW"}
            self._create(table, family | {"time_to_live": _ttl(table, retention + BACKSTOP)})

    def refuse_if_missing(self) -> None:
        """Raise FacestreamError unless HBase has all of the site's tables."""
        if missing := self._missing():
            lack = "has no tables" if missing == list(Table) else f"lacks {missing[0]}"
            raise FacestreamError(
                f"HBase {lack} for the site {self._site}; 'facestream site add' or 'facestream submit' makes them"
            )

    def existing(self) -> list[Table]:
        """Those of the site's tables that HBase has."""
        names = self._call(lambda connection: connection.tables())
        return [table for table in Table if table.encode() in names]

    def sites(self) -> list[str]:
        """The names of all the sites that have a table on these servers."""
        names = self._call(lambda connection: connection.client.getTableNames())
        parted = (name.decode().rpartition("_") for name in names)
        return sorted({site for site, _, table in parted if table in list(Table)})

    def drop(self, table: Table) -> None:
        """Delete a table with all its rows, if HBase has it."""

        def drop_if_there(connection: Any) -> None:
            if table.encode() in connection.tables():
                connection.delete_table(table, disable=True)

        self._call(drop_if_there)

    def is_enabled(self, table: Table) -> bool:
        """False for a table whose deletion was cut off. It cannot be read."""
        return bool(self._call(lambda connection: connection.is_table_enabled(table)))

    def refuse_short_ttl(self, retention: Time) -> None:
        """Raise UsageError if a table's TTL could delete rows before the sweep does.

        The sweep must come first, for only it deletes the crops. Receipts and documents must never expire.
        """
        for table in Table:
            families = self._call(lambda connection: connection.table(table).families())  # noqa: B023 (called at once)
            if b"d" not in families:
                raise FacestreamError(f"the HBase table {self._site}_{table} lacks the column family 'd'")
            seconds = families[b"d"]["time_to_live"]
            if 0 < seconds < _ttl(table, retention + DAY):
                raise UsageError(
                    f"HBase would delete from {self._site}_{table} after {seconds * SECOND / DAY:g} days, which is "
                    f"too soon. In its shell: alter '{self._site}_{table}', NAME => 'd', "
                    f"TTL => {_ttl(table, retention + BACKSTOP)}"
                )

    def row(self, table: Table, key: bytes) -> Cells:
        """Return a row's cells, which are empty if there is no such row."""
        return self.rows(table, [key]).get(key, {})

    def rows(self, table: Table, keys: Collection[bytes], columns: Collection[str] = ()) -> dict[bytes, Cells]:
        """Return the cells of those rows that exist, by key. With `columns`, only those are read."""
        wanted = [f"d:{column}".encode() for column in columns]
        found = {
            row.row: {name[2:].decode(): cell.value for name, cell in row.columns.items()}
            for row in self._get(table, keys, wanted or None)
        }
        if columns:
            # Asked for by name, a column comes as it is.
            return found
        # A large row that is only partly written joins to nothing, and is left out.
        return {key: joined for key, cells in found.items() if (joined := parts.join(cells))}

    def column(self, table: Table, keys: Collection[bytes], column: str) -> dict[bytes, bytes]:
        """Return one column of those rows that have it, by key. For many rows, it is quicker than `rows`."""
        name = f"d:{column}".encode()
        return {row.row: row.columns[name].value for row in self._get(table, keys, [name])}

    def pages(
        self,
        table: Table,
        start: bytes,
        stop: bytes,
        first: int = 64,
        *,
        most: int = _ROWS_AT_ONCE,
        unfinished: bool = False,
    ) -> Iterator[list[tuple[bytes, Cells]]]:
        """Yield the rows from `start` up to `stop`, in pages that grow from `first` rows to `most`.

        No scanner stays open between pages. With `unfinished`, a large row that is only partly written comes too, with
        no cells.
        """
        size = first
        while start < stop:
            page = self._page(table, start, stop, size)
            if wanted := [(key, cells) for key, cells in page if cells or unfinished]:
                yield wanted
            if len(page) < size:
                return
            last_key, _ = page[-1]
            # The lowest key that sorts after it.
            start = last_key + b"\0"
            size = min(size * 4, most)

    def scan(self, table: Table, start: bytes, stop: bytes) -> Iterator[tuple[bytes, Cells]]:
        """Yield the key and cells of each row from `start` up to, but not including, `stop`."""
        return (row for page in self.pages(table, start, stop) for row in page)

    def last_keys(self, table: Table, after: bytes, before: bytes, count: int) -> list[bytes]:
        """Return up to `count` of the highest keys between `after` and `before`, highest first."""
        scan = {"limit": count, "batch_size": count, "reverse": True}
        return self._call(lambda c: [key for key, _ in c.table(table).scan(before, after, **scan)])

    def next_stamp(self) -> int:
        """The time in milliseconds by HBase's clock. Whoever asks next, on any host, gets a later one."""
        # An append is stamped with the server's time, and always after the cell that it replaces.
        thrift = import_module("Hbase_thrift")
        empty_append = thrift.TAppend(f"{self._site}_{Table.JOURNAL}", _CLOCK, ["d:clock"], [b""])
        cells = self._call(lambda connection: connection.client.append(empty_append))
        return int(cells[0].timestamp)

    def write(
        self,
        table: Table,
        rows: Mapping[bytes, Cells | None],
        stamp: int | None = None,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        """Write rows, in as many requests as their size takes. None deletes a row.

        `stamp` is the cells' time in milliseconds; without it the server's clock is used. `check` is called before each
        request, on the connection that will carry it, and raises to stop the writing.
        """

        def send(group: list[tuple[bytes, Cells | None]], stamp: int | None, _: Any) -> None:
            check()
            name = f"{self._site}_{table}"
            mutations = [BatchMutation(key, _mutations(cells)) for key, cells in group]
            if stamp is None:
                self._connect().client.mutateRows(name, mutations, {})
            else:
                self._connect().client.mutateRowsTs(name, mutations, stamp, {})

        def send_all(writes: list[tuple[bytes, Cells | None]], stamp: int | None) -> None:
            for group in parts.in_groups(writes, lambda write: parts.size_of(*write)):
                self._call(partial(send, group, stamp))

        send_all([(key, piece) for key, cells in rows.items() for piece in parts.split(cells)], stamp)
        if stamp and table in _GROWING:
            # Rows are written whole, so whatever is older in one can only be the parts of a former value.
            with_parts = self.rows(table, [key for key, cells in rows.items() if cells], [parts.HAS_PARTS])
            send_all([(key, None) for key in with_parts], stamp - 1)

    def swap(self, table: Table, key: bytes, column: str, expected: bytes | None, value: bytes) -> bool:
        """Set a cell to `value` if it still holds `expected`, by checkAndPut. Returns whether it was set.

        An `expected` of None means no cell. `value` must be unique to the caller: that is how a lost reply is told from
        a lost race.
        """
        name = f"{self._site}_{table}"
        put = Mutation(column=f"d:{column}", value=value)
        swapped = self._call(lambda c: c.client.checkAndPut(name, key, f"d:{column}", expected or b"", put, {}))
        return bool(swapped) or self.row(table, key).get(column) == value

    def _get(self, table: Table, keys: Collection[bytes], columns: list[bytes] | None) -> Iterator[Any]:
        """Yield rows as Thrift gives them. happybase's own reads would copy each once more."""
        name = f"{self._site}_{table}"
        for group in parts.in_groups(keys, parts.size_of_key, parts.LARGEST_VALUE // 3):
            yield from self._call(lambda c: c.client.getRowsWithColumns(name, group, columns, {}))  # noqa: B023

    def _page(self, table: Table, start: bytes, stop: bytes, size: int) -> list[tuple[bytes, Cells]]:
        rows = self._call(lambda c: list(c.table(table).scan(start, stop, limit=size, batch_size=size)))
        return [(key, parts.join(_without_family(cells))) for key, cells in rows]

    def _missing(self) -> list[Table]:
        existing = self.existing()
        return [table for table in Table if table not in existing]

    def _create(self, table: Table, family: dict[str, Any]) -> None:
        try:
            self._call(lambda connection: connection.create_table(table, {"d": family}))
        except ServiceError:
            # Another process may have made it first.
            if table not in self.existing():
                raise

    def _call(self, request: Callable[[Any], Result]) -> Result:
        """Run a request on the connection. Raises ServiceError if it fails twice.

        The server closes idle connections, so a failed request is sent once more on a new one.
        """
        with self._lock:
            with suppress(TException, OSError):
                return request(self._connect())
            self.close()
            try:
                return request(self._connect())
            except (TException, OSError) as error:
                self.close()
                cause = getattr(error, "message", None) or str(error)
                if isinstance(cause, bytes):
                    cause = cause.decode(errors="replace")
                cause = cause.partition("\n")[0]
                raise ServiceError(f"HBase at {self._settings.host}:{self._settings.port}: {cause[:300]}") from None

    def _connect(self) -> Any:
        if self._connection is None:
            timeout = round(self._timeout_seconds * 1000)
            options = {"timeout": timeout, **self._settings.options, "table_prefix": self._site}
            try:
                self._connection = happybase.Connection(self._settings.host, self._settings.port, **options)
            except (TypeError, ValueError) as error:
                raise UsageError(f"setting cluster.hbase.options: {error}") from None
        return self._connection


def _ttl(table: Table, length: Time) -> int:
    """The TTL, in seconds, that keeps a table's rows for `length`. It is for ever in tables that never expire."""
    return min(length // SECOND, _FOR_EVER) if table in _EXPIRING else _FOR_EVER


def _mutations(cells: Cells | None) -> list[Any]:
    if cells is None:
        return [Mutation(isDelete=True, column="d")]
    return [Mutation(column=f"d:{column}", value=value) for column, value in cells.items()]


def _without_family(cells: dict[bytes, bytes]) -> Cells:
    return {column[2:].decode(): value for column, value in cells.items()}
