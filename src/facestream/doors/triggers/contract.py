"""What a door asks of the thing that opens it."""

import time
from typing import NamedTuple, Protocol

from facestream.errors import ServiceError


class Opening(NamedTuple):
    """One order to open. It holds no name and no face."""

    attempt: str
    card: int | None
    by_hand: bool


class TriggerError(ServiceError):
    """The door did not open. Only with the code `trigger_unconfirmed` may it have opened."""

    code: str

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message, code)


class Trigger(Protocol):
    def open(self, opening: Opening, deadline: float) -> None:
        """Send the command at most once, and never after `deadline`, which is by `time.monotonic()`.

        Any thread may call it. Raises TriggerError unless the other end confirms the command by the deadline.
        """

    @property
    def problem(self) -> TriggerError | None:
        """What is known to be wrong now. It is for showing: `open` is worth trying all the same."""

    def close(self) -> None:
        """Disconnect. Nothing is sent afterwards."""


def seconds_left(deadline: float) -> float:
    """The time to wait for something, which is 0 once the deadline has passed."""
    return max(0.0, deadline - time.monotonic())


def refuse_if_late(deadline: float) -> None:
    if not seconds_left(deadline):
        raise TriggerError("the time to open had passed, so nothing was sent", "trigger_late")
