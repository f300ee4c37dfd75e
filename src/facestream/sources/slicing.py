"""Sampling and slicing, both on the clock, so that any stretch of video is cut the same way on its own."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeVar

from facestream.records import SLICE_LENGTH, Frame, Slice
from facestream.times import SECOND, Spans, Time

Picture = TypeVar("Picture")


def slice_start(moment: Time) -> Time:
    """The start of the slice that holds `moment`. Slices begin at whole multiples of their length."""
    return moment - moment % SLICE_LENGTH


def tick(moment: Time, rate: float) -> tuple[Time, Time]:
    """Return the start and end of the tick that holds `moment`: the stretch from which one frame is taken.

    `rate` is in frames a second. Ticks begin afresh in each slice, so a slice's last can be short.
    """
    step = round(SECOND / rate)
    opening = slice_start(moment)
    start = moment - (moment - opening) % step
    return start, min(start + step, opening + SLICE_LENGTH)


def sample(pictures: Iterable[tuple[Time, Picture]], rate: float, covered: Spans) -> Iterator[tuple[Time, Picture]]:
    """Yield the first picture of each tick, leaving out those that a receipt covers."""
    due = None
    for moment, picture in pictures:
        if (due is None or moment >= due) and moment not in covered:
            _, due = tick(moment, rate)
            yield moment, picture


def cut(
    frames: Iterable[Frame], source: str, camera: str, rate: float, within: tuple[Time, Time] | None = None
) -> Iterator[tuple[Slice, list[Frame]]]:
    """Group sampled frames into slices.

    A slice claims its whole stretch of the clock, but no time outside `within`. With no such bounds it claims
    none before the first frame or after the last, since more of the stream may come.
    """
    since, until = within or (None, None)
    held: list[Frame] = []
    previous = None
    # The None at the end closes the last slice.
    for frame in chain(frames, [None]):
        if held and (frame is None or slice_start(frame.time) != slice_start(held[0].time)):
            opening = slice_start(held[0].time)
            if since is None:
                since, _ = tick(held[0].time, rate)
            start = max(opening, since)
            end = opening + SLICE_LENGTH
            if frame is None:
                _, last_tick_end = tick(held[-1].time, rate)
                end = min(end, max(until or 0, last_tick_end))
            yield Slice(source, camera, start, end, previous), held
            since = start
            previous = start
            held = []
        if frame is not None:
            held.append(frame)
