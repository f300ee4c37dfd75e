"""What every kind of camera's stream has in common: how long it may be silent, and how its frames are timed."""

import time
from collections.abc import Iterator

from facestream.errors import UnreadableError
from facestream.sources.slicing import Picture
from facestream.times import END_OF_TIME, MINUTE, SECOND, Clock, Time

STALLED = "the stream stalled or broke off"
CONNECTING = "it has sent no frame yet"
TIMEOUT_SECONDS = 10
NO_ANSWER = f"no answer in {TIMEOUT_SECONDS} s"
# Longer, since nothing can be decoded before the first key frame.
_UNDECODABLE_SECONDS = 30
_SET_EVERY = 2 * SECOND
_MOST_DRIFT = _SET_EVERY // 1000


class Patience:
    """Gives up on a camera that sends data but no picture. A connection's own time-out notices only silence."""

    def __init__(self) -> None:
        self._since = time.monotonic()

    def renew(self) -> None:
        """Note that a picture was decoded."""
        self._since = time.monotonic()

    def check(self) -> None:
        """Raise UnreadableError if none has been for long."""
        if time.monotonic() - self._since > _UNDECODABLE_SECONDS:
            raise UnreadableError(
                f"nothing that it sent in {_UNDECODABLE_SECONDS} s could be decoded", "camera_undecodable"
            )


def on_wall_clock(
    pictures: Iterator[tuple[Time, Picture]], origin: Time, clock: Clock, *, keeps_delay: bool = False
) -> Iterator[tuple[Time, Picture]]:
    """Turn the offsets of a stream's pictures into times by `clock`, counting at first from `origin`.

    A stream's own stamps space its frames evenly, but drift. So the origin is moved to fit the frames that came
    soonest. With `keeps_delay` that is done once, and then only as far as two clocks drift, so a backlog stays old.
    Raises UnreadableError if the clock is set back by over a minute.
    """
    least_delay = END_OF_TIME
    measured_since: Time | None = None
    latest = origin
    largest_step = END_OF_TIME
    for offset, picture in pictures:
        now = clock()
        if now < latest - MINUTE:
            raise UnreadableError("this machine's clock was set back", "clock_set_back")
        # No frame can have been taken after it arrived.
        origin = min(origin, now - offset)
        least_delay = min(least_delay, now - origin - offset)
        # Measuring starts at a frame's arrival, so that one which a stall has held back cannot alone move the clock.
        if measured_since is None:
            measured_since = now
        elif abs(now - measured_since) >= _SET_EVERY:
            origin += min(least_delay, largest_step)
            largest_step = _MOST_DRIFT if keeps_delay else END_OF_TIME
            least_delay = END_OF_TIME
            measured_since = None
        latest = origin + offset
        yield latest, picture
