"""Chains of FFmpeg's video filters."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

import av
from av.filter import Graph
from av.filter.context import FilterContext

TIME_BASE = Fraction(1, 90_000)


class Chain:
    """Filters that give one new frame for each that they take, which they leave as it was."""

    def __init__(self, filters_for: Callable[[av.VideoFrame], Sequence[str]]) -> None:
        """`filters_for` is asked again whenever the frames change in kind. Each filter is `NAME` or `NAME=OPTIONS`."""
        self._filters_for = filters_for
        self._kind: tuple[object, ...] = ()
        self._graph = Graph()

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        if self._kind != (kind := kind_of(frame)):
            self._graph = graph_of(frame, self._filters_for(frame))
            self._kind = kind
        self._graph.vpush(frame)
        return self._graph.vpull()


def kind_of(frame: av.VideoFrame) -> tuple[object, ...]:
    """What a graph is built for."""
    colours = (frame.format.name, frame.colorspace, frame.color_range)
    return frame.width, frame.height, frame.rotation, frame.interlaced_frame, colours


def graph_of(frame: av.VideoFrame, filters: Sequence[str]) -> Graph:
    """Filters in a row, for frames like this one."""
    graph = Graph()
    # The tasks of a pass already run side by side.
    graph.threads = 1
    source = add_source(graph, frame)
    steps = [graph.add(name, options or None) for name, _, options in (step.partition("=") for step in filters)]
    graph.link_nodes(source, *steps, graph.add("buffersink")).configure()
    return graph


def add_source(graph: Graph, frame: av.VideoFrame) -> FilterContext:
    return graph.add(
        "buffer",
        video_size=f"{frame.width}x{frame.height}",
        pix_fmt=frame.format.name,
        time_base=str(frame.time_base or TIME_BASE),
        pixel_aspect="1/1",
        colorspace=str(frame.colorspace),
        range=str(frame.color_range),
    )


def ready_frames(graph: Graph) -> Iterator[av.VideoFrame]:
    """Yield what a graph has ready."""
    while True:
        try:
            yield graph.vpull()
        except (av.BlockingIOError, av.EOFError):
            return
