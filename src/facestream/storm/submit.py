"""Submitting the topology: to Nimbus over Thrift, or to Storm's LocalCluster."""

import json
import os
import shutil
import subprocess
import time
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from streamparse.thrift import KillOptions

from facestream.admin.nimbus import is_running, nimbus_of, topology_name
from facestream.errors import FacestreamError, ServiceError
from facestream.events.redis_stream import RedisEvents
from facestream.features import FEATURES
from facestream.session.layout import remember_layout
from facestream.session.opening import open_site
from facestream.session.refitting import keep_code_length
from facestream.session.zone import remember_zone
from facestream.settings import Settings
from facestream.sources.kafka.topics import Topics
from facestream.storm.jar import contents_of_jar, write_jar
from facestream.storm.topology import counting_topology
from facestream.times import wall_clock

_KILL_SECONDS = 120
# Nimbus refuses a request over 1 MB.
_CHUNK_BYTES = 300_000


def prepare(settings: Settings) -> Topics:
    """Make the tables and topics, so that what is wrong with them shows here and not in a worker's log."""
    topics = Topics(settings.require_cluster().kafka, settings.site)
    with closing(open_site(settings, wall_clock, FEATURES, create=True)) as site:
        keep_code_length(site.session, site.pinned, site.client)
        site.pinned.remember_pack()
        remember_zone(site.session)
        remember_layout(site.session)
    topics.prepare()
    RedisEvents(settings).close()
    return topics


def submit(settings: Settings, *, force: bool, replay: bool) -> None:
    """Build the site's topology and submit it to Nimbus. With `replay` it reads from the oldest frame in Kafka.

    If one is already running, `force` replaces it; without that it raises FacestreamError.
    """
    topology = counting_topology(settings=settings)
    name = topology_name(settings)
    with nimbus_of(settings) as nimbus, TemporaryDirectory() as folder:
        jar = write_jar(Path(folder, "topology.jar"), topology, settings)
        topics = prepare(settings)
        if is_running(nimbus, name):
            if not force:
                raise FacestreamError(f"the topology {name} is already running; --force replaces it")
            _kill(nimbus, name)
        if replay:
            topics.rewind()
        location = _upload(nimbus, jar)
        nimbus.submitTopology(name, location, json.dumps(topology.config), topology.thrift_topology)


def stop(settings: Settings) -> None:
    """Kill the site's topology, and wait until it is gone. Raises FacestreamError if it is not running."""
    with nimbus_of(settings) as nimbus:
        name = topology_name(settings)
        if not is_running(nimbus, name):
            raise FacestreamError(f"the topology {name} is not running")
        _kill(nimbus, name)


def run_locally(settings: Settings, *, replay: bool) -> None:
    """Run the topology here, in Storm's LocalCluster, until interrupted.

    Raises FacestreamError if Java or Storm is missing, or if LocalCluster ends by itself.
    """
    home = Path(os.environ.get("STORM_HOME", "/nowhere"))
    if not shutil.which("java") or not any(home.glob("lib/storm-server*.jar")):
        raise FacestreamError("LocalCluster needs a JDK (17 or newer), and STORM_HOME naming a Storm 2.x folder")
    topology = counting_topology(settings=settings)
    topics = prepare(settings)
    if replay:
        topics.rewind()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "classes/resources").mkdir(parents=True)
        for name, content in contents_of_jar(topology, settings).items():
            (folder / "classes" / name).write_bytes(content)
        for name in ("RunLocally.java", "log4j2.properties"):
            (folder / name).write_bytes((files("facestream.storm") / name).read_bytes())
        topology.write(str(folder / "topology.thrift"))
        options = [
            f"-Djava.io.tmpdir={folder}",
            f"-Dstorm.log.dir={folder}",
            "-Dlog4j.configurationFile=log4j2.properties",
        ]
        classpath = os.pathsep.join([str(folder / "classes"), str(home.absolute() / "lib/*")])
        arguments = ["RunLocally.java", topology_name(settings), "topology.thrift"]
        (folder / "config.json").write_text(json.dumps(topology.config), encoding="utf-8")
        command = ["java", "-Xmx1g", *options, "-cp", classpath, *arguments, "config.json"]
        # It ends when its standard input closes, so it cannot outlive this process.
        with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=2, start_new_session=True) as java:
            status = java.wait()
    raise FacestreamError(f"LocalCluster ended with exit status {status}")


def _upload(nimbus: Any, jar: Path) -> str:
    """Send a jar to Nimbus, and return where Nimbus has put it."""
    location: str = nimbus.beginFileUpload()
    with jar.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            nimbus.uploadChunk(location, chunk)
    nimbus.finishFileUpload(location)
    return location


def _kill(nimbus: Any, name: str) -> None:
    """Kill a topology, and wait until Nimbus has removed it, so that its name is free."""
    nimbus.killTopologyWithOpts(name, KillOptions(wait_secs=0))
    deadline = time.monotonic() + _KILL_SECONDS
    while is_running(nimbus, name):
        if time.monotonic() > deadline:
            raise ServiceError(f"Nimbus has not removed the topology {name} after {_KILL_SECONDS} s")
        time.sleep(0.5)
