"""Ranking people against a vector: a Hamming shortlist, then cosines with each person's mean vector."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from facestream.identity.gallery import Gallery
from facestream.identity.thresholds import threshold
from facestream.index.days import DayIndex
from facestream.index.space import Space
from facestream.records import Calibration, Floats, PersonId, Sighting
from facestream.store.contract import Store

SHORTLIST_LENGTH = 64


class Match(NamedTuple):
    person: PersonId
    score: float


class Matcher:
    def __init__(self, store: Store, space: Space, calibration: Calibration, false_match_rate: float) -> None:
        self.space, self.calibration = space, calibration
        self.gallery = Gallery(store, space)
        self._store, self._false_match_rate = store, false_match_rate

    @cached_property
    def index(self) -> DayIndex:
        index = DayIndex(self.space.bits)
        for batch in self._store.codes(self.space.version):
            index.add(*batch)
        return index

    def reload_days(self, days: Collection[int]) -> None:
        """After codes were removed from the store."""
        if "index" in vars(self):
            self.index.drop(days)
            for day in days:
                for batch in self._store.codes(self.space.version, day):
                    self.index.add(*batch)

    def drop_days_before(self, first: int) -> None:
        if "index" in vars(self):
            self.index.drop(day for day in self.index.days if day < first)

    @property
    def threshold(self) -> float:
        return threshold(self.calibration, len(self.gallery), self._false_match_rate)

    def shortlist(self, vector: Floats) -> set[PersonId]:
        return self.gallery.owners(self.index.shortlists(self.space.codes(vector[None]), SHORTLIST_LENGTH)[0])

    def rank(self, vector: Floats, people: Collection[PersonId], without: Collection[Sighting] = ()) -> list[Match]:
        """Best first. Sightings in `without` are the ones being judged, so they do not speak for their person."""
        self.gallery.load(people)
        judged = {sighting.person for sighting in without}
        matches = []
        for person in people:
            if person in judged:
                if others := [sighting for sighting in self.gallery.sightings_of(person) if sighting not in without]:
                    matches.append(Match(person, float(self.gallery.mean_vector(others) @ vector)))
            elif self.gallery.sightings_of(person):
                matches.append(Match(person, float(self.gallery.vector_of(person) @ vector)))
        return sorted(matches, key=lambda match: (-match.score, match.person))

    def accept(self, ranked: Iterable[Match], sightings: Sequence[Sighting]) -> Match | None:
        """The best match over the threshold who was never in view beside these sightings."""
        needed = self.threshold
        for match in ranked:
            if match.score < needed:
                break
            if not seen_together(sightings, self.gallery.sightings_of(match.person)):
                return match
        return None


def seen_together(some: Collection[Sighting], others: Iterable[Sighting]) -> bool:
    """Two faces in one frame are two people."""
    return any(
        one.source == other.source and one.start <= other.end and other.start <= one.end
        for other in others
        if other not in some
        for one in some
    )
