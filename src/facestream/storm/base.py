"""What every spout and bolt shares, and the guards that pystorm lacks."""

import logging
import time
import traceback
from collections.abc import Sequence
from functools import cached_property
from io import BytesIO
from typing import IO, Any

import streamparse

from facestream.errors import FacestreamError
from facestream.features import FEATURES
from facestream.session.opening import OpenSite, open_site
from facestream.settings import Settings
from facestream.storm.protocol import Pipes
from facestream.times import wall_clock

_COMPLAINT_SECONDS = 10


def _leave_out_message(record: logging.LogRecord) -> bool:
    record.args = tuple("[left out]" for _ in range(str(record.msg).count("%")))
    return True


# These log the whole of a message that they fail to send or read.
logging.getLogger("pystorm.serializers.serializer").addFilter(_leave_out_message)
logging.getLogger("pystorm.serializers.json_serializer").addFilter(_leave_out_message)


class Component(streamparse.storm.component.Component):  # type: ignore[misc]
    """The base of facestream's spout and bolts. Whoever starts one gives it its `settings`."""

    settings: Settings
    _complained = float("-inf")

    def __init__(self, input_stream: IO[bytes], output_stream: IO[bytes], **options: Any) -> None:
        super().__init__(BytesIO(), BytesIO(), **options)
        self.serializer = Pipes(input_stream, output_stream)

    @cached_property
    def site(self) -> OpenSite:
        """The site. It is opened at first use, so that a server which is down fails a tuple and not the worker."""
        return open_site(self.settings, wall_clock, FEATURES, create=True)

    def tasks_of(self, component: str) -> list[int]:
        """Give the ids of a component's tasks, in order."""
        return sorted(int(task) for task, name in self.context["task->component"].items() if name == component)

    @property
    def share(self) -> tuple[int, int]:
        """This task's number among its component's, and how many there are."""
        tasks = self.tasks_of(self.component_name)
        return tasks.index(self.task_id), len(tasks)

    def warn(self, message: str) -> None:
        """Show a message as the component's last error in Storm's UI, and in the worker's log."""
        self.send_message({"command": "error", "msg": message})

    def complain(self, error: FacestreamError) -> None:
        """Warn of an error that may recur with every tuple, at most once in 10 seconds."""
        if time.monotonic() - self._complained > _COMPLAINT_SECONDS:
            self._complained = time.monotonic()
            self.warn(str(error))

    def raise_exception(self, exception: BaseException, tup: object = None) -> None:
        """Report an exception to Storm without its tuple. pystorm would add that, and with it faces, to the log."""
        self.warn("".join(traceback.format_exception(exception)))
        self.send_message({"command": "sync"})

    def send_message(self, message: dict[str, Any]) -> None:
        """Send Storm a message. Raises `TypeError` for a tuple with any value but str, int, bool and None.

        pystorm would drop a tuple that it cannot serialize, and still ack its input.
        """
        if message.get("command") == "emit":
            _check_flat(message["tuple"])
        super().send_message(message)


class Bolt(Component, streamparse.Bolt):  # type: ignore[misc]
    """A streamparse bolt that logs no tuple and loses none in silence. Our own errors fail it for a replay."""

    def _run(self) -> None:
        try:
            super()._run()
        except FacestreamError as error:
            self.complain(error)
            while self._current_tups:
                self.fail(self._current_tups.pop())


def _check_flat(values: Sequence[object]) -> None:
    for value in values:
        if value is not None and type(value) not in (str, int, bool):
            raise TypeError(f"a tuple holds only str, int, bool and None, not {type(value).__name__}; use JSON text")
