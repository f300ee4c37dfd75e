"""How repeated failures slow a door down, so that a photo cannot be tried until it passes."""

from collections.abc import Iterable

from facestream.times import HOUR, MINUTE, SECOND, Time

TRIES_REMEMBERED = HOUR
_FREE_TRIES = 3
_FIRST_PAUSE = 30 * SECOND
_LONGEST_PAUSE = 15 * MINUTE
STRANGERS_REMEMBERED = 5 * MINUTE
_FREE_STRANGERS = 30
# Short and fixed, since it also holds up everyone who may pass.
_STRANGERS_PAUSE = 5 * SECOND


def recent(times: Iterable[Time], span: Time, now: Time) -> list[Time]:
    """Those within `span` before now. One that lies ahead came from a clock that has been put right."""
    return [time for time in times if 0 <= now - time < span]


def listing_paused_until(unproven: Iterable[Time], now: Time) -> Time | None:
    """When a listing may try again, if it must wait. The pause doubles with each further failure."""
    tries = recent(unproven, TRIES_REMEMBERED, now)
    if len(tries) < _FREE_TRIES:
        return None
    until = max(tries) + min(_FIRST_PAUSE << len(tries) - _FREE_TRIES, _LONGEST_PAUSE)
    return until if now < until else None


def door_paused_until(strangers: Iterable[Time], now: Time) -> Time | None:
    """When anybody may try again at a door that has been shown many unknown faces, if they must wait."""
    tries = recent(strangers, STRANGERS_REMEMBERED, now)
    if len(tries) < _FREE_STRANGERS:
        return None
    until = max(tries) + _STRANGERS_PAUSE
    return until if now < until else None
