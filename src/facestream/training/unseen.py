"""The features, under both packs, of the people whom training never saw."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import ceil

import numpy as np

from facestream.errors import FacestreamError, UnreadableError
from facestream.inference.pool import WorkerPool
from facestream.inference.worker import try_models
from facestream.ingest.plan import Progress
from facestream.ingest.portraits import main_faces
from facestream.matching.calibrating import Indices
from facestream.records import Floats
from facestream.training.faces import SavedFaces
from facestream.training.people import PHOTOS_THAT_COUNT, Person
from facestream.training.preparing import Photos
from facestream.vision.models import Recipe

# Any other error is of the file, and says nothing about the pack.
_OF_THE_FACE = ("no_face", "poor_face")


@dataclass(frozen=True)
class Unseen:
    """One row for each photo, with each person's together."""

    people: Indices
    """Whose each is."""
    before: Floats
    after: Floats
    """Zeros for a face that the trained pack turns away, which then matches nobody."""

    @cached_property
    def returns(self) -> Indices:
        """Every pair of rows that show one person, person by person."""
        rows_of_each = np.split(np.arange(len(self.people)), np.flatnonzero(np.diff(self.people)) + 1)
        return np.array([pair for rows in rows_of_each for pair in combinations(rows, 2)], np.int64).reshape(-1, 2)

    def readable(self) -> "Unseen":
        """Leave out the faces that the trained pack turns away."""
        kept = np.flatnonzero(self.after.any(axis=1))
        return Unseen(self.people[kept], self.before[kept], self.after[kept])

    def scores_of_returns(self, vectors: Floats) -> Floats:
        return scores_of(self.returns, vectors)


def scores_of(pairs: Indices, vectors: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", vectors[pairs[:, 0]], vectors[pairs[:, 1]]))


def read_unseen(
    people: list[Person], faces: SavedFaces, photos: Photos, pool: WorkerPool, trained: Recipe, progress: Progress
) -> Unseen:
    """Read these people's photos again with the trained pack, just as a count would."""
    # Spread over the folder, since neighbours may be frames of one moment.
    rows_of_each = [person.rows[:: ceil(person.photos / PHOTOS_THAT_COUNT)] for person in people]
    rows = [row for own in rows_of_each for row in own]
    paths = [photos.paths[faces.photo(row)] for row in rows]
    blank = np.zeros_like(pool.submit(try_models, trained).result())

    def features() -> Iterator[Floats]:
        for done, found in enumerate(main_faces(pool, trained, paths)):
            progress.training("Trying the new pack", done, len(paths))
            if not isinstance(found, UnreadableError):
                yield found.face.feature
            elif found.code in _OF_THE_FACE:
                yield blank
            else:
                raise FacestreamError(f"{found}. It could be read before; put it back, and the same command goes on")

    return Unseen(
        people=np.repeat(np.arange(len(people)), [len(own) for own in rows_of_each]),
        before=np.array([faces.feature(row) for row in rows]),
        after=np.array(list(features())),
    )
