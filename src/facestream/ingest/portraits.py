"""The main face of each photo in a folder, for fitting and evaluating. Nothing of them is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from facestream.errors import FacestreamError, UnreadableError
from facestream.inference.worker import main_face_of
from facestream.ingest.plan import Progress
from facestream.records import Face, Floats
from facestream.session.inference import Inference
from facestream.sources.discovery import find_files
from facestream.sources.reading.files import is_folder
from facestream.vision.models import Recipe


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


def photos_in(folder: Path) -> list[Path]:
    """Give the files in a folder and below it. Raises `FacestreamError` if it, or part of it, cannot be read."""
    if not is_folder(folder):
        raise FacestreamError(f"{folder}: there is no such folder")
    found = find_files([folder])
    for path, problem in found.problems:
        raise FacestreamError(f"{path}: {problem}")
    return found.files


def read_portraits(
    inference: Inference, photos: Sequence[Path], progress: Progress, recipe: Recipe | None = None
) -> Portraits:
    """Find each photo's main face, on the workers. Raises `FacestreamError` if no photo shows one.

    `recipe` is for another pack than the site's.
    """
    portraits = Portraits()
    recipe = recipe or inference.recipe
    with inference.workers() as pool:
        pending = [pool.submit(main_face_of, recipe, photo) for photo in photos]
        for done, photo in enumerate(photos):
            progress.reading(done, len(photos))
            try:
                # Neither the future nor the crop is kept, since there may be very many.
                face, _ = pending.pop(0).result()
                portraits.faces[photo] = replace(face, crop=b"")
            except UnreadableError as error:
                portraits.unusable[photo] = str(error)
    if not portraits.faces:
        raise FacestreamError(f"none of the photos shows a face; the first: {portraits.unusable[photos[0]]}")
    return portraits
