"""One task of a component, driven by the very messages that Storm would send it."""

import logging
from collections import deque
from collections.abc import Callable
from io import BytesIO
from typing import Any

from facestream.storm.base import Component, make_component
from facestream.storm.testing.local_host import LocalHost, World


class Task:
    """It starts its component when there is first work for it, and again after that has died, as Storm would."""

    def __init__(
        self,
        spec: Any,
        conf: dict[str, Any],
        context: dict[str, Any],
        world: World,
        hear: Callable[["Task", dict[str, Any]], list[int] | None],
        note_error: Callable[["Task", Exception], None],
    ) -> None:
        """`hear` is given each message that the component sends, and returns the tasks to which an emit went."""
        self.spec = spec
        self.id: int = context["taskid"]
        self.conf = conf
        self.context = context
        self.life = 0
        """How often it has ended. What was sent for an earlier life is void."""
        self._world = world
        self._hear = hear
        self._note_error = note_error
        self._inbox: deque[Any] = deque()
        self._host: LocalHost | None = None
        self._component: Any = None

    def give(self, message: dict[str, Any]) -> bool:
        """Have the component deal with one message. Returns False if it died of that, or could not start."""
        try:
            self.start()
            self._inbox.append(message)
            self._component._run()
        except (Exception, SystemExit) as error:
            self._note_error(self, error if isinstance(error, Exception) else RuntimeError(f"it called {error!r}"))
            self.end()
            return False
        return True

    def start(self) -> None:
        if self._component:
            return
        self._host = LocalHost(self._world, lambda error: self._note_error(self, error))
        self._component = make_component(self.spec.component_cls, self._host, BytesIO(), BytesIO())
        self._component.serializer = self
        # pystorm sends all of its process's logging to Storm, and here the process is the test's.
        handlers = logging.root.handlers[:]
        self._component._setup_component(self.conf, self.context)
        logging.root.handlers[:] = handlers
        self._component.initialize(self.conf, self.context)

    def end(self) -> None:
        """Let go of all that the component holds, as the end of its process would."""
        component = self._component
        self._component = None
        self._inbox.clear()
        self.life += 1
        if self._host:
            self._host.has_ended = True
        if isinstance(component, Component):
            component._task_resources.close()

    # The component's serializer.

    output_stream = None

    def read_message(self) -> Any:
        return self._inbox.popleft()

    def send_message(self, message: dict[str, Any]) -> None:
        tasks = self._hear(self, message)
        if tasks is not None and message.get("need_task_ids", True):
            self._inbox.append(tasks)
