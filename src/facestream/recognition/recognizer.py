"""The count's detector, embedder and space, for a program's own pictures."""

import os
import threading
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from facestream.errors import FacestreamError, UnreadableError, UsageError
from facestream.inference.pool import WorkerPool
from facestream.inference.worker import new_observer, read_all_faces
from facestream.matching.fits import default_fit
from facestream.recognition.batches import BatchRun, Input
from facestream.recognition.comparing import DEFAULT_RATE, Comparison, check_rate, compare_vectors
from facestream.records import MOST_PIXELS, Box, Codes, Face, Flaw, Floats, Image
from facestream.settings import load_settings
from facestream.sources.arrays import from_rgb
from facestream.sources.photos import Photo, Upload
from facestream.vision.models import recipe_for
from facestream.vision.pack import DEFAULT_PACK, load_pack

if TYPE_CHECKING:
    from facestream.vision.observer import Observer

Picture: TypeAlias = NDArray[np.uint8] | bytes | str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class FoundFace:
    """One face in a picture. Places are in the pixels of the picture, turned upright as its EXIF says."""

    box: Box
    """`x`, `y`, `width` and `height`."""
    landmarks: Floats = field(repr=False)
    """Five rows of x and y: the eyes, the tip of the nose and the corners of the mouth, from the picture's left."""
    quality: float
    """From 0 to 1, by its size, sharpness and pose, and the strength of the model's answer."""
    flaw: Flaw | None
    """Why the count would found nobody on it, such as `blurred` or `unreadable`. None for a good face."""
    feature: Floats = field(repr=False)
    """The embedder's answer, of length one."""
    vector: Floats = field(repr=False)
    """The feature in the pack's space, of length one. The product of two is their score."""
    code: Codes = field(repr=False)
    """The vector's `code_bits` bits, packed as a row for a `HammingIndex`."""
    crop: bytes = field(repr=False)
    """The aligned face, as a JPEG of 144 px."""
    space: str = field(repr=False)
    """The version of the space. Vectors and codes of different spaces cannot be compared."""


class Recognizer:
    """Finds and compares faces with the code that the count runs. It has no store, and keeps nothing.

    `models` is the folder of the model files; without it they are downloaded once. Other keywords are settings, of
    which it uses `pack`, `smallest_face`, `code_bits`, `workers` and `pool`. Threads can share one, and take turns at
    `faces`. Raises `FacestreamError` if the models cannot be had, or the pack has no calibration.

    As in the count of a photo, each face is embedded twice, once mirrored. `mirror=False` does it once, which is
    quicker, and misses a few more true matches.
    """

    def __init__(
        self,
        *,
        models: str | os.PathLike[str] | None = None,
        config: str | os.PathLike[str] | None = None,
        mirror: bool = True,
        **settings: Any,
    ) -> None:
        loaded = load_settings(config, models=models, **settings)
        pack = load_pack(loaded.pack or DEFAULT_PACK)
        if (shipped := default_fit(pack, loaded.code_bits)) is None:
            raise UsageError(f"the pack {pack.name} has no space and calibration of its own, which a Recognizer needs")
        self._fit, self._space = shipped
        self._recipe = recipe_for(pack, loaded)._replace(cameras=(), mirror=mirror)
        self._workers = loaded.workers
        self._pool: WorkerPool | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """End the worker processes of `faces_of_each`. They also end with the recognizer, or the program."""
        with self._lock:
            if self._pool:
                self._end_pool()
                self._pool = None

    def faces(self, image: Picture) -> list[FoundFace]:
        """Give the faces in a picture, the largest first, or an empty list if it shows none.

        The picture is an RGB array of `uint8`, height x width x 3; the bytes of a photo's file; or its path. Faces well
        under `smallest_face` are left out. Raises `FacestreamError` if it cannot be read.
        """
        picture = _as_input(image)
        with self._lock:
            (faces,) = read_all_faces(self._observer, [picture])
        return self._found(faces)

    def faces_of_each(self, images: Iterable[Picture]) -> Iterator[list[FoundFace] | FacestreamError]:
        """Give what `faces` would for each picture, in order, using every core. It reads a little ahead.

        A picture that cannot be read gives its error in place of a list, so that the others go on.
        """
        if isinstance(images, str | bytes | os.PathLike):
            raise UsageError("faces_of_each takes several pictures, such as a list of paths; for one, call faces")
        results = BatchRun(self._started_pool(), self._recipe).faces_of(map(_as_input_or_error, images))
        return (own if isinstance(own, FacestreamError) else self._found(own) for own in results)

    def compare(self, one: FoundFace, other: FoundFace, *, false_match_rate: float = DEFAULT_RATE) -> Comparison:
        """Say whether two faces are one person's.

        `false_match_rate` is the share of pairs of different people that may match, from 1e-9 to 0.1. It is for one
        pair: to look for a face among many, divide it by their number. Raises `FacestreamError` if either face has a
        flaw, since the rate does not hold for those.
        """
        check_rate(false_match_rate)
        for face in (one, other):
            if not isinstance(face, FoundFace):
                raise UsageError(f"compare takes two of the faces that `faces` gives, not a {type(face).__name__}")
            if face.space != self._space.version:
                raise UsageError("that face is from a Recognizer with another pack, or other code_bits")
            if face.flaw:
                raise UnreadableError(f"the face is {face.flaw}", "poor_face")
        return compare_vectors(self._fit.calibration, one.vector, other.vector, false_match_rate)

    @cached_property
    def _observer(self) -> "Observer":
        return new_observer(self._recipe, threads=self._workers)

    def _started_pool(self) -> WorkerPool:
        with self._lock:
            if self._pool is None:
                self._pool = WorkerPool(self._workers)
                self._end_pool = weakref.finalize(self, self._pool.close)
            return self._pool

    def _found(self, faces: list[Face]) -> list[FoundFace]:
        found = []
        for face in sorted(faces, key=lambda face: -face.box.width * face.box.height):
            assert face.landmarks is not None
            vector = self._space.vectors(face.feature)
            found.append(
                FoundFace(
                    box=face.box,
                    landmarks=face.landmarks,
                    quality=face.quality,
                    flaw=face.flaw,
                    feature=face.feature,
                    vector=vector,
                    code=self._space.codes(vector),
                    crop=face.crop,
                    space=self._space.version,
                )
            )
        return found


def _as_input(image: Picture) -> Photo | Image:
    if isinstance(image, str | os.PathLike):
        # Absolute, since a worker does not follow the program from folder to folder.
        return Path(image).absolute()
    if isinstance(image, bytes | bytearray | memoryview):
        return Upload("the bytes", bytes(image))
    return from_rgb(image, "picture", MOST_PIXELS, "a path, bytes or an RGB array")


def _as_input_or_error(image: Picture) -> Input:
    try:
        return _as_input(image)
    except UsageError as error:
        return error
