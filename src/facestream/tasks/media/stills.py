"""Single pictures: choosing, tiling and saving them."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from facestream.errors import FacestreamError
from facestream.records import Image
from facestream.tasks.media.info import PictureInfo
from facestream.tasks.media.scaling import Scaler
from facestream.tasks.media.selecting import Picture

# Large enough to show blur, and small enough to hide a dark picture's noise.
_JUDGED_SIDE = 640
# Of 255. A pixel outside these shows nothing.
_DARKEST = 24
_BRIGHTEST = 240


def save_image(path: Path, image: Image, quality: int) -> None:
    """As JPEG or PNG, by the path's suffix. `quality` is for JPEG."""
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if path.suffix == ".jpg" else []
    is_encoded, content = cv2.imencode(path.suffix, image, options)
    if not is_encoded:
        raise FacestreamError("a picture of this size cannot be saved in this format", "not_encoded")
    path.write_bytes(content.tobytes())


def tiled(tiles: Sequence[Image], columns: int) -> tuple[Image, list[tuple[int, int]]]:
    """Lay tiles of one size in rows, on a sheet no larger than they need. Also gives each one's left and top."""
    height, width = tiles[0].shape[:2]
    rows = math.ceil(len(tiles) / columns)
    sheet = np.zeros((rows * height, min(columns, len(tiles)) * width, 3), np.uint8)
    corners = [(number % columns * width, number // columns * height) for number in range(len(tiles))]
    for tile, (left, top) in zip(tiles, corners, strict=True):
        sheet[top : top + height, left : left + width] = tile
    return sheet, corners


def best_of(pictures: Iterable[Picture], info: PictureInfo) -> Picture:
    """The sharpest and best lit."""
    scaler = Scaler(info.size.within(_JUDGED_SIDE, _JUDGED_SIDE), info.pixel_shape)
    return max(pictures, key=lambda picture: _merit(scaler.image(picture.frame)))


def _merit(image: Image) -> float:
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    lit_share = float(np.mean((grey > _DARKEST) & (grey < _BRIGHTEST)))
    sharpness = float(np.abs(cv2.Laplacian(grey, cv2.CV_32F)).mean())
    # Light counts twice, or a title on black would win by its sharp letters. Among flat pictures, it alone decides.
    return lit_share**2 * (sharpness + 0.01)
