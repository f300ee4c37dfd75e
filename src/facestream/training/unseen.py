"""The features, under both packs, of the people whom training never saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import ceil
from pathlib import Path

import numpy as np

from facestream.errors import FacestreamError, UnreadableError
from facestream.inference.pool import WorkerPool
from facestream.inference.worker import try_models
from facestream.ingest.plan import Progress
from facestream.ingest.portraits import main_faces
from facestream.matching.calibrating import Indices
from facestream.records import Floats
from facestream.training.faces import SavedFaces
from facestream.training.people import PHOTOS_THAT_COUNT
from facestream.training.preparing import POOR_FACE, Photos, Prepared
from facestream.vision.models import Recipe

# Any other error is of the file, and says nothing about the pack.
_OF_THE_FACE = ("no_face", POOR_FACE)
_MOST_TRIED_AGAIN = 500


@dataclass(frozen=True)
class Unseen:
    """One row for each photo, with each person's together."""

    people: Indices
    """Whose each is."""
    before: Floats
    after: Floats
    """Zeros for a face that the trained pack turns away."""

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


@dataclass(frozen=True)
class TurnedAway:
    """The share of all the photos' faces that each pack turns away. That of the trained pack is from a sample."""

    before: float
    after: float
    standard_error: float


def try_pack(
    trained: Recipe, prepared: Prepared, faces: SavedFaces, photos: Photos, pool: WorkerPool, progress: Progress
) -> tuple[Unseen, TurnedAway]:
    """Read the unseen people's photos with the trained pack, and some that the starting pack turned away."""
    rows_of_each = [_spread_over(person.rows, PHOTOS_THAT_COUNT) for person in prepared.split.unseen]
    rows = [row for own in rows_of_each for row in own]
    numbers = [*map(faces.photo, rows), *_spread_over(prepared.turned_away, _MOST_TRIED_AGAIN)]
    features = np.array(list(_features(trained, [photos.paths[number] for number in numbers], pool, progress)))
    unseen = Unseen(
        people=np.repeat(np.arange(len(rows_of_each)), [len(own) for own in rows_of_each]),
        before=np.array([faces.feature(row) for row in rows]),
        after=features[: len(rows)],
    )
    of_the_usable, of_the_others = np.split(~features.any(axis=1), [len(rows)])
    before = len(prepared.turned_away) / (len(prepared.turned_away) + len(faces))
    after = (1 - before) * of_the_usable.mean() + before * of_the_others.sum() / max(len(of_the_others), 1)
    return unseen, TurnedAway(before, float(after), float(of_the_usable.std() / len(rows) ** 0.5))


def _spread_over(numbers: Sequence[int], most: int) -> Sequence[int]:
    """Not the first few, since neighbours may be frames of one moment."""
    return numbers[:: max(ceil(len(numbers) / most), 1)]


def _features(recipe: Recipe, paths: list[Path], pool: WorkerPool, progress: Progress) -> Iterator[Floats]:
    blank = np.zeros_like(pool.submit(try_models, recipe).result())
    for done, found in enumerate(main_faces(pool, recipe, paths)):
        progress.training("Trying the new pack", done, len(paths))
        if not isinstance(found, UnreadableError):
            yield found.face.feature
        elif found.code in _OF_THE_FACE:
            yield blank
        else:
            raise FacestreamError(f"{found}. It could be read before; put it back, and the same command goes on")
