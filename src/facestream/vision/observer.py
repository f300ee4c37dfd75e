"""The vision stages wired together: one slice's frames in, its faces out. Nothing is kept between slices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from facestream.records import Box, Face, Flaw, Floats, Frame, Image, Observation, Slice
from facestream.vision import quality
from facestream.vision.detector import Detector
from facestream.vision.embedder import Embedder, align, as_jpeg
from facestream.vision.tracking import Glimpse, follow

# Raw features of one face, moments apart, agree at least this well.
_SAME_FACE = 0.5
# A rough box may be this much too small for a face that is just large enough.
_SIZE_ALLOWANCE = 0.8


@dataclass(frozen=True, slots=True)
class _Shot:
    """One frame's face, embedded."""

    box: Box
    quality: float
    flaw: Flaw | None
    crop: Image
    feature: Floats


class Observer:
    def __init__(self, detector: Path, embedder: Path, smallest_face: int) -> None:
        self._detector = Detector(detector, smallest_face)
        self._embedder_path, self._smallest_face = embedder, smallest_face

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self._embedder_path)

    def observe(self, slice_: Slice, frames: Sequence[Frame], *, still: bool = False) -> Observation:
        return self.embed(slice_, *self.detect(frames, still=still))

    def detect(self, frames: Sequence[Frame], *, still: bool = False) -> tuple[list[list[Glimpse]], list[Flaw]]:
        """The paths that are worth embedding, and why the others are not."""
        paths = follow(frames, [self._detector.detect(frame.image, still=still) for frame in frames])
        least = self._smallest_face * _SIZE_ALLOWANCE
        large = [path for path in paths if max(quality.size(glimpse.detection) for glimpse in path) >= least]
        return large, [Flaw.SMALL] * (len(paths) - len(large))

    def embed(self, slice_: Slice, paths: Sequence[list[Glimpse]], turned_away: Sequence[Flaw]) -> Observation:
        found = [self._faces_along(path) for path in paths]
        faces = _without_doubles([face for along in found for face in along])
        return Observation(slice_, tuple(faces), (*turned_away, *(Flaw.UNCERTAIN for along in found if not along)))

    def _faces_along(self, path: list[Glimpse]) -> list[Face]:
        """Embed the best frame of each half. If they disagree, the path passed from one face to another."""
        halves = [half for half in (path[: len(path) // 2], path[len(path) // 2 :]) if half]
        best = [max(half, key=lambda glimpse: quality.promise(glimpse.detection)) for half in halves]
        shots = [shot for shot in map(self._shoot, best) if shot]
        if not shots:
            return []
        if shots[0].feature @ shots[-1].feature >= _SAME_FACE:
            return [_fuse(path, shots)]

        runs: list[tuple[list[Glimpse], list[_Shot]]] = []
        for glimpse in path:
            if shot := self._shoot(glimpse):
                if not runs or runs[-1][1][-1].feature @ shot.feature < _SAME_FACE:
                    runs.append(([], []))
                runs[-1][0].append(glimpse)
                runs[-1][1].append(shot)
        return [_fuse(*run) for run in runs]

    def _shoot(self, glimpse: Glimpse) -> _Shot | None:
        image = glimpse.frame.image
        detection = self._detector.look_closely(image, glimpse.detection)
        if detection is None:
            return None
        crop = align(image, detection.landmarks)
        worth, flaw = quality.assess(detection, image, crop, self._smallest_face)
        feature, strength = self._embedder.embed(crop)
        return _Shot(glimpse.in_whole_frame(_within(detection.box, image)), worth * strength, flaw, crop, feature)


def _fuse(path: list[Glimpse], shots: list[_Shot]) -> Face:
    shots = [shot for shot in shots if shot.flaw is None] or shots
    best = max(shots, key=lambda shot: shot.quality)
    feature = np.average([shot.feature for shot in shots], axis=0, weights=[shot.quality for shot in shots])
    first, last = path[0], path[-1]
    return Face(
        start=first.frame.time,
        end=last.frame.time,
        box=best.box,
        first_box=first.in_whole_frame(first.detection.box),
        last_box=last.in_whole_frame(last.detection.box),
        quality=best.quality,
        flaw=best.flaw,
        feature=(feature / np.linalg.norm(feature)).astype(np.float32),
        crop=as_jpeg(best.crop),
    )


def _without_doubles(faces: list[Face]) -> list[Face]:
    """Two rough boxes can settle on one face, which would then be taken for two people."""
    kept: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.quality):
        if not any(
            face.start <= other.end and other.start <= face.end and face.box.overlap(other.box) > 0.5
            for other in kept
            if face.feature @ other.feature >= _SAME_FACE
        ):
            kept.append(face)
    return kept


def _within(box: Box, image: Image) -> Box:
    height, width = image.shape[:2]
    left, top = min(max(box.x, 0), width - 1), min(max(box.y, 0), height - 1)
    right, bottom = min(box.x + box.width, width), min(box.y + box.height, height)
    return Box(left, top, max(right - left, 1), max(bottom - top, 1))
