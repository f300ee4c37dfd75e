"""What every spout and bolt shares, and the guards that pystorm lacks."""

import logging
import traceback
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from io import BytesIO
from typing import IO, Any, ClassVar

import streamparse
from pystorm.exceptions import StormWentAwayError

from facestream.errors import FacestreamError
from facestream.session.opening import OpenSite
from facestream.settings import Settings
from facestream.site import Site
from facestream.storm.host import Host
from facestream.storm.protocol import TICK_SECONDS, Pipes, RefusedTupleError, check_emit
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
    component = object.__new__(component_class)
    if isinstance(component, Component):
        component.settings = host.settings
        component._task_host = host
        component._task_resources = ExitStack()
    component_class.__init__(component, input_stream=input_stream, output_stream=output_stream, rdb_signal=None)
    return component


class Component(streamparse.storm.component.Component):  # type: ignore[misc]
    """What `Bolt` and `Spout` share. An error is reported to Storm without its tuple, and the component goes on."""

    exit_on_exception = False
    settings: Settings
    """The settings that were submitted, whatever the supervisor's variables say."""
    _task_host: Host
    _task_resources: ExitStack
    _complained = float("-inf")

    def __init__(self, input_stream: IO[bytes], output_stream: IO[bytes], **options: Any) -> None:
        super().__init__(BytesIO(), BytesIO(), **options)
        self.serializer = Pipes(input_stream, output_stream)

    @cached_property
    def site(self) -> Site:
        """The site. It is opened at first use, so that a server which is down fails a tuple and not the worker."""
        return Site._around(self._opened)

    def clock(self) -> int:
        """Give the time in microseconds since 1970. In a `LocalTopology`, it is that of the test's clock."""
        return self._task_host.clock()

    def warn(self, message: str) -> None:
        """Show a message as the component's last error in Storm's UI, and in the worker's log."""
        self.send_message({"command": "error", "msg": message.encode(errors="backslashreplace").decode()})

    def raise_exception(self, exception: BaseException, tup: object = None) -> None:
        # pystorm would add the tuple, and with it faces, to the log.
        self.warn("".join(traceback.format_exception(exception)))
        self.send_message({"command": "sync"})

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
        """Warn of an error that may recur with every tuple, at most once in 10 seconds."""
        self._task_host.note_error(error)
        if self._task_host.monotonic() - self._complained > _COMPLAINT_SECONDS:
            self._complained = self._task_host.monotonic()
            self.warn(str(error) if isinstance(error, FacestreamError) else "".join(traceback.format_exception(error)))


class Spout(Component, streamparse.Spout):  # type: ignore[misc]
    """A streamparse spout that emits records. Override `next_tuple`, and `ack` and `fail` if you give ids."""

    outputs: Sequence[Any] | None = None
    """Its streams, each from `Record.stream`."""

    def emit(
        self, tup: Record | Sequence[Any], tup_id: str | None = None, stream: str | None = None, **options: Any
    ) -> Any:
        """Emit a record. With a `tup_id`, Storm calls `ack` or `fail` with that when its fate is known."""
        return super().emit(_values_of(tup), tup_id, stream, **options)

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
    """Its streams, each from `Record.stream`."""
    par: int = 1
    """How many tasks run it."""
    tick_seconds: ClassVar[int | None] = None
    """If set, `process_tick(tup)` is called so often."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._unsettled: dict[str, bool] = {}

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
        return super().emit(_values_of(tup), stream, anchors, **options)

    def read_tuple(self) -> Any:
        tup = super().read_tuple()
        if not self.is_heartbeat(tup):
            self._unsettled[tup.id] = True
        return tup

    def send_message(self, message: dict[str, Any]) -> None:
        # Storm ends the whole worker over a tuple that is settled twice, or anchored to afterwards.
        if message.get("command") in ("ack", "fail") and not self._unsettled.pop(message["id"], False):
            return
        if any(anchor not in self._unsettled for anchor in message.get("anchors", ())):
            raise RefusedTupleError("it emitted from a tuple that it had already acked or failed")
        super().send_message(message)

    def _run(self) -> None:
        try:
            super()._run()
        except Exception as error:
            if not self._goes_on_after(error):
                raise
            self._complain(error)
            while self._current_tups:
                self.fail(self._current_tups.pop())


def _values_of(tup: Record | Sequence[Any]) -> Sequence[Any]:
    return tup.to_values() if isinstance(tup, Record) else tup
