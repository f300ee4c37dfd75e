"""The counting topology, for `facestream submit` and for users who add bolts of their own."""

import shutil
import sysconfig
from collections.abc import Callable, Mapping
from typing import Any

from streamparse import Grouping, Topology

from facestream.settings import Settings, load_settings
from facestream.settings.cluster import StormSettings
from facestream.storm.base import Bolt
from facestream.storm.jar import SERIALIZER
from facestream.storm.publishing import EventsBolt
from facestream.storm.stages import DetectBolt, EmbedBolt, FrameSpout, HashBolt, SearchBolt
from facestream.storm.submitted_settings import LAUNCHED_WITH
from facestream.storm.writing import WriterBolt

__all__ = ["Bolt", "counting_topology"]

_LAUNCHER = "facestream-component"
_TICKING = {"topology.tick.tuple.freq.secs": 1}
_JAVA_OPTIONS = "topology.worker.childopts"


def counting_topology(
    extend: Callable[[Mapping[str, Any]], Mapping[str, Any]] | None = None, settings: Settings | None = None
) -> Any:
    """Give the topology as a streamparse `Topology` class.

    `extend` takes its components' specs by name, and returns more of them. Without `settings`, it uses those that the
    topology was submitted with if this process is one of its components, and otherwise loads them as a command does.
    Raises `UsageError` if they name no cluster.
    """
    settings = settings or LAUNCHED_WITH.get() or load_settings()
    storm = settings.require_cluster().storm
    frames = FrameSpout.spec("frames", par=storm.spouts)
    detect = DetectBolt.spec("detect", [frames], storm.detect)
    embed = EmbedBolt.spec("embed", [detect], storm.embed)
    hashed = HashBolt.spec("hash", [embed], storm.hash)
    search = SearchBolt.spec("search", {hashed["codes"]: Grouping.ALL}, storm.shards, _TICKING)
    writer = WriterBolt.spec("writer", [hashed, search], 1, _TICKING)
    events = EventsBolt.spec("events", [writer], 1, _TICKING)
    specs = {spec.name: spec for spec in (frames, detect, embed, hashed, search, writer, events)}
    if extend:
        specs |= extend(dict(specs))

    # Every Python component starts through our launcher, which gives it its settings.
    command = storm.command or shutil.which(_LAUNCHER, path=sysconfig.get_path("scripts")) or _LAUNCHER
    for spec in specs.values():
        shell = spec.component_object.shell
        if shell and shell.execution_command == "streamparse_run":
            shell.execution_command = command
    return type(Topology)("Counting", (Topology,), specs | {"config": _config(storm)})


def _config(storm: StormSettings) -> dict[str, Any]:
    return {
        "topology.workers": storm.workers,
        "topology.acker.executors": 1,
        "topology.max.spout.pending": storm.slices_in_flight,
        "topology.message.timeout.secs": 30,
        "topology.enable.message.timeouts": True,
        # Loading a model, or a shard's codes, counts against this.
        "topology.subprocess.timeout.secs": 600,
        # Load-aware shuffling would keep all the frames in the spout's own worker.
        "topology.disable.loadaware.messaging": True,
        "topology.spout.wait.progressive.level3.sleep.millis": 10,
        "topology.bolt.wait.progressive.level3.sleep.millis": 10,
        "topology.multilang.serializer": SERIALIZER,
        **storm.options,
        _JAVA_OPTIONS: _without_heap_dumps(storm.options.get(_JAVA_OPTIONS, "")),
    }


def _without_heap_dumps(given: str | list[str]) -> str | list[str]:
    """Add the Java option that turns heap dumps off.

    Storm's default dumps a worker's heap, frames and all, to disk. These options come after it, and the last wins.
    """
    option = "-XX:-HeapDumpOnOutOfMemoryError"
    return [*given, option] if isinstance(given, list) else f"{given} {option}".strip()
