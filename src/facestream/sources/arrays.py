"""Pictures that a program hands over as arrays."""

import numpy as np
from numpy.typing import ArrayLike

from facestream.errors import UsageError
from facestream.records import MOST_VIDEO_PIXELS, Image


def from_rgb(
    pixels: ArrayLike, noun: str = "frame", most_pixels: int = MOST_VIDEO_PIXELS, kinds: str = "an RGB array"
) -> Image:
    """Give RGB pixels as an image. Raises `UsageError`, calling them a `noun`, if they are malformed or too many.

    `kinds` says all that the caller takes, for the message about something that is no array.
    """
    rgb = np.asarray(pixels)
    if not rgb.ndim:
        raise UsageError(f"a {noun} must be {kinds}, not {type(pixels).__name__}")
    if rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size:
        raise UsageError(f"a {noun} must be RGB, uint8 of shape (height, width, 3), not {rgb.dtype} {rgb.shape}")
    if rgb.shape[0] * rgb.shape[1] > most_pixels:
        raise UsageError(f"a {noun} has at most {most_pixels // 10**6} megapixels, not {rgb.shape[:2]}")
    # A copy, because cameras' libraries reuse their buffers.
    return swap_red_and_blue(rgb)


def swap_red_and_blue(pixels: Image) -> Image:
    """Give a copy of RGB pixels as BGR, or of BGR as RGB."""
    # Here, since a count of files has no other use for OpenCV in its main process. NumPy takes ten times as long.
    import cv2

    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
