"""The geometry of turning a picture. A turn is in degrees clockwise: how far a picture must go to stand upright."""

from cmath import rect
from dataclasses import dataclass
from math import cos, hypot, radians, sin

import cv2
import numpy as np

from facestream.records import Box, Floats, Image, Pixels

_QUARTER_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def turned_sides(width: float, height: float, turn: int) -> tuple[float, float]:
    """Give the width and height of an oval, such as a face, once it is turned."""
    along = cos(radians(turn))
    across = sin(radians(turn))
    return hypot(width * along, height * across), hypot(width * across, height * along)


def turned_in_place(square: Image, turn: int) -> Image:
    """Turn a square picture about its middle. It keeps its size, and may lose its corners."""
    if not turn:
        return square
    return Turning(Box(0, 0, *square.shape[:2]), turn, *square.shape[:2]).apply(square)


@dataclass(frozen=True, slots=True)
class Turning:
    """A `part` of a frame, turned about its middle onto a canvas of `width` by `height`."""

    part: Box
    turn: int
    width: float
    height: float
    """Both are in the frame's pixels."""

    @classmethod
    def of_whole(cls, image: Pixels, turn: int) -> "Turning":
        """Give the turning whose canvas just holds the whole image."""
        height, width = image.shape[:2]
        along = abs(cos(radians(turn)))
        across = abs(sin(radians(turn)))
        return cls(Box(0, 0, width, height), turn, width * along + height * across, width * across + height * along)

    def apply(self, pixels: Image) -> Image:
        """Give the canvas, from the part's pixels. If those were shrunk, so is the canvas."""
        if self.turn in _QUARTER_TURNS:
            return np.asarray(cv2.rotate(pixels, _QUARTER_TURNS[self.turn]))
        height, width = pixels.shape[:2]
        scale = width / self.part.width
        size = (max(round(self.width * scale), 1), max(round(self.height * scale), 1))
        motion = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -self.turn, 1)
        motion[:, 2] += (size[0] - width) / 2, (size[1] - height) / 2
        return np.asarray(cv2.warpAffine(pixels, motion, size))

    def points_in_frame(self, points: Floats, pixel: float) -> Floats:
        """Move points from the canvas into the frame. `pixel` is the size of the canvas's pixels, in the frame's."""
        along = cos(radians(self.turn))
        across = sin(radians(self.turn))
        from_middle = points * pixel - (self.width / 2, self.height / 2)
        middle = (self.part.x + self.part.width / 2, self.part.y + self.part.height / 2)
        return np.asarray(from_middle @ np.array([[along, -across], [across, along]]) + middle, np.float32)

    def box_in_frame(self, face: Box, pixel: float) -> Box:
        """Do the same for a face's box."""
        middle = np.array([face.x + face.width / 2, face.y + face.height / 2], np.float32)
        x, y = self.points_in_frame(middle, pixel).tolist()
        width, height = turned_sides(face.width * pixel, face.height * pixel, self.turn)
        return Box(round(x - width / 2), round(y - height / 2), round(width), round(height))

    def box_on_canvas(self, face: Box) -> Box:
        """Move a face's box the other way, from the frame onto a canvas that was not shrunk."""
        across = face.x + face.width / 2 - self.part.x - self.part.width / 2
        down = face.y + face.height / 2 - self.part.y - self.part.height / 2
        middle = complex(across, down) * rect(1, radians(self.turn)) + complex(self.width, self.height) / 2
        width, height = turned_sides(face.width, face.height, self.turn)
        return Box(round(middle.real - width / 2), round(middle.imag - height / 2), round(width), round(height))
