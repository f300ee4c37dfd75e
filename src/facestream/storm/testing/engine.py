"""Storm's part in a local topology: it starts the tasks, carries their tuples, and sends ticks, acks and replays."""

import json
import logging
from collections import Counter, defaultdict, deque
from functools import partial
from itertools import count
from typing import Any

import streamparse

from facestream.errors import UsageError
from facestream.storm.protocol import MESSAGE_TIMEOUT, MOST_PENDING, TICK_SECONDS, RefusedTupleError, check_emit
from facestream.storm.testing.acking import Acker, Tree
from facestream.storm.testing.groupings import Subscription
from facestream.storm.testing.local_host import World
from facestream.storm.testing.task import Task
from facestream.times import SECOND

log = logging.getLogger("facestream")

# So that the clock still moves beside a spout that never runs dry.
_MOST_EMITS_AT_ONE_MOMENT = 100


class Engine:
    """Nothing runs but inside `settle` and `tick`. Tuples are delivered one at a time, in the order of emitting."""

    def __init__(self, topology: Any, world: World) -> None:
        self.tasks: dict[str, list[Task]] = {}
        self.emitted: dict[tuple[str, str], list[list[Any]]] = defaultdict(list)
        """By component and stream."""
        self.errors: list[tuple[str, Exception]] = []
        self.to_fail = Counter[str]()
        self.to_lose = Counter[str]()
        """By component, how many of its next tuples."""
        self.trees_acked = 0
        self.trees_failed = 0
        self.acker = Acker()
        self._world = world
        self._queue: deque[tuple[Task, dict[str, Any]]] = deque()
        self._refusal: tuple[str, RefusedTupleError] | None = None
        self._emits = Counter[Task]()
        self._make_tasks(topology)
        self._subscriptions: dict[tuple[str, str], list[Subscription]] = defaultdict(list)
        for spec in topology.specs:
            for stream, grouping in spec.inputs.items():
                subscription = Subscription(grouping, self.tasks[spec.name])
                self._subscriptions[stream.componentId, stream.streamId].append(subscription)
        self._spouts = [task for name in topology.thrift_spouts for task in self.tasks[name]]
        for name in topology.thrift_bolts:
            for task in self.tasks[name]:
                self._tick_later(task)

    def close(self) -> None:
        for tasks in self.tasks.values():
            for task in tasks:
                task.end()

    def settle(self) -> bool:
        """Do all that can be done without the clock moving. Returns whether any spout emitted.

        Raises the `RefusedTupleError` of any component, since on Storm that mistake could go unseen.
        """
        self._emits.clear()
        has_news = True
        while has_news:
            while self._queue:
                self._deliver(*self._queue.popleft())
                self._raise_refusal()
            for tree in self.acker.take_ended(self._world.clock.now):
                self._tell_spout(tree)
            emits_before = self._emits.total()
            for spout in self._spouts:
                self._poll(spout)
            self._raise_refusal()
            has_news = bool(self._queue) or self._emits.total() > emits_before
        return self._emits.total() > 0

    def tick(self, task: Task) -> None:
        """Give a task a tick at once."""
        self._give(task, self._tick())

    def _make_tasks(self, topology: Any) -> None:
        ids = count(1)
        ids_of = {spec.name: [next(ids) for _ in range(spec.par)] for spec in topology.specs}
        fields = {
            spec.name: {name: stream.output_fields for name, stream in spec.outputs.items()} for spec in topology.specs
        }
        for spec in topology.specs:
            if not issubclass(spec.component_cls, streamparse.Bolt | streamparse.Spout):
                raise UsageError(f"{spec.name} is not a Python component, so only Storm can run it")
            sources: dict[str, dict[str, list[str]]] = defaultdict(dict)
            for stream in spec.inputs:
                sources[stream.componentId][stream.streamId] = fields[stream.componentId][stream.streamId]
            conf = {"topology.name": f"facestream_{self._world.settings.site}"} | topology.config
            context = {
                "componentid": spec.name,
                "task->component": {str(id_): name for name, own in ids_of.items() for id_ in own},
                "source->stream->fields": dict(sources),
                "stream->outputfields": fields[spec.name],
            }
            self.tasks[spec.name] = [
                Task(
                    spec, conf | json.loads(spec.config), context | {"taskid": id_}, self._world, self._hear, self._note
                )
                for id_ in ids_of[spec.name]
            ]

    # What Storm sends.

    def _tick(self) -> dict[str, Any]:
        return {"id": self.acker.new_tuple(set()), "comp": "__system", "stream": "__tick", "task": -1, "tuple": []}

    def _tick_later(self, task: Task) -> None:
        if seconds := task.conf.get(TICK_SECONDS):
            self._world.clock.call_later(seconds, partial(self._queue_tick, task))

    def _queue_tick(self, task: Task) -> None:
        self._queue.append((task, self._tick()))
        self._tick_later(task)

    def _deliver(self, task: Task, message: dict[str, Any]) -> None:
        name = task.spec.name
        if message["stream"] == "__tick" or not (self.to_fail[name] or self.to_lose[name]):
            self._give(task, message)
        elif self.to_fail[name]:
            self.to_fail[name] -= 1
            self.acker.settle(message["id"], failed=True)
        else:
            self.to_lose[name] -= 1

    def _give(self, task: Task, message: dict[str, Any]) -> None:
        if not task.give(message) and self.acker.is_unsettled(message["id"]):
            self.acker.settle(message["id"], failed=True)

    def _poll(self, spout: Task) -> None:
        pending = sum(tree.spout is spout and tree.life == spout.life for tree in self.acker.pending)
        if pending < (spout.conf.get(MOST_PENDING) or pending + 1) and self._emits[spout] < _MOST_EMITS_AT_ONE_MOMENT:
            spout.give({"command": "next"})

    def _tell_spout(self, tree: Tree) -> None:
        self.trees_failed += tree.has_failed
        self.trees_acked += not tree.has_failed
        if tree.life == tree.spout.life:
            tree.spout.give({"command": "fail" if tree.has_failed else "ack", "id": tree.id})

    # What the components send.

    def _hear(self, task: Task, message: dict[str, Any]) -> list[int] | None:
        command = message["command"]
        if command == "emit":
            return self._carry(task, message)
        if command in ("ack", "fail"):
            self.acker.settle(message["id"], failed=command == "fail")
        elif command == "error":
            log.warning(f"{task.spec.name}: {message['msg']}")
        elif command == "log":
            log.info(f"{task.spec.name}: {message['msg']}")
        elif command == "metrics":
            raise RefusedTupleError("it reported a metric, which must be registered in Java")
        return None

    def _carry(self, task: Task, message: dict[str, Any]) -> list[int]:
        """Queue an emitted tuple for those who read its stream, and give their tasks' ids."""
        check_emit(message, task.context)
        name = task.spec.name
        stream = message.get("stream") or "default"
        values = list(message["tuple"])
        trees = self.acker.trees_of(message.get("anchors", ()))
        if task in self._spouts:
            self._emits[task] += 1
            if "id" in message:
                deadline = self._world.clock.now + task.conf[MESSAGE_TIMEOUT] * SECOND
                # Through JSON, as on Storm, where a tuple comes back as a list.
                trees = {self.acker.begin(task, json.loads(json.dumps(message["id"])), deadline)}
        self.emitted[name, stream].append(values)
        by_field = dict(zip(task.context["stream->outputfields"][stream], values, strict=True))
        readers = [reader for own in self._subscriptions[name, stream] for reader in own.tasks_for(by_field)]
        for reader in readers:
            id_ = self.acker.new_tuple(trees)
            self._queue.append((reader, {"id": id_, "comp": name, "stream": stream, "task": task.id, "tuple": values}))
        return [reader.id for reader in readers]

    def _note(self, task: Task, error: Exception) -> None:
        self.errors.append((task.spec.name, error))
        if isinstance(error, RefusedTupleError):
            self._refusal = self._refusal or (task.spec.name, error)

    def _raise_refusal(self) -> None:
        if self._refusal:
            name, error = self._refusal
            self._refusal = None
            error.add_note(f"in the component {name}")
            raise error
