"""Finding the Nimbus that leads, and what is submitted to it."""

import os
import socket
from pathlib import Path

import pytest
import servers
from proxies import Fault

from facestream.admin.nimbus import is_submitted
from facestream.errors import ServiceError, UsageError
from facestream.settings import load_settings
from facestream.storm import submit
from facestream.storm.topology import counting_topology

NIMBUS_PORT = 6627


def settings_with(**storm):
    return load_settings(servers.CONFIG, site="contract", cluster={"storm": storm})


@pytest.fixture
def dead():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unanswered.getsockname()[1]}"


@pytest.fixture
def other_nimbus(proxies):
    return f"127.0.0.1:{proxies.thrift(NIMBUS_PORT, server_is_framed=True)}"


@pytest.mark.cluster
def test_a_large_jar_reaches_the_leader_past_a_dead_nimbus_and_a_standby(proxies, dead, other_nimbus, monkeypatch):
    def as_a_standby(request, forward):
        if not request.matches("get"):
            raise Fault
        return forward()

    proxies.intercept = as_a_standby
    bolt = os.urandom(2 << 20)
    monkeypatch.setattr("facestream.storm.jar._resources_for", lambda *_: {"bolt.py": bolt})
    # The leader refuses this at the very last step, which spares starting the workers.
    settings = settings_with(nimbus=[dead, other_nimbus], options={"topology.workers": 0})
    with pytest.raises(ServiceError, match=f"Nimbus at 127.0.0.1:{NIMBUS_PORT}: Field TOPOLOGY_WORKERS"):
        submit.submit(settings, force=False, replay=False)
    inbox = Path(os.environ["SANDBOX_DIR"], "data/storm/nimbus/inbox")
    assert any(bolt in jar.read_bytes() for jar in inbox.iterdir())


@pytest.mark.cluster
def test_a_lone_nimbus_is_reached_through_a_tunnel(proxies, dead, other_nimbus):
    def named_out_of_reach(request, forward):
        own, unreachable = (port.to_bytes(4) for port in (NIMBUS_PORT, int(dead.partition(":")[2])))
        return forward().replace(own, unreachable)

    proxies.intercept = named_out_of_reach
    assert not is_submitted(settings_with(nimbus=other_nimbus))


@pytest.mark.cluster
def test_a_nimbus_that_knows_no_leader_is_a_fault(proxies, dead, other_nimbus):
    def without_a_leader(request, forward):
        if request.matches("getLeader"):
            raise Fault
        return forward()

    proxies.intercept = without_a_leader
    with pytest.raises(ServiceError, match=f"Nimbus at {dead}.*; Nimbus at {other_nimbus}"):
        is_submitted(settings_with(nimbus=[dead, other_nimbus]))


def test_a_variable_names_one_nimbus_or_several(monkeypatch):
    for given, addresses in (("a:1", ["a:1"]), ('["a:1", "b:2"]', ["a:1", "b:2"])):
        monkeypatch.setenv("FACESTREAM_CLUSTER__STORM__NIMBUS", given)
        assert load_settings().cluster.storm.nimbuses == addresses


@pytest.mark.parametrize("given", ["a", ["a:1", "b"], []])
def test_a_nimbus_needs_its_port(given):
    with pytest.raises(UsageError, match="host:port"):
        settings_with(nimbus=given)


@pytest.mark.parametrize(
    ("given", "sent"),
    [("-Xss1m", "-Xss1m -XX:-HeapDumpOnOutOfMemoryError"), (["-Xss1m"], ["-Xss1m", "-XX:-HeapDumpOnOutOfMemoryError"])],
)
def test_a_users_own_java_options_do_not_bring_heap_dumps_back(given, sent):
    topology = counting_topology(settings=settings_with(options={"topology.worker.childopts": given}))
    assert topology.config["topology.worker.childopts"] == sent
