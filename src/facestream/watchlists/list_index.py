"""Matching a vector against one watchlist: a Hamming shortlist, then cosines with each listing's mean vector."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from facestream.index import HammingIndex
from facestream.index.space import Space, unit
from facestream.matching.averaging import shortened
from facestream.matching.density import raised_for
from facestream.matching.matcher import CANDIDATES_KEPT
from facestream.matching.thresholds import crowding, threshold
from facestream.records import Calibration, Floats, decoded
from facestream.settings import Settings
from facestream.store.contract import Store
from facestream.times import Time
from facestream.watchlists.listings import Features, saved_features


class Hit(NamedTuple):
    """A listing that a vector matches. `entry` is the listing's id."""

    entry: str
    score: float
    threshold: float
    expires: Time


class _Row(NamedTuple):
    entry: str
    expires: Time
    template: Floats


class ListIndex:
    """One watchlist's listings in memory, each as a template and its code. It reads them when it is made."""

    def __init__(
        self, store: Store, watchlist: str, space: Space, calibration: Calibration, settings: Settings
    ) -> None:
        self._space = space
        self._calibration = calibration
        self._settings = settings
        self._codes = HammingIndex(space.bits, threads=1)
        self._rows: list[_Row | None] = []
        self._row_of: dict[str, int] = {}
        for page in saved_features(store, watchlist):
            self.put(page)

    @property
    def size(self) -> int:
        return len(self._row_of)

    def holds(self, listing: str) -> bool:
        return listing in self._row_of

    def template(self, listing: str) -> Floats | None:
        """Return the vector that a listing is matched by, or None if the listing is not held."""
        if listing not in self._row_of:
            return None
        row = self._rows[self._row_of[listing]]
        return row.template if row else None

    def put(self, listings: Mapping[str, Features]) -> None:
        """Add listings, or replace them."""
        self.remove(listings)
        vectors = templates_of(self._space, [features for _, features in listings.values()])
        self._codes.add(self._space.codes(vectors))
        self._row_of.update((listing, row) for row, listing in enumerate(listings, len(self._rows)))
        self._rows += map(_Row, listings, (expires for expires, _ in listings.values()), vectors)

    def remove(self, listings: Collection[str]) -> None:
        """Drop those of these listings that are held. Their rows stay, blank, so that the others keep their numbers."""
        rows = [self._row_of.pop(listing) for listing in listings if listing in self._row_of]
        self._codes.blank(rows)
        for row in rows:
            self._rows[row] = None

    def hits(self, vector: Floats, now: Time, rate: float | None = None) -> list[Hit]:
        """Return the unexpired listings that a vector matches, best first.

        `rate` is the chance that a stranger may have of matching any. Without it, that is `false_alert_rate`.
        """
        rate = rate or self._settings.false_alert_rate
        if not self._row_of:
            return []
        _, (nearest,) = self._codes.search(self._space.codes(vector[None]), self._settings.shortlist_length)
        rows = [row for row in map(self._rows.__getitem__, nearest.tolist()) if row and row.expires > now]
        if not rows:
            return []
        templates = np.array([row.template for row in rows])
        size = self.size
        scores = templates @ vector
        needed = threshold(self._calibration, size, rate, share=1)
        ranked = np.argsort(-scores)
        if scores[ranked[0]] < self._calibration.floor:
            return []
        # The best one's duplicates are no sign of a face that resembles many.
        is_other = templates @ templates[ranked[0]] < needed
        others = [float(scores[row]) for row in ranked if row == ranked[0] or is_other[row]]
        crowded_by = crowding(self._calibration, size - (len(rows) - len(others)), others, CANDIDATES_KEPT)
        hits = []
        for row in ranked[scores[ranked] >= self._calibration.floor]:
            raised_by = raised_for(self._calibration, vector, templates[row], crowded_by)
            needed = threshold(self._calibration, size, rate, share=1, raised_by=raised_by)
            if scores[row] >= needed:
                hits.append(Hit(rows[row].entry, float(scores[row]), needed, rows[row].expires))
        return hits


def templates_of(space: Space, listings: Sequence[Mapping[str, str]]) -> Floats:
    """Return the vectors that listings are matched by. Each is given as its features, by photo."""
    counts = np.array([len(features) for features in listings])
    vectors = space.vectors(decoded([feature for features in listings for feature in features.values()]))
    if len(vectors) == len(listings):
        return vectors
    # Some listing has several photos: take the mean of each listing's run of vectors.
    starts = counts.cumsum() - counts
    sums = np.add.reduceat(vectors, starts)
    readable = np.add.reduceat(vectors.any(axis=1).astype(int), starts)
    return shortened(np.asarray(sums / np.maximum(readable, 1)[:, None], np.float32))


def candidate_vector(space: Space, features: Floats) -> Floats:
    """Return the vector by which somebody who is being enrolled is compared. Each row is a feature of theirs."""
    return unit(space.vectors(features).sum(axis=0))


def list_threshold(calibration: Calibration, listings: int, settings: Settings) -> float:
    """Return the score that a match needs on a list of so many listings, to keep to `false_alert_rate`."""
    return threshold(calibration, listings, settings.false_alert_rate, share=1)
