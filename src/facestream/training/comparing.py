"""Comparing the trained pack with the starting pack, on people whom training never saw."""

from dataclasses import dataclass
from enum import StrEnum
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facestream.accuracy.pairs import cross_validate
from facestream.accuracy.stranger_pairs import FEWEST_EXPECTED
from facestream.matching.calibrating import Indices
from facestream.matching.thresholds import threshold
from facestream.records import Calibration, Floats
from facestream.training.unseen import TurnedAway, Unseen, scores_of

Numbers = NDArray[np.float64]

SCORES = np.linspace(-1, 1, 4001)
"""The edges of the bins in which strangers' scores are counted."""
_RATES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
# The verdict is given at the lowest rate that so many pairs of strangers pass.
_PASSING_FOR_A_VERDICT = 100
_CROWD = 100_000
_FOLDS = 10
_MOST_PAIRS_OF_A_KIND = 3000
_ROWS_AT_ONCE = 512
# Student's t for ten folds, at 95%.
_STANDARD_ERRORS = 2.3
# Less, since this only asks where a gain that is beyond doubt has come from.
_ERRORS_OVER_REFITTED = 1
_FEWEST_TO_SHOW_A_GAIN = 10
# However few the people, and so however wide chance is, a loss this large is called one.
_PLAIN_LOSS = 0.05
# So many more are no loss. Faces at the limit fall on either side of it.
_MORE_TURNED_AWAY = 0.01


class Verdict(StrEnum):
    WORSE = "worse"
    SAME = "same"
    """Chance could explain the difference."""
    BETTER = "better"


class Loss(StrEnum):
    """The measure by which a pack is worse."""

    TURNED_AWAY = "turned_away"
    RETURNS = "returns"
    ACCURACY = "accuracy"
    THRESHOLD = "threshold"


@dataclass(frozen=True)
class Missed:
    """The share of returns that each pack misses, where it accepts `rate` of the pairs of strangers."""

    rate: float
    before: float
    refitted: float | None
    """The starting model's, in a space that is fitted on these photos as the trained one's is."""
    after: float


@dataclass(frozen=True)
class AtOwnThreshold:
    """The estimated share of returns that each pack misses, at the threshold that it sets among so many people."""

    people: int
    before: float
    after: float


@dataclass(frozen=True)
class Accuracy:
    """In telling same from different, over the folds, each judged at the threshold that is best for the others."""

    mean: float
    deviation: float


@dataclass(frozen=True)
class PackComparison:
    verdict: Verdict
    loss: Loss | None
    headline: Missed
    missed: list[Missed]
    at_own_threshold: AtOwnThreshold | None
    """For an inherited calibration, whose caution costs returns that the other measures do not show."""
    accuracy_before: Accuracy
    accuracy_refitted: Accuracy | None
    accuracy_after: Accuracy
    folds: int
    returns: int
    """Pairs of photos of one held-out person."""
    stranger_pairs: int
    turned_away: TurnedAway
    """The other measures are of the faces that both packs read."""


class Scores(NamedTuple):
    """How one pack scores the unseen people."""

    returns: Floats
    whose: Indices
    """Each return's person, numbered from 0."""
    strangers: Indices
    """How many pairs lie in each bin of `SCORES`."""
    accuracies: Numbers
    """Of each fold."""

    def missed(self, rate: float) -> float:
        """The share of returns missed. Someone with many photos counts only once."""
        return float(self.missed_by_person(rate).mean())

    def missed_by_person(self, rate: float) -> Numbers:
        """Each person's share of returns that score under what `rate` of the strangers pass."""
        passing = np.cumsum(self.strangers[::-1])[::-1] / self.strangers.sum()
        needed = SCORES[np.count_nonzero(passing > rate)]
        return np.bincount(self.whose, self.returns < needed) / np.bincount(self.whose)


def score_unseen(unseen: Unseen, vectors: Floats) -> Scores:
    """Score every pair of the unseen photos, from one pack's vectors."""
    strangers = np.zeros(len(SCORES) - 1, np.int64)
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        # Each pair once, since the people come in order.
        scores = (vectors[block] @ vectors[start:].T)[unseen.people[block, None] < unseen.people[start:]]
        strangers += np.histogram(scores.clip(-1, 1), len(strangers), (-1, 1))[0]
    _, whose = np.unique(unseen.people[unseen.returns[:, 0]], return_inverse=True)
    pairs, same, folds = _folded_pairs(unseen)
    accuracies, _ = cross_validate(scores_of(pairs, vectors).astype(np.float64), same, folds)
    return Scores(unseen.scores_of_returns(vectors), whose, strangers, np.array(accuracies))


def compare(
    unseen: Unseen,
    before: Scores,
    after: Scores,
    turned_away: TurnedAway,
    refitted: Scores | None = None,
    at_own_threshold: AtOwnThreshold | None = None,
) -> PackComparison:
    """A new space needs no training. So with `refitted`, the starting model in such a one, that must be beaten too."""
    pairs = int(before.strangers.sum())

    def rates_passed_by(fewest: int) -> list[float]:
        return [rate for rate in _RATES if rate * pairs >= fewest] or [_RATES[0]]

    def missed_at(rate: float) -> Missed:
        return Missed(rate, before.missed(rate), refitted.missed(rate) if refitted else None, after.missed(rate))

    rate = min(rates_passed_by(_PASSING_FOR_A_VERDICT))
    rivals = [before, refitted] if refitted else [before]
    more_found = [rival.missed_by_person(rate) - after.missed_by_person(rate) for rival in rivals]
    more_turned_away = turned_away.after - turned_away.before
    losses = {
        Loss.TURNED_AWAY: more_turned_away > _MORE_TURNED_AWAY + _STANDARD_ERRORS * turned_away.standard_error,
        Loss.RETURNS: any(map(_is_loss, more_found)),
        Loss.ACCURACY: _is_loss(after.accuracies - before.accuracies),
        Loss.THRESHOLD: at_own_threshold and at_own_threshold.after > at_own_threshold.before + _PLAIN_LOSS,
    }
    loss = next((measure for measure, is_lost in losses.items() if is_lost), None)
    is_gain = _is_gain(more_found[0], _STANDARD_ERRORS) and _is_gain(more_found[-1], _ERRORS_OVER_REFITTED)
    unless_worse = Verdict.BETTER if is_gain else Verdict.SAME
    return PackComparison(
        verdict=Verdict.WORSE if loss else unless_worse,
        loss=loss,
        headline=missed_at(rate),
        missed=[missed_at(rate) for rate in rates_passed_by(FEWEST_EXPECTED)],
        at_own_threshold=at_own_threshold,
        accuracy_before=_accuracy(before),
        accuracy_refitted=_accuracy(refitted) if refitted else None,
        accuracy_after=_accuracy(after),
        folds=len(before.accuracies),
        returns=len(unseen.returns),
        stranger_pairs=pairs,
        turned_away=turned_away,
    )


def at_own_thresholds(
    old: Calibration, new: Calibration, rise: float, false_match_rate: float
) -> AtOwnThreshold | None:
    """Estimate from the old calibration's returns, whose scores the new model has raised by `rise`."""
    if old.returns is None:
        return None
    returns = NormalDist(*old.returns)
    before = returns.cdf(threshold(old, _CROWD, false_match_rate))
    after = returns.cdf(threshold(new, _CROWD, false_match_rate) - rise)
    return AtOwnThreshold(_CROWD, before, after)


def _folded_pairs(unseen: Unseen) -> tuple[Indices, NDArray[np.bool], Indices]:
    """Draw pairs of one person and as many of strangers, alike for any pack, with their kinds and folds."""
    random = np.random.default_rng(0)
    same = unseen.returns[np.sort(random.permutation(len(unseen.returns))[:_MOST_PAIRS_OF_A_KIND])]
    others = [random.choice(np.flatnonzero(unseen.people != unseen.people[row])) for row in same[:, 0]]
    different = np.column_stack([same[:, 0], others])
    # In runs, so that a person's pairs stay in one fold as far as they can.
    folds = np.arange(len(same)) * min(_FOLDS, len(same)) // len(same)
    return np.vstack([same, different]), np.repeat([True, False], len(same)), np.tile(folds, 2)


def _accuracy(scores: Scores) -> Accuracy:
    return Accuracy(float(scores.accuracies.mean()), float(scores.accuracies.std(ddof=1)))


def _is_loss(gains: Numbers) -> bool:
    """From the gain of each person, or of each fold."""
    return bool(gains.mean() < -min(_STANDARD_ERRORS * _standard_error(gains), _PLAIN_LOSS))


def _is_gain(gains: Numbers, standard_errors: float) -> bool:
    return len(gains) >= _FEWEST_TO_SHOW_A_GAIN and bool(gains.mean() > standard_errors * _standard_error(gains))


def _standard_error(gains: Numbers) -> float:
    return float(gains.std(ddof=1) / len(gains) ** 0.5)
