"""The doors' watchlists in memory. They follow the journal, so a face is matched with no wait for the writer."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from facestream.index.space import Space, unit
from facestream.matching.fits import Fit, space_of
from facestream.matching.thresholds import threshold
from facestream.records import Face, Floats, ModelId
from facestream.session.opening import OpenSite
from facestream.store.contract import Store
from facestream.store.following import follow
from facestream.times import Time
from facestream.watchlists.list_index import ListIndex
from facestream.watchlists.listings import CHANGED, FEATURES_BY_MODEL, all_watchlists, folded

# One person can be on two lists. A listing that scores this much lower than the best is somebody else.
_ABOUT_AS_GOOD = 0.1


class Match(NamedTuple):
    listing: str
    watchlist: str
    """By its name in the settings."""
    score: float
    threshold: float
    template: Floats
    model: ModelId
    """That of the face which matched."""


class _Fitted(NamedTuple):
    space: Space
    fit: Fit


class DoorLists:
    """The lists of these names. Threads can share it. Call `refresh` before the first use."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        self._lock = threading.RLock()
        self._reached: int | None = None
        self._ids: dict[str, str] = {}
        self._indexes: dict[str, ListIndex] = {}
        self._fitted: _Fitted

    def refresh(self, site: OpenSite) -> None:
        """Take in every change that has been committed by now."""
        store = site.session.store
        with self._lock:
            if self._reached is not None and self._reached == store.position():
                return
            # If this fails midway, the next call reads everything again.
            earlier = self._reached
            self._reached = None
            reached = None if earlier is None else self._follow(store, earlier)
            if reached is None:
                reached = store.position()
                fit = site.pinned.fit
                self._fitted = _Fitted(space_of(store, fit.space), fit)
                self._indexes = {}
            self._load_missing(site)
            self._reached = reached

    def missing(self, names: Iterable[str]) -> list[str]:
        """Those of the names that no list has."""
        return [name for name in names if name not in self._ids]

    def size(self, names: Iterable[str]) -> int:
        indexes = self._indexes
        return sum(indexes[id_].size for id_ in {self._ids.get(name) for name in names} if id_ in indexes)

    def threshold(self, names: Iterable[str], rate: float) -> float | None:
        """The score that a usual face needs, or None until a list has been read."""
        return threshold(self._fitted.fit.calibration, self.size(names), rate, share=1) if self._ids else None

    def matches(self, names: Collection[str], faces: Sequence[Face], rate: float, now: Time) -> list[Match]:
        """The listings that these views of one face match, best first. A stranger has the chance `rate` of any.

        Raises RepackedError if the lists are of another model than the views.
        """
        with self._lock:
            for face in faces:
                self._fitted.fit.require(face.model)
            vector = unit(self._fitted.space.vectors(np.array([face.feature for face in faces])).mean(axis=0))
            listings = self.size(names)
            found = []
            for name in set(names).difference(self.missing(names)):
                index = self._indexes[self._ids[name]]
                for hit in index.hits(vector, now, rate * index.size / listings) if index.size else ():
                    template = index.template(hit.entry)
                    assert template is not None
                    found.append(Match(hit.entry, name, hit.score, hit.threshold, template, faces[0].model))
        found.sort(key=lambda match: -match.score)
        return [match for match in found if match.score > found[0].score - _ABOUT_AS_GOOD]

    def resembles(self, face: Face, match: Match) -> bool:
        """Whether one view by itself scores at least the floor of any match against a listing."""
        space, fit = self._fitted
        if face.model != match.model or not fit.suits(face.model):
            return False
        return bool(space.vectors(face.feature) @ match.template >= fit.calibration.floor)

    def _follow(self, store: Store, reached: int) -> int | None:
        """Returns the last commit that it took in, or None if everything must be read again."""
        for stretch in follow(store, reached):
            if stretch.missed or any(commit.refitted or commit.recalibrated for commit in stretch.commits):
                return None
            reached = stretch.reached
            changed = defaultdict(set)
            for commit in stretch.commits:
                for key in commit.notices.get(CHANGED, ()):
                    watchlist, _, listing = key.partition("/")
                    changed[watchlist].add(listing)
            for watchlist in changed.keys() & self._indexes.keys():
                keys = (f"{watchlist}/{listing}" for listing in changed[watchlist])
                saved = FEATURES_BY_MODEL.of(self._fitted.fit.model).get_many(store, keys)
                self._indexes[watchlist].remove(changed[watchlist])
                if saved:
                    self._indexes[watchlist].put({key.partition("/")[2]: features for key, features in saved.items()})
        return reached

    def _load_missing(self, site: OpenSite) -> None:
        """A list can be made, or deleted and made again, while the door runs."""
        store = site.session.store
        by_name = {folded(watchlist.name): watchlist.id for watchlist in all_watchlists(store)}
        ids = {name: by_name[folded(name)] for name in self._names if folded(name) in by_name}
        space, fit = self._fitted
        self._indexes = {
            id_: self._indexes.get(id_) or ListIndex(store, id_, space, fit.calibration, site.session.settings)
            for id_ in set(ids.values())
        }
        self._ids = ids
