"""A site on a cluster: its tables, crops, topics, keys and topology."""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from facestream.admin.nimbus import is_running, is_submitted, kill, nimbus_of, topology_name
from facestream.errors import ServiceError
from facestream.events.redis_stream import RedisEvents
from facestream.provisioning.files import delete_if_empty
from facestream.provisioning.names import is_site_name
from facestream.provisioning.place import InUseError, Place
from facestream.settings import Settings
from facestream.sources.kafka.topics import Topics
from facestream.store.contract import BeingRemovedError, Store
from facestream.store.hbase.documents import document_key, put_documents
from facestream.store.hbase.leases import try_lease
from facestream.store.hbase.presence import LASTS_SECONDS, present_processes
from facestream.store.hbase.segments import Segments
from facestream.store.hbase.store import BEING_REMOVED, FORMAT, HBaseStore
from facestream.store.hbase.tables import Table, Tables
from facestream.store.sqlite.store import holds_store
from facestream.times import Clock

_ROLES = ("counter", "job counter", "writer")
# A killed topology's workers take some seconds to end, and their roles some more to run out.
_ENDING_SECONDS = 90
_POLL_SECONDS = 0.5
_IF_KILLED = f"One that was killed counts for {LASTS_SECONDS} s more"


class ClusterPlace(Place):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        cluster = settings.require_cluster()
        self._tables = Tables(cluster.hbase, settings.site)
        self._segments = Segments(cluster.hdfs, settings.site)
        self._topics = Topics(cluster.kafka, settings.site)
        self._roles = ExitStack()

    def close(self) -> None:
        self._tables.close()

    def site_names(self) -> list[str]:
        return list(filter(is_site_name, self._tables.sites()))

    def format_version(self) -> int | None:
        if self._is_being_removed():
            raise BeingRemovedError(self.settings.site)
        pinned = self._document(FORMAT) if self._has_all_tables() else None
        return int(pinned["version"]) if pinned else None

    @contextmanager
    def adding(self) -> Iterator[None]:
        # First, so that a site which exists has its topics. Those of one that exists are left as it has shaped them.
        if self.format_version() is None:
            self._topics.prepare()
        yield

    def parts(self) -> list[str]:
        """It asks every server, so one that is away is noticed before anything is deleted."""
        site = self.settings.site
        with closing(RedisEvents(self.settings)) as redis:
            keys = redis.keys()
        found = {
            "Storm": [topology_name(self.settings)] if is_submitted(self.settings) else [],
            "HBase": [f"{site}_{table}" for table in self._tables.existing()],
            "HDFS": [self._segments.folder] if self._segments.has_folders() else [],
            "Kafka": self._topics.existing(),
            "Redis": keys,
        }
        return [f"in {server}: {', '.join(names)}" for server, names in found.items() if names]

    def refuse_if_in_use(self) -> None:
        self._refuse_if_served()
        if not is_submitted(self.settings):
            with self._roles:
                self._take_roles(patience=0)

    @contextmanager
    def shut(self) -> Iterator[None]:
        self._refuse_if_served()
        with nimbus_of(self.settings) as nimbus:
            has_topology = is_running(nimbus, topology_name(self.settings))
            if has_topology:
                kill(nimbus, topology_name(self.settings))
        with self._roles:
            self._take_roles(_ENDING_SECONDS if has_topology else 0)
            self._refuse_if_served()
            yield

    def delete(self) -> list[str]:
        if self._is_whole():
            put_documents(self._tables, {BEING_REMOVED: True})
        # Nobody can open the site now, and the roles' table is about to go.
        self._roles.close()
        # The tables go first, since nobody writes to the other servers without them.
        for table in Table:
            if table is not Table.DOCUMENTS:
                self._tables.drop(table)
        self._topics.delete()
        with closing(RedisEvents(self.settings)) as redis:
            redis.delete_keys()
        left = [f"{self._segments.folder}/{name} in HDFS" for name in self._segments.drop_all()]
        home = self.settings.data / self.settings.site
        # A store there is another site, of the same name.
        if not holds_store(home):
            left += delete_if_empty(home)
        # Last, since it keeps the site on the list, and says that it is being removed.
        self._tables.drop(Table.DOCUMENTS)
        if self._tables.existing():
            raise ServiceError(f"something has made tables for {self.settings.site} again; stop it, and remove again")
        return left

    def _open_store(self, horizon: Clock) -> Store:
        return HBaseStore(self.settings, self.settings.require_cluster(), horizon, create=False)

    def _document(self, address: tuple[str, str]) -> Any:
        return json.loads(self._tables.row(Table.DOCUMENTS, document_key(*address)).get("body", b"null"))

    def _has_all_tables(self) -> bool:
        return self._tables.existing() == list(Table)

    def _is_being_removed(self) -> bool:
        existing = self._tables.existing()
        if Table.DOCUMENTS not in existing:
            return False
        if self._tables.is_enabled(Table.DOCUMENTS):
            return bool(self._document(BEING_REMOVED))
        # A table is also disabled for a moment while it is made, but then it has the others beside it.
        return existing == [Table.DOCUMENTS]

    def _is_whole(self) -> bool:
        """Whether anybody could open the site."""
        return self._has_all_tables() and all(map(self._tables.is_enabled, Table)) and not self._is_being_removed()

    def _refuse_if_served(self) -> None:
        if self._is_whole() and (processes := present_processes(self._tables)):
            cause = f"stop its serve and its task workers ({', '.join(processes)}). {_IF_KILLED}"
            raise InUseError(self.settings.site, cause=cause)

    def _take_roles(self, patience: float) -> None:
        """Hold the roles of everyone who counts or writes, waiting for up to `patience` seconds."""
        deadline = time.monotonic() + patience
        for role in _ROLES if self._is_whole() else ():
            while not self._roles.enter_context(try_lease(self._tables, role)):
                if time.monotonic() >= deadline:
                    raise InUseError(self.settings.site, cause=f"stop the run or job that counts into it. {_IF_KILLED}")
                time.sleep(_POLL_SECONDS)
