"""Choosing times within a video."""

import math

from facestream.errors import UsageError

MOST_HOURS = 48
"""Of any input."""
MOST_SECONDS = MOST_HOURS * 3600
# Lengths are rounded, so a time this near to the end is taken for the end itself.
_NEAR_THE_END = 0.002


def at_intervals(every: float, seconds: float, most: int) -> list[float]:
    """From 0, and before the end. Raises UsageError if that makes more than `most`."""
    count = max(math.ceil((seconds - _NEAR_THE_END) / every), 1)
    if count > most:
        raise UsageError(
            f"an interval of {every:g} s makes {count:,} pictures of this video, and the most is {most:,}",
            "too_many_pictures",
        )
    return [number * every for number in range(count)]


def spread_over(seconds: float, count: int) -> list[float]:
    """The middles of `count` equal parts, since a video's very start and end are often black."""
    return [seconds * (number + 0.5) / count for number in range(count)]
