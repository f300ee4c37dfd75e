"""Finding faces with YuNet: a cheap pass over the shrunken frame, then a close look at the faces that matter."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from facestream.records import Box, Frame, Image, Pixels
from facestream.vision.detection import SAME_FACE_OVERLAP, Detection, distinct, in_frame
from facestream.vision.levels import SMALLEST_FOUND, Level, scale_for
from facestream.vision.model_runner import Candidates, ModelRunner
from facestream.vision.pixels import resized, window
from facestream.vision.scanning import Scanner
from facestream.vision.turning import Turning, turned_in_place

_CLOSE_UP_SIDE = 128
_CLOSE_UP_FACE = 80


class CloseLook(NamedTuple):
    """A face to detect again: its frame, where it roughly is, and whether to show it to the network mirrored."""

    image: Pixels
    rough: Detection
    mirrored: bool = False


class Detector:
    """Chooses the pictures that the network is shown, and turns its candidates into faces in the frame.

    Its methods raise `UnreadableError` for a frame that shows more than `MOST_FACES` faces.
    """

    def __init__(self, models: ModelRunner) -> None:
        self._models = models

    def detect(
        self, frames: Sequence[Frame], smallest_face: int, *, still: bool, turn: int = 0
    ) -> list[list[Detection]]:
        """Give every face in each of a slice's frames, roughly. `still` says that the frame is a photo.

        The network is shown the frames turned by `turn` degrees clockwise.
        """
        if turn:
            return self._detect_turned(frames, smallest_face, turn, still=still)
        scanner = Scanner(self._models, smallest_face, still=still)
        return [scanner.faces_in(frame) for frame in frames]

    def detect_in_photo(self, photo: Pixels, smallest_face: int, turn: int = 0) -> list[Detection]:
        """Do as `detect` does for one picture of any size."""
        (found,) = self.detect([Frame(0, photo)], smallest_face, still=True, turn=turn)
        return found

    def look_closely(self, looks: Sequence[CloseLook]) -> list[Detection | None]:
        """Detect faces again at the size that suits the network, for exact landmarks.

        Gives one detection for each look, or None where no face is there after all.
        """
        squares = [_square_around(look.rough.box) for look in looks]
        close_ups = [_close_up(look, square) for look, square in zip(looks, squares, strict=True)]
        answers = self._models.detect(close_ups, sizes_recur=True)
        return [
            _face_in_close_up(look, square, candidates)
            for look, square, candidates in zip(looks, squares, answers, strict=True)
        ]

    def _detect_turned(
        self, frames: Sequence[Frame], smallest_face: int, turn: int, *, still: bool
    ) -> list[list[Detection]]:
        # Turning a frame costs less once it is shrunk. Frames that shared an array still do.
        canvases: dict[int, Image] = {}
        for _, image in frames:
            if id(image) not in canvases:
                shrunk = Level.of(image, scale_for(image, smallest_face)).pixels
                canvases[id(image)] = Turning.of_whole(image, turn).apply(shrunk)
        on_canvases = self.detect(
            [Frame(time, canvases[id(image)]) for time, image in frames], SMALLEST_FOUND, still=still
        )
        found = []
        for (_, image), faces in zip(frames, on_canvases, strict=True):
            turning = Turning.of_whole(image, turn)
            pixel = turning.width / canvases[id(image)].shape[1]
            found.append([_turned_back(face, turning, pixel) for face in faces])
        return found


def _turned_back(face: Detection, turning: Turning, pixel: float) -> Detection:
    """Move a face from a turning's canvas into the frame."""
    box = turning.box_in_frame(face.box, pixel)
    return Detection(box, turning.points_in_frame(face.landmarks, pixel), face.score, turning.turn)


def _square_around(face: Box) -> Box:
    """Give the part of the frame that a face's close-up shows."""
    side = max(round(max(face.width, face.height) * _CLOSE_UP_SIDE / _CLOSE_UP_FACE), 2)
    left = face.x + (face.width - side) // 2
    top = face.y + (face.height - side) // 2
    return Box(left, top, side, side)


def _close_up(look: CloseLook, square: Box) -> Image:
    pixels = resized(window(look.image, square), (_CLOSE_UP_SIDE, _CLOSE_UP_SIDE))
    pixels = turned_in_place(pixels, look.rough.turn)
    return np.asarray(cv2.flip(pixels, 1)) if look.mirrored else pixels


def _face_in_close_up(look: CloseLook, square: Box, candidates: Candidates) -> Detection | None:
    """Pick the face that was looked for. A close-up may show its neighbours too."""
    to_frame = np.full(2, square.width / _CLOSE_UP_SIDE, np.float32)
    corner = np.array([square.x, square.y], np.float32)
    found = distinct(in_frame(candidates, to_frame, corner))
    if look.mirrored:
        found = [_reflected(face, square) for face in found]
    if look.rough.turn:
        turning = Turning(square, look.rough.turn, square.width, square.height)
        found = [_turned_back(_from_corner(face, square), turning, pixel=1) for face in found]
    nearest = min(found, key=lambda face: face.box.distance(look.rough.box), default=None)
    if nearest and nearest.box.overlap(look.rough.box) > SAME_FACE_OVERLAP:
        return nearest
    return None


def _from_corner(face: Detection, square: Box) -> Detection:
    """Measure a face from the corner of the square in which it was found."""
    box = face.box._replace(x=face.box.x - square.x, y=face.box.y - square.y)
    return replace(face, box=box, landmarks=face.landmarks - np.array([square.x, square.y], np.float32))


def _reflected(face: Detection, square: Box) -> Detection:
    """Undo the mirroring of the square in which a face was found."""
    sum_of_edges = 2 * square.x + square.width
    # The eyes change places, and so do the corners of the mouth.
    landmarks = face.landmarks[[1, 0, 2, 4, 3]]
    landmarks[:, 0] = sum_of_edges - landmarks[:, 0]
    box = face.box._replace(x=sum_of_edges - face.box.x - face.box.width)
    return Detection(box, landmarks, face.score)
