"""All that a component uses of the world around it, so that the same classes run on Storm and in a test."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from typing import Any, Protocol, TypeVar

from facestream.session.feature import Event
from facestream.session.opening import OpenSite
from facestream.session.session import Session
from facestream.settings import Settings
from facestream.sources.kafka.streams import Position
from facestream.times import Time

Result = TypeVar("Result")


class FrameLog(Protocol):
    """A spout's share of the messages that were sent. What it has not finished with is read again by its successor."""

    def keep_up(self) -> None:
        """Do what is due between reads, such as saving how far it has finished."""

    def unread(self) -> Iterator[Any]:
        """Yield the next few, as kafka-python's records. One counts as read when the next is asked for."""

    def hold(self, position: Position) -> None:
        """Keep a message that is being read from counting as finished."""

    def release(self, positions: Iterable[Position]) -> None:
        """Finish with messages that were held."""

    def close(self) -> None: ...


class DeadLetterBox(Protocol):
    def send(
        self,
        position: Position,
        reason: str,
        key: bytes | None,
        value: bytes | None,
        headers: Sequence[tuple[str, bytes]],
    ) -> None:
        """Put aside a message that cannot be counted."""


class Host(Protocol):
    """The clocks, threads and servers of one component. A method that needs a server may raise `ServiceError`."""

    settings: Settings

    def clock(self) -> Time:
        """Give the time of day."""

    def monotonic(self) -> float:
        """Give seconds from some fixed moment."""

    def sleep(self, seconds: float) -> None:
        """Pause, so that a loop with nothing to do does not spin."""

    def call_later(self, seconds: float, function: Callable[[], None]) -> None: ...

    def new_thread(self) -> Executor:
        """Give an executor that runs one call at a time, in order."""

    def open_site(self) -> OpenSite: ...

    def run_models(self, site: OpenSite, function: Callable[..., Result], *arguments: object) -> Result:
        """Call a function that decodes pictures or runs the networks. It raises as `Inference.in_worker` does."""

    def frame_log(self, session: Session, number: int, count: int, warn: Callable[[str], None]) -> FrameLog:
        """Open share `number` of `count`. `warn` is told of frames that were lost before they were read."""

    def dead_letters(self) -> DeadLetterBox: ...

    def publish(self, events: Sequence[Event], *, afresh: bool) -> None:
        """Give events to the world outside the topology. With `afresh`, they are the first of a new journal."""

    def note_error(self, error: Exception) -> None:
        """Hear of an error that the component has reported to Storm, and will go on after."""
