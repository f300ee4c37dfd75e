"""The pictures that the detector's network is shown: a frame shrunk to one of several levels, and tiles of a level."""

from collections.abc import Iterable
from math import prod
from typing import NamedTuple

import cv2
import numpy as np

from facestream.records import Box, Floats, Image, Pixels
from facestream.vision.motion import Motion
from facestream.vision.pixels import resized, window

# YuNet finds some faces of 10 px, but nearly all only from 20 px, and up to about 300.
SMALLEST_FOUND = 20
LARGEST_FOUND = 256
# Each level of the pyramid is this many times smaller than the one before.
_LEVEL_STEP = 6
# A network is compiled for each size, so there are few. A call costs as much as this many pixels more.
_TILE_SIDES = (64, 96, 128, 160, 192, 256)
_COLUMN_WIDTHS = (128, 192)
_CALL_PIXELS = 96 * 96


class Level(NamedTuple):
    """A shrunken frame: one level of its pyramid."""

    pixels: Image
    to_frame: Floats
    """The width and height of one of its pixels, in the frame's."""

    @classmethod
    def of(cls, image: Pixels, scale: float, to_frame: Floats | float = 1) -> "Level":
        """Shrink an image by `scale`. If the image is itself a level, `to_frame` is that level's."""
        height, width = image.shape[:2]
        new_width = max(round(width * scale), 1)
        new_height = max(round(height * scale), 1)
        pixels = resized(image, (new_width, new_height))
        to_image = np.array([width / new_width, height / new_height], np.float32)
        return cls(pixels, to_image * to_frame)

    @property
    def sides(self) -> tuple[int, int]:
        """Its height and width, rounded up to the multiples of 32 that the network takes."""
        height, width = self.pixels.shape[:2]
        return height + -height % 32, width + -width % 32

    @property
    def area(self) -> int:
        return prod(self.sides)

    def padded(self) -> Image:
        """Give its pixels with black added to the right and below, up to its `sides`."""
        below, right = np.subtract(self.sides, self.pixels.shape[:2]).tolist()
        return np.asarray(cv2.copyMakeBorder(self.pixels, 0, below, 0, right, cv2.BORDER_CONSTANT))

    def shows_well(self, face: Box) -> bool:
        """Say whether a face of the frame is large enough here to be found reliably."""
        return bool(face.width * face.height >= SMALLEST_FOUND**2 * self.to_frame.prod())

    def scaled(self, box: Box) -> Box:
        """Give a box of the frame in this level's pixels, without what lies outside the level."""
        scale_x, scale_y = self.to_frame.tolist()
        height, width = self.sides
        left = max(round(box.x / scale_x), 0)
        top = max(round(box.y / scale_y), 0)
        right = min(round((box.x + box.width) / scale_x), width)
        bottom = min(round((box.y + box.height) / scale_y), height)
        return Box(left, top, right - left, bottom - top)

    def smaller_levels(self, largest_found: int = LARGEST_FOUND) -> list["Level"]:
        """Give the rest of the pyramid, where the network finds the faces that are too large for it here."""
        levels = []
        level = self
        while min(level.pixels.shape[:2]) > largest_found:
            level = Level.of(level.pixels, 1 / _LEVEL_STEP, level.to_frame)
            levels.append(level)
        return levels


def moved_part(before: Pixels, image: Pixels, smallest_face: int) -> Pixels | None:
    """Give a part of an image that holds all that differs from the one before, or None if nothing does.

    It is a square of one size, or else the whole image, because each new size costs the network more than a search.
    """
    if image is before:
        return None
    if image.shape != before.shape:
        return image
    scale = scale_for(image, smallest_face)
    regions = Motion(Level.of(before, scale).padded()).regions(Level.of(image, scale).padded(), [])
    if not regions:
        return None
    moved = Box(*(round(side / scale) for side in Box.around(*regions)))
    side = int(LARGEST_FOUND / scale)
    if max(moved.width, moved.height) + smallest_face > side or side**2 >= prod(image.shape[:2]):
        return image
    return window(image, Box(moved.x + (moved.width - side) // 2, moved.y + (moved.height - side) // 2, side, side))


def scale_for(image: Pixels, smallest_face: int) -> float:
    return min(1.0, max(SMALLEST_FOUND / smallest_face, LARGEST_FOUND / int(max(image.shape[:2]))))


def tile_for(region: Box, level: Level) -> Box:
    """Give the smallest square that holds a region; or else a column, as a walking body needs; or else the whole."""
    height, width = level.sides
    squares = [(side, side) for side in _TILE_SIDES]
    columns = [(side, height) for side in _COLUMN_WIDTHS]
    sizes = [*squares, *columns, (width, height)]
    large_enough = [size for size in sizes if size[0] >= region.width and size[1] >= region.height]
    tile_width, tile_height = min(large_enough, key=prod)
    left = min(region.x + (region.width - tile_width) // 2, width - tile_width)
    top = min(region.y + (region.height - tile_height) // 2, height - tile_height)
    return Box(max(left, 0), max(top, 0), tile_width, tile_height)


def cost_of(tiles: Iterable[Box]) -> int:
    """Give what it costs to show the network these tiles, in pixels."""
    return sum(tile.width * tile.height + _CALL_PIXELS for tile in tiles)
