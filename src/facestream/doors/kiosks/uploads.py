"""Checking what a kiosk uploads, before any of it is decoded."""

import io
from collections.abc import Sequence

from PIL.JpegImagePlugin import JpegImageFile

from facestream.errors import UsageError

MOST_AT_ONCE = 10
LONGEST_SIDE = 1920


def check_frames(jpegs: Sequence[bytes]) -> None:
    """Raise UsageError unless these are a few JPEG frames of a modest size."""
    if len(jpegs) > MOST_AT_ONCE:
        raise UsageError(f"an upload is at most {MOST_AT_ONCE} frames, not {len(jpegs)}", "invalid")
    if any(max(_size_of(jpeg)) > LONGEST_SIDE for jpeg in jpegs):
        raise UsageError(f"a frame's sides are at most {LONGEST_SIDE} pixels", "invalid")


def _size_of(jpeg: bytes) -> tuple[int, int]:
    """From its header alone: a small file can unpack to a huge picture."""
    try:
        return JpegImageFile(io.BytesIO(jpeg)).size
    except (OSError, SyntaxError, ValueError):
        raise UsageError("a frame is not a JPEG", "invalid") from None
