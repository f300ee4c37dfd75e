"""Checking the calibration on labelled photos: how often matching accepts two different people."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from facestream.accuracy.labelled import fit_to_judge, read_labelled
from facestream.errors import FacestreamError
from facestream.index import HammingIndex
from facestream.index.space import Space
from facestream.ingest.plan import Progress
from facestream.ingest.portraits import Portraits
from facestream.matching.density import densities, with_crowding
from facestream.matching.matcher import CANDIDATES_KEPT
from facestream.matching.thresholds import crowding, score_at
from facestream.records import Calibration, Floats
from facestream.session.inference import Inference
from facestream.session.session import Session

RATES = (1e-4, 1e-5, 1e-6, 1e-7)
FEWEST_EXPECTED = 10
"""With fewer pairs than this to be expected at a rate, chance decides what is measured."""
FEWEST_FACES_TO_CHECK = 450
TOLERATED = 2
"""A rate holds if no more than so many times as many pairs pass."""
_ROWS_AT_ONCE = 512
_TENTHS = 10
# Two people are named if even one such pair would be expected in only this share of sets as large.
_CHANCE_OF_SUSPECT = 0.01


@dataclass(frozen=True)
class RateCheck:
    """What matching does where it believes that `rate` of the pairs of different people pass."""

    rate: float
    measured: float
    """The share that does pass."""
    pairs: int
    """Of different people: all that were compared."""
    enough_pairs: bool
    by_density: list[float]
    """`measured` for each tenth of the faces, from the sparsest to the densest."""
    worst_tenth: float
    without_suspects: float
    """`measured`, if the suspects are each one person after all."""


@dataclass(frozen=True)
class Suspect:
    """Two photos under different labels, which are far too alike for strangers."""

    photo: str
    other: str
    score: float


@dataclass(frozen=True)
class StrangersResult:
    rates: list[RateCheck]
    suspects: list[Suspect]
    """The best pair of each two such folders, the most alike first."""
    faces: int
    people: int
    fitted_on_photos: bool
    unusable: list[str]


def evaluate_strangers(session: Session, inference: Inference, folder: Path, progress: Progress) -> StrangersResult:
    """Check the site's calibration on a folder with a folder of photos for each person."""
    return judge_strangers(session, read_labelled(inference, folder, progress))


def judge_strangers(session: Session, portraits: Portraits) -> StrangersResult:
    """Compare every face with every face of another folder, as if it were searched for among all of those people.

    Raises FacestreamError if there are not two people.
    """
    photos = portraits.good_photos
    _, first_rows, labels = np.unique([str(photo.parent) for photo in photos], return_index=True, return_inverse=True)
    if len(first_rows) < 2:
        raise FacestreamError("that needs good faces of at least two people, each in a folder of their own")
    fit, space, is_fitted_here = fit_to_judge(session, portraits)
    calibration = fit.calibration
    vectors = space.vectors(portraits.features)
    density = densities(calibration, vectors)
    crowdings = _crowdings(calibration, space, vectors, first_rows, labels, session.settings.shortlist_length)

    # Each pair comes twice, since either face can be the one that is searched for.
    found = _passing(vectors, labels, density, crowdings, score_at(calibration, max(RATES)))
    searched, met, scores, usual_scores = map(np.concatenate, zip(*found, strict=True))
    strangers_of = len(labels) - np.bincount(labels)[labels]
    pairs = int(strangers_of.sum()) // 2

    suspects: dict[frozenset[int], Suspect] = {}
    beyond_doubt = np.flatnonzero(usual_scores >= score_at(calibration, min(_CHANCE_OF_SUSPECT / pairs, min(RATES))))
    for pair in sorted(beyond_doubt, key=lambda pair: -scores[pair]):
        rows = sorted((searched[pair], met[pair]))
        suspect = Suspect(str(photos[rows[0]]), str(photos[rows[1]]), round(float(scores[pair]), 3))
        suspects.setdefault(frozenset(labels[rows].tolist()), suspect)
    folders = map(frozenset, zip(labels[searched].tolist(), labels[met].tolist(), strict=True))
    is_suspect = np.array([both in suspects for both in folders], bool)

    tenth_of = np.argsort(np.argsort(density, kind="stable")) * _TENTHS // len(density)
    compared = np.maximum(np.bincount(tenth_of, strangers_of, _TENTHS), 1)
    checks = []
    for rate in RATES:
        passes = usual_scores >= score_at(calibration, rate)
        by_density = (np.bincount(tenth_of[searched[passes]], minlength=_TENTHS) / compared).tolist()
        checks.append(
            RateCheck(
                rate=rate,
                measured=int(passes.sum()) / (2 * pairs),
                pairs=pairs,
                enough_pairs=rate * pairs >= FEWEST_EXPECTED,
                by_density=by_density,
                worst_tenth=max(by_density),
                without_suspects=int((passes & ~is_suspect).sum()) / (2 * pairs),
            )
        )
    unusable = list(portraits.unusable.values())
    return StrangersResult(checks, list(suspects.values()), len(photos), len(first_rows), is_fitted_here, unusable)


def _crowdings(
    calibration: Calibration,
    space: Space,
    vectors: Floats,
    on_record: NDArray[np.int64],
    labels: NDArray[np.int64],
    shortlist_length: int,
) -> Floats:
    """Return each face's crowding, from a real search among one face of every other person."""
    codes = space.codes(vectors)
    index = HammingIndex(space.bits)
    index.add(codes[on_record])
    _, shortlists = index.search(codes, shortlist_length + 1)
    found = []
    for vector, label, people in zip(vectors, labels, shortlists, strict=True):
        others = on_record[people[people != label][:shortlist_length]]
        best = sorted((vectors[others] @ vector).tolist(), reverse=True)
        found.append(crowding(calibration, len(on_record) - 1, best, CANDIDATES_KEPT))
    return np.array(found, np.float32)


def _passing(
    vectors: Floats, labels: NDArray[np.int64], density: Floats, crowdings: Floats, least: float
) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64], Floats, Floats]]:
    """Yield, a block of faces at a time, the pairs of different people that pass a threshold of `least`.

    For each there is the face that is searched for, the one that it meets, their score, and that score less what
    their threshold is raised by.
    """
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        scores = vectors[block] @ vectors.T
        usual = scores - with_crowding(density[block, None] + density, crowdings[block, None])
        searched, met = np.nonzero((usual >= least) & (labels[block, None] != labels))
        yield searched + start, met, scores[searched, met], usual[searched, met]
