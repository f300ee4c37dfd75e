"""One connection to a camera that sends JPEGs over HTTP, one after another."""

import threading
import time
from collections.abc import Generator, Iterator
from pathlib import Path

import av

from facestream.records import Frame
from facestream.sources.cameras.http_stream import open_stream
from facestream.sources.cameras.jpeg_splitter import JpegSplitter
from facestream.sources.cameras.streams import Patience, on_wall_clock
from facestream.sources.containers import DECODING
from facestream.sources.converting import Converter
from facestream.sources.slicing import sample
from facestream.times import SECOND, Spans, Time, wall_clock

# Otherwise what a damaged picture lacks is left as an earlier one had it, with that one's faces.
_STRICT = {"err_detect": "explode"}


def mjpeg_frames(
    address: str, rate: float, smallest_face: int, stop: threading.Event, certificate: Path | None, exact: bool
) -> Generator[Frame, None, None]:
    """Yield sampled frames until the stream ends or `stop` is set. Raises UnreadableError if the camera is lost."""
    with open_stream(address, certificate) as chunks:
        patience = Patience()
        timed = on_wall_clock(_jpegs(chunks, stop, patience), wall_clock(), wall_clock)
        # Each JPEG stands alone, so only the sampled ones are decoded.
        pictures = _decoded(sample(timed, rate, Spans()), patience)
        yield from Converter().frames(pictures, None if exact else smallest_face)


def _jpegs(chunks: Iterator[bytes], stop: threading.Event, patience: Patience) -> Iterator[tuple[Time, bytes]]:
    """Yield each JPEG with the offset at which it arrived, since the stream has no stamps of its own."""
    splitter = JpegSplitter()
    began = time.monotonic()
    for chunk in chunks:
        if stop.is_set():
            return
        offset = round((time.monotonic() - began) * SECOND)
        for jpeg in splitter.add(chunk):
            yield offset, jpeg
        patience.check()


def _decoded(jpegs: Iterator[tuple[Time, bytes]], patience: Patience) -> Iterator[tuple[Time, av.VideoFrame]]:
    """Yield the pictures of those that are sound and not too large."""
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.thread_count = 1
    decoder.options = {**DECODING, **_STRICT}
    for moment, jpeg in jpegs:
        try:
            pictures = decoder.decode(av.Packet(jpeg))
        except av.FFmpegError:
            continue
        for picture in pictures:
            yield moment, picture
            patience.renew()
