"""Choosing the server and the version for each call, and moving on from a server that fails."""

import socket
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from facestream.errors import ServiceError
from facestream.inference.remote.connection import Address
from facestream.inference.remote.errors import PoolAwayError, WrongPoolError
from facestream.inference.remote.server import CallFailedError, Server, ServerStatus
from facestream.inference.remote.tensors import Role, Tensors, fingerprint_of
from facestream.settings.pool import host_and_port
from facestream.vision.models import Remote
from facestream.vision.pack import Pack

# How long a new server or version can go unnoticed.
_SURVEY_SECONDS = 2
_OUTAGE_SURVEY_SECONDS = 0.5
_TRIES_A_SERVER = 3
_POLL_SECONDS = 0.005


class Placement:
    """A pool's servers, as one process sees them. Threads can share it."""

    def __init__(self, pack: Pack, remote: Remote) -> None:
        self._pack = pack
        self._settings = remote.settings
        self._fingerprint = fingerprint_of(pack, remote.digest)
        self._servers: dict[Address, Server] = {}
        self._addresses: dict[str, list[Address]] = {name: [] for name in self._settings.servers}
        self._surveyed = float("-inf")
        self._found_any = False
        """Whether the last survey did."""
        self._had_pack = False
        self._newest_wanted = 0
        self._surveying = threading.Lock()
        self._resolver = ThreadPoolExecutor(1, thread_name_prefix="pool-names")
        self._resolving = self._resolver.submit(self._resolve)

    def call(self, role: Role, inputs: Tensors, wanted: int | None) -> Tensors:
        """Run a model on the least loaded server that has the version `wanted`, or else the newest version.

        Raises `PoolAwayError` if no server can be used now, and `WrongPoolError` if none ever had the pack.
        """
        tries = 0
        while True:
            version, servers = self._choose(wanted)
            now = time.monotonic()
            server = min(servers, key=lambda server: server.slowness[role].at(now))
            try:
                return server.call(role, version, inputs)
            except CallFailedError as failure:
                tries += 1
                if tries < _TRIES_A_SERVER * len(self._servers):
                    continue
                message = f"the pool's servers keep failing a call to the {role}; {server.status.server}: {failure}"
                raise (PoolAwayError if failure.is_away else ServiceError)(message) from None

    def version_for(self, wanted: int | None) -> int:
        """Give `wanted` while any server has it, and otherwise the newest version. Raises as `call` does."""
        version, _ = self._choose(wanted)
        return version

    def statuses(self) -> list[ServerStatus]:
        """Check every server now, and give how each is."""
        with self._surveying:
            for check in self._start_survey().values():
                check.join()
        return self._last_statuses()

    def _choose(self, wanted: int | None) -> tuple[int, list[Server]]:
        self._survey_if_due(wanted)
        ready = {server: server.status.versions for server in self._servers.values()}
        versions = {version for own in ready.values() for version in own}
        if not versions:
            raise self._no_server()
        version = wanted if wanted in versions else max(versions)
        assert version is not None
        return version, [server for server, own in ready.items() if version in own]

    def _survey_if_due(self, wanted: int | None) -> None:
        with self._surveying:
            trusted = self._usable()
            # Whoever chose the version may have seen it before this process has.
            is_news = wanted is not None and wanted > self._newest_wanted
            self._newest_wanted = max(self._newest_wanted, wanted or 0)
            age = time.monotonic() - self._surveyed
            if trusted and not is_news and age < _SURVEY_SECONDS:
                return
            # Otherwise each caller in the queue would wait for a silent server in turn.
            if not trusted and not self._found_any and age < _OUTAGE_SURVEY_SECONDS:
                return
            self._survey()
            # One lost answer is no outage.
            if trusted and not self._usable():
                self._survey()

    def _survey(self) -> None:
        """Check every server. Nobody waits for one that has failed before, while another can be used."""
        is_first = not self._servers
        trusted = self._usable()
        checks = self._start_survey()
        for server, check in checks.items():
            if is_first or server in trusted:
                check.join()
        while not self._usable() and any(check.is_alive() for check in checks.values()):
            time.sleep(_POLL_SECONDS)
        self._surveyed = time.monotonic()
        self._found_any = bool(self._usable())
        self._had_pack |= self._found_any

    def _start_survey(self) -> dict[Server, threading.Thread]:
        # A slow name server holds up no call.
        if not self._usable():
            self._resolving.result()
        addresses = {(own.ip, own.port): own for of_name in self._addresses.values() for own in of_name}
        self._servers = {
            address: self._servers.get(address) or Server(address, self._settings, self._pack, self._fingerprint)
            for address in addresses.values()
        }
        if self._resolving.done():
            self._resolving = self._resolver.submit(self._resolve)
        return {server: server.start_check() for server in self._servers.values()}

    def _resolve(self) -> None:
        # A name keeps its last addresses while it cannot be looked up, since its servers may be well.
        self._addresses = {name: addresses_of(name) or known for name, known in self._addresses.items()}

    def _usable(self) -> list[Server]:
        return [server for server in self._servers.values() if server.status.versions]

    def _last_statuses(self) -> list[ServerStatus]:
        unknown = [name for name, addresses in self._addresses.items() if not addresses]
        known = [server.status for server in self._servers.values()]
        return known + [ServerStatus(name, problem="no address is known for that name") for name in unknown]

    def _no_server(self) -> PoolAwayError | WrongPoolError:
        statuses = self._last_statuses()
        # A server that is being stopped or started also answers without its models.
        has_served = self._had_pack or self._newest_wanted
        if all(status.lacks_pack for status in statuses) and not has_served:
            advice = "'facestream pool export' writes the site's pack for them"
            return WrongPoolError(f"no server of the pool has the pack ({_listed(statuses)}); {advice}", "wrong_pool")
        return PoolAwayError(f"no server of the pool can be used ({_listed(statuses)})", "pool_away")


@cache
def placement_for(pack: Pack, remote: Remote) -> Placement:
    """Give this process's placement for a pack, which keeps its connections."""
    return Placement(pack, remote)


def addresses_of(server: str) -> list[Address]:
    """Give the addresses of a `host:port`, or none if it cannot be looked up."""
    host, port = host_and_port(server)
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    # A host with addresses of both kinds is still one server.
    of_one_kind = [own for own in found if own[0] == socket.AF_INET] or found
    return sorted({Address(host, str(own[4][0]), port) for own in of_one_kind})


def _listed(statuses: Iterable[ServerStatus]) -> str:
    return "; ".join(f"{status.server}: {status.problem}" for status in statuses)
