"""Checking what a kiosk uploads, before any of it is decoded."""

import io
from collections.abc import Sequence

from PIL.JpegImagePlugin import JpegImageFile

from facestream.doors.kiosk import FEWEST_FRAMES, MOST_FRAMES
from facestream.errors import UsageError

LONGEST_SIDE = 1920


def check_frames(jpegs: Sequence[bytes]) -> None:
    """Raise UsageError unless these are a few JPEG frames of one modest size."""
    if not FEWEST_FRAMES <= len(jpegs) <= MOST_FRAMES:
        raise UsageError(f"an answer is {FEWEST_FRAMES} to {MOST_FRAMES} frames, not {len(jpegs)}", "invalid")
    sizes = set(map(_size_of, jpegs))
    if len(sizes) > 1:
        raise UsageError("an answer's frames must all be of one size", "invalid")
    if max(*sizes.pop()) > LONGEST_SIDE:
        raise UsageError(f"a frame's sides are at most {LONGEST_SIDE} pixels", "invalid")


def _size_of(jpeg: bytes) -> tuple[int, int]:
    """From its header alone: a small file can unpack to a huge picture."""
    try:
        return JpegImageFile(io.BytesIO(jpeg)).size
    except (OSError, SyntaxError, ValueError):
        raise UsageError("a frame is not a JPEG", "invalid") from None
