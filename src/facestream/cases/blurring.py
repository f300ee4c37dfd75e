"""Hiding everyone in a frame but one person.

A detector misses small, turned and covered faces, so nothing here waits for it. The whole picture is blurred, and one
face is put back. What the detector does find is covered as well. Only an officer who asks for it gets a sharp scene.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from facestream.records import Box, Image

# The blur leaves this many spots across the largest face that is known, and no more than so many across the picture.
_SPOTS_ACROSS_A_FACE = 6
_SPOTS_ACROSS_THE_PICTURE = 48
# A face's box is tight. These are the sizes, in boxes, of what stays sharp and of what is covered.
_KEPT = 1.2
_COVERED = 1.4


def blur_all_but(image: Image, kept: Box, others: Sequence[Box]) -> Image:
    """Return a copy in which only the face at `kept` can be made out. `others` are the other faces that were found."""
    height, width = image.shape[:2]
    largest = max(max(face.width, face.height) for face in (kept, *others))
    spot = max(largest / _SPOTS_ACROSS_A_FACE, max(width, height) / _SPOTS_ACROSS_THE_PICTURE)
    sharp = np.zeros((height, width), np.uint8)
    cv2.ellipse(sharp, _oval(kept, _KEPT), (1,), cv2.FILLED)
    for face in others:
        # Where two faces overlap, the bystander's comes first.
        cv2.ellipse(sharp, _oval(face, _KEPT), (0,), cv2.FILLED)
    # Shrinking throws the detail away. A blur at full size could be partly undone.
    spots = (max(round(width / spot), 1), max(round(height / spot), 1))
    shrunk = cv2.resize(cover_faces(image, others), spots, interpolation=cv2.INTER_AREA)
    blurred = cv2.resize(shrunk, (width, height), interpolation=cv2.INTER_CUBIC)
    return np.where(sharp[..., None], image, blurred).astype(np.uint8)


def cover_faces(image: Image, faces: Sequence[Box]) -> Image:
    """Return a copy in which each of these faces is painted over with its own mean colour."""
    covered = image.copy()
    for face in faces:
        inside = image[max(face.y, 0) : face.y + face.height, max(face.x, 0) : face.x + face.width]
        cv2.ellipse(covered, _oval(face, _COVERED), cv2.mean(inside), cv2.FILLED)
    return covered


def _oval(face: Box, scale: float) -> tuple[tuple[float, float], tuple[float, float], float]:
    """Its centre, its axes and its angle, as OpenCV takes them."""
    centre = (face.x + face.width / 2, face.y + face.height / 2)
    return centre, (face.width * scale, face.height * scale), 0
