"""Submitting the topology: to Nimbus over Thrift, or to Storm's LocalCluster."""

import json
import os
import shutil
import subprocess
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from facestream.admin.nimbus import components_of, is_running, kill, nimbus_of, topology_name, warn_of_too_few_slots
from facestream.errors import FacestreamError
from facestream.events.redis_stream import RedisEvents
from facestream.features import FEATURES
from facestream.session.opening import OpenSite, open_site
from facestream.settings import Settings
from facestream.sources.kafka.topics import Topics
from facestream.storm.jar import contents_of_jar, write_jar
from facestream.storm.preparing import prepare_site
from facestream.storm.topology import counting_topology
from facestream.storm.topology_file import load_topology, remember_file, remembered_file
from facestream.times import wall_clock

# Nimbus refuses a request over 1 MB.
_CHUNK_BYTES = 300_000


class Choice(NamedTuple):
    """A topology to run, and the file that it is from. The stock one has none."""

    topology: Any
    file: Path | None
    is_named: bool
    """Whether the user asked for this one, rather than for whichever the site had."""


def prepare(settings: Settings) -> Topics:
    """Make the tables and topics, so that what is wrong with them shows here and not in a worker's log."""
    topics = Topics(settings.require_cluster().kafka, settings.site)
    with _site_of(settings) as site:
        prepare_site(site)
    topics.prepare()
    RedisEvents(settings).close()
    return topics


def choose_topology(settings: Settings, file: Path | None = None, *, stock: bool = False) -> Choice:
    """Give the topology in `file`, or the `stock` one, or else the one that the site was last given."""
    is_named = bool(file or stock)
    if not is_named:
        with _site_of(settings) as site:
            file = remembered_file(site.session.store)
    return Choice(load_topology(file, settings) if file else counting_topology(settings=settings), file, is_named)


def remember(settings: Settings, file: Path | None) -> None:
    """Note which file's topology has been submitted, or None for the stock one."""
    with _site_of(settings) as site:
        remember_file(site.session.store, file)


def submit(settings: Settings, choice: Choice | None = None, *, force: bool, replay: bool) -> None:
    """Submit a topology to Nimbus, by default the site's last. With `replay` it reads from the oldest frame in Kafka.

    If one is already running, `force` replaces it; without that it raises FacestreamError.
    """
    name = topology_name(settings)
    with nimbus_of(settings) as nimbus, TemporaryDirectory() as folder:
        choice = choice or choose_topology(settings)
        topology = choice.topology
        jar = write_jar(Path(folder, "topology.jar"), topology, settings)
        topics = prepare(settings)
        if is_running(nimbus, name):
            if not force:
                raise FacestreamError(f"the topology {name} is already running; --force replaces it")
            if not choice.is_named:
                _refuse_to_drop(components_of(nimbus, name), topology)
            kill(nimbus, name)
        if replay:
            topics.rewind()
        warn_of_too_few_slots(nimbus, topology.config["topology.workers"])
        location = _upload(nimbus, jar)
        nimbus.submitTopology(name, location, json.dumps(topology.config), topology.thrift_topology)
    remember(settings, choice.file)


def stop(settings: Settings) -> None:
    """Kill the site's topology, and wait until it is gone. Raises FacestreamError if it is not running."""
    with nimbus_of(settings) as nimbus:
        name = topology_name(settings)
        if not is_running(nimbus, name):
            raise FacestreamError(f"the topology {name} is not running")
        kill(nimbus, name)


def run_locally(settings: Settings, topology: Any, *, replay: bool) -> None:
    """Run a topology here, in Storm's LocalCluster, until interrupted.

    Raises FacestreamError if Java or Storm is missing, or if LocalCluster ends by itself.
    """
    home = Path(os.environ.get("STORM_HOME", "/nowhere"))
    if not shutil.which("java") or not any(home.glob("lib/storm-server*.jar")):
        raise FacestreamError("LocalCluster needs a JDK (17 or newer), and STORM_HOME naming a Storm 2.x folder")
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
            try:
                status = java.wait()
            finally:
                # After Ctrl-C, Popen would not wait, and Storm would write to the folder while it is being removed.
                java.communicate()
    raise FacestreamError(f"LocalCluster ended with exit status {status}")


def _site_of(settings: Settings) -> closing[OpenSite]:
    return closing(open_site(settings, wall_clock, FEATURES, create=True))


def _refuse_to_drop(running: set[str], topology: Any) -> None:
    """The running topology may be from a file that nobody noted, or that has changed since."""
    if dropped := running - {spec.name for spec in topology.specs}:
        raise FacestreamError(
            f"the running topology has {', '.join(sorted(dropped))}, and the new one would not. "
            "Name the topology's file, or give --stock to do without"
        )


def _upload(nimbus: Any, jar: Path) -> str:
    """Send a jar to Nimbus, and return where Nimbus has put it."""
    location: str = nimbus.beginFileUpload()
    with jar.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            nimbus.uploadChunk(location, chunk)
    nimbus.finishFileUpload(location)
    return location
