"""Telling same from different on listed pairs of photos, by the ten-fold protocol of Labeled Faces in the Wild."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facestream.errors import FacestreamError
from facestream.index.space import Space, unit
from facestream.ingest.plan import Progress
from facestream.ingest.portraits import Portraits, photos_in, read_portraits
from facestream.matching.fits import read_fit, space_of
from facestream.records import Floats
from facestream.session.inference import Inference
from facestream.session.session import Session

_NUMBERED = re.compile(r"([0-9]+)$")


@dataclass(frozen=True)
class PairsResult:
    """How well the listed pairs were told apart."""

    accuracy: float
    """The mean over the folds, each judged at the threshold that is best for the others."""
    standard_error: float
    accuracy_without_pca: float
    threshold: float
    pairs: int
    folds: int
    features: int
    dimensions: int
    fitted_on_photos: bool
    """The pack had no space, so one was fitted on these photos, without their labels."""
    unusable: list[str]
    """Their pairs count as answered 'different'."""
    curve: list[tuple[float, float]]
    """The share of different pairs accepted, and of same pairs rejected, as the threshold falls."""


class Pair(NamedTuple):
    """Two photos, whether they show one person, and the fold in which they are tested."""

    first: Path
    second: Path
    same: bool
    fold: int


def evaluate_pairs(
    session: Session, inference: Inference, photos: Path, listing: Path, progress: Progress
) -> PairsResult:
    """Embed the photos that the file `listing` names under `photos`, and judge its pairs."""
    pairs = read_pairs(listing, photos)
    paths = sorted({path for pair in pairs for path in (pair.first, pair.second)})
    return judge_pairs(session, pairs, read_portraits(inference, paths, progress))


def judge_pairs(session: Session, pairs: list[Pair], portraits: Portraits) -> PairsResult:
    """Score the pairs and cross-validate, in the site's space or else in one fitted on these portraits."""
    features = np.array([face.feature for face in portraits.faces.values()])
    fit = read_fit(session.store)
    space = space_of(session.store, fit.space) if fit else Space.fit(features, session.settings.code_bits)
    same = np.array([pair.same for pair in pairs])
    folds = np.array([pair.fold for pair in pairs])

    def scores_of(vectors: Floats) -> NDArray[np.float64]:
        """Score each pair. One with an unusable photo gets the lowest score there is."""
        vector_of = dict(zip(portraits.faces, vectors, strict=True))
        scores = np.full(len(pairs), -1.0)
        for row, pair in enumerate(pairs):
            if pair.first in vector_of and pair.second in vector_of:
                scores[row] = vector_of[pair.first] @ vector_of[pair.second]
        return scores

    scores = scores_of(space.vectors(features))
    accuracies, thresholds = cross_validate(scores, same, folds)
    accuracies_without_pca, _ = cross_validate(scores_of(unit(features - space.mean)), same, folds)
    ranked = same[np.argsort(-scores)]
    accepted = np.cumsum(~ranked) / (~same).sum()
    found = np.cumsum(ranked) / same.sum()
    return PairsResult(
        accuracy=float(np.mean(accuracies)),
        standard_error=float(np.std(accuracies, ddof=1) / len(accuracies) ** 0.5),
        accuracy_without_pca=float(np.mean(accuracies_without_pca)),
        threshold=float(np.mean(thresholds)),
        pairs=len(pairs),
        folds=len(accuracies),
        features=space.projection.shape[0],
        dimensions=space.projection.shape[1],
        fitted_on_photos=fit is None,
        unusable=list(portraits.unusable.values()),
        curve=list(zip(accepted.tolist(), (1 - found).tolist(), strict=True)),
    )


def cross_validate(
    scores: NDArray[np.float64], same: NDArray[np.bool], folds: NDArray[np.int64]
) -> tuple[list[float], list[float]]:
    """Return each fold's accuracy, and the threshold that the other folds chose for it."""
    accuracies = []
    thresholds = []
    for fold in np.unique(folds):
        tested = folds == fold
        values, places = np.unique(scores[~tested], return_inverse=True)
        # Raising the threshold past a score puts its different pairs right, and its same pairs wrong.
        gain = np.cumsum(np.bincount(places, np.where(same[~tested], -1, 1)))
        best = int(np.argmax(gain))
        # Halfway to the next score.
        threshold = float(values[best : best + 2].mean())
        thresholds.append(threshold)
        accuracies.append(float(np.mean((scores[tested] > threshold) == same[tested])))
    return accuracies, thresholds


def read_pairs(listing: Path, folder: Path) -> list[Pair]:
    """Read a list in the format of LFW's pairs.txt, and find its photos under `folder`.

    Its first line gives the number of folds, and of pairs of each kind in a fold. Each other line is `name n n` for the
    same person, or `name n name n`. Raises FacestreamError if the list is malformed or a photo is missing.
    """
    try:
        lines = listing.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise FacestreamError(f"cannot read the pairs file {listing}: {error.strerror}") from None
    except UnicodeError:
        raise FacestreamError(f"the pairs file {listing} is not text in UTF-8") from None
    rows = [(number, cells) for number, line in enumerate(lines, 1) if (cells := _cells(line))]
    header = rows.pop(0)[1] if rows else []
    if len(header) != 2 or not all(cell.isdecimal() and int(cell) for cell in header) or int(header[0]) < 2:
        raise FacestreamError(
            f"{listing} must begin with the number of folds and of pairs of each kind, as in '10 300'"
        )
    folds = int(header[0])
    fold_length = 2 * int(header[1])
    if len(rows) != folds * fold_length:
        raise FacestreamError(f"{listing} announces {folds * fold_length:,} pairs, but lists {len(rows):,}")

    photos = {}
    for path in photos_in(folder):
        if found := _NUMBERED.search(path.stem):
            photos[path.parent.name, int(found[1])] = path
    pairs = []
    for place, (line, cells) in enumerate(rows):
        if len(cells) == 3:
            # A pair of one person gives the name only once.
            cells = [cells[0], cells[1], cells[0], cells[2]]
        if len(cells) != 4 or not (cells[1].isdecimal() and cells[3].isdecimal()):
            raise FacestreamError(f"{listing}, line {line}: expected 'name number number' or 'name number name number'")
        first = (cells[0], int(cells[1]))
        second = (cells[2], int(cells[3]))
        for name, number in (first, second):
            if (name, number) not in photos:
                raise FacestreamError(f"{listing}, line {line}: there is no photo {folder / name / name}_{number:04}")
        pairs.append(Pair(photos[first], photos[second], same=cells[0] == cells[2], fold=place // fold_length))
    if len({pair.same for pair in pairs}) < 2:
        raise FacestreamError(f"{listing} must list pairs of the same person and pairs of different people")
    return pairs


def _cells(line: str) -> list[str]:
    """Split a line at its tabs if it has any, so that a name may hold spaces; else at any white space."""
    separator = "\t" if "\t" in line.strip() else None
    return [cell.strip() for cell in line.split(separator) if cell.strip()]
