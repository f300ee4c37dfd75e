"""Opening the files that FFmpeg writes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import av
from av.container import OutputContainer

from facestream.errors import FacestreamError

HLS_PLAYLIST = "index.m3u8"
HLS_HEADER = "init.mp4"
HLS_SEGMENT_SUFFIX = ".m4s"
# With its index at the front, a file plays before it has been downloaded. Past 4 GB, WAV needs the longer header.
_OPTIONS = {"mp4": {"movflags": "+faststart"}, "ipod": {"movflags": "+faststart"}, "wav": {"rf64": "auto"}}


@contextmanager
def open_output(path: Path, format: str) -> Iterator[OutputContainer]:
    """Nothing of any source's metadata is in it. A disk's failure is an OSError, and any other a FacestreamError."""
    with _closed(av.open(str(path.absolute()), "w", format, container_options=_OPTIONS.get(format))) as output:
        yield output


@contextmanager
def open_hls(playlist: Path, segment_seconds: float) -> Iterator[OutputContainer]:
    """The playlist, with a header and segments of fragmented MP4 beside it."""
    options = {
        "hls_time": str(segment_seconds),
        "hls_playlist_type": "vod",
        "hls_flags": "independent_segments",
        "hls_segment_type": "fmp4",
        "hls_fmp4_init_filename": HLS_HEADER,
        "hls_segment_filename": f"%06d{HLS_SEGMENT_SUFFIX}",
    }

    # FFmpeg is not told the folder, since it would take a per cent sign in its path for a pattern.
    def open_beside(name: str, flags: int, options: dict[str, str]) -> BinaryIO:
        return playlist.with_name(Path(name).name).open("wb", buffering=0)

    with _closed(av.open(playlist.name, "w", "hls", container_options=options, io_open=open_beside)) as output:
        yield output


@contextmanager
def _closed(output: OutputContainer) -> Iterator[OutputContainer]:
    try:
        with ExitStack() as on_failure:
            on_failure.callback(_abandon, output)
            yield output
            on_failure.pop_all()
        output.close()
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise FacestreamError(f"it cannot be encoded with these parameters: {error.strerror}", "not_encoded") from None


def _abandon(output: OutputContainer) -> None:
    """Close it without hiding the error that came first."""
    with suppress(av.FFmpegError, OSError):
        output.close()
