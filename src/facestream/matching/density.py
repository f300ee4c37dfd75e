"""How crowded the space is around a face, and so how much higher its strangers score than most people's do.

A model tells apart poorly the faces that it saw little of, so they lie close together. A calibration keeps such
kinds of face as their centres. Each is the mean of many people, has no name, and is never stored with a person.
"""

import io
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from facestream.records import Calibration, Floats, decoded, encoded

Raise = TypeVar("Raise", float, Floats)

# With fewer, a centre would be noise, and too like the people in it.
_FEWEST_IN_A_KIND = 20
# A cluster whose faces average so much with each other may be one person, whose face must not be kept.
_ONE_PERSONS_SCORE = 0.42
_PEOPLE_A_KIND = 60
_MOST_KINDS = 96
# A kind that is e times rarer offers as few look-alikes as one that is this much less alike.
_SCORE_FOR_RARITY = 1 / 30
# Two faces of one kind owe their likeness to the same centre, so each is charged with half of it.
_EACH_SIDE = 0.5
# A face that is far from every known kind may be of one that is not known, so it is let off little.
_LOWEST = -0.005


def densities(calibration: Calibration, vectors: Floats) -> Floats:
    """Return what each vector adds to the threshold of any pair that it is in. It is 0 for a usual face."""
    return _densities(calibration.kinds, vectors)


def raised_for(calibration: Calibration, one: Floats, other: Floats, crowding: float = 0) -> float:
    """Return how much higher than usual two vectors must score, after a search that found this `crowding`."""
    return with_crowding(float(densities(calibration, np.array([one, other])).sum()), crowding)


def with_crowding(density: Raise, crowding: Raise) -> Raise:
    """A pair's density and a search's crowding measure the same thing, so only the greater counts."""
    # Written as arithmetic, so that it takes arrays too. A crowding of 0 leaves even a negative density as it is.
    return density + (crowding > 0) * (crowding > density) * (crowding - density)


def held_out_densities(vectors: Floats, people: NDArray[np.int64]) -> Floats:
    """Return each vector's density by kinds that were found without its person. `people` says whose each is."""
    is_odd = np.unique(people, return_inverse=True)[1] % 2 == 1
    found = np.empty(len(vectors), np.float32)
    for half in (is_odd, ~is_odd):
        found[half] = _densities(find_kinds(vectors[~half], people[~half]), vectors[half])
    return found


def find_kinds(vectors: Floats, people: NDArray[np.int64]) -> tuple[str, ...]:
    """Find the kinds of face among vectors, for a calibration's `kinds`. `people` says whose each is."""
    _, first_rows, numbers, counts = np.unique(people, return_index=True, return_inverse=True, return_counts=True)
    means = np.zeros((len(counts), vectors.shape[1]), np.float32)
    np.add.at(means, numbers, vectors / counts[numbers, None])
    # A face is near the centre that it helped to make, so what is usual is measured on faces that made none.
    measuring = vectors[first_rows[::5]]
    centres, shares = _clusters(np.delete(means, np.s_[::5], axis=0))
    if not len(centres):
        return ()
    offsets = _SCORE_FOR_RARITY * np.log(shares)
    likeness = np.sort((measuring @ centres.T + offsets).max(axis=1))
    # Where a dense kind is common, the mean is not usual: the sparser half must not be charged for that kind.
    offsets -= min(likeness.mean(), likeness[: (len(likeness) + 1) // 2].mean() - _LOWEST / _EACH_SIDE)
    return tuple(map(encoded, _EACH_SIDE * np.column_stack([centres, offsets])))


def saved_kinds(space_file: bytes) -> tuple[str, ...]:
    """Return the kinds that a pack keeps in its space's file, as the array `kinds`. It need have none."""
    with np.load(io.BytesIO(space_file)) as arrays:
        return tuple(map(encoded, arrays.get("kinds", ())))


def _densities(kinds: tuple[str, ...], vectors: Floats) -> Floats:
    if not kinds:
        return np.zeros(vectors.shape[:-1], np.float32)
    centres, offsets = _decoded(kinds)
    # Unlike BLAS, einsum wakes no threads, and rounds a row the same wherever it stands.
    likeness = np.einsum("...i,ki->...k", vectors, centres) + offsets
    return np.asarray(np.maximum(likeness.max(axis=-1), _LOWEST))


def _clusters(people: Floats) -> tuple[Floats, Floats]:
    """Return the centres of the clusters that are of many people, and each one's share of the people."""
    import cv2

    if len(people) < _FEWEST_IN_A_KIND:
        return people[:0], np.empty(0, np.float32)
    count = min(max(len(people) // _PEOPLE_A_KIND, 1), _MOST_KINDS)
    cv2.setRNGSeed(0)
    until = (cv2.TERM_CRITERIA_MAX_ITER, 30, 0)
    _, labels, centres = cv2.kmeans(people, count, np.empty(0, np.int32), until, 1, cv2.KMEANS_PP_CENTERS)
    sizes = np.bincount(np.asarray(labels, np.int64).ravel(), minlength=count)
    kept = (sizes >= _FEWEST_IN_A_KIND) & (np.square(centres).sum(axis=1) < _ONE_PERSONS_SCORE)
    return np.asarray(centres, np.float32)[kept], np.asarray(sizes[kept] / len(people), np.float32)


@lru_cache(maxsize=4)
def _decoded(kinds: Sequence[str]) -> tuple[Floats, Floats]:
    rows = decoded(kinds)
    return np.ascontiguousarray(rows[:, :-1]), rows[:, -1].copy()
