"""The score that a match needs. It rises with the crowd, because every person searched is a chance to be wrong."""

from collections.abc import Sequence
from functools import lru_cache
from math import exp, log, log10, sqrt
from statistics import NormalDist

from facestream.records import Calibration

# How a visit's searches share its rate of false matches. A track's searches count as one, since each undoes the last.
FIRST_TRACK = 0.8
_OTHER_TRACKS = 0.2
# The best few may be one person on several records, who must still be able to match one of them.
_SHALLOWEST = 4
_MOST_CROWDING = 0.25
# A shortlist misses some of the nearest people, so an excess that is not chance is greater than it seems.
_EXCESS_BY_CHANCE = 0.005
_UNSEEN_EXCESS = 0.03
# However often someone is seen, they may attract no more strangers than so many others do.
_HIGHEST_WEIGHT = 7
TAIL_RATE = 4e-5
"""Of pairs of strangers. Commoner scores follow a normal curve, and rarer ones a straight line on a log scale."""
_HIGHEST_SCORE = 0.9999


def share_of_later_search(sightings: int) -> float:
    """Return a search's share of the rate of false matches, when its visit has several tracks.

    `sightings` is how many the visit has so far. The shares from two on add up to _OTHER_TRACKS.
    """
    return _OTHER_TRACKS / (sightings * (sightings - 1))


def return_weight(visits: int, people: int, all_visits: int) -> float:
    """Return how many times a first search's share of the rate is spent on someone who has made so many visits.

    Most people come once, and whoever has come often is by far the likelier to come again: 2 x visits - 1 times, as in
    a Pitman-Yor process. That is scaled by the site's mean, so that all joins together still keep to the rate.
    """
    mean = max(all_visits / max(people, 1), 1)
    weight = (2 * visits - 1) * mean / (2 * mean**2 - 1)
    return min(max(weight, 1), _HIGHEST_WEIGHT)


def threshold(
    calibration: Calibration, people: int, false_match_rate: float, share: float = FIRST_TRACK, raised_by: float = 0
) -> float:
    """Return the score that some stranger among `people` reaches with this share of `false_match_rate`.

    `raised_by` allows for faces that resemble many. The result is never under the calibration's floor.
    """
    pair_rate = share * false_match_rate / max(people, 1)
    return max(calibration.floor, min(score_at(calibration, pair_rate) + raised_by, _HIGHEST_SCORE))


def crowding(calibration: Calibration, people: int, best_scores: Sequence[float], deepest: int) -> float:
    """Return by how much a face's runners-up score above what the calibration expects of `people` strangers.

    Masks, poor light or an unfamiliar population make a face resemble many. Its threshold rises by as much.
    `best_scores` come highest first, and the one at rank `deepest` is judged, or an earlier one in a small crowd. With
    too few people or scores to tell, it is 0.
    """
    rank = min(deepest, people // 2)
    if not _SHALLOWEST <= rank <= len(best_scores):
        return 0
    excess = best_scores[rank - 1] - score_at(calibration, rank / people)
    unseen = min(max(excess - _EXCESS_BY_CHANCE, 0), _UNSEEN_EXCESS)
    return min(max(excess, 0) + unseen, _MOST_CROWDING)


def score_at(calibration: Calibration, pair_rate: float) -> float:
    """The score that this share of pairs of different people reaches."""
    if pair_rate >= TAIL_RATE:
        return normal_score_at(calibration, pair_rate)
    start, tenth = tail_of(calibration)
    return min(start + tenth * log10(TAIL_RATE / pair_rate), _HIGHEST_SCORE)


def pair_rate_at(calibration: Calibration, score: float) -> float:
    """The share of pairs of different people that reaches this score: the inverse of `score_at`."""
    start, tenth = tail_of(calibration)
    if score > start:
        return float(TAIL_RATE * 10 ** ((start - score) / tenth))
    return normal_rate_at(calibration, score)


@lru_cache(maxsize=16)
def tail_of(calibration: Calibration) -> tuple[float, float]:
    """Return the score at which the straight tail begins, and the further score that leaves a tenth of the strangers.

    The line goes on at the slope which the curve has there. The curve itself falls ever faster, and real look-alikes do
    not: by the rate of a large site, it would promise twenty times too few.
    """
    step = 10**0.05
    tenth = 10 * (normal_score_at(calibration, TAIL_RATE / step) - normal_score_at(calibration, TAIL_RATE * step))
    return normal_score_at(calibration, TAIL_RATE), max(tenth, 1e-6)


def normal_score_at(calibration: Calibration, pair_rate: float) -> float:
    """The score that this share of pairs would reach, if the curve of the common scores held for the rare ones too."""
    stretched_score = max(calibration.offset + deviations(pair_rate) / sqrt(calibration.dimensions), 0)
    # The inverse of `stretched`.
    return sqrt(1 - exp(-(stretched_score**2)))


def normal_rate_at(calibration: Calibration, score: float) -> float:
    """The inverse of `normal_score_at`."""
    return NormalDist().cdf((calibration.offset - stretched(score)) * sqrt(calibration.dimensions))


def deviations(rate: float) -> float:
    """How many standard deviations above its mean a normal variable lies with a chance of only `rate`."""
    return -NormalDist().inv_cdf(rate)


def stretched(score: float) -> float:
    """Put a score on the scale on which the cosine between random directions is close to normal."""
    return sqrt(-log(max(1 - max(score, 0) ** 2, 1e-9)))


def share_missed(calibration: Calibration, needed: float) -> float | None:
    """Estimate the share of returning people who score under `needed`, and so are not recognised.

    It is of people who return for the first time, with one picture of each visit. None if the calibration has not
    measured returns.
    """
    return NormalDist(*calibration.returns).cdf(needed) if calibration.returns else None
