"""The SQLite file: its tables, its format version and its connection."""

import json
import os
import shutil
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from facestream.errors import DamagedError, DiskFullError, FacestreamError
from facestream.store.contract import FORMAT_VERSION, check_format
from facestream.store.sqlite.crop_files import open_private
from facestream.times import DAY

APPLICATION_ID = int.from_bytes(b"face")
# Its one row holds the whole of the last commit, of which `commits` has only the summary.
_LAST_COMMIT = "CREATE TABLE IF NOT EXISTS last_commit (only INTEGER PRIMARY KEY, entry TEXT NOT NULL)"
DOCUMENTS = "CREATE TABLE IF NOT EXISTS documents (kind TEXT, key TEXT, body TEXT NOT NULL, PRIMARY KEY (kind, key))"
# Rows are appended, and are then overwritten where they lie, so that no split of a page leaves a copy of one.
_TEMPLATES = """CREATE TABLE IF NOT EXISTS templates (
    sighting INTEGER NOT NULL UNIQUE,
    person TEXT NOT NULL, space TEXT NOT NULL, oldest INTEGER NOT NULL, vector BLOB NOT NULL)"""
_FROM_FORMAT_3 = (
    # Under a new name, so that a process of the earlier release which is still running cannot commit.
    "ALTER TABLE journal RENAME TO commits",
    _LAST_COMMIT,
    "INSERT INTO last_commit SELECT 1, entry FROM commits ORDER BY number DESC LIMIT 1",
    "PRAGMA user_version = 4",
)
_SCHEMA = f"""
BEGIN IMMEDIATE;
-- A row with no person is evidence that no commit names yet.
CREATE TABLE IF NOT EXISTS sightings (
    id INTEGER NOT NULL UNIQUE, source TEXT NOT NULL, camera TEXT NOT NULL,
    start INTEGER NOT NULL, end INTEGER NOT NULL, box BLOB NOT NULL, first_box BLOB NOT NULL, last_box BLOB NOT NULL,
    quality REAL NOT NULL, feature BLOB NOT NULL, stored INTEGER NOT NULL,
    person TEXT, reason TEXT, score REAL, threshold REAL, indexed INTEGER NOT NULL DEFAULT 0,
    crop_offset INTEGER NOT NULL, crop_length INTEGER NOT NULL);
CREATE INDEX IF NOT EXISTS sightings_by_person ON sightings (person, start, end, camera, stored);
CREATE INDEX IF NOT EXISTS sightings_by_end ON sightings (end);
CREATE INDEX IF NOT EXISTS sightings_by_storing ON sightings (stored);
CREATE INDEX IF NOT EXISTS sightings_by_crop ON sightings (stored / {DAY}, crop_offset);
CREATE TABLE IF NOT EXISTS codes (
    sighting INTEGER NOT NULL UNIQUE, day INTEGER NOT NULL, space TEXT NOT NULL, code BLOB NOT NULL,
    live INTEGER NOT NULL DEFAULT 0, slot INTEGER);
CREATE INDEX IF NOT EXISTS codes_by_day ON codes (live, day);
CREATE INDEX IF NOT EXISTS codes_unpublished ON codes (sighting) WHERE slot IS NULL;
CREATE TABLE IF NOT EXISTS code_days (
    day INTEGER, space TEXT, count INTEGER NOT NULL, width INTEGER NOT NULL, PRIMARY KEY (day, space));
CREATE TABLE IF NOT EXISTS people (person TEXT PRIMARY KEY, visits INTEGER NOT NULL, first_seen INTEGER NOT NULL)
    WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS people_by_rank ON people (visits DESC, first_seen);
CREATE TABLE IF NOT EXISTS tallies (
    quarter INTEGER, camera TEXT, visits INTEGER NOT NULL, PRIMARY KEY (quarter, camera)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS summary (gap INTEGER NOT NULL, people INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS commits (
    number INTEGER PRIMARY KEY, entry TEXT NOT NULL, applied INTEGER NOT NULL DEFAULT 0);
CREATE INDEX IF NOT EXISTS journal_unapplied ON commits (number) WHERE NOT applied;
{_LAST_COMMIT};
CREATE TABLE IF NOT EXISTS receipts (source TEXT, start INTEGER, end INTEGER NOT NULL, PRIMARY KEY (source, start))
    WITHOUT ROWID;
{DOCUMENTS};
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
# A store of format 3 lacks these until it is opened. The crops that it has by then are checked by their shape,
# and its files of codes are rebuilt.
_CHECKS = (
    "ALTER TABLE sightings ADD COLUMN crop_check INTEGER",
    "CREATE TABLE code_sums (day INTEGER, space TEXT, sum INTEGER NOT NULL, PRIMARY KEY (day, space))",
    "CREATE TABLE owed_scrubs (day INTEGER PRIMARY KEY)",
)
# A sighting's row says which model made its feature. During a repack it has a second one here.
_STAGING = (
    "ALTER TABLE sightings ADD COLUMN model TEXT NOT NULL DEFAULT ''",
    "CREATE TABLE staged_features (sighting INTEGER NOT NULL UNIQUE, model TEXT NOT NULL, feature BLOB NOT NULL)",
)
_BUSY_SECONDS = 60
# Enough for the inner pages of the indexes among millions, and for all that a busy commit changes.
_CACHE_KB = 32_000
_SMALLEST_PAGE = 4096
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_CORRUPT_INDEX, sqlite3.SQLITE_NOTADB)
LISTED = "IN (SELECT value FROM json_each(?))"


def listed(values: Collection[object]) -> str:
    """The value for LISTED."""
    return json.dumps(list(values))


class Database:
    def __init__(self, path: Path, *, is_new: bool) -> None:
        """Only one that `is_new` may be missing or empty."""
        self._path = path
        if not is_new:
            self._check_length()
        # SQLite gives its other files the permissions of this one. Closing a descriptor of a database
        # that this process has open would drop its locks, so an existing file is not touched.
        if not path.exists():
            os.close(open_private(path, os.O_CREAT | os.O_RDWR))
        with self._explained():
            self._connection = sqlite3.connect(
                path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare(is_new)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def rows(self, query: str, *values: object) -> Iterator[Any]:
        with self._explained():
            for row in self._connection.execute(query, values):  # noqa: UP028 (yield from would close the cursor)
                yield row

    def value(self, query: str, *values: object) -> Any:
        rows = list(self.rows(query, *values))
        return rows[0][0] if rows else None

    def change(self, statement: str, rows: Iterable[Sequence[object]] = ((),)) -> int:
        with self._explained():
            return self._connection.executemany(statement, rows).rowcount

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def copy_to(self, path: Path) -> None:
        """As it is at one moment."""
        with closing(Database(path, is_new=True)) as copy, copy._explained():
            # Or every page would be written twice. The copy gets its mode back with the original's first page.
            copy.value("PRAGMA journal_mode = DELETE")
            self._connection.backup(copy._connection)

    @contextmanager
    def beside(self, path: Path) -> Iterator[None]:
        """For the block, that database's tables are under `other`."""
        self.value("ATTACH ? AS other", str(path))
        try:
            yield
        finally:
            self.value("DETACH other")

    def size(self) -> int:
        """The bytes of the pages in use. The file itself never shrinks, but its free pages are used again."""
        query = "SELECT (page_count - freelist_count) * page_size FROM "
        return int(self.value(query + "pragma_page_count, pragma_freelist_count, pragma_page_size"))

    def format_version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def upgrade(self) -> None:
        with self.transaction():
            if self.format_version() == 3:
                for statement in _FROM_FORMAT_3:
                    self._connection.execute(statement)

    def flush_log(self) -> bool:
        """Empty the write-ahead log, which keeps old copies of pages. False while a reader needs them."""
        self.value("PRAGMA busy_timeout = 200")
        try:
            return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self.value(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    def faults(self, thorough: bool) -> list[str]:
        verdict = self.value(f"PRAGMA quick_check({1 if thorough else 'documents'})")
        return [] if verdict == "ok" else [str(self.damage(verdict.splitlines()[-1]))]

    def damage(self, cause: str) -> DamagedError:
        return DamagedError(
            f"{self._path} is damaged ({cause}). Restore {self._path.parent} from a backup, "
            "or move it away to begin afresh."
        )

    def _check_length(self) -> None:
        """Before SQLite sees it, which would take an empty file for a new one, and read a cut page as zeros."""
        if not self._path.exists():
            raise self.damage("it is missing")
        if not (length := self._path.stat().st_size):
            raise self.damage("it is empty")
        # A full disk can leave part of a page, which the log then still holds.
        if length % _SMALLEST_PAGE and not Path(f"{self._path}-wal").exists():
            raise self.damage("it is cut short")

    def _prepare(self, is_new: bool) -> None:
        with self._explained():
            if not self.value("SELECT count(*) FROM sqlite_master"):
                if not is_new:
                    raise self.damage("it holds no tables")
                self.value("PRAGMA journal_mode = WAL")
                self._connection.executescript(_SCHEMA)
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise FacestreamError(f"{self._path} is not a facestream store")
        check_format(self._path, self.format_version())
        for pragma in (
            "synchronous = FULL",
            "secure_delete = ON",
            "cell_size_check = ON",
            f"cache_size = -{_CACHE_KB}",
        ):
            self.value(f"PRAGMA {pragma}")
        # It is only a cache, so any store that lacks it can begin one.
        self.value(_TEMPLATES)
        self._add_unless_present("owed_scrubs", _CHECKS)
        self._add_unless_present("staged_features", _STAGING)

    def _add_unless_present(self, table: str, statements: Sequence[str]) -> None:
        if not self._has(table):
            with self.transaction():
                # Another process may have been first.
                for statement in () if self._has(table) else statements:
                    self._connection.execute(statement)

    def _has(self, table: str) -> bool:
        return bool(self.value("SELECT 1 FROM sqlite_master WHERE name = ?", table))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if not shutil.disk_usage(self._path.parent).free or "disk is full" in str(error):
                raise DiskFullError(self._path.parent) from error
            if getattr(error, "sqlite_errorcode", None) in _DAMAGE_CODES:
                raise self.damage(str(error)) from error
            raise FacestreamError(f"the store {self._path}: {error}") from error
