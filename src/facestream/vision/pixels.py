"""Cutting and shrinking pictures. Of one that is not converted yet, only what is asked for is converted."""

import cv2
import numpy as np

from facestream.records import Box, Image, Pixels


def window(image: Pixels, box: Box) -> Image:
    """Give a copy of the pixels in a box, black where the box leaves the image."""
    left = max(box.x, 0)
    top = max(box.y, 0)
    inside = image[top : max(box.y + box.height, 0), left : max(box.x + box.width, 0)]
    height, width = inside.shape[:2]
    pixels = np.zeros((box.height, box.width, 3), np.uint8)
    pixels[top - box.y : top - box.y + height, left - box.x : left - box.x + width] = inside
    return pixels


def resized(image: Pixels, size: tuple[int, int]) -> Image:
    """Give an image at another `size`, which is its width and height. It may be the image itself."""
    width, height = size
    if not isinstance(image, np.ndarray):
        half_will_do = image.shape[1] >= 2 * width and image.shape[0] >= 2 * height
        image = image.halved() if half_will_do else image[:, :]
    # Halving first avoids aliasing at a fraction of the cost of INTER_AREA with an odd ratio.
    while image.shape[1] > 2 * width and image.shape[0] > 2 * height:
        image = np.asarray(cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2)))
    return image if image.shape[:2] == (height, width) else np.asarray(cv2.resize(image, size))


def overview(image: Pixels) -> Image:
    """Give the whole image at whichever size costs least."""
    return image if isinstance(image, np.ndarray) else image.halved()
