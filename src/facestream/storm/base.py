"""What every spout and bolt shares, and the guards that pystorm lacks."""

import logging
import traceback
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cached_property, partial
from io import BytesIO
from typing import IO, Any, ClassVar

import streamparse
from pystorm.exceptions import StormWentAwayError

from facestream.errors import FacestreamError
from facestream.session.opening import OpenSite
from facestream.settings import Settings
from facestream.site import Site
from facestream.storm.host import Host
from facestream.storm.protocol import BEFORE_THE_WRITER, TICK_SECONDS, Pipes, RefusedTupleError, check_emit
from facestream.storm.record import Record

_COMPLAINT_SECONDS = 10


def _leave_out_message(record: logging.LogRecord) -> bool:
    record.args = tuple("[left out]" for _ in range(str(record.msg).count("%")))
    return True


# For a plain streamparse bolt, these log the whole of a message that they fail to send or read.
logging.getLogger("pystorm.serializers.serializer").addFilter(_leave_out_message)
logging.getLogger("pystorm.serializers.json_serializer").addFilter(_leave_out_message)


def make_component(component_class: type[Any], host: Host, input_stream: IO[bytes], output_stream: IO[bytes]) -> Any:
    """Make a spout or bolt, which may be a plain streamparse one. Ours have their host before their `__init__` runs."""
    if not issubclass(component_class, Component):
        plain = component_class(input_stream=input_stream, output_stream=output_stream, rdb_signal=None)
        plain.raise_exception = partial(_report_without_tuple, plain)
        return plain
    component = object.__new__(component_class)
    component.settings = host.settings
    component._task_host = host
    component._task_resources = ExitStack()
    component_class.__init__(component)
    component.serializer = Pipes(input_stream, output_stream)
    return component


def _report_without_tuple(component: Any, exception: BaseException, tup: object = None) -> None:
    """Takes the place of pystorm's `raise_exception`, which would put the tuple, and with it faces, in the log."""
    component.send_message(_error_message("".join(traceback.format_exception(exception))))
    component.send_message({"command": "sync"})


def _error_message(text: str) -> dict[str, str]:
    return {"command": "error", "msg": text.encode(errors="backslashreplace").decode()}


class Component(streamparse.storm.component.Component):  # type: ignore[misc]
    """What `Bolt` and `Spout` share. An error is reported to Storm without its tuple, and the component goes on."""

    exit_on_exception = False
    settings: Settings
    """The settings that were submitted, whatever the supervisor's variables say."""
    _task_host: Host
    _task_resources: ExitStack
    raise_exception = _report_without_tuple

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if outputs := vars(cls).get("outputs"):
            cls.outputs = [
                own.stream() if isinstance(own, type) and issubclass(own, Record) else own for own in outputs
            ]

    def __init__(self) -> None:
        super().__init__(BytesIO(), BytesIO(), rdb_signal=None)
        self._complaints: dict[object, tuple[float, int]] = {}
        """For each kind of error, when it was last reported, and how often it has come since."""

    def initialize(self, storm_conf: dict[str, Any], context: dict[str, Any]) -> None:
        """Set up a task's own state here. It is called before the first tuple, and again after a restart."""

    @cached_property
    def site(self) -> Site:
        """The site. It is opened at first use, so that a server which is down fails a tuple and not the worker."""
        return Site._around(self._opened)

    def clock(self) -> int:
        """Give the time in microseconds since 1970. In a `LocalTopology`, it is that of the test's clock."""
        return self._task_host.clock()

    def warn(self, message: str) -> None:
        """Show a message as the component's last error in Storm's UI, and in the worker's log."""
        self.send_message(_error_message(message))

    def send_message(self, message: dict[str, Any]) -> None:
        # pystorm would drop a tuple that it cannot serialize, and still ack its input.
        if message.get("command") == "emit":
            check_emit(message, self.context)
        super().send_message(message)

    @cached_property
    def _opened(self) -> OpenSite:
        return self._task_resources.enter_context(closing(self._task_host.open_site()))

    @property
    def _share(self) -> tuple[int, int]:
        """This task's number among its component's, and how many there are."""
        tasks = self._tasks_of(self.component_name)
        return tasks.index(self.task_id), len(tasks)

    def _tasks_of(self, component: str) -> list[int]:
        return sorted(int(task) for task, name in self.context["task->component"].items() if name == component)

    def _goes_on_after(self, error: Exception) -> bool:
        is_a_bug_to_die_of = self.exit_on_exception and not isinstance(error, FacestreamError)
        return not (is_a_bug_to_die_of or isinstance(error, StormWentAwayError))

    def _complain(self, error: Exception) -> None:
        """Warn of an error that may recur with every tuple: of each kind, at most once in 10 seconds."""
        self._task_host.note_error(error)
        lines = [line for _, line in traceback.walk_tb(error.__traceback__)]
        kind = type(error), *lines
        reported, since = self._complaints.get(kind, (float("-inf"), 0))
        if self._task_host.monotonic() - reported <= _COMPLAINT_SECONDS:
            self._complaints[kind] = reported, since + 1
            return
        self._complaints[kind] = self._task_host.monotonic(), 0
        text = str(error) if isinstance(error, FacestreamError) else "".join(traceback.format_exception(error))
        self.warn(f"{text} (and {since:,} more like it)" if since else text)

    def _values_of(self, tup: Record | Sequence[Any], stream: str | None) -> Sequence[Any]:
        if not isinstance(tup, Record):
            return tup
        # Storm knows a value only by its place, so another record's would pass under the wrong names.
        fields = self.context["stream->outputfields"].get(stream or "default")
        if fields not in (None, tup.field_names()):
            raise RefusedTupleError(f"the stream has the fields {fields}, which are not those of {type(tup).__name__}")
        return tup.to_values()


class Spout(Component, streamparse.Spout):  # type: ignore[misc]
    """A streamparse spout that emits records. Override `next_tuple`, and `ack` and `fail` if you give ids."""

    outputs: Sequence[Any] | None = None
    """Its streams: a record's class for the default one, and `Record.stream(name)` for others."""

    def emit(
        self, tup: Record | Sequence[Any], tup_id: str | int | None = None, stream: str | None = None, **options: Any
    ) -> Any:
        """Emit a record. With a `tup_id`, Storm calls `ack` or `fail` with that when its fate is known."""
        return super().emit(self._values_of(tup, stream), tup_id, stream, **options)

    def _run(self) -> None:
        try:
            super()._run()
        except Exception as error:
            if not self._goes_on_after(error):
                raise
            self._complain(error)
            # Storm asks again at once, and a server that is down needs time.
            self._task_host.sleep(1)
            self.send_message({"command": "sync"})


class Bolt(Component, streamparse.Bolt):  # type: ignore[misc]
    """A streamparse bolt that logs no tuple and loses none in silence. For one record in and one out, see `Stage`.

    Override `process(tup)`, and read the tuple with its record's `of`. What it emits is anchored to that tuple, which
    is acked when it returns. If it raises, the tuple is failed, so that its slice comes again.
    """

    outputs: Sequence[Any] | None = None
    """Its streams: a record's class for the default one, and `Record.stream(name)` for others."""
    par: int = 1
    """How many tasks run it."""
    tick_seconds: ClassVar[int | None] = None
    """If set, `process_tick(tup)` is called so often."""

    def __init__(self) -> None:
        super().__init__()
        self._unsettled: dict[str, bool] = {}
        """The tuples that it has neither acked nor failed, and whether each is a slice that it has yet to pass on."""

    @classmethod
    def spec(
        cls,
        name: str | None = None,
        inputs: Any = None,
        par: int | None = None,
        config: Mapping[str, Any] | None = None,
    ) -> Any:
        """Place it in a topology. `inputs` lists specs or streams, or maps each to a streamparse `Grouping`."""
        ticking = {TICK_SECONDS: cls.tick_seconds} if cls.tick_seconds else {}
        return super().spec(name, inputs, par, {**ticking, **(config or cls.config or {})})

    def emit(
        self,
        tup: Record | Sequence[Any],
        stream: str | None = None,
        anchors: Sequence[Any] | None = None,
        **options: Any,
    ) -> Any:
        """Emit a record, or a list of `str`, `int`, `bool` and None. Raises `TypeError` for what Storm would drop."""
        return super().emit(self._values_of(tup, stream), stream, anchors, **options)

    def read_tuple(self) -> Any:
        tup = super().read_tuple()
        if not self.is_heartbeat(tup):
            is_on_the_way = self.component_name in self.storm_conf.get(BEFORE_THE_WRITER, ())
            self._unsettled[tup.id] = is_on_the_way and "slice" in getattr(tup.values, "_fields", ())
        return tup

    def send_message(self, message: dict[str, Any]) -> None:
        command = message.get("command")
        anchors = message.get("anchors", ())
        if command == "ack" and self._unsettled.get(message["id"]):
            raise RefusedTupleError("it emitted nothing from a slice, which would be lost; emit that with no faces")
        # Storm ends the whole worker over a tuple that is settled twice, or anchored to afterwards.
        if command in ("ack", "fail") and self._unsettled.pop(message["id"], None) is None:
            return
        if any(anchor not in self._unsettled for anchor in anchors):
            raise RefusedTupleError("it emitted from a tuple that it had already acked or failed")
        super().send_message(message)
        self._unsettled.update(dict.fromkeys(anchors, False))

    def _run(self) -> None:
        try:
            super()._run()
        except Exception as error:
            if not self._goes_on_after(error):
                raise
            self._complain(error)
            while self._current_tups:
                self.fail(self._current_tups.pop())
