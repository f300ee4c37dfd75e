"""A component's host in a test: a manual clock, no threads, a scratch store, and lists in place of servers."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

from facestream.features import FEATURES
from facestream.session.feature import Event
from facestream.session.opening import OpenSite, open_site
from facestream.session.session import Session
from facestream.settings import Settings
from facestream.sources.kafka.streams import Position
from facestream.storm.testing.clock import ManualClock
from facestream.storm.testing.memory_topic import MemoryReader, MemoryTopic
from facestream.times import SECOND, Time

Result = TypeVar("Result")

log = logging.getLogger("facestream")
# A process has one observer for each recipe, and tests may run in several threads.
_USING_MODELS = threading.Lock()


@dataclass
class World:
    """What the components of one topology share."""

    settings: Settings
    clock: ManualClock
    topic: MemoryTopic
    while_waiting: Callable[[float], None]
    """Called in place of sleeping for so many seconds, by whoever waits for the writer."""
    dead_letters: list[str] = field(default_factory=list)

    def open_site(self) -> OpenSite:
        # Whatever servers the settings name for users' bolts, the store is the scratch one.
        settings = self.settings.model_copy(update={"cluster": None})
        opened = open_site(settings, lambda: self.clock.now, FEATURES, create=True, follow_repack=True)
        opened.client.pause = self.while_waiting
        return opened

    def send(self, position: Position, reason: str, key: object, value: object, headers: object) -> None:
        """Take a dead letter."""
        self.dead_letters.append(reason)
        log.warning(f"a dead letter: {reason}")


class _AtOnce(Executor):
    """Runs each call before it returns, which keeps a test repeatable."""

    def submit(self, function: Callable[..., Result], /, *arguments: Any, **options: Any) -> Future[Result]:
        future = Future[Result]()
        try:
            future.set_result(function(*arguments, **options))
        except Exception as error:
            future.set_exception(error)
        return future


class LocalHost:
    """The `Host` of one life of one task. `note_error` is told of each error, those of its timers too."""

    def __init__(self, world: World, note_error: Callable[[Exception], None]) -> None:
        self.settings = world.settings
        self.has_ended = False
        self._world = world
        self._note_error = note_error

    def clock(self) -> Time:
        return self._world.clock.now

    def monotonic(self) -> float:
        return self.clock() / SECOND

    def sleep(self, seconds: float) -> None:
        """Only the test moves the clock."""

    def call_later(self, seconds: float, function: Callable[[], None]) -> None:
        def call_unless_ended() -> None:
            try:
                if not self.has_ended:
                    function()
            except Exception as error:
                self._note_error(error)

        # A little late, or rounding could have the call find that its time has not come, and ask again for ever.
        self._world.clock.call_later(seconds + 0.001, call_unless_ended)

    def new_thread(self) -> Executor:
        return _AtOnce()

    def open_site(self) -> OpenSite:
        return self._world.open_site()

    def run_models(self, site: OpenSite, function: Callable[..., Result], *arguments: object) -> Result:
        with _USING_MODELS:
            return function(*arguments)

    def frame_log(self, session: Session, number: int, count: int, warn: Callable[[str], None]) -> MemoryReader:
        return MemoryReader(self._world.topic, number)

    def dead_letters(self) -> World:
        return self._world

    def publish(self, events: Sequence[Event], *, afresh: bool) -> None:
        """They go no further than the stream of the bolt `events`."""

    def note_error(self, error: Exception) -> None:
        self._note_error(error)
