"""Joining spouts and bolts into a topology: the counting one, with users' bolts in it, or one of their own."""

import shutil
import sysconfig
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamparse
from streamparse import Topology
from streamparse.dsl.component import ComponentSpec

from facestream.errors import UsageError
from facestream.settings import Settings, load_settings
from facestream.settings.cluster import StormSettings
from facestream.storm.base import Bolt, Spout
from facestream.storm.jar import SERIALIZER
from facestream.storm.launch import APART
from facestream.storm.protocol import BEFORE_THE_WRITER, MESSAGE_TIMEOUT, MOST_PENDING, SUBPROCESS_TIMEOUT
from facestream.storm.stock.hashing import HashBolt
from facestream.storm.stock.publishing import EventsBolt
from facestream.storm.stock.searching import SearchBolt
from facestream.storm.stock.spout import FrameSpout
from facestream.storm.stock.vision import DetectBolt, EmbedBolt
from facestream.storm.stock.writing import WriterBolt
from facestream.storm.submitted_settings import LAUNCHED_WITH
from facestream.storm.wiring import before_the_writer, check_wiring, outside_the_count

__all__ = ["Bolt", "Grouping", "counting_topology", "topology_of"]

_LAUNCHER = "facestream-component"
_JAVA_OPTIONS = "topology.worker.childopts"
_NO_HEAP_DUMPS = "-XX:-HeapDumpOnOutOfMemoryError"
# Further on, a slice's faces must stay in step with the shards' answers.
_CAN_BE_FOLLOWED = ("frames", "detect", "embed", "events")
_CAN_BE_REPLACED = ("frames", "detect", "embed")


class Grouping(streamparse.Grouping):  # type: ignore[misc]
    """Which of a bolt's tasks get a tuple: `SHUFFLE` any one, `ALL` each, and `GLOBAL` the first.

    With `fields(*names)`, tuples that agree in those fields go to the same task.
    """


def counting_topology(
    extend: Callable[[Mapping[str, Any]], Mapping[str, Any]] | None = None,
    settings: Settings | None = None,
    *,
    after: Mapping[str, type[Bolt] | Sequence[type[Bolt]]] | None = None,
    replace: Mapping[str, type[Bolt] | type[Spout]] | None = None,
) -> Any:
    """Give the counting topology, as a streamparse `Topology` class.

    `after` puts a bolt, or several in a row, after `frames`, `detect`, `embed` or `events`. Each is named after its
    class. One that emits stands between that stage and the next; one that does not only listens.

    `replace` gives another class for `frames`, `detect` or `embed`. `extend` takes the specs by name, and returns more
    by name. Leave `settings` out: the numbers of tasks are those of the settings that it is submitted with. Raises
    `FacestreamError` if a bolt's records do not fit its place.
    """
    if extend is not None and not callable(extend):
        raise UsageError("name the argument, as in counting_topology(after={...})")
    settings = _settings(settings)
    storm = _storm_settings(settings)
    after = after or {}
    replace = replace or {}
    _refuse_other_stages("after", after, _CAN_BE_FOLLOWED)
    _refuse_other_stages("replace", replace, _CAN_BE_REPLACED)
    specs: dict[str, Any] = {}

    def add(spec: Any) -> Any:
        """Add a stage and the bolts after it. Gives the last that emits, from which the next stage reads."""
        specs[spec.name] = spec
        following = after.get(spec.name, ())
        for bolt in following if isinstance(following, Sequence) else [following]:
            if not (isinstance(bolt, type) and issubclass(bolt, streamparse.Bolt)):
                raise UsageError(f"after takes a subclass of Stage or Bolt, not {bolt!r}")
            if bolt.__name__ in specs:
                raise UsageError(f"{bolt.__name__} is in the topology twice; give one place a subclass of it")
            own = specs[bolt.__name__] = bolt.spec(bolt.__name__, [spec])
            spec = own if "default" in own.outputs else spec
        return spec

    frames = add(replace.get("frames", FrameSpout).spec("frames", par=storm.spouts))
    paths = add(replace.get("detect", DetectBolt).spec("detect", [frames], storm.detect))
    faces = add(replace.get("embed", EmbedBolt).spec("embed", [paths], storm.embed))
    hashed = add(HashBolt.spec("hash", [faces], storm.hash))
    search = add(SearchBolt.spec("search", {hashed["codes"]: Grouping.ALL}, storm.shards))
    writer = add(WriterBolt.spec("writer", [hashed, search]))
    add(EventsBolt.spec("events", [writer]))
    if extend:
        specs |= extend(dict(specs))
    return _assemble(specs, {}, storm)


def topology_of(*specs: Any, config: Mapping[str, Any] | None = None, settings: Settings | None = None) -> Any:
    """Join specs into a topology of your own, each under its `name`. `config` holds options for Storm.

    Raises `FacestreamError` if their records do not fit together, or a stock bolt is wired so that it could not work.
    """
    if not all(isinstance(spec, ComponentSpec) for spec in specs):
        raise UsageError("each argument must be a spec, as in topology_of(FrameSpout.spec('frames'), ...)")
    names = [spec.name for spec in specs]
    if None in names or len(set(names)) < len(names):
        raise UsageError(f"each spec needs a name of its own, as in DetectBolt.spec('detect', ...); these have {names}")
    return _assemble(dict(zip(names, specs, strict=True)), config or {}, _storm_settings(_settings(settings)))


def _settings(given: Settings | None) -> Settings:
    """A topology's file takes no arguments, so whoever imports it says which settings it is for."""
    if not isinstance(given, Settings | None):
        raise UsageError("a topology takes its settings from `submit` or LocalTopology; give them there")
    return given or LAUNCHED_WITH.get() or load_settings()


def _storm_settings(settings: Settings) -> StormSettings:
    return settings.cluster.storm if settings.cluster else StormSettings()


def _refuse_other_stages(argument: str, given: Mapping[str, Any], allowed: Sequence[str]) -> None:
    for name in given.keys() - set(allowed):
        raise UsageError(f"{argument} takes the stages {', '.join(allowed)}; not {name!r}")


def _assemble(specs: Mapping[str, Any], config: Mapping[str, Any], storm: StormSettings) -> Any:
    try:
        topology = type(Topology)("Counting", (Topology,), {**specs, "config": _config(storm, config)})
    except KeyError as error:
        raise UsageError(f"a bolt reads from {error}, which is no component or stream of the topology") from None
    except ValueError as error:
        raise UsageError(f"the topology cannot be built: {error}") from None
    check_wiring(topology.specs)
    topology.config[BEFORE_THE_WRITER] = sorted(before_the_writer(topology.specs))

    # Every Python component starts through our launcher, which gives it its settings.
    command = storm.command or shutil.which(_LAUNCHER, path=sysconfig.get_path("scripts")) or _LAUNCHER
    apart = outside_the_count(topology.specs)
    for spec in topology.specs:
        kind = spec.component_cls
        if issubclass(kind, streamparse.Bolt | streamparse.Spout):
            shell = spec.component_object.shell
            shell.execution_command = command
            shell.script = f"{APART if spec.name in apart else ''} {kind.__module__}.{kind.__name__}".strip()
    return topology


def _config(storm: StormSettings, own: Mapping[str, Any]) -> dict[str, Any]:
    config = {
        "topology.workers": storm.workers,
        "topology.acker.executors": 1,
        MOST_PENDING: storm.slices_in_flight,
        MESSAGE_TIMEOUT: 30,
        "topology.enable.message.timeouts": True,
        # Loading a model, or a shard's codes, counts against this.
        SUBPROCESS_TIMEOUT: 600,
        # Load-aware shuffling would keep all the frames in the spout's own worker.
        "topology.disable.loadaware.messaging": True,
        "topology.spout.wait.progressive.level3.sleep.millis": 10,
        "topology.bolt.wait.progressive.level3.sleep.millis": 10,
        "topology.multilang.serializer": SERIALIZER,
        **own,
        **storm.options,
    }
    return config | {_JAVA_OPTIONS: _without_heap_dumps(config.get(_JAVA_OPTIONS, ""))}


def _without_heap_dumps(given: Any) -> str | list[str]:
    """Add the Java option that turns heap dumps off, to a text or a list.

    Storm's default dumps a worker's heap, frames and all, to disk. These options come after it, and the last wins.
    """
    if isinstance(given, list):
        return [*(option for option in given if option != _NO_HEAP_DUMPS), _NO_HEAP_DUMPS]
    return f"{given.removesuffix(_NO_HEAP_DUMPS).strip()} {_NO_HEAP_DUMPS}".strip()
