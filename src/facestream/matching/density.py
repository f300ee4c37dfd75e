"""How crowded the space is around a face, and so how much higher its strangers score than most people's do.

A model tells apart poorly the faces that it saw little of, so they lie close together. A calibration keeps such
kinds of face as their centres. Each is the mean of many people, has no name, and is never stored with a person.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from facestream.records import Calibration, Floats, decoded, encoded

# With fewer, a centre would be noise, and too like the people in it.
_FEWEST_IN_A_KIND = 20
_PEOPLE_A_KIND = 60
_MOST_KINDS = 96
# A kind that is e times rarer offers as few look-alikes as one that is this much less alike.
_SCORE_FOR_RARITY = 1 / 30
# Two faces of one kind owe their likeness to the same centre, so each is charged with half of it.
_EACH_SIDE = 0.5


def densities(calibration: Calibration, vectors: Floats) -> Floats:
    """Return what each vector adds to the threshold of any pair that it is in. It is 0 for about half of all faces."""
    if not calibration.kinds:
        return np.zeros(vectors.shape[:-1], np.float32)
    centres, offsets = _decoded(calibration.kinds)
    # Unlike BLAS, einsum wakes no threads, and rounds a row the same wherever it stands.
    likeness = np.einsum("...i,ki->...k", vectors, centres) + offsets
    return np.asarray(np.maximum(likeness.max(axis=-1), 0))


def raised_for(calibration: Calibration, one: Floats, other: Floats, crowding: float = 0) -> float:
    """Return how much higher than usual two vectors must score.

    Their densities and a search's `crowding` measure the same thing, so only the greater counts.
    """
    return max(float(densities(calibration, one) + densities(calibration, other)), crowding)


def find_kinds(people: Floats) -> tuple[str, ...]:
    """Find the kinds of face among vectors, one for each person, for a calibration's `kinds`."""
    halves = np.random.default_rng(0).permutation(people)
    # A face is near the centre that it helped to make, so what is usual is measured on faces that made none.
    measuring = halves[::5]
    centres, shares = _clusters(np.delete(halves, np.s_[::5], axis=0))
    if not len(centres):
        return ()
    offsets = _SCORE_FOR_RARITY * np.log(shares)
    offsets -= np.median((measuring @ centres.T + offsets).max(axis=1))
    return tuple(map(encoded, _EACH_SIDE * np.column_stack([centres, offsets])))


def _clusters(people: Floats) -> tuple[Floats, Floats]:
    """Return the centres of the clusters that are large enough, and each one's share of the people."""
    import cv2

    count = min(max(len(people) // _PEOPLE_A_KIND, 1), _MOST_KINDS)
    cv2.setRNGSeed(0)
    until = (cv2.TERM_CRITERIA_MAX_ITER, 30, 0)
    _, labels, centres = cv2.kmeans(people, count, np.empty(0, np.int32), until, 1, cv2.KMEANS_PP_CENTERS)
    sizes = np.bincount(np.asarray(labels, np.int64).ravel(), minlength=count)
    large = sizes >= _FEWEST_IN_A_KIND
    return np.asarray(centres, np.float32)[large], np.asarray(sizes[large] / len(people), np.float32)


@lru_cache(maxsize=4)
def _decoded(kinds: Sequence[str]) -> tuple[Floats, Floats]:
    rows = decoded(kinds)
    return np.ascontiguousarray(rows[:, :-1]), rows[:, -1].copy()
