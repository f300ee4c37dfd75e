"""People as matching sees them: their retained sightings and mean vectors, cached over the store."""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

import numpy as np

from facestream.index.space import Space, unit
from facestream.records import Floats, PersonId, Sighting, SightingId
from facestream.store.contract import Store
from facestream.times import END_OF_TIME

_CACHED = 50_000
# Chosen to cancel a measured 2.4%: by so much strangers score higher against the mean of ten photos than against one.
_SHORTENING = 0.15


class Gallery:
    """A cache of people's sightings and templates, with the changes that are not yet committed.

    Changes made here are seen at once, so decisions do not depend on where a batch ends. Nothing here writes to the
    store.
    """

    def __init__(self, store: Store, space: Space) -> None:
        self._store = store
        self._space = space
        self.clear()

    def clear(self) -> None:
        """Empty the cache, so that everyone is read afresh. Call it only when every change is committed."""
        self._people: dict[PersonId, dict[SightingId, Sighting]] = {}
        self._templates: dict[PersonId, Floats] = {}
        self._sightings: dict[SightingId, Sighting] = {}
        self._owners: dict[SightingId, PersonId] = {}
        self._count: int | None = None

    def __len__(self) -> int:
        """The number of people, which can include some who have expired since the last sweep."""
        if self._count is None:
            self._count = self._store.count_people()
        return self._count

    def load(self, people: Iterable[PersonId]) -> None:
        """Cache the sightings of those of `people` who are not cached yet, in one read of the store."""
        if missing := [person for person in people if person not in self._people]:
            self._people.update((person, {}) for person in missing)
            for sighting in sorted(self._store.sightings_of(missing), key=lambda sighting: sighting.id):
                self._people[sighting.person][sighting.id] = sighting
                self._sightings[sighting.id] = sighting

    def owners(self, ids: Collection[SightingId]) -> set[PersonId]:
        """Return the people to whom these sightings belong. Expired ones count until they are deleted."""
        if unknown := [id_ for id_ in ids if id_ not in self._owners]:
            # A hidden sighting's code can be all that leads to someone who is still retained.
            with self._store.at_horizon(-END_OF_TIME):
                self._owners |= self._store.owners(unknown)
        return {self._owners[id_] for id_ in ids if id_ in self._owners}

    def sightings(self, ids: Collection[SightingId]) -> list[Sighting]:
        """Return the sightings of those `ids` that are still retained."""
        self.load(self.owners(ids))
        return [self._sightings[id_] for id_ in ids if id_ in self._sightings]

    def sightings_of(self, person: PersonId) -> list[Sighting]:
        """Return a person's retained sightings. The list is empty for someone unknown or expired."""
        self.load([person])
        return list(self._people[person].values())

    def templates_of(self, people: Collection[PersonId]) -> dict[PersonId, Floats]:
        """Return the template of each of `people` who still has sightings.

        Sightings that are read only for this are not cached; the templates are.
        """
        missing = [person for person in people if person not in self._templates]
        by_person = {person: list(self._people.get(person, {}).values()) for person in missing}
        if unread := [person for person in missing if person not in self._people]:
            for sighting in self._store.sightings_of(unread):
                by_person[sighting.person].append(sighting)
        for person, sightings in by_person.items():
            if sightings:
                self._templates[person] = self.template(sightings)
        return {person: self._templates[person] for person in people if person in self._templates}

    def mean_vector(self, sightings: Iterable[Sighting]) -> Floats:
        """Average the sightings' vectors, weighted by quality, and scale the result to length one."""
        return unit(self._weighted_mean(sightings))

    def template(self, sightings: Iterable[Sighting]) -> Floats:
        """Return what a face is scored against: the sightings' mean vector, `shortened` if they differ."""
        return shortened(self._weighted_mean(sightings))

    def _weighted_mean(self, sightings: Iterable[Sighting]) -> Floats:
        # A fixed order makes the sum round the same way every time.
        ordered = sorted(sightings, key=lambda sighting: sighting.id)
        if len(ordered) == 1:
            return self._space.vectors(ordered[0].feature)
        weights = np.array([sighting.quality for sighting in ordered], np.float32)
        vectors = self._space.vectors(np.array([sighting.feature for sighting in ordered]))
        return np.asarray(weights @ vectors / weights.sum(), np.float32)

    def put(self, sighting: Sighting) -> None:
        """File a sighting under the person of its link."""
        count = len(self)
        if not self.sightings_of(sighting.person):
            self._count = count + 1
        self._owners[sighting.id] = sighting.person
        self._people[sighting.person][sighting.id] = sighting
        self._sightings[sighting.id] = sighting
        self._templates.pop(sighting.person, None)

    def take(self, sighting: Sighting) -> None:
        """Take a sighting from the person of its link. A person left with none is no longer counted."""
        count = len(self)
        if len(self.sightings_of(sighting.person)) == 1:
            self._count = count - 1
        del self._people[sighting.person][sighting.id]
        del self._sightings[sighting.id]
        self._templates.pop(sighting.person, None)

    def trim(self, keep: Collection[PersonId]) -> None:
        """Bound the cache: forget the sightings of everyone but `keep`, and the oldest templates and owners.

        Call it only when every change is committed.
        """
        self._forget([person for person in self._people if person not in keep])
        _drop_oldest(self._templates)
        _drop_oldest(self._owners)

    def reread(self, people: Collection[PersonId]) -> None:
        """Read `people` from the store again, after a commit that took sightings from them."""
        self._forget(people)
        self._owners = {id_: person for id_, person in self._owners.items() if person not in people}
        self._templates = {person: vector for person, vector in self._templates.items() if person not in people}
        self.load(people)
        self._count = None

    def _forget(self, people: Iterable[PersonId]) -> None:
        for person in people:
            for id_ in self._people.pop(person, {}):
                del self._sightings[id_]


def shortened(means: Floats) -> Floats:
    """Scale mean vectors to nearly length one: a little shorter, by how much what went into them differs.

    Averaging takes out the noise that keeps look-alikes apart, so a much-seen person would attract more of them.
    """
    squares = float(means @ means) if means.ndim == 1 else np.einsum("ij,ij->i", means, means)[:, None]
    # A mean of length L comes out with length L ** _SHORTENING.
    scale = np.maximum(squares, 1e-12) ** ((_SHORTENING - 1) / 2)
    return np.asarray(means * np.float32(scale))


def _drop_oldest(cache: dict[Any, Any]) -> None:
    excess = max(len(cache) - _CACHED, 0)
    for key in list(islice(cache, excess)):
        del cache[key]
