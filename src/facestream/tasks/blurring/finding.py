"""Finding whatever may be a face in one frame.

A count can afford to miss a face in some frames, and takes shortcuts. Here every frame is searched everywhere, at each
quarter turn, and faint answers are kept too.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import inf

import cv2
import numpy as np

from facestream.errors import UnreadableError
from facestream.records import MOST_FACES, MOST_VIDEO_PIXELS, Box, Image
from facestream.vision.detection import SAME_FACE_OVERLAP, Detection
from facestream.vision.detector import CloseLook, Detector
from facestream.vision.levels import SMALLEST_FOUND, Level
from facestream.vision.model_runner import ModelRunner
from facestream.vision.turning import Turning, turned_sides
from facestream.vision.yunet import too_many_faces

# The detector's scores.
LIKELY = 0.45
"""From here on, a place is taken for a face. Fainter answers count only on the track of such a face."""
_FAINT = 0.15
# A turned hand or shirt can score 0.8.
_SURE_WHEN_TURNED = 0.85
_PLAINLY_TURNED = 0.9
_WORTH_A_CLOSE_LOOK = 0.3

# In degrees clockwise.
_OTHER_TURNS = (90, 180, 270)
_LEANS = (0, -30, 30)
# The other turns are searched at half the size, except this often, and for this long after a face was found at one.
_FULL_SEARCH_SECONDS = 0.25
_STAYS_TURNED_SECONDS = 10

# A picture is enlarged until its longer side has this many pixels, which costs little, but is at most doubled.
_LEAST_SIDE = 640
_MOST_ENLARGED = 2
# In the network's pixels: across, and up and down.
_BORDER = (48, 32)
_NO_BORDER = (0, 0)
# Likewise. Anything smaller is a face that the level above shows well, or else clutter.
_LEAST_IN_SMALLER_LEVEL = 36
# The share of a box that lies within the frame.
_LEAST_WITHIN = 0.2

SAME_PLACE = 0.6
"""In face sizes. Two boxes that are further apart may be two faces, one behind the other."""


class FaceFinder:
    """Searches one video's frames, in order."""

    def __init__(self, models: ModelRunner, smallest_face: int) -> None:
        self._models = models
        self._detector = Detector(models)
        self._smallest_face = smallest_face
        self._searched_in_full_at = -inf
        self._last_face_at = dict.fromkeys(_OTHER_TURNS, -inf)

    def faces_in(self, seconds: float, image: Image) -> list[Detection]:
        """Raises UnreadableError if there are too many, or the frame is too large to search."""
        full = Level.of(image, self._scale_for(image)).pixels
        smaller = full
        if abs(seconds - self._searched_in_full_at) >= _FULL_SEARCH_SECONDS:
            self._searched_in_full_at = seconds
        else:
            smaller = Level.of(full, 0.5).pixels

        found = list(self._search(image, full, 0, _FAINT, _BORDER))
        doubted: list[Detection] = []
        for turn in _OTHER_TURNS:
            if seconds - self._last_face_at[turn] <= _STAYS_TURNED_SECONDS:
                found += self._search(image, full, turn, _FAINT, _BORDER)
            else:
                doubted += self._search(image, smaller, turn, _WORTH_A_CLOSE_LOOK, _NO_BORDER)
        faces = _distinct(found)
        unexplained = [face for face in _distinct(doubted) if not _repeats_any(face, faces)]
        if turned := [face for rough in unexplained if (face := self._if_sure(image, rough))]:
            faces = _distinct(faces + turned)

        for face in faces:
            if face.turn and face.score >= _PLAINLY_TURNED:
                self._last_face_at[_nearest_quarter(face.turn)] = seconds
        return faces

    def _scale_for(self, image: Image) -> float:
        height, width = image.shape[:2]
        scale = max(SMALLEST_FOUND / self._smallest_face, min(_LEAST_SIDE / max(height, width), _MOST_ENLARGED))
        if height * width * scale**2 > MOST_VIDEO_PIXELS:
            raise UnreadableError(
                f"its frames are too large to search for faces of {self._smallest_face} px; raise smallest_face",
                "too_large_to_search",
            )
        return float(scale)

    def _search(
        self, image: Image, scaled: Image, turn: int, least_score: float, border: tuple[int, int]
    ) -> Iterator[Detection]:
        """Search the frame `image` by way of `scaled`, a copy of it at another size, which is first turned."""
        turning = Turning.of_whole(image, turn)
        first = Level.of(turning.apply(scaled) if turn else scaled, 1)
        for level in (first, *first.smaller_levels()):
            (candidates,) = self._models.detect([_with_border(level, *border)], sizes_recur=True)
            is_wanted = candidates.scores >= least_score
            if level is not first:
                is_wanted &= candidates.sizes.max(axis=1) >= _LEAST_IN_SMALLER_LEVEL
            # The size of the level's pixels, in the frame's.
            pixel = turning.width / level.pixels.shape[1]
            centres = turning.points_in_frame(candidates.centres[is_wanted] - border, pixel).tolist()
            landmarks = turning.points_in_frame(candidates.landmarks[is_wanted] - border, pixel)
            sizes = (candidates.sizes[is_wanted] * pixel).tolist()
            scores = candidates.scores[is_wanted].tolist()
            for (x, y), size, points, score in zip(centres, sizes, landmarks, scores, strict=True):
                width, height = turned_sides(size[0], size[1], turn)
                box = Box(round(x - width / 2), round(y - height / 2), round(width), round(height))
                # Otherwise it is the mirror image of a face that lies within the frame.
                if box.overlap(turning.part) >= _LEAST_WITHIN:
                    yield Detection(box, points, score, turn)

    def _if_sure(self, image: Image, rough: Detection) -> Detection | None:
        """Look closely at what may be a turned face, and give it if it surely is one."""
        for lean in _LEANS:
            (close,) = self._detector.look_closely([CloseLook(image, replace(rough, turn=rough.turn + lean))])
            if close and close.score >= _SURE_WHEN_TURNED:
                return close
        return None


def _with_border(level: Level, across: int, down: int) -> Image:
    """Help the network to find faces that the frame cuts. At a side, a mirror makes half a face whole."""
    mirrored = cv2.copyMakeBorder(level.pixels, 0, 0, across, across, cv2.BORDER_REFLECT)
    bordered = cv2.copyMakeBorder(mirrored, down, down, 0, 0, cv2.BORDER_CONSTANT)
    return level._replace(pixels=np.asarray(bordered)).padded()


def _nearest_quarter(turn: int) -> int:
    return round(turn / 90) * 90


def _distinct(found: Iterable[Detection]) -> list[Detection]:
    """Keep the surest of each face's detections. Unlike a count, keep a likely face that lies within another's box."""
    faces: list[Detection] = []
    for detection in sorted(found, key=lambda detection: -detection.score):
        if not _repeats_any(detection, faces):
            faces.append(detection)
        if len(faces) > MOST_FACES:
            raise too_many_faces()
    return faces


def _repeats_any(detection: Detection, faces: Iterable[Detection]) -> bool:
    """Whether it is one of these faces, found again less surely."""
    return any(
        face.score >= detection.score
        and face.box.overlap(detection.box) > SAME_FACE_OVERLAP
        and (detection.score < LIKELY or face.box.distance(detection.box) < SAME_PLACE)
        for face in faces
    )
