"""The vision stages wired together: one slice's frames in, its faces out. Nothing is kept between slices.

A path is one face's glimpses, frame after frame. `detect` finds the paths, and `embed` makes faces of them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import cv2
import numpy as np

from facestream.errors import UnreadableError
from facestream.records import SLICE_LENGTH, Box, Face, Flaw, Floats, Frame, Image, ModelId, Observation, Pixels, Slice
from facestream.vision import quality
from facestream.vision.brightness import brightness
from facestream.vision.cuts import split_at_cuts
from facestream.vision.detection import Detection
from facestream.vision.detector import CloseLook, Detector
from facestream.vision.doubles import without_doubles
from facestream.vision.embedder import AlignedFace, Embedder, align, as_aligned
from facestream.vision.legibility import Legibility
from facestream.vision.model_runner import ModelRunner
from facestream.vision.models import CameraView, Recipe
from facestream.vision.orientation import TurnFinder, each_at_its_turn
from facestream.vision.reflections import ReflectionFinder
from facestream.vision.tracking import Glimpse, Reading, follow, region_in, within_region

_CROP_QUALITY = 85
# A rough box may be this much too small for a face that is just large enough.
_SIZE_ALLOWANCE = 0.8
# A face this far from the centre, in picture sizes, must be twice as large to be as prominent.
_CENTRE = 0.15
# The faces of this many paths go to the models together. It bounds the memory that a crowd takes.
_PATHS_PER_BATCH = 16


@dataclass(frozen=True, slots=True)
class _Pick:
    """A glimpse that was chosen for embedding."""

    glimpse: Glimpse
    mirrored: bool


@dataclass(frozen=True, slots=True)
class _View:
    """One frame's face, looked at closely and aligned."""

    glimpse: Glimpse
    face: AlignedFace
    quality: float
    flaw: Flaw | None


@dataclass(frozen=True, slots=True)
class _EmbeddedView:
    """A view with its feature. Its quality now counts the strength of the model's answer too."""

    glimpse: Glimpse
    box: Box
    landmarks: Floats
    quality: float
    flaw: Flaw | None
    crop: Image
    feature: Floats
    length: float


@dataclass(frozen=True, slots=True)
class Nearest:
    """The largest face that overlaps a camera's region."""

    box: Box
    turn: int
    """The degrees clockwise that put it upright."""
    rival: float
    """The side of the next largest such face as a share of this one's, or 0 if there is none."""
    face: Face | None
    """None if the model cannot read it."""


class Observer:
    """The vision pipeline. It reaches the networks only through the `ModelRunner` that it is given."""

    def __init__(self, recipe: Recipe, models: ModelRunner) -> None:
        self._recipe = recipe
        self._smallest_face = recipe.smallest_face
        self._mirror = recipe.mirror
        self._same_face = recipe.pack.embedder.same_face
        self._cameras = {view.camera: view for view in recipe.cameras}
        self._detector = Detector(models)
        self._embedder = Embedder(models, recipe.pack.embedder, recipe.embedder_file)
        self._legibility = Legibility(recipe.pack)
        self._turn_finder = TurnFinder(self._detector, self._embedder, self._legibility)
        self._reflection_finder = ReflectionFinder(self._detector, self._same_face)

    @cached_property
    def model(self) -> ModelId:
        """That which makes its features."""
        return self._recipe.pack.model_id(self._recipe.digest)

    def try_models(self) -> Floats:
        """Run both models on noise, and give its feature. Raises `FacestreamError` if either fails."""
        noise = np.random.default_rng(0).integers(0, 256, (144, 144, 3), np.uint8)
        self.detect([Frame(0, noise)])
        landmarks = np.array([[54, 68], [90, 68], [72, 88], [58, 108], [86, 108]], np.float32)
        detection = Detection(Box(16, 16, 112, 112), landmarks, score=1)
        (embedding,) = self._embedder.embed([AlignedFace(noise, detection, crop=noise)])
        return embedding.feature

    def observe(self, slice_: Slice, frames: Sequence[Frame], *, still: bool = False) -> Observation:
        """Give the faces in one slice's frames. `still` says that the frame is a photo."""
        paths, turned_away = self.detect(frames, still=still, camera=slice_.camera)
        return replace(self.embed(slice_, paths, turned_away), brightness=self.brightness(frames, slice_.camera))

    def brightness(self, frames: Sequence[Frame], camera: str) -> int | None:
        """Give the brightness of the watched part of the first frame, or None if there is no frame."""
        watched, _ = within_region(frames[:1], self._camera(camera).region)
        return brightness(watched[0].pixels) if watched else None

    def observe_shots(self, slice_: Slice, frames: Sequence[Frame], *, still: bool = False) -> Observation:
        """Do as `observe` does for an edited programme, in which no face is followed across a cut."""
        shots = [self.observe(slice_, shot, still=still) for shot in split_at_cuts(frames)]
        return Observation(slice_, tuple(face for shot in shots for face in shot.faces))

    def detect(
        self, frames: Sequence[Frame], *, still: bool = False, camera: str = ""
    ) -> tuple[list[list[Glimpse]], list[Flaw]]:
        """Give the paths that are worth embedding, and for each of the others why it is not.

        If the faces are plainly turned, the frames are searched again the right way up.
        """
        view = self._camera(camera)
        frames, origins = within_region(frames, view.region)
        detections = self._detector.detect(frames, view.smallest_face, still=still, turn=view.rotate)
        paths = follow(frames, origins, detections)
        turn = self._turn_finder.turn_of(frames, detections, view.smallest_face, view.rotate)
        if turn != view.rotate:
            detections = self._detector.detect(frames, view.smallest_face, still=still, turn=turn)
            turned = follow(frames, origins, detections)
            paths = each_at_its_turn(paths, turned)
        least_size = view.smallest_face * _SIZE_ALLOWANCE
        large = [path for path in paths if max(quality.size(glimpse.detection) for glimpse in path) >= least_size]
        return large, [Flaw.SMALL] * (len(paths) - len(large))

    def embed(self, slice_: Slice, paths: Sequence[list[Glimpse]], turned_away: Sequence[Flaw]) -> Observation:
        """Take what `detect` gave, and give the slice's faces.

        Turned away too are a path with no face up close, a face that the model cannot read, and a reflection.
        """
        view = self._camera(slice_.camera)
        causes = list(turned_away)
        readable = []
        for readings in self._read(paths, view.smallest_face):
            readable += [reading for reading in readings if reading.is_readable]
            if not any(reading.is_readable for reading in readings):
                causes.append(_why_unread(readings))
        distinct = without_doubles(readable, self._same_face)
        real = self._reflection_finder.without_reflections(distinct)
        causes += [Flaw.REFLECTED] * (len(distinct) - len(real))
        turns = (reading.path[0].detection.turn for reading in real)
        turn = next((turn for turn in turns if turn != view.rotate), None)
        return Observation(slice_, tuple(reading.face for reading in real), tuple(causes), turn=turn)

    def main_face(self, photo: Image) -> tuple[Face, int]:
        """Give a photo's most prominent face, and how many it shows. That is the one near the centre, or a far larger.

        Raises `UnreadableError` if it shows none, or the model cannot read that one.
        """
        paths, turned_away = self.detect([Frame(0, photo)], still=True)
        for path in sorted(paths, key=lambda path: _prominence(path[0].detection.box, photo), reverse=True):
            (readings,) = self._read([path], self._smallest_face)
            if readings and not readings[0].is_readable:
                raise _no_face([_why_unread(readings)])
            if readings:
                return readings[0].face, len(paths)
        raise _no_face(turned_away)

    def nearest_face(self, frame: Frame, camera: str) -> Nearest | None:
        """Give the largest face that overlaps the camera's region, embedded once, or None if there is no face.

        The whole frame is searched, so that a near face which the region's edge cuts still outranks one behind it.
        """
        view = self._camera(camera)
        region = region_in(frame.pixels, view.region)
        found = self._detector.detect_in_photo(frame.pixels, view.smallest_face, view.rotate)
        ranked = sorted((own for own in found if own.box.shared_area(region)), key=quality.size, reverse=True)
        if not ranked or quality.size(ranked[0]) < view.smallest_face * _SIZE_ALLOWANCE:
            return None
        largest, *others = ranked
        rival = quality.size(others[0]) / quality.size(largest) if others else 0.0

        glimpse = Glimpse(frame, largest)
        (close,) = self._look_closely([_Pick(glimpse, mirrored=False)], view.smallest_face)
        reading = self._reading([glimpse], self._embed_views([close])) if close else None
        if reading and reading.is_readable:
            return Nearest(reading.face.box, view.rotate, rival, reading.face)
        return Nearest(_within(largest.box, frame.pixels), view.rotate, rival, None)

    def faces_in(self, photo: Image) -> list[Face]:
        """Give every face in a photo. One that cannot be read has a flaw. Raises `UnreadableError` if it shows none."""
        paths, turned_away = self.detect([Frame(0, photo)], still=True)
        if faces := self._faces_of_photo(self._read(paths, self._smallest_face)):
            return faces
        raise _no_face([*turned_away, *[Flaw.UNCERTAIN] * len(paths)])

    def faces_in_each(self, photos: Sequence[Image]) -> list[list[Face]]:
        """Do as `faces_in` does for several photos, with an empty list for one that shows no face.

        Each stage is done for all of them in turn, while its network is still in the processor's cache.
        """
        paths_by_photo = [self.detect([Frame(0, photo)], still=True)[0] for photo in photos]
        readings = iter(self._read([path for paths in paths_by_photo for path in paths], self._smallest_face))
        return [self._faces_of_photo(islice(readings, len(paths))) for paths in paths_by_photo]

    def read_crops(self, crops: Sequence[Image]) -> list[tuple[Floats, bool]]:
        """Give each stored crop's feature, and whether the model could read it.

        Like a photo, it is embedded twice, once mirrored.
        """
        faces = [as_aligned(crop) for crop in crops]
        are_found = [True] * len(faces)
        if self._recipe.pack.embedder.framing == "box":
            # Aligning has fixed the landmarks, but the box depends on the shape of the face.
            found = self._detector.look_closely([CloseLook(face.image, face.detection) for face in faces])
            faces = [face._replace(detection=own or face.detection) for face, own in zip(faces, found, strict=True)]
            are_found = [own is not None for own in found]
        plain = self._embedder.embed(faces)
        mirrored = self._embedder.embed([face._replace(mirrored=True) for face in faces])
        readings = []
        for crop, is_found, one, other in zip(crops, are_found, plain, mirrored, strict=True):
            feature = _mean_feature([one.feature, other.feature], [one.strength, other.strength])
            legibility = self._legibility.of(feature, (one.length + other.length) / 2, crop)
            readings.append((feature, is_found and legibility >= 0))
        return readings

    def boxes_in(self, photo: Image, turn: int) -> list[Box]:
        """Give whatever may be a face when a photo is turned by so many degrees clockwise."""
        return [face.box for face in self._detector.detect_in_photo(photo, self._smallest_face, turn)]

    def surest_face(self, photo: Image) -> float:
        """Give the detector's best score up close, or 0 if it finds no face. It tells which way up a picture is."""
        found = self._detector.detect_in_photo(photo, self._smallest_face)
        close = self._detector.look_closely([CloseLook(photo, rough) for rough in found])
        return max((face.score for face in close if face), default=0)

    def _camera(self, name: str) -> CameraView:
        return self._cameras.get(name) or CameraView(name, None, self._smallest_face)

    def _faces_of_photo(self, readings_by_path: Iterable[list[Reading]]) -> list[Face]:
        readings = [reading for own in readings_by_path for reading in own]
        real = self._reflection_finder.without_reflections(without_doubles(readings, self._same_face))
        return [own.face if own.is_readable else replace(own.face, flaw=_why_unread([own])) for own in real]

    def _read(self, paths: Sequence[list[Glimpse]], smallest_face: int) -> list[list[Reading]]:
        """Give each path's faces: usually one, none if no face is there up close, or more if it changed hands."""
        batches = (paths[start : start + _PATHS_PER_BATCH] for start in range(0, len(paths), _PATHS_PER_BATCH))
        return [readings for batch in batches for readings in self._read_batch(batch, smallest_face)]

    def _read_batch(self, paths: Sequence[list[Glimpse]], smallest_face: int) -> list[list[Reading]]:
        """Embed the best frame of each half of each path, one of them mirrored, which evens out the model's errors.

        If the two disagree, the path passed from one face to another, or else neither could be read.
        """
        picks_by_path = [self._picks(path) for path in paths]
        views = iter(self._look_closely([pick for picks in picks_by_path for pick in picks], smallest_face))
        views_by_path = [_worth_embedding(*islice(views, len(picks))) for picks in picks_by_path]
        all_embedded = iter(self._embed_views([view for chosen in views_by_path for view in chosen]))

        faces_by_path: list[list[Reading]] = []
        for path, chosen in zip(paths, views_by_path, strict=True):
            embedded = list(islice(all_embedded, len(chosen)))
            if not embedded:
                faces_by_path.append([])
            elif len(path) == 1 or self._is_same_face(embedded[0], embedded[-1]):
                faces_by_path.append([self._reading(path, embedded)])
            elif all(self._legibility.of(view.feature, view.length, view.crop) < 0 for view in embedded):
                faces_by_path.append([self._reading(path, embedded)._replace(is_readable=False)])
            else:
                faces_by_path.append(self._split(path, smallest_face))
        return faces_by_path

    def _picks(self, path: list[Glimpse]) -> Sequence[_Pick]:
        return _best_of_each_half(path) if self._mirror or len(path) > 1 else [_Pick(path[0], mirrored=False)]

    def _split(self, path: list[Glimpse], smallest_face: int) -> list[Reading]:
        """Embed every frame of a path, and give a face for each run of frames that agree."""
        views = self._look_closely([_Pick(glimpse, mirrored=False) for glimpse in path], smallest_face)
        runs: list[list[_EmbeddedView]] = []
        for embedded in self._embed_views([view for view in views if view]):
            if runs and self._is_same_face(runs[-1][-1], embedded):
                runs[-1].append(embedded)
            else:
                runs.append([embedded])
        return [self._reading([view.glimpse for view in run], run) for run in runs]

    def _reading(self, path: list[Glimpse], views: list[_EmbeddedView]) -> Reading:
        """Make one face of the views of a path. Flawed views count only if all are."""
        views = [view for view in views if view.flaw is None] or views
        face = _fuse(path[0], path[-1], views, self.model)
        length = float(np.average([view.length for view in views], weights=[view.quality for view in views]))
        best = max(views, key=lambda view: view.quality)
        return Reading(path, face, is_readable=self._legibility.of(face.feature, length, best.crop) >= 0)

    def _is_same_face(self, view: _EmbeddedView, other: _EmbeddedView) -> bool:
        return bool(view.feature @ other.feature >= self._same_face)

    def _look_closely(self, picks: Sequence[_Pick], smallest_face: int) -> list[_View | None]:
        """Give each pick's view, or None where no face is there up close."""
        looks = [CloseLook(pick.glimpse.frame.pixels, pick.glimpse.detection, pick.mirrored) for pick in picks]
        detections = self._detector.look_closely(looks)
        return [
            _view_of(pick, detection, smallest_face) if detection else None
            for pick, detection in zip(picks, detections, strict=True)
        ]

    def _embed_views(self, views: Sequence[_View]) -> list[_EmbeddedView]:
        embeddings = self._embedder.embed([view.face for view in views])
        return [
            _EmbeddedView(
                glimpse=view.glimpse,
                box=view.glimpse.in_whole_frame(_within(view.face.detection.box, view.face.image)),
                landmarks=view.face.detection.landmarks + np.array(view.glimpse.origin, np.float32),
                quality=view.quality * embedding.strength,
                flaw=view.flaw,
                crop=view.face.crop,
                feature=embedding.feature,
                length=embedding.length,
            )
            for view, embedding in zip(views, embeddings, strict=True)
        ]


def _best_of_each_half(path: list[Glimpse]) -> tuple[_Pick, _Pick]:
    """Pick the best glimpse of a path's later half, then of its earlier half. A lone glimpse is picked twice."""
    middle = len(path) // 2
    earlier = max(path[:middle] or path, key=lambda glimpse: quality.promise(glimpse.detection))
    later = max(path[middle:], key=lambda glimpse: quality.promise(glimpse.detection))
    # By turns, so that a track has both kinds even if each slice embeds only its later half.
    is_odd_slice = bool(later.frame.time // SLICE_LENGTH % 2)
    mirror_later = is_odd_slice and earlier is not later
    return _Pick(later, mirrored=mirror_later), _Pick(earlier, mirrored=not mirror_later)


def _view_of(pick: _Pick, detection: Detection, smallest_face: int) -> _View:
    image = pick.glimpse.frame.pixels
    crop = align(image, detection.landmarks)
    score, flaw = quality.assess(detection, image, crop, smallest_face)
    return _View(pick.glimpse, AlignedFace(image, detection, crop, pick.mirrored), score, flaw)


def _worth_embedding(later: _View | None, earlier: _View | None = None) -> list[_View]:
    """Give the views of a path's two halves that show a face. If two frames' very pixels agree, the better will do."""
    if later is None or earlier is None:
        return [view for view in (later, earlier) if view]
    if later.glimpse is not earlier.glimpse and quality.look_the_same(later.face.crop, earlier.face.crop):
        return [max(later, earlier, key=lambda view: (view.flaw is None, view.quality))]
    return [later, earlier]


def _prominence(face: Box, photo: Image) -> float:
    height, width = photo.shape[:2]
    off_centre_x = (face.x + face.width / 2) / width - 0.5
    off_centre_y = (face.y + face.height / 2) / height - 0.5
    return (face.width + face.height) / (_CENTRE + abs(complex(off_centre_x, off_centre_y)))


def _why_unread(readings: Sequence[Reading]) -> Flaw:
    """Name the cause for a path that gave no face that could be read. A flaw that says what to mend comes first."""
    if not readings:
        return Flaw.UNCERTAIN
    flaw = max(readings, key=lambda reading: reading.face.quality).face.flaw
    return flaw if flaw and flaw is not Flaw.UNCERTAIN else Flaw.UNREADABLE


def _no_face(turned_away: Sequence[Flaw]) -> UnreadableError:
    if turned_away:
        return UnreadableError(f"the face is {turned_away[0]}", "poor_face")
    return UnreadableError("no face found", "no_face")


def _fuse(first: Glimpse, last: Glimpse, views: list[_EmbeddedView], model: ModelId) -> Face:
    """Make one face of the views of a path that runs from `first` to `last`."""
    best = max(views, key=lambda view: view.quality)
    _, jpeg = cv2.imencode(".jpg", best.crop, [cv2.IMWRITE_JPEG_QUALITY, _CROP_QUALITY])
    return Face(
        start=first.frame.time,
        end=last.frame.time,
        box=best.box,
        first_box=first.in_whole_frame(first.detection.box),
        last_box=last.in_whole_frame(last.detection.box),
        quality=best.quality,
        flaw=best.flaw,
        feature=_mean_feature([view.feature for view in views], [view.quality for view in views]),
        crop=jpeg.tobytes(),
        landmarks=best.landmarks,
        model=model,
    )


def _mean_feature(features: Sequence[Floats], weights: Sequence[float]) -> Floats:
    mean = np.average(features, axis=0, weights=weights)
    return np.asarray(mean / np.linalg.norm(mean), np.float32)


def _within(box: Box, image: Pixels) -> Box:
    """Give the part of a box that lies in the image, and at least one pixel."""
    height, width = image.shape[:2]
    left = min(max(box.x, 0), width - 1)
    top = min(max(box.y, 0), height - 1)
    right = min(box.x + box.width, width)
    bottom = min(box.y + box.height, height)
    return Box(left, top, max(right - left, 1), max(bottom - top, 1))
