"""How far a gate's clock is ahead of the cameras', at each of its records.

At a busy gate, an offset that is one traveller out still finds a face for many records. So no offset is simply
picked. Every offset gets a probability, from how well it puts the earlier and later records on faces, given that a
clock seldom jumps. That is the forward-backward algorithm on a hidden Markov model. One more state stands for "none
of these", and wins where the log belongs to another gate or hour.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from facestream.records import Floats
from facestream.times import DAY, MINUTE, SECOND, Time
from facestream.visits import Timed

LARGEST_OFFSET = 5 * MINUTE
"""From no offset, or from the one that is given."""
SEARCHED = 8 * MINUTE
"""Further than is accepted, or an offset just too large would be taken for its neighbour just inside."""

_STEP = SECOND // 2
_OFFSETS = np.arange(-SEARCHED, SEARCHED + 1, _STEP)
_UNSEEN = 0.2
"""The share of travellers whose face is taken to be missed."""
_DOUBT = 1e-4
"""The chance that the true offset lies below the stated range, and also the chance that it lies above."""
_WIDEST_RANGE = 10 * SECOND
_JUMP_A_RECORD = 1e-5
_JUMP_EVERY = 100 * DAY
_GIVEN_IS_WRONG = 2e-5
_GIVEN_JUMPS_LESS = 1e-4
"""Or a given offset would be of no use where travellers come so evenly that several offsets fit."""
_LONGEST_GAP = MINUTE
"""However empty the gate, one face at the right time proves no more than at this spacing."""
_SAMPLE = 80

Times = NDArray[np.int64]


class Habit(NamedTuple):
    """When a gate writes its record: between these shares of the face's stay, give or take `slack`."""

    earliest: int
    latest: int
    slack: Time

    def window(self, face: Timed) -> tuple[Time, Time]:
        """The times at which this face's record can have been written."""
        stay = face.end - face.start
        return face.start + self.earliest * stay - self.slack, face.start + self.latest * stay + self.slack


_ANY_TIME = Habit(0, 1, 2 * SECOND)
_HABITS = [
    Habit(earliest, latest, round(slack * SECOND))
    for earliest, latest in ((0, 1), (1, 1), (0, 0))
    for slack in (1.5, 2.5, 4)
]
_FEWEST_FOR_A_HABIT = 20


class Offset(NamedTuple):
    """The likeliest offset at one record, and the range in which it surely lies."""

    likely: Time
    least: Time
    most: Time


class Estimate(NamedTuple):
    habit: Habit
    offsets: list[Offset | None]
    """For each record. None where it is not established."""
    has_footage: list[bool]
    """For each record: whether there is any face within the offsets that were searched."""


def estimate_offsets(times: Sequence[Time], faces: Sequence[Timed], given: Time | None) -> Estimate:
    """Both the records' times and the faces come in order. An offset that is `given` holds unless they refute it."""
    centre = given or 0
    moments = np.array(times, np.int64) - centre
    starts = np.array([face.start for face in faces], np.int64)
    ends = np.array([face.end for face in faces], np.int64)
    has_footage = np.searchsorted(starts, moments + SEARCHED) > np.searchsorted(np.sort(ends), moments - SEARCHED)
    offsets: list[Offset | None] = [None] * len(times)
    if not has_footage.any():
        return Estimate(_ANY_TIME, offsets, has_footage.tolist())

    filmed = moments[has_footage]
    habit = _best_habit(filmed, starts, ends)
    chances = _posterior(_evidence(filmed, starts, ends, habit), filmed, is_given=given is not None)
    for place, offset in zip(np.flatnonzero(has_footage), _ranges(chances), strict=True):
        if offset.most - offset.least <= _WIDEST_RANGE and abs(offset.likely) <= LARGEST_OFFSET:
            offsets[place] = Offset(*(centre + part for part in offset))
    return Estimate(habit, offsets, has_footage.tolist())


def _best_habit(moments: Times, starts: Times, ends: Times) -> Habit:
    """The one under which some offset explains the records best. Each half has its own, in case the clock jumped."""
    if len(moments) < _FEWEST_FOR_A_HABIT:
        return _ANY_TIME
    sample = moments[:: -(-len(moments) // _SAMPLE)]

    def fit(habit: Habit) -> float:
        halves = np.array_split(np.log(_evidence(sample, starts, ends, habit)), 2)
        return float(sum(half.sum(axis=0).max() for half in halves))

    return max(_HABITS, key=fit)


def _evidence(moments: Times, starts: Times, ends: Times, habit: Habit) -> Floats:
    """For each record and offset: how much likelier the record's time is with that offset than by chance.

    The last column is for "none of these".
    """
    opens = starts + habit.earliest * (ends - starts) - habit.slack
    closes = starts + habit.latest * (ends - starts) + habit.slack
    weights = (1 - _UNSEEN) * _spacing(starts) / (closes - opens)

    # Every pair of a record and a face that is within reach of it.
    firsts = np.searchsorted(np.maximum.accumulate(closes), moments - SEARCHED)
    counts = np.maximum(np.searchsorted(starts, moments + SEARCHED) - firsts, 0)
    records = np.repeat(np.arange(len(moments)), counts)
    faces = np.arange(counts.sum()) + np.repeat(firsts - (counts.cumsum() - counts), counts)

    # A pair adds its weight to a run of offsets: up at the run's first, and down after its last.
    first_offsets = np.searchsorted(_OFFSETS, moments[records] - closes[faces])
    after_offsets = np.searchsorted(_OFFSETS, moments[records] - opens[faces], side="right")
    steps = np.zeros((len(moments), len(_OFFSETS) + 1), np.float32)
    np.add.at(steps, (records, first_offsets), weights[faces].astype(np.float32))
    np.subtract.at(steps, (records, after_offsets), weights[faces].astype(np.float32))
    evidence = steps.cumsum(axis=1)
    evidence += _UNSEEN
    evidence[:, -1] = 1
    return evidence


def _spacing(starts: Times) -> NDArray[np.float64]:
    """For each face, the usual time between the faces around it. The shorter that is, the less a face proves."""
    if len(starts) < 2:
        return np.full(len(starts), float(_LONGEST_GAP))
    gaps = np.pad(np.minimum(np.diff(starts), _LONGEST_GAP), 5, mode="symmetric")
    spacing: NDArray[np.float64] = np.median(sliding_window_view(gaps, 10), axis=1)
    return spacing


def _posterior(evidence: Floats, moments: Times, *, is_given: bool) -> Floats:
    """For each record, the probability of each column of `evidence`, in the light of all the records."""
    after_a_jump = np.append(np.full(len(_OFFSETS), 0.5 / len(_OFFSETS)), 0.5).astype(np.float32)
    chances_of_a_jump = np.minimum(_JUMP_A_RECORD + np.diff(moments, prepend=moments[0]) / _JUMP_EVERY, 0.5)
    jumps = (chances_of_a_jump * (_GIVEN_JUMPS_LESS if is_given else 1)).tolist()
    belief = after_a_jump
    if is_given:
        near = np.append(np.abs(_OFFSETS) <= SECOND, False).astype(np.float32)
        belief = near / near.sum() + _GIVEN_IS_WRONG * after_a_jump

    chances = np.empty_like(evidence)
    for place, jump in enumerate(jumps):
        belief = ((1 - jump) * belief + jump * after_a_jump) * evidence[place]
        belief /= belief.sum()
        chances[place] = belief

    later = np.ones_like(belief)
    for place in reversed(range(1, len(jumps))):
        later *= evidence[place]
        later = (1 - jumps[place]) * later + jumps[place] * (later @ after_a_jump)
        later /= later.max()
        chances[place - 1] *= later
    chances /= chances.sum(axis=1, keepdims=True)
    return chances


def _ranges(chances: Floats) -> list[Offset]:
    """The median and the outer quantiles of each row. "None of these" counts as an offset far beyond the others."""
    offsets = np.append(_OFFSETS, DAY)
    below = chances.cumsum(axis=1)
    likely, least, most = (offsets[(below >= share).argmax(axis=1)].tolist() for share in (0.5, _DOUBT, 1 - _DOUBT))
    return list(map(Offset, likely, least, most))
