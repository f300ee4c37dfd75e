"""Deinterlacing a whole video. It keeps the detail that a `Scaler`, which sees one frame at a time, has to drop."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby

from facestream.tasks.media.filters import graph_of, kind_of, ready_frames
from facestream.tasks.media.selecting import Picture


def deinterlaced(pictures: Iterable[Picture]) -> Iterator[Picture]:
    """Yield one progressive picture for each, at the same time."""
    for _, alike in groupby(pictures, lambda picture: kind_of(picture.frame)):
        yield from _deinterlaced_alike(alike)


def _deinterlaced_alike(pictures: Iterator[Picture]) -> Iterator[Picture]:
    first = next(pictures)
    if not first.frame.interlaced_frame:
        yield from chain([first], pictures)
        return
    graph = graph_of(first.frame, ["bwdif=mode=send_frame"])
    times: deque[float] = deque()
    for picture in chain([first], pictures):
        times.append(picture.seconds)
        graph.vpush(picture.frame)
        yield from (Picture(times.popleft(), frame) for frame in ready_frames(graph))
    graph.vpush(None)
    yield from (Picture(times.popleft(), frame) for frame in ready_frames(graph))
