"""Ranking people against a vector: a Hamming shortlist, then cosines with each person's mean vector."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from facestream.identity.gallery import Gallery
from facestream.identity.shortlists import BehindShards, Shard, Shortlists
from facestream.identity.thresholds import threshold
from facestream.index.space import Space
from facestream.records import Calibration, Floats, PersonId, Shortlist, Sighting
from facestream.store.contract import Store


class Match(NamedTuple):
    person: PersonId
    score: float


class Matcher:
    def __init__(
        self, store: Store, space: Space, calibration: Calibration, false_match_rate: float, *, sharded: bool = False
    ) -> None:
        self.space, self.calibration = space, calibration
        self.gallery = Gallery(store, space)
        self.index: Shortlists = BehindShards(store) if sharded else Shard(store, space)
        self._false_match_rate = false_match_rate

    @property
    def threshold(self) -> float:
        return threshold(self.calibration, len(self.gallery), self._false_match_rate)

    def shortlist(self, vector: Floats, from_shards: Shortlist | None = None) -> set[PersonId]:
        return self.gallery.owners(self.index.nearest(self.space.codes(vector), from_shards))

    def rank(self, vector: Floats, people: Collection[PersonId], without: Collection[Sighting] = ()) -> list[Match]:
        """Best first. Sightings in `without` are the ones being judged, so they do not speak for their person."""
        judged = {sighting.person for sighting in without}
        vectors = self.gallery.vectors_of([person for person in people if person not in judged])
        for person in judged.intersection(people):
            if others := [sighting for sighting in self.gallery.sightings_of(person) if sighting not in without]:
                vectors[person] = self.gallery.mean_vector(others)
        matches = (Match(person, float(own @ vector)) for person, own in vectors.items())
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
