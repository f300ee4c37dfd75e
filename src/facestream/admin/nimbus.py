"""Reaching the Nimbus that leads. A standby answers questions, but refuses to start or stop a topology."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

from streamparse.thrift import KillOptions, Nimbus
from thriftpy2.protocol import TBinaryProtocolFactory
from thriftpy2.rpc import make_client
from thriftpy2.thrift import TApplicationException, TException
from thriftpy2.transport import TFramedTransportFactory

from facestream.errors import ServiceError
from facestream.settings import Settings

log = logging.getLogger("facestream")

_TIMEOUT_MILLISECONDS = 60_000
_KILL_SECONDS = 120


def topology_name(settings: Settings) -> str:
    return f"facestream_{settings.site}"


def nimbus_of(settings: Settings) -> AbstractContextManager[Any]:
    """Connect, for a `with` block, to the leading Nimbus of the cluster in the settings."""
    return leading_nimbus(settings.require_cluster().storm.nimbuses)


def is_running(nimbus: Any, name: str) -> bool:
    """Whether Nimbus has a topology of this name."""
    return any(topology.name == name for topology in nimbus.getClusterInfo().topologies)


def components_of(nimbus: Any, name: str) -> set[str]:
    """The names of the spouts and bolts of the topology of this name."""
    ids = [topology.id for topology in nimbus.getClusterInfo().topologies if topology.name == name]
    return {component for own in map(nimbus.getUserTopology, ids) for component in (*own.spouts, *own.bolts)}


def is_submitted(settings: Settings) -> bool:
    """Whether the cluster has this site's topology."""
    with nimbus_of(settings) as nimbus:
        return is_running(nimbus, topology_name(settings))


def kill(nimbus: Any, name: str) -> None:
    """Kill a topology, and wait until Nimbus has removed it, so that its name is free."""
    nimbus.killTopologyWithOpts(name, KillOptions(wait_secs=0))
    deadline = time.monotonic() + _KILL_SECONDS
    while is_running(nimbus, name):
        if time.monotonic() > deadline:
            raise ServiceError(f"Nimbus has not removed the topology {name} after {_KILL_SECONDS} s")
        time.sleep(0.5)


def warn_of_too_few_slots(nimbus: Any, workers: int) -> None:
    """Nimbus accepts a topology for which other sites have left no room, and says nothing."""
    cluster = nimbus.getClusterInfo()
    slots = sum(supervisor.num_workers for supervisor in cluster.supervisors)
    # By the topologies, since a supervisor's own count still has the workers of one that has just been killed.
    free = max(slots - sum(topology.num_workers for topology in cluster.topologies), 0)
    if free < workers:
        outcome = "and runs with fewer" if free else "and counts nothing until one is free"
        log.warning(f"Of Storm's {slots} slots, other topologies leave {free}. This asks for {workers}, {outcome}.")


def workers_of(nimbus: Any, name: str) -> int:
    """How many slots the topology of this name has been given."""
    return sum(topology.num_workers for topology in nimbus.getClusterInfo().topologies if topology.name == name)


@contextmanager
def leading_nimbus(addresses: Sequence[str]) -> Iterator[Any]:
    """Give the block a client of the leader, as named by the first of these addresses that knows it.

    Raises ServiceError if none does, or if a call within the block fails.
    """
    with _client(_find_leader(addresses)) as client:
        yield client


def _find_leader(addresses: Sequence[str]) -> str:
    failures = []
    for address in addresses:
        try:
            return _leader_known_to(address)
        except ServiceError as error:
            failures.append(str(error))
    raise ServiceError("; ".join(failures))


def _leader_known_to(address: str) -> str:
    with _client(address) as client:
        try:
            leader = client.getLeader()
        except TApplicationException:
            raise ServiceError(f"Nimbus at {address} knows no leader") from None
        named = f"{leader.host}:{leader.port}"
        try:
            with _client(named):
                return named
        except ServiceError:
            # Through a tunnel, the name that a Nimbus gives itself leads nowhere. If it is the only one, it leads.
            if len(client.getClusterInfo().nimbuses) > 1:
                raise
            return address


@contextmanager
def _client(address: str) -> Iterator[Any]:
    host, _, port = address.rpartition(":")
    framing = {"proto_factory": TBinaryProtocolFactory(), "trans_factory": TFramedTransportFactory()}
    try:
        with closing(make_client(Nimbus, host, int(port), timeout=_TIMEOUT_MILLISECONDS, **framing)) as client:
            yield client
    except (TException, TimeoutError, ConnectionError) as error:
        cause = getattr(error, "msg", None) or getattr(error, "message", None) or type(error).__name__
        raise ServiceError(f"Nimbus at {address}: {cause}") from None
