"""Where a site is kept: a folder, or a cluster's servers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from facestream.documents.retention import RETENTION_DAYS
from facestream.errors import FacestreamError, NotFoundError, RefusedError
from facestream.session.horizon import Horizon
from facestream.session.layout import with_remembered_layout
from facestream.session.session import Session, local_actor
from facestream.session.upgrading import UPGRADING_FROM
from facestream.settings import Settings
from facestream.store.contract import FORMAT_VERSION, Store, check_format
from facestream.times import Clock, wall_clock


class InUseError(RefusedError):
    def __init__(self, site: str, *, cause: str) -> None:
        super().__init__(f"the site {site} is in use, so nothing was removed: {cause}")


def no_site(settings: Settings) -> NotFoundError:
    where = f"on HBase at {settings.cluster.hbase.host}" if settings.cluster else f"in {settings.data}"
    return NotFoundError(f"there is no site {settings.site} {where}; 'facestream site list' names them")


class Place(ABC):
    """One site's place, whether or not the site is there. Close it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def close(self) -> None:  # noqa: B027 (a folder has nothing to close)
        """Let go of the servers."""

    @abstractmethod
    def site_names(self) -> list[str]:
        """The names of all the sites that are kept beside this one, in order."""

    @abstractmethod
    def format_version(self) -> int | None:
        """That of the site's store, or None if there is none yet. Raises if it is damaged or partly removed."""

    @abstractmethod
    def adding(self) -> AbstractContextManager[None]:
        """For a block that makes the store: see to whatever else a new site needs."""

    @abstractmethod
    def parts(self) -> list[str]:
        """Describe what is kept here of the site, which is nothing if it does not exist."""

    @abstractmethod
    def refuse_if_in_use(self) -> None:
        """Raise InUseError if something runs on the site that `shut` cannot stop."""

    @abstractmethod
    def shut(self) -> AbstractContextManager[None]:
        """Stop what can be stopped, and let no count start during the block. Raises InUseError."""

    @abstractmethod
    def delete(self) -> list[str]:
        """Within `shut`, delete all the parts. Returns the paths that were left, since they are not the site's.

        If it is cut off, the site is still listed, and another call does the rest.
        """

    @abstractmethod
    def _open_store(self, horizon: Clock) -> Store: ...

    @contextmanager
    def looking(self) -> Iterator[Session]:
        """Open the site without changing it: no upgrade, no sweep, and no setting is taken over.

        Raises FacestreamError if it cannot be read like that.
        """
        version = self.format_version()
        unfinished = FacestreamError(
            f"it is not wholly made; 'facestream site add {self.settings.site} --exist-ok' finishes that"
        )
        if version is None:
            raise unfinished
        check_format("it", version)
        earlier = FacestreamError("it is in an earlier format, until a command with its own settings upgrades it")
        if version < FORMAT_VERSION:
            raise earlier
        horizon = Horizon(wall_clock)
        with closing(self._open_store(horizon)) as store:
            if UPGRADING_FROM.get(store) is not None:
                raise earlier
            if RETENTION_DAYS.get(store) is None:
                raise unfinished
            horizon.follow(store, None)
            store.catch_up()
            yield with_remembered_layout(Session(store, self.settings, wall_clock, local_actor()))
