"""The harness that tests use."""

import os
from collections import namedtuple
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from numpy.typing import ArrayLike
from pystorm import Tuple
from streamparse import Topology

from facestream.errors import FacestreamError, UnreadableError, UsageError
from facestream.events.events import PUBLISHED
from facestream.settings import load_settings
from facestream.site import Site
from facestream.sources.jpeg import as_jpeg
from facestream.sources.kafka.messages import FrameMessage, check_size, checked_camera
from facestream.sources.slicing import tick
from facestream.storm.preparing import prepare_site
from facestream.storm.record import RecordStream
from facestream.storm.stock.publishing import EventsBolt
from facestream.storm.stock.spout import FrameSpout
from facestream.storm.stock.writing import WriterBolt
from facestream.storm.testing.clock import ManualClock
from facestream.storm.testing.engine import Engine
from facestream.storm.testing.local_host import World
from facestream.storm.testing.memory_topic import MemoryTopic
from facestream.storm.testing.task import Task
from facestream.storm.topology import counting_topology, topology_of
from facestream.times import MINUTE, SECOND, Time, parse_time, to_datetime, wall_clock

# With no slice stored meanwhile, `drain` gives up after so many rounds of replays, or so long by its clock.
_MOST_REPLAYS = 10
_LONGEST_STANDSTILL = 10 * MINUTE


class LocalTopology:
    """Runs a topology and its own bolt classes in this process, on a scratch store, with no Java. Use `with`.

    Groupings, ticks, acks, timeouts and replay are as on Storm. Nothing runs, and the clock stands still, except inside
    `drain`, `advance` and `skip`, and while a change through `site` waits for the writer.

    `topology` is what `submit` would be given; without one it is the stock topology. `start` sets the clock, which
    otherwise begins at the machine's time. Other keywords are settings. A `[cluster]` in the settings file or the
    variables is ignored, so a bolt reaches only the servers that you pass as `cluster={...}`.
    """

    site: Site
    """The scratch site, on the test's clock. Read the counts from it, or mark, merge and erase."""

    def __init__(
        self,
        topology: Any = None,
        *,
        start: datetime | str | None = None,
        config: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> None:
        if "data" in settings:
            raise UsageError("a LocalTopology has a scratch store of its own, and takes no data folder")
        if topology is not None and not isinstance(topology, type(Topology)):
            raise UsageError(f"give a topology, as counting_topology makes it; not {topology!r}")
        loaded = load_settings(config, **settings)
        if topology is None:
            topology = counting_topology(settings=loaded)
        topology = topology_of(*topology.specs, config=topology.config, settings=loaded)
        spouts = sum(spec.par for spec in topology.specs if issubclass(spec.component_cls, FrameSpout))
        with ExitStack() as resources:
            scratch = {"data": Path(resources.enter_context(TemporaryDirectory()))}
            own = loaded.model_copy(update=scratch if "cluster" in settings else scratch | {"cluster": None})
            self._clock = ManualClock(wall_clock() if start is None else parse_time(start, own.timezone))
            self._world = World(own, self._clock, MemoryTopic(spouts), self._let_the_writer_work)
            self.site = resources.enter_context(Site._around(self._world.open_site()))
            prepare_site(self.site._opened)
            self._engine = resources.enter_context(closing(Engine(topology, self._world)))
            self._resources = resources.pop_all()
        self._publishes = any(issubclass(spec.component_cls, EventsBolt) for spec in topology.specs)
        self._last_ticks: dict[str, Time] = {}
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """End the components, and delete the scratch store. What was emitted can still be read."""
        self._is_closed = True
        self._resources.close()

    @property
    def now(self) -> datetime:
        """The time by the test's clock."""
        return to_datetime(self._clock.now, self.site.settings.timezone)

    @property
    def errors(self) -> list[tuple[str, Exception]]:
        """Each exception that a component has raised, after that component's name. Its tuple was failed."""
        return list(self._engine.errors)

    @property
    def dead_letters(self) -> list[str]:
        """The reason for each message that could not be counted."""
        return list(self._world.dead_letters)

    def send(self, camera: str, time: datetime | str, jpeg: bytes | ArrayLike) -> None:
        """Put a frame where `FrameSpout` reads. It takes a JPEG or an RGB array, as `Producer.send` does.

        As on a real site, a report leaves out what was captured later than the clock says.
        """
        if not self._world.topic.partitions:
            raise UsageError("the topology has no FrameSpout to read a frame")
        settings = self.site.settings
        try:
            camera = checked_camera(camera)
            moment = parse_time(time, settings.timezone)
            start, _ = tick(moment, settings.frames_per_second)
            # The spout would pass it over, so it is not worth encoding.
            if self._last_ticks.get(camera) == start and not isinstance(jpeg, bytes):
                return
            check_size(content := as_jpeg(jpeg))
        except UnreadableError as error:
            raise UsageError(f"a frame cannot be sent: {error}") from None
        self._last_ticks[camera] = start
        self._world.topic.add(FrameMessage(camera, moment, content))

    def drain(self) -> None:
        """Run until every frame is acked and its events are out. The clock moves as far as that takes.

        A tuple that fails is replayed. Raises `FacestreamError`, from the last of `errors`, if ten replays in a row
        fail too. Raises `TypeError` at once if a component emits what Storm would drop.
        """
        engine = self._engine
        last_progress = self._clock.now
        errors_before = len(engine.errors)
        replays = 0
        while True:
            frames = len(self._world.topic)
            acked = engine.trees_acked
            failed = engine.trees_failed
            planned = engine.to_fail.total()
            has_emitted = self._settle()
            if not (has_emitted or engine.acker.pending or len(self._world.topic) or self._has_unpublished()):
                return
            # A spout of the user's own may never run dry, so its tuples count only while frames are waiting.
            if len(self._world.topic) < frames or (frames and engine.trees_acked > acked):
                last_progress = self._clock.now
                replays = 0
            replays += engine.trees_failed > failed and engine.to_fail.total() == planned
            if replays > _MOST_REPLAYS or self._clock.now - last_progress > _LONGEST_STANDSTILL:
                self._give_up(engine.errors[errors_before:])
            self._clock.step(self._clock.now + SECOND)

    def advance(self, seconds: float | timedelta) -> None:
        """Let time pass, with every tick and timeout in it. An hour of that takes some seconds; see `skip`."""
        until = self._later(seconds)
        self._settle()
        while self._clock.now < until:
            self._clock.step(min(self._clock.now + SECOND, until))
            self._settle()

    def skip(self, seconds: float | timedelta) -> None:
        """Put the clock forward at once, by days if you like. Each bolt that has missed ticks gets one."""
        self._clock.now = self._later(seconds)
        self._clock.step(self._clock.now)
        self._settle()

    def emitted(self, component: str | type, stream: str = "default") -> list[Any]:
        """Give all that a component has emitted on a stream, replays included. Name it, or give its class.

        They are records, or named tuples if the stream was declared by its fields alone.
        """
        spec = self._tasks_of(component)[0].spec
        if stream not in spec.outputs:
            raise UsageError(f"{spec.name} has no stream {stream!r}; it has {', '.join(spec.outputs) or 'none'}")
        named: Any = namedtuple("Values", spec.outputs[stream].output_fields)  # type: ignore[misc]
        values = [named(*own) for own in self._engine.emitted[spec.name, stream]]
        for declared in spec.component_cls.outputs:
            if isinstance(declared, RecordStream) and declared.name == stream:
                return [declared.record.of(Tuple("", spec.name, stream, 0, own)) for own in values]
        return values

    def fail(self, component: str | type, times: int = 1) -> None:
        """Fail the next tuples that come to a bolt, before it sees them. Their slices are replayed."""
        self._engine.to_fail[self._bolt_name(component)] += times

    def lose(self, component: str | type, times: int = 1) -> None:
        """Lose the next tuples on their way to a bolt. Their slices are replayed when they time out."""
        self._engine.to_lose[self._bolt_name(component)] += times

    def restart(self, component: str | type) -> None:
        """End a component's tasks as a crash would. They forget all that they held, and start again."""
        for task in self._tasks_of(component):
            task.end()

    def _settle(self) -> bool:
        if self._is_closed:
            raise UsageError("the LocalTopology is closed")
        return self._engine.settle()

    def _has_unpublished(self) -> bool:
        store = self.site._opened.session.store
        return self._publishes and (PUBLISHED.get(store) or 0) < store.position()

    def _later(self, seconds: float | timedelta) -> Time:
        length = seconds.total_seconds() if isinstance(seconds, timedelta) else seconds
        if not 0 <= length < float("inf"):
            raise UsageError(f"the clock goes only forward, and not by {seconds}")
        return self._clock.now + round(length * SECOND)

    def _tasks_of(self, component: str | type) -> list[Task]:
        for name, tasks in self._engine.tasks.items():
            if component in (name, tasks[0].spec.component_cls):
                return tasks
        raise UsageError(f"the topology has no component {component!r}; it has {', '.join(self._engine.tasks)}")

    def _bolt_name(self, component: str | type) -> str:
        spec = self._tasks_of(component)[0].spec
        if not spec.inputs:
            raise UsageError(f"{spec.name} is a spout, and no tuple comes to it; name a bolt")
        return str(spec.name)

    def _let_the_writer_work(self, seconds: float) -> None:
        """On Storm the writer would serve a request while its caller waits. Here they share one thread."""
        self._clock.now += round(seconds * SECOND)
        for tasks in self._engine.tasks.values():
            if issubclass(tasks[0].spec.component_cls, WriterBolt):
                self._engine.tick(tasks[0])

    def _give_up(self, errors: list[tuple[str, Exception]]) -> None:
        if errors:
            name, error = errors[-1]
            raise FacestreamError(f"the topology cannot finish: {name} raises {error!r}") from error
        raise FacestreamError(
            "the topology cannot finish: a bolt fails its tuples or never acks them, or a spout never runs dry"
        )
