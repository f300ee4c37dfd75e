"""Finding out, from one slice alone, that its camera is turned.

The detector takes every face for upright, and finds few that lie on their side. So the slice is shown to it turned.
The steps go from cheap to dear, and an upright camera leaves at one of the first.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from facestream.records import SLICE_LENGTH, Frame, Pixels
from facestream.settings.cameras import degrees_apart
from facestream.vision.detection import Detection
from facestream.vision.detector import CloseLook, Detector
from facestream.vision.embedder import AlignedFace, Embedder, align
from facestream.vision.legibility import Legibility
from facestream.vision.levels import moved_part
from facestream.vision.tracking import Glimpse, paths_elsewhere

# The detector's scores. It gives an upright face 0.9 to 0.95, and one that is upside down up to 0.9.
_SURELY_UPRIGHT = 0.92
_PROBABLY_UPRIGHT = 0.9
_A_FACE = 0.85
_CLEARLY_SURER = 0.01
_PLAINLY_SURER = 0.03
# It is nearly as sure of a face that leans by 20 degrees, so scores this near to the best count towards the turn.
_PLATEAU = 0.06
_CLEARLY_MORE_LEGIBLE = 0.2
# In degrees.
_STEP = 30
_FINE_STEP = 15
_ROUNDED_TO = 5
# Heads lean too. A turn this near to the setting or to a quarter turn is taken for that.
_LEAN = 15
_MOST_FACES_TRIED = 2
# Searching at half the pixels misses only faces that are barely large enough.
_COARSER = 1.4
# Where nothing moves, only one slice in so many is searched.
_STILL_SLICES = 15


class _Trial(NamedTuple):
    """A face's detections up close, by the turn at which it was looked at. None where no face was there."""

    image: Pixels
    found: dict[int, Detection | None]

    def score(self, turn: int) -> float:
        face = self.found[turn]
        return face.score if face else 0

    @property
    def best_turn(self) -> int:
        return max(self.found, key=self.score)


class TurnFinder:
    """Tells how far a slice's frames must be turned for their faces to stand upright."""

    def __init__(self, detector: Detector, embedder: Embedder, legibility: Legibility) -> None:
        self._detector = detector
        self._embedder = embedder
        self._legibility = legibility

    def turn_of(
        self, frames: Sequence[Frame], found: Sequence[Sequence[Detection]], smallest_face: int, as_set: int
    ) -> int:
        """Give the turn, which is `as_set` unless a face plainly needs another. `found` are the faces at `as_set`."""
        looks = [CloseLook(frame.pixels, face) for frame, faces in zip(frames, found, strict=True) for face in faces]
        if surest := max(looks, key=lambda look: look.rough.score, default=None):
            if surest.rough.score >= _SURELY_UPRIGHT or self._is_probably_upright(surest, as_set):
                return as_set
            if (turn := self._turn_of_face(surest, as_set)) is not None:
                return turn
        for look in self._faces_at_quarter_turns(frames, smallest_face, as_set):
            if (turn := self._turn_of_face(look, as_set)) is not None:
                return turn
        return as_set

    def _is_probably_upright(self, look: CloseLook, as_set: int) -> bool:
        trial = self._try(look, (as_set + change for change in (0, -_STEP, _STEP, 180)))
        return trial.score(as_set) >= max(_PROBABLY_UPRIGHT, trial.score(trial.best_turn) - _CLEARLY_SURER)

    def _faces_at_quarter_turns(self, frames: Sequence[Frame], smallest_face: int, as_set: int) -> list[CloseLook]:
        """Give the likeliest faces in one frame, turned each other way."""
        coarser = round(smallest_face * _COARSER)
        image = _worth_searching(frames, coarser)
        if image is None:
            return []
        turns = [(as_set + quarter) % 360 for quarter in (90, 180, 270)]
        faces = []
        for turn in turns:
            (found,) = self._detector.detect([Frame(0, image)], coarser, still=len(frames) == 1, turn=turn)
            faces += found
        return [CloseLook(image, face) for face in sorted(faces, key=lambda face: -face.score)[:_MOST_FACES_TRIED]]

    def _turn_of_face(self, look: CloseLook, as_set: int) -> int | None:
        """Give the turn at which a face stands upright, or None if it is no face that can be read at any."""
        trial = self._try(look, range(as_set, as_set + 360, _STEP))
        best = trial.found[trial.best_turn]
        if best is None or best.score < _A_FACE:
            return None
        if best.score < trial.score(as_set) + _CLEARLY_SURER:
            return as_set
        look = CloseLook(look.image, best)
        turn = _settled(self._middle_of_plateau(look), as_set)
        if turn == as_set:
            return as_set
        # The detector can be sure of what is no face. The embedder has the last word.
        legibility = self._legibility_of(look.image, self._try(look, [turn]).found[turn])
        if legibility < 0:
            return None
        before = self._legibility_of(look.image, trial.found[as_set])
        is_better = before < 0 or legibility >= before + _CLEARLY_MORE_LEGIBLE
        return turn if is_better or not self._legibility.has_signs else as_set

    def _middle_of_plateau(self, look: CloseLook) -> float:
        changes = range(-3 * _FINE_STEP, 3 * _FINE_STEP + 1, _FINE_STEP)
        trial = self._try(look, (look.rough.turn + change for change in changes))
        scores = np.array([trial.score(turn) for turn in trial.found])
        weights = np.maximum(scores - scores.max() + _PLATEAU, 0)
        return look.rough.turn + float(np.average(changes, weights=weights))

    def _try(self, look: CloseLook, turns: Iterable[int]) -> _Trial:
        looks = {turn % 360: CloseLook(look.image, replace(look.rough, turn=turn % 360)) for turn in turns}
        return _Trial(look.image, dict(zip(looks, self._detector.look_closely(list(looks.values())), strict=True)))

    def _legibility_of(self, image: Pixels, face: Detection | None) -> float:
        if face is None:
            return -1
        crop = align(image, face.landmarks)
        (embedding,) = self._embedder.embed([AlignedFace(image, face, crop)])
        return self._legibility.of(embedding.feature, embedding.length, crop)


def each_at_its_turn(as_set: Sequence[list[Glimpse]], turned: Sequence[list[Glimpse]]) -> list[list[Glimpse]]:
    """Give one path for each face, from those that were found before and after turning the frames.

    It may be one head that leans, among others that do not. So a face stays as it was if it was plainly found better.
    """
    upright = [path for path in as_set if _best_score(path) >= _PROBABLY_UPRIGHT]

    def is_worse_for_turning(path: list[Glimpse]) -> bool:
        surer = [other for other in upright if _best_score(other) >= _best_score(path) + _PLAINLY_SURER]
        return not paths_elsewhere([path], surer)

    better = [path for path in turned if not is_worse_for_turning(path)]
    return [*better, *paths_elsewhere(as_set, better)]


def _best_score(path: list[Glimpse]) -> float:
    return max(glimpse.detection.score for glimpse in path)


def _settled(turn: float, as_set: int) -> int:
    usual = (usual for usual in (as_set, 0, 90, 180, 270) if degrees_apart(turn, usual) <= _LEAN)
    return next(usual, round(turn / _ROUNDED_TO) * _ROUNDED_TO % 360)


def _worth_searching(frames: Sequence[Frame], smallest_face: int) -> Pixels | None:
    """Give a lone frame, or else the part of a frame where something has moved."""
    if len(frames) < 2:
        return frames[0].pixels if frames else None
    first = frames[0].pixels
    for _, image in (frames[len(frames) // 2], frames[-1]):
        if (part := moved_part(first, image, smallest_face)) is not None:
            return part
    return None if frames[0].time // SLICE_LENGTH % _STILL_SLICES else first
