"""Mean vectors of sightings, weighted by quality.

The sums are of whole numbers. So they come out the same in any order, and a sighting can be taken out of one again.
"""

from collections.abc import Collection, Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from facestream.chunks import in_chunks
from facestream.index.space import FEW_VECTORS, Space
from facestream.records import Floats, Sighting

Total: TypeAlias = NDArray[np.int64]
"""The sum of some sightings' weighted vectors, with the sum of their weights as a last value."""

# Finer than a float32, and still room for millions of sightings.
_SCALE = 2.0**40
_LEAST_WEIGHT = 1e-4
# Chosen to cancel a measured 2.4%: by so much strangers score higher against the mean of ten photos than against one.
_SHORTENING = 0.15


class Totals:
    """Adds up sightings. It remembers what each one adds, until told to forget."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._terms: dict[Sighting, Total] = {}

    def of(self, sightings: Collection[Sighting]) -> Total:
        """Return the total of at least one sighting."""
        self.prepare(sightings)
        first, *others = (self._terms[sighting] for sighting in sightings)
        return sum(others, first)

    def prepare(self, sightings: Iterable[Sighting]) -> None:
        """Work out what each of these adds. That is quicker for many together."""
        # A few at a time, since more would be projected by a routine that rounds otherwise.
        for some in in_chunks([sighting for sighting in sightings if sighting not in self._terms], FEW_VECTORS):
            vectors = self._space.vectors(np.array([sighting.feature for sighting in some]))
            terms = np.empty((len(some), vectors.shape[1] + 1))
            terms[:, :-1] = vectors
            terms[:, -1] = 1
            qualities = np.array([sighting.quality for sighting in some])
            terms *= weights_of(qualities, vectors)[:, None] * _SCALE
            self._terms.update(zip(some, terms.astype(np.int64), strict=True))

    def keep_only(self, sightings: Collection[Sighting]) -> None:
        self._terms = {sighting: self._terms[sighting] for sighting in sightings if sighting in self._terms}


def weights_of(qualities: Floats, vectors: Floats) -> Floats:
    """A blank sighting weighs next to nothing, or it would shorten the mean of the others."""
    return np.asarray(np.maximum(qualities * vectors.any(axis=1), _LEAST_WEIGHT))


def mean_of(total: Total) -> Floats:
    return np.asarray(total[:-1] / total[-1], np.float32)


def shortened(means: Floats) -> Floats:
    """Scale mean vectors to nearly length one: a little shorter, by how much what went into them differs.

    Averaging takes out the noise that keeps look-alikes apart, so a much-seen person would attract more of them.
    """
    squares = float(means @ means) if means.ndim == 1 else np.einsum("ij,ij->i", means, means)[:, None]
    # A mean of length L comes out with length L ** _SHORTENING.
    scale = np.maximum(squares, 1e-12) ** ((_SHORTENING - 1) / 2)
    return np.asarray(means * np.float32(scale))
