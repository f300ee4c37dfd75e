"""Measuring, without labels, how high different people score.

Nearly all pairs of visits are of different people. The few that are not are found as groups joined by scores that
strangers almost never reach, and set aside; the tail of the rest is measured, and the two steps are repeated.
Faces seen together are different people for certain, so they are never set aside, and they have the last word.
"""

from collections import Counter
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facestream.errors import FacestreamError
from facestream.matching.density import densities, find_kinds, held_out_densities
from facestream.matching.thresholds import TAIL_RATE, deviations, normal_score_at, score_at, stretched
from facestream.records import Calibration, Floats
from facestream.times import HOUR

Indices = NDArray[np.int64]

FEWEST_PEOPLE = 500
_VISITS_A_PERSON = 10
# The average between one person's visits, however poor the pictures.
_LEAST_OWN_SCORE = 0.35
_ROWS_AT_ONCE = 512
_SHARE_KEPT = 0.05
_ROUNDS = 5
# The tail is read where at least this many pairs lie beyond, and again where _SPAN times as many do.
_FEWEST_BEYOND = 300
_SPAN = 20
_FACES_A_FALSE_JOIN = 80
_BEYOND_DOUBT = 1e-12
# In deviations. The setting is a ceiling, and people who were not fitted on pass the line more often.
_CAUTION = 0.04
_CAUTION_OF_SAMPLE = 6
_HIGHEST_FLOOR = 0.85
# Of pairs seen together, this many should lie beyond a score; chance alone rarely makes it the second number.
_TOGETHER_EXPECTED = 20
_TOGETHER_ALARMING = 30
_FEWEST_RETURNS = 100
_SAME_PICTURE = 0.97


class TooLittleDataError(FacestreamError):
    """The faces are too few or too much alike, so a fit on them would be a guess."""


class _Pairs(NamedTuple):
    """The pairs of rows that score highest, highest first. `first` is the lower row of each pair."""

    scores: Floats
    first: Indices
    second: Indices


def calibrate(
    vectors: Floats, together: Indices, least_floor: float = 0, times: Indices | None = None
) -> tuple[Calibration, Indices]:
    """Measure how high strangers score, from one vector a visit and the pairs of rows that shared a frame.

    `times` says when each row was seen, where that is known.
    Returns the calibration, whose floor is at least `least_floor`, and for each row a number for the person whom it
    seems to show. Raises TooLittleDataError if the faces are of too few people, or if the pack cannot tell them apart.
    """
    count = len(vectors)
    if count < FEWEST_PEOPLE:
        raise TooLittleDataError(f"these faces look like only a few people, and a fit needs {FEWEST_PEOPLE} or more")
    _, beyond_doubt = _rough_limits(vectors)
    certain = _highest_pairs(vectors, beyond_doubt)
    individuals = _groups(count, certain.first, certain.second)
    # Matching allows for density, so the tail is that of the scores which are left when it has.
    density = held_out_densities(vectors, individuals)
    tail_start, _ = _rough_limits(vectors, density)
    pairs = _highest_pairs(vectors, tail_start, density)
    all_pairs = count * (count - 1) // 2
    strangers_past_cut = max(count // _FACES_A_FALSE_JOIN, 1)
    # Each pair of rows becomes one number, so that one set of pairs can be looked up in the other.
    seen_together = np.isin(pairs.first * count + pairs.second, together.min(axis=1) * count + together.max(axis=1))
    # At first the returns are still in, so the tail is read where they are few among many.
    tail = _tail(pairs.scores, all_pairs, len(pairs.scores) // 4, 0)
    for _ in range(_ROUNDS):
        cut = min(score_at(tail, strangers_past_cut / all_pairs), beyond_doubt)
        joined = (pairs.scores >= cut) & ~seen_together
        groups = _groups(count, pairs.first[joined], pairs.second[joined])
        sizes = np.bincount(groups)
        apart = (groups[pairs.first] != groups[pairs.second]) | seen_together
        people = int(np.count_nonzero(sizes))
        same_person_pairs = int(sizes @ (sizes - 1)) // 2
        stranger_scores = pairs.scores[apart]
        if len(stranger_scores) < 4 * _FEWEST_BEYOND and people >= FEWEST_PEOPLE:
            raise TooLittleDataError(f"too many of these {count:,} faces show the same few people")
        if people < FEWEST_PEOPLE:
            raise TooLittleDataError(
                f"these {count:,} faces look like only {people:,} people, and a fit needs {FEWEST_PEOPLE} or more"
            )
        # Some returns are never found, so the more there are, the nearer the tail is read.
        beyond = min(max(_FEWEST_BEYOND, same_person_pairs // 2, count // 4), len(stranger_scores) // 4)
        # The strangers that passed the cut were set aside with the returns, so they are counted back in.
        tail = _tail(stranger_scores, all_pairs - same_person_pairs, beyond, strangers_past_cut)

    tail = _with_caution(tail, count)
    together_scores = (vectors[together[:, 0]] * vectors[together[:, 1]]).sum(axis=1) - density[together].sum(axis=1)
    tail = _no_laxer_than(together_scores, tail)
    # Someone with many visits has very many pairs, so each of them weighs less.
    if times is not None:
        # The cameras of one walk see a face far more alike than those of another day do.
        joined &= np.abs(times[pairs.first] - times[pairs.second]) >= HOUR
    weights = 1 / sizes[groups[pairs.first[joined]]]
    returns = _returns(pairs.scores[joined], weights, cut)
    floor = max(least_floor, round(score_at(tail, TAIL_RATE), 3))
    if floor > _HIGHEST_FLOOR:
        raise TooLittleDataError(
            f"the pack cannot tell these {count:,} faces apart: even strangers would score {floor:.2f}"
        )
    kinds = find_kinds(vectors, individuals)
    return tail.model_copy(update={"floor": floor, "returns": returns, "kinds": kinds}), groups


def tail_among(vectors: Floats, groups: Indices, in_force: Calibration) -> Calibration:
    """Measure the strangers' tail of the same faces under another fit, whose calibration is `in_force`.

    `groups` says whose each row is, as `calibrate` returned it.
    """
    return _strangers_tail(vectors, groups, densities(in_force, vectors))


def calibrate_labelled(vectors: Floats, people: Indices, least_floor: float) -> Calibration:
    """Measure how high strangers score, where `people` says whose each vector is. It leaves `returns` unknown.

    There must be FEWEST_PEOPLE or more. However poor the pack, it gets the threshold that it needs.
    """
    tail = _strangers_tail(vectors, people, held_out_densities(vectors, people))
    tail = _with_caution(tail, len(vectors))
    floor = max(least_floor, round(score_at(tail, TAIL_RATE), 4))
    return tail.model_copy(update={"floor": floor, "kinds": find_kinds(vectors, people)})


def widened(calibration: Calibration, spread: float, rise: float = 0) -> Calibration:
    """Return a calibration for strangers whose scores spread so many times as wide, about a middle so much higher."""
    dimensions = round(calibration.dimensions / spread**2, 2)
    tail = calibration.model_copy(update={"dimensions": dimensions, "offset": round(calibration.offset + rise, 4)})
    return tail.model_copy(update={"floor": max(calibration.floor, round(score_at(tail, TAIL_RATE), 4))})


def too_alike_for_strangers(vectors: Floats, calibration: Calibration | None = None) -> list[tuple[int, int, float]]:
    """Return the pairs of rows that score as strangers never do, each with its score, highest first.

    That is by the calibration, or with none by the spread of these scores themselves.
    """
    beyond_doubt = normal_score_at(calibration, _BEYOND_DOUBT) if calibration else _rough_limits(vectors)[1]
    scores, first, second = _highest_pairs(vectors, beyond_doubt)
    return list(zip(first.tolist(), second.tolist(), scores.tolist(), strict=True))


def without_regulars(vectors: Floats, together: Indices) -> Indices:
    """Return the rows to keep so that nobody has more than a few visits.

    Otherwise staff and posters would become the population. `together` holds the pairs of rows that shared a frame.
    """
    tail_start, cut = _rough_limits(vectors)
    pairs = _highest_pairs(vectors, min(tail_start, cut))
    # Among strangers, nearly every face is in the highest hundredth of pairs. If many are not, regulars fill it.
    if len(vectors) >= FEWEST_PEOPLE:
        hundredth = len(vectors) * (len(vectors) - 1) // 200
        faces_in_hundredth = np.union1d(pairs.first[:hundredth], pairs.second[:hundredth])
        if len(faces_in_hundredth) < 0.9 * len(vectors):
            cut = min(cut, float(pairs.scores[hundredth]))
    joined = pairs.scores >= cut
    groups = _groups(len(vectors), pairs.first[joined], pairs.second[joined])
    # A group that was seen beside itself is look-alikes, and those must be measured.
    look_alikes = {groups[first] for first, second in together if groups[first] == groups[second]}
    # So is a large group that is only a chain of near matches.
    for group in np.flatnonzero(np.bincount(groups) > _VISITS_A_PERSON):
        mean = vectors[groups == group].mean(axis=0)
        if mean @ mean < _LEAST_OWN_SCORE:
            look_alikes.add(group)
    taken = Counter[int]()
    rows = []
    for row, group in enumerate(groups.tolist()):
        taken[group] += 1
        if taken[group] <= _VISITS_A_PERSON or group in look_alikes:
            rows.append(row)
    return np.array(rows)


def _with_caution(tail: Calibration, faces: int) -> Calibration:
    caution = _CAUTION + _CAUTION_OF_SAMPLE / faces**0.5
    return tail.model_copy(update={"offset": round(tail.offset + caution / tail.dimensions**0.5, 4)})


def _strangers_tail(vectors: Floats, groups: Indices, density: Floats) -> Calibration:
    tail_start, _ = _rough_limits(vectors, density)
    pairs = _highest_pairs(vectors, tail_start, density)
    sizes = np.bincount(groups)
    same = groups[pairs.first] == groups[pairs.second]
    stranger_pairs = (len(vectors) ** 2 - int(sizes @ sizes)) // 2
    stranger_scores = pairs.scores[~same]
    if len(stranger_scores) < _FEWEST_BEYOND:
        raise TooLittleDataError(f"too many of these {len(vectors):,} faces show the same few people")
    beyond = min(len(vectors) // 4, len(stranger_scores) // 4)
    return _tail(stranger_scores, stranger_pairs, beyond, 0)


def _rough_limits(vectors: Floats, density: Floats | None = None) -> tuple[float, float]:
    """Estimate the score at which the tail begins, and one that no stranger reaches.

    The second goes by the spread of the middle of the scores.
    """
    rows = slice(None, None, max(len(vectors) // 1000, 1))
    square = _scores(vectors, rows, rows, density)
    scores = square[np.triu_indices(len(square), 1)]
    # The first two quantiles lie one deviation either side of the middle.
    low, high, tail_start = np.quantile(scores, [0.16, 0.84, 1 - _SHARE_KEPT])
    deviation = max((high - low) / 2, 1e-3)
    # In a space that was fitted elsewhere, the middle can lie well above 0.
    middle = Calibration(floor=0.5, dimensions=deviation**-2, offset=max((high + low) / 2, 0))
    return tail_start, normal_score_at(middle, _BEYOND_DOUBT)


def _highest_pairs(vectors: Floats, least: float, density: Floats | None = None) -> _Pairs:
    """Find every pair of rows that scores `least` or more, a block of rows at a time to bound memory."""
    parts = []
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        scores = _scores(vectors, slice(start, start + _ROWS_AT_ONCE), slice(start, None), density)
        first, second = np.nonzero(np.triu(scores >= least, 1))
        parts.append((scores[first, second], first + start, second + start))
    scores, first, second = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(-scores)
    return _Pairs(scores[order], first[order], second[order])


def _scores(vectors: Floats, rows: slice, columns: slice, density: Floats | None) -> Floats:
    """Score some vectors against others. With each one's `density`, a pair's is taken off its score."""
    scores = vectors[rows] @ vectors[columns].T
    if density is not None:
        scores -= density[rows, None] + density[columns]
    return scores


def _tail(scores: Floats, total: int, beyond: int, unlisted: int) -> Calibration:
    """Fit a line through two points of the tail, but never one that thins out faster than random directions do.

    `scores` are the highest of `total` pairs, highest first, less `unlisted` pairs that were set aside above them. The
    far point is the score with `beyond` pairs above it. The result's floor is a placeholder.
    """

    def point_at(rank: int) -> tuple[float, float]:
        return stretched(float(scores[rank - unlisted])), deviations(rank / total)

    far, far_z = point_at(beyond)
    near, near_z = point_at(min(beyond * _SPAN, len(scores) - 1))
    slope = max((far - near) / (far_z - near_z), far / far_z, 1e-3)
    return Calibration(floor=0.5, dimensions=round(slope**-2, 2), offset=round(far - slope * far_z, 4))


def _groups(count: int, first: Indices, second: Indices) -> Indices:
    """For each row, the lowest row that a chain of these pairs reaches."""
    groups = np.arange(count)
    while (groups[first] != groups[second]).any():
        lowest = np.minimum(groups[first], groups[second])
        for rows in (first, second):
            np.minimum.at(groups, rows, lowest)
        groups = groups[groups]
    return groups


def _no_laxer_than(together_scores: Floats, tail: Calibration) -> Calibration:
    """Raise the tail if the scores of faces seen together are higher than it predicts.

    People who travel together, or share a light, can look more alike than others.
    """
    if len(together_scores) < 10 * _TOGETHER_EXPECTED:
        return tail
    reached = float(np.sort(together_scores)[-_TOGETHER_ALARMING])
    excess = stretched(reached) - stretched(score_at(tail, _TOGETHER_EXPECTED / len(together_scores)))
    return tail.model_copy(update={"offset": round(tail.offset + max(excess, 0), 4)})


def _returns(scores: Floats, weights: NDArray[np.float64], cut: float) -> tuple[float, float] | None:
    """Find the normal distribution whose part above `cut` best explains these scores of returning people.

    Returns its mean and deviation, or None if the returns are too few.
    """
    distinct = scores < _SAME_PICTURE
    if distinct.sum() < _FEWEST_RETURNS:
        return None
    centre = float(np.average(scores[distinct], weights=weights[distinct]))
    variance = float(np.average((scores[distinct] - centre) ** 2, weights=weights[distinct]))

    def surprise(guess: tuple[float, float]) -> float:
        """The mean negative log-likelihood of the scores, less a constant."""
        mean, deviation = guess
        above = max(1 - NormalDist(mean, deviation).cdf(cut), 1e-12)
        return float((variance + (centre - mean) ** 2) / (2 * deviation**2) + np.log(deviation * above))

    guesses = ((mean / 100, deviation / 100) for mean in range(20, 97) for deviation in range(2, 16))
    return min(guesses, key=surprise)
