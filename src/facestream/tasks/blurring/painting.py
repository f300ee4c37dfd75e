"""Painting over faces. A blur or a mosaic leaves something to recognise or to undo; one flat colour leaves nothing."""

from collections.abc import Iterable

import cv2

from facestream.records import Box, Image

_GREY = (128, 128, 128)
# A face's box is tight. An oval this much larger holds its corners.
_OVAL = 1.45
# In pixels. A small face's box is less exact.
_MARGIN = 2


def paint_over(image: Image, faces: Iterable[Box]) -> None:
    for face in faces:
        centre = (face.x + face.width / 2, face.y + face.height / 2)
        axes = (face.width * _OVAL + 2 * _MARGIN, face.height * _OVAL + 2 * _MARGIN)
        cv2.ellipse(image, (centre, axes, 0), _GREY, cv2.FILLED)
