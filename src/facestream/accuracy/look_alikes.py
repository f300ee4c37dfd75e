"""The few synthetic strangers who come closer to a real face than a Gaussian's ever do, as real strangers do."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from facestream.index.space import Space, unit
from facestream.matching.thresholds import normal_rate_at, pair_rate_at, score_at
from facestream.records import Calibration, Floats

_STEP = 0.002
_COUNTED = 2000
# Only a face's nearest strangers reach a shortlist, so no more than about this many are drawn for it.
_MOST_FOR_A_FACE = 40
_COMMONEST_RATE = 1e-4
# A real look-alike resembles the person more than any one photo: the mean of several meets twice as many.
_MEAN_OVER_PHOTO = 2


def look_alikes(
    strangers: int, features: Floats, people: Sequence[list[int]], space: Space, calibration: Calibration, seed: int
) -> Floats:
    """Draw the features of those among so many `strangers` who give their scores with `features` the real tail.

    That is the calibration's, less what the Gaussian gives already. `people` holds each one's rows of `features`.
    """
    random = np.random.default_rng((seed, 1 << 40))
    vectors = space.vectors(features)
    means = [unit(vectors[rows].mean(axis=0)) for rows in people if len(rows) > 1]
    originals = np.vstack([vectors, *means * _MEAN_OVER_PHOTO])
    start = score_at(calibration, min(_MOST_FOR_A_FACE / max(strangers, 1), _COMMONEST_RATE))
    scores, shares = _excess(calibration, start, _dimensions(vectors, people))
    counts = random.poisson(strangers * len(originals) * shares)
    # The closest come first, in case there is no room for all.
    likeness = np.repeat(scores, counts)[::-1, None].astype(np.float32)
    original = originals[random.integers(len(originals), size=len(likeness))]
    noise = random.standard_normal(original.shape, np.float32)
    own = unit(noise - original * (noise * original).sum(axis=1, keepdims=True))
    drawn = likeness * original + np.sqrt(1 - likeness**2) * own
    if not len(drawn):
        return features[:0]

    # One who resembles a photo may pass with that person's others too. So the pairs are counted, and the surplus goes.
    least = float(likeness[:_COUNTED][-1, 0]) - _STEP / 2
    closest = drawn[likeness[:, 0] > least]
    passing = sum(np.count_nonzero(closest @ vector > least) for vector in vectors)
    wanted = strangers * len(vectors) * shares[scores > least].sum()
    return _features_of(drawn[random.random(len(drawn)) * passing < wanted], space)


def mean_square_between(vectors: Floats, people: Sequence[list[int]]) -> float:
    """Return the mean square of the products between different people's rows, without forming them all."""
    every_pair = float(np.square(vectors.T @ vectors).sum())
    same_person = sum(float(np.square(vectors[rows] @ vectors[rows].T).sum()) for rows in people)
    pairs = len(vectors) ** 2 - sum(len(rows) ** 2 for rows in people)
    return (every_pair - same_person) / max(pairs, 1)


def _dimensions(vectors: Floats, people: Sequence[list[int]]) -> float:
    """The Gaussian's strangers score as random directions do in this many dimensions."""
    return 1 / max(mean_square_between(vectors, people), 1 / vectors.shape[1])


def _excess(
    calibration: Calibration, start: float, dimensions: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return scores a step apart, and the share of pairs at each that random directions do not account for."""
    gaussian = Calibration(floor=calibration.floor, dimensions=dimensions)
    edges = np.arange(start, 1, _STEP).astype(np.float64)
    beyond = np.array([pair_rate_at(calibration, edge) - normal_rate_at(gaussian, edge) for edge in edges])
    return edges[:-1] + _STEP / 2, np.maximum(-np.diff(beyond), 0)


def _features_of(vectors: Floats, space: Space) -> Floats:
    """Return the features of length one that the space turns into these vectors."""
    directions = vectors @ space.projection.T
    along = directions @ space.mean
    lengths = np.sqrt(along**2 + 1 - space.mean @ space.mean) - along
    return np.asarray(space.mean + lengths[:, None] * directions, np.float32)
