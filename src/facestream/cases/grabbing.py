"""In a worker: taking a person's frames out of one file. No frame leaves here before it is blurred."""

from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path

from facestream.cases.blurring import blur_all_but, cover_faces
from facestream.cases.shots import Grabbed, Missing, Shot, WholeFrame
from facestream.errors import UnreadableError
from facestream.inference.worker import observer_for
from facestream.records import Box, Frame, Image, Recording
from facestream.sources.jpeg import from_jpeg, to_jpeg
from facestream.sources.photos import is_photo, read_photo
from facestream.sources.reading.files import digest_of, status_of
from facestream.sources.video import open_video
from facestream.times import Spans
from facestream.vision.detection import Detection
from facestream.vision.models import CameraView, Recipe
from facestream.vision.pixels import resized, window
from facestream.words import Language, words_in

_SMALLEST_FACE = 20
_LONGEST_SIDE = 1920
_PREVIEW_SIDE = 640
_SAME_PLACE = 0.5
"""In face sizes."""
_OWN_BOX = 0.5
"""The share of the smaller box that lies in the other."""
_CHANGED = words_in(Language.EN)("report.unreadable.changed")


def grab(recipe: Recipe, recording: Recording, rate: float, shots: Sequence[Shot]) -> Grabbed:
    """Give each shot's frame, or why there is none. Raises UnreadableError unless the file is as it was counted."""
    path = Path(recording.path)
    before = status_of(path)
    digest = digest_of(path)
    if not digest.startswith((recording.source, recording.file_digest)):
        raise UnreadableError(_CHANGED)

    finder = _Finder(recipe, recording.camera)
    frames: dict[str, WholeFrame | Missing] = {}
    for shot, frame in finder.best_frames(_frames(path, recording, rate, shots), shots):
        frames[shot.sighting] = finder.blurred(shot, frame)
    for shot in shots:
        frames.setdefault(shot.sighting, Missing("noFace"))

    after = status_of(path)
    if (before.st_ino, before.st_size, before.st_mtime_ns) != (after.st_ino, after.st_size, after.st_mtime_ns):
        raise UnreadableError(_CHANGED)
    return Grabbed(digest, frames)


def _frames(path: Path, recording: Recording, rate: float, shots: Sequence[Shot]) -> Iterator[Frame]:
    if is_photo(path):
        yield Frame(recording.start, read_photo(path))
        return
    with open_video(path, track=recording.track) as video:
        yield from video.frames_during(recording.start, rate, Spans((shot.start, shot.end) for shot in shots))


class _Finder:
    """Finds a person's face again in the frames of their sighting."""

    def __init__(self, recipe: Recipe, camera: str) -> None:
        self._rotate = next((view.rotate for view in recipe.cameras if view.camera == camera), 0)
        # No camera's region or smallest face applies: a bystander can be anywhere.
        whole_view = CameraView("", None, _SMALLEST_FACE, self._rotate)
        self._observer = observer_for(recipe._replace(smallest_face=_SMALLEST_FACE, cameras=(whole_view,)))
        self._same_face = recipe.pack.embedder.same_face

    def best_frames(self, frames: Iterator[Frame], shots: Sequence[Shot]) -> Iterator[tuple[Shot, Frame]]:
        """A sighting knows its crop's box, but not its moment. So take the frame with a face nearest to that box."""
        best: dict[Shot, tuple[float, Frame]] = {}
        for frame in frames:
            for shot in [passed for passed in best if passed.end <= frame.time]:
                yield shot, best.pop(shot)[1]
            for shot in shots:
                if shot.start <= frame.time < shot.end:
                    distance = self._distance(frame.image, shot.box)
                    if distance < (best[shot][0] if shot in best else _SAME_PLACE):
                        best[shot] = distance, frame
        yield from ((shot, frame) for shot, (_, frame) in best.items())

    def blurred(self, shot: Shot, frame: Frame) -> WholeFrame | Missing:
        try:
            if not self._shows_the_crop(frame.image, shot):
                return Missing("otherFace")
            image = _at_most(frame.image, _LONGEST_SIDE)
            scale = image.shape[1] / frame.image.shape[1]
            kept = Box(*(round(side * scale) for side in shot.box))
            others = self._bystanders(image, kept, self._turn_at(frame.image, shot.box))
        except UnreadableError as error:
            return Missing("unchecked", str(error))
        blurred = cover_faces(image, others) if shot.sharp else blur_all_but(image, kept, others)
        return WholeFrame(frame.time, to_jpeg(blurred), to_jpeg(_at_most(blurred, _PREVIEW_SIDE)))

    def _shows_the_crop(self, image: Image, shot: Shot) -> bool:
        """Otherwise the one face that stays sharp could be a bystander's."""
        crop = from_jpeg(shot.crop)
        if crop is None:
            return False
        height, width = crop.shape[:2]
        known = min(self._observer.faces_in(crop), key=lambda found: found.box.distance(Box(0, 0, width, height)))
        surroundings, box = _surroundings(image, shot.box)
        face = min(self._observer.faces_in(surroundings), key=lambda found: found.box.distance(box))
        return face.box.distance(box) < _SAME_PLACE and bool(face.feature @ known.feature >= self._same_face)

    def _distance(self, image: Image, box: Box) -> float:
        surroundings, within = _surroundings(image, box)
        return min((found.box.distance(within) for found in self._detections(surroundings)), default=inf)

    def _turn_at(self, image: Image, box: Box) -> int:
        surroundings, within = _surroundings(image, box)
        return min(self._detections(surroundings), key=lambda found: found.box.distance(within)).turn

    def _bystanders(self, image: Image, kept: Box, turn: int) -> list[Box]:
        """They stand as the person does, who needed `turn`, or else as the camera's settings say."""
        others = [box for box in self._observer.boxes_in(image, turn) if box.distance(kept) >= _SAME_PLACE]
        if turn != self._rotate:
            # At the wrong turn, the person's own box can be far off.
            others += [box for box in self._observer.boxes_in(image, self._rotate) if box.overlap(kept) < _OWN_BOX]
        return others

    def _detections(self, image: Image) -> list[Detection]:
        paths, _ = self._observer.detect([Frame(0, image)], still=True)
        return [path[0].detection for path in paths]


def _surroundings(image: Image, face: Box) -> tuple[Image, Box]:
    """The part of a frame around a face, and the face's box within that."""
    margin = max(face.width, face.height) // 2
    around = Box(face.x - margin, face.y - margin, face.width + 2 * margin, face.height + 2 * margin)
    return window(image, around), face._replace(x=margin, y=margin)


def _at_most(image: Image, longest_side: int) -> Image:
    height, width = image.shape[:2]
    scale = longest_side / max(height, width)
    return resized(image, (max(round(width * scale), 1), max(round(height * scale), 1))) if scale < 1 else image
