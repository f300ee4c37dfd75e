"""The other ways to start the topology, and users' own code in it."""

import base64
import json
import logging
import os
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import redis
import servers
from manual import block_with
from running import ROOT, ClusterSite, walking
from serving import eventually

import facestream.storm.base
from facestream import Producer
from facestream.settings import load_settings
from facestream.storm.submit import choose_topology

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("small_topology")]
NOON = datetime(2025, 3, 3, 12, tzinfo=UTC)


def sparse_submit(site, folder, *options):
    command = ["sparse", "submit", "--override_name", f"facestream_{site.name}", *options]
    environment = site.environment | {"LEIN_ROOT": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(command, cwd=ROOT / folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_sparse_submit_reaches_nimbus(tmp_path, models):
    site = ClusterSite("own", tmp_path, models)
    sparse_submit(site, "topologies", "--inactive")
    assert choose_topology(load_settings(site.config)).file is None
    assert "Stopped the topology facestream_own" in site("submit", "--stop").stderr


def test_the_extended_example_gets_events_in_a_users_own_bolt(tmp_path, models, faces):
    site = ClusterSite("own", tmp_path, models)
    sparse_submit(site, "topologies/extended")
    try:
        site.send(m for n in range(5) for m in walking("gate", faces["s5"][n], NOON + timedelta(hours=n), seconds=1))
        flagged = eventually(lambda: redis.Redis().smembers("facestream:own:flagged"))
        assert choose_topology(load_settings(site.config)).file == ROOT / "topologies/extended/specs/flag_alerts.py"
    finally:
        site("submit", "--stop")
    assert flagged == {site.report()[0]["person"].encode()}


def test_localcluster_counts_with_the_manuals_decoder(tmp_path, models, faces, monkeypatch):
    (tmp_path / "hall_format.py").write_text(block_with("def decode") + '\nprint("a stray line")\n')
    monkeypatch.chdir(tmp_path)
    # As for the sandbox's servers: this JVM is gone before its optimising compiler has paid for itself.
    monkeypatch.setenv("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1")
    site = ClusterSite("local", tmp_path, models, f'servers = ["{servers.KAFKA}"]\ndecoder = "hall_format:decode"')
    local = site.start("submit", "--local")
    try:
        while "is running" not in (line := local.stderr.readline()):
            assert line
        for n in range(2):
            for key, jpeg, ((_, time),) in walking("gate", faces["s6"][n], NOON + timedelta(hours=n), seconds=0.2):
                milliseconds = datetime.fromisoformat(time.decode()).timestamp() * 1000
                body = {"device": key.decode(), "ms": milliseconds, "image": base64.b64encode(jpeg).decode()}
                site.send([(key, json.dumps(body).encode(), [])])
        # Ours are in the standard format, whatever the decoder.
        with Producer(config=site.config) as producer:
            ((_, jpeg, _), *_) = walking("gate", faces["s6"][2], NOON)
            producer.send("gate", NOON + timedelta(hours=2), jpeg)
        site.drain()
    finally:
        local.terminate()
        _, said = local.communicate()
    assert (site.visits(), local.returncode) == ([3], 0), said


def test_the_compiled_serializer_is_made_from_its_source(tmp_path):
    source = Path(facestream.storm.base.__file__).with_name("DiscreetSerializer.java")
    libraries = f"{os.environ['STORM_HOME']}/lib/*"
    subprocess.run(["javac", "--release", "8", "-proc:none", "-cp", libraries, "-d", tmp_path, source], check=True)
    assert (tmp_path / "DiscreetSerializer.class").read_bytes() == source.with_suffix(".class").read_bytes()


def test_pystorm_logs_no_tuple_that_it_fails_to_send(caplog):
    logging.getLogger("pystorm.serializers.serializer").error("Failed to send message: %r", {"tuple": ["/9j/"]})
    assert caplog.messages == ["Failed to send message: '[left out]'"]
