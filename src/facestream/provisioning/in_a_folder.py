"""A site on one machine: a folder within the data folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from facestream.errors import DamagedError, FacestreamError
from facestream.provisioning.files import delete_if_empty, delete_named, with_logs
from facestream.provisioning.names import is_site_name
from facestream.provisioning.place import InUseError, Place
from facestream.store.contract import BeingRemovedError, Store
from facestream.store.sqlite.crop_files import CROP_FILES
from facestream.store.sqlite.database import APPLICATION_ID
from facestream.store.sqlite.store import DATABASE_NAME, SqliteStore
from facestream.tasks.presence import locked
from facestream.times import Clock

_CROPS = "crops"
_ADDING = "add.lock"
_BEING_REMOVED = "being-removed"
"""Once the database has gone, this file shows that the rest is a site's."""
_BESIDE_THE_DATABASE = ("codes", "writer.lock", "run.lock", "job.lock", _ADDING, _CROPS)
# Long enough for a short command that happens to be reading.
_PATIENCE_SECONDS = 1


class FolderPlace(Place):
    _is_shut = False
    """Whether `shut` found a site here. While it holds the database, that cannot be asked again."""

    @property
    def _home(self) -> Path:
        return self.settings.data / self.settings.site

    def site_names(self) -> list[str]:
        data = self.settings.data
        folders = sorted(data.iterdir()) if data.exists() else []
        return [folder.name for folder in folders if is_site_name(folder.name) and _may_be_a_site(folder)]

    def format_version(self) -> int | None:
        database = self._home / DATABASE_NAME
        if not database.exists():
            if (self._home / _BEING_REMOVED).exists():
                raise BeingRemovedError(self.settings.site)
            if _has_crop_files(self._home):
                raise DamagedError(f"{database} is missing")
            return None
        try:
            application, version = _header_of(database)
        except sqlite3.DatabaseError as error:
            raise DamagedError(f"{database} cannot be read: {error}") from None
        if application not in (0, APPLICATION_ID):
            raise FacestreamError(f"{database} is not a facestream store")
        return version or None

    @contextmanager
    def adding(self) -> Iterator[None]:
        """Callers take turns, since SQLite refuses one of two that make the same database."""
        for folder in (self.settings.data, self._home):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self._home / _ADDING):
            yield

    def parts(self) -> list[str]:
        return [f"the store in {self._home}"] if _is_a_site(self._home) else []

    def refuse_if_in_use(self) -> None:
        with self.shut():
            pass

    @contextmanager
    def shut(self) -> Iterator[None]:
        """Whoever has the store open holds a lock on its database, and so this takes the whole file."""
        with ExitStack() as holding:
            self._is_shut = _is_a_site(self._home)
            if self._is_shut:
                try:
                    connection = holding.enter_context(_connect(self._home / DATABASE_NAME, _PATIENCE_SECONDS))
                    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
                    connection.execute("BEGIN EXCLUSIVE")
                except sqlite3.DatabaseError as error:
                    # Any other fault is that of a damaged or missing database, which nobody can be using.
                    if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                        cause = "stop its run, serve and task workers, and any program that has it open"
                        raise InUseError(self.settings.site, cause=cause) from None
            yield

    def delete(self) -> list[str]:
        if self._is_shut:
            (self._home / _BEING_REMOVED).touch(0o600)
            delete_named(self._home, [*with_logs(DATABASE_NAME), *_BESIDE_THE_DATABASE, _BEING_REMOVED])
        return delete_if_empty(self._home)

    def _open_store(self, horizon: Clock) -> Store:
        return SqliteStore(self._home, horizon, self.settings.visit_gap)


def _may_be_a_site(folder: Path) -> bool:
    """One that is closed to this user may be."""
    try:
        return _is_a_site(folder)
    except PermissionError:
        return True


def _is_a_site(folder: Path) -> bool:
    """A folder named crops is no proof by itself, and nor is a database that another program made."""
    database = folder / DATABASE_NAME
    if not database.is_file():
        return (folder / _BEING_REMOVED).is_file() or _has_crop_files(folder)
    with suppress(sqlite3.DatabaseError):
        application, _ = _header_of(database)
        if application:
            return application == APPLICATION_ID
    return (folder / _CROPS).is_dir() or (folder / _ADDING).is_file()


def _has_crop_files(folder: Path) -> bool:
    return any((folder / _CROPS).glob(CROP_FILES))


def _header_of(database: Path) -> tuple[int, int]:
    """Which application's it is, and its version."""
    with _connect(database, _PATIENCE_SECONDS) as connection:
        query = "SELECT application_id, user_version FROM pragma_application_id, pragma_user_version"
        application, version = connection.execute(query).fetchone()
    return application, version


def _connect(database: Path, patience: float) -> closing[sqlite3.Connection]:
    """It makes no database where there is none."""
    return closing(sqlite3.connect(f"{database.as_uri()}?mode=rw", patience, isolation_level=None, uri=True))
