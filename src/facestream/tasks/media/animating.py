"""Writing an animated GIF, in colours that are chosen for its own pictures."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
from av.filter import Graph

from facestream.tasks.media.filters import add_source, ready_frames
from facestream.tasks.media.info import Size
from facestream.tasks.media.outputs import open_output

# Frames wait in memory until their palette is known. A long or large GIF gets a palette for each run of this size.
_MOST_WAITING_BYTES = 96_000_000
_BYTES_A_PIXEL = 4
_TIME_BASE = Fraction(1, 100)


def write_gif(path: Path, frames: Iterator[av.VideoFrame], size: Size, rate: float) -> None:
    """It loops for ever. The frames are BGRA, and evenly spaced in time."""
    frames_a_palette = max(_MOST_WAITING_BYTES // (size.width * size.height * _BYTES_A_PIXEL), 1)
    stamped = (_stamped(frame, number, rate) for number, frame in enumerate(frames))
    with open_output(path, "gif") as output:
        stream = output.add_stream("gif")
        context = stream.codec_context
        context.width = size.width
        context.height = size.height
        context.pix_fmt = "pal8"
        context.time_base = _TIME_BASE
        while run := list(islice(stamped, frames_a_palette)):
            for frame in _in_own_palette(run):
                # The encoder holds nothing back, and does not pass a frame's length on.
                for packet in stream.encode(frame):
                    packet.duration = frame.duration
                    output.mux(packet)
            run.clear()


def _stamped(frame: av.VideoFrame, number: int, rate: float) -> av.VideoFrame:
    frame.time_base = _TIME_BASE
    frame.pts = round(number / rate / _TIME_BASE)
    frame.duration = round((number + 1) / rate / _TIME_BASE) - frame.pts
    return frame


def _in_own_palette(frames: Sequence[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    graph = Graph()
    graph.threads = 1
    split = graph.add("split")
    choose = graph.add("palettegen")
    # An ordered dither stays still from frame to frame, so the file is far smaller.
    apply = graph.add("paletteuse", "dither=bayer:bayer_scale=4:diff_mode=rectangle")
    add_source(graph, frames[0]).link_to(split)
    split.link_to(apply, 0, 0)
    split.link_to(choose, 1, 0)
    choose.link_to(apply, 0, 1)
    apply.link_to(graph.add("buffersink"))
    graph.configure()
    for frame in frames:
        graph.vpush(frame)
    graph.vpush(None)
    yield from ready_frames(graph)
