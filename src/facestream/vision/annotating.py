"""Drawing a camera's region, and the faces that it sees, on one of its frames."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

import cv2
import numpy as np

from facestream.records import Box, Image

_LEAST_WIDTH = 960
_OUTSIDE_DIMMED_TO = 0.45
_MOSAIC_CELLS = 5
_MOSAIC_MARGIN = 0.15
# In BGR.
_WHITE = (255, 255, 255)
_BLUE = (255, 200, 60)
_PAPER = (43, 28, 20)


class Fit(StrEnum):
    """How a face sits with a camera's settings."""

    COUNTED = "counted"
    SMALL = "too small"
    OUTSIDE = "outside the region"


_COLOURS = {Fit.COUNTED: (90, 220, 90), Fit.SMALL: (40, 190, 255), Fit.OUTSIDE: (90, 90, 255)}


def side_of(face: Box) -> int:
    """A face's size as `smallest_face` means it: the side of a square as large as its box."""
    return round(float((face.width * face.height) ** 0.5))


def fit_of(face: Box, region: Box, smallest_face: int) -> Fit:
    if face.shared_area(region) < face.width * face.height / 2:
        return Fit.OUTSIDE
    return Fit.SMALL if side_of(face) < smallest_face else Fit.COUNTED


def with_faces_hidden(image: Image, faces: Iterable[Box]) -> Image:
    """Give a copy in which each face is a mosaic."""
    hidden = image.copy()
    for x, y, width, height in faces:
        margin = round(_MOSAIC_MARGIN * max(width, height))
        piece = hidden[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]
        if piece.size:
            cells = cv2.resize(piece, (_MOSAIC_CELLS, _MOSAIC_CELLS), interpolation=cv2.INTER_AREA)
            piece[:] = cv2.resize(cells, piece.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return hidden


def annotated(image: Image, region: Box, smallest_face: int, faces: Sequence[Box], earlier: Sequence[Box]) -> Image:
    """Draw the region, the picture's `faces` with their sizes, and thin boxes for `earlier` ones. A key goes below."""
    drawing = _Drawing(image, region)
    drawing.box(region, _BLUE, thickness=2)
    # Faintly, so that many boxes show where people pass without hiding the picture.
    bare = drawing.canvas.copy()
    for face in earlier:
        drawing.box(face, _COLOURS[fit_of(face, region, smallest_face)], thickness=1)
    drawing.canvas = np.asarray(cv2.addWeighted(drawing.canvas, 0.55, bare, 0.45, 0), np.uint8)
    for face in faces:
        drawing.box(face, _COLOURS[fit_of(face, region, smallest_face)], thickness=2, label=f"{side_of(face)} px")
    corner = Box(region.x + 8, region.y + region.height - smallest_face - 8, smallest_face, smallest_face)
    drawing.box(corner, _WHITE, thickness=1, label=f"smallest_face {smallest_face} px")
    key = [("region", _BLUE), *((str(fit), colour) for fit, colour in _COLOURS.items())]
    return drawing.with_key([*key, ("thin boxes: earlier faces", _WHITE)])


class _Drawing:
    """A frame, enlarged if it is small and dimmed outside the region. Boxes are given in the frame's own pixels."""

    def __init__(self, image: Image, region: Box) -> None:
        x, y, width, height = region
        dimmed = np.asarray(cv2.convertScaleAbs(image, alpha=_OUTSIDE_DIMMED_TO), np.uint8)
        dimmed[y : y + height, x : x + width] = image[y : y + height, x : x + width]
        self._zoom = min(max(_LEAST_WIDTH / image.shape[1], 1), 4)
        self.canvas = np.asarray(cv2.resize(dimmed, None, fx=self._zoom, fy=self._zoom), np.uint8)
        self._pen = self.canvas.shape[1] / _LEAST_WIDTH

    def box(self, box: Box, colour: tuple[int, int, int], thickness: int, label: str = "") -> None:
        left, top, width, height = (round(value * self._zoom) for value in box)
        line = max(round(thickness * self._pen), 1)
        cv2.rectangle(self.canvas, (left, top), (left + width - 1, top + height - 1), colour, line)
        if label:
            self._write(self.canvas, label, left, max(top - round(8 * self._pen), round(20 * self._pen)), colour)

    def with_key(self, entries: Sequence[tuple[str, tuple[int, int, int]]]) -> Image:
        strip = np.full((round(40 * self._pen), self.canvas.shape[1], 3), _PAPER, np.uint8)
        left = gap = round(20 * self._pen)
        for text, colour in entries:
            left += self._write(strip, text, left, round(26 * self._pen), colour) + gap
        return np.vstack([self.canvas, strip])

    def _write(self, canvas: Image, text: str, left: int, baseline: int, colour: tuple[int, int, int]) -> int:
        """Write on a dark patch, and give the text's width."""
        scale = 0.55 * self._pen
        weight = max(round(self._pen), 1)
        (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, weight)
        cv2.rectangle(canvas, (left - 2, baseline - height - 3), (left + width + 2, baseline + below), _PAPER, -1)
        cv2.putText(canvas, text, (left, baseline), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, weight, cv2.LINE_AA)
        return int(width)
