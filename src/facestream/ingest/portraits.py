"""The main face of each photo in a folder, for fitting and evaluating. Nothing of them is stored."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facestream.errors import FacestreamError, UnreadableError
from facestream.inference.pool import WorkerPool
from facestream.inference.worker import main_face_of
from facestream.ingest.plan import Progress
from facestream.records import Face, Floats
from facestream.session.inference import Inference
from facestream.sources.discovery import find_files
from facestream.sources.reading.files import is_folder
from facestream.vision.models import Recipe

_AHEAD_FOR_A_WORKER = 32


@dataclass
class Portraits:
    """The main face of each photo that shows one, without its crop."""

    faces: dict[Path, Face] = field(default_factory=dict)
    unusable: dict[Path, str] = field(default_factory=dict)
    """What is wrong with each of the others, as a message that names the photo."""

    @property
    def good_photos(self) -> list[Path]:
        """Those whose face is good enough to found a person."""
        return [photo for photo, face in self.faces.items() if not face.flaw]

    @property
    def features(self) -> Floats:
        """One row for each of `good_photos`."""
        return np.array([self.faces[photo].feature for photo in self.good_photos], np.float32)


class MainFace(NamedTuple):
    face: Face
    among: int
    """How many faces the photo shows."""


def photos_in(folder: Path) -> list[Path]:
    """Give the files in a folder and below it. Raises `FacestreamError` if it, or part of it, cannot be read."""
    if not is_folder(folder):
        raise FacestreamError(f"{folder}: there is no such folder")
    # A phone's live photo has a video of the same name.
    found = find_files([folder], with_thumbnails=True)
    for path, problem in found.problems:
        raise FacestreamError(f"{path}: {problem}")
    return found.files


def labelled_photos_in(folder: Path) -> list[Path]:
    """Do as `photos_in` does where each person has a folder. Also raises if a photo lies in none."""
    photos = photos_in(folder)
    if loose := [photo for photo in photos if photo.parent.samefile(folder)]:
        raise FacestreamError(f"{loose[0]} has no label: put each person's photos in a folder of their own")
    return photos


def main_faces(pool: WorkerPool, recipe: Recipe, photos: Sequence[Path]) -> Iterator[MainFace | UnreadableError]:
    """Yield each photo's main face, or the error that names the photo and says why it has none.

    The workers are only a little ahead, since there may be very many photos.
    """
    futures = (pool.submit(main_face_of, recipe, photo) for photo in photos)
    pending = deque(islice(futures, pool.size * _AHEAD_FOR_A_WORKER))
    while pending:
        pending.extend(islice(futures, 1))
        try:
            yield MainFace(*pending.popleft().result())
        except UnreadableError as error:
            yield error


def read_portraits(
    inference: Inference, photos: Sequence[Path], progress: Progress, recipe: Recipe | None = None
) -> Portraits:
    """Find each photo's main face, on the workers. Raises `FacestreamError` if no photo shows one.

    `recipe` is for another pack than the site's.
    """
    portraits = Portraits()
    recipe = recipe or inference.recipe
    with inference.workers() as pool:
        for done, (photo, found) in enumerate(zip(photos, main_faces(pool, recipe, photos), strict=True)):
            progress.reading(done, len(photos))
            if isinstance(found, UnreadableError):
                portraits.unusable[photo] = str(found)
            else:
                portraits.faces[photo] = replace(found.face, crop=b"")
    if not portraits.faces:
        raise FacestreamError(f"none of the photos shows a face; the first: {portraits.unusable[photos[0]]}")
    return portraits
