"""Ranking people against a vector: a Hamming shortlist, then cosines with each person's mean vector."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from math import acos, pi
from typing import NamedTuple

import numpy as np

from facestream.index.space import unit
from facestream.matching.density import densities, with_crowding
from facestream.matching.fits import Fit, space_of
from facestream.matching.gallery import Gallery
from facestream.matching.joining import Group
from facestream.matching.record import seniority
from facestream.matching.shortlists import Shortlists
from facestream.matching.thresholds import FIRST_TRACK, crowding, threshold
from facestream.records import Codes, Face, Floats, PersonId, Shortlist, Sighting, SightingId
from facestream.settings import Settings
from facestream.store.contract import Store

# Whoever joins a person or a track must reach this share of the floor with its first few sightings, which never move.
ANCHORING = 2 / 3
ANCHOR_SIGHTINGS = 3
CANDIDATES_KEPT = 8


class Match(NamedTuple):
    """A person, and the score of a face against their template."""

    person: PersonId
    score: float
    density: float = 0
    """Of the face and the template together."""


class Accepted(NamedTuple):
    """A match, and the score that it needed."""

    match: Match
    needed: float


class Matcher:
    """Finds whose a face is among a store's people, in three steps: `shortlist`, `rank` and `accept`."""

    def __init__(self, store: Store, fit: Fit, settings: Settings, index: Shortlists) -> None:
        self.fit = fit
        self.space = space_of(store, fit.space)
        self.calibration = fit.calibration
        self.gallery = Gallery(store, self.space)
        self.index = index
        self._settings = settings

    def threshold(self, share: float = FIRST_TRACK, raised_by: float = 0) -> float:
        """Return the score that a match needs among as many people as the gallery now holds.

        `share` is this search's part of the rate of false matches, and `raised_by` allows for faces like many.
        """
        return threshold(self.calibration, len(self.gallery), self._settings.false_match_rate, share, raised_by)

    def needed(self, match: Match, crowding: float, share: float = FIRST_TRACK) -> float:
        """Return the score that this match needs, for a face of this `crowding`."""
        return self.threshold(share, with_crowding(match.density, crowding))

    def crowding(self, ranked: Sequence[Match]) -> float:
        """Return how much to raise the threshold for a face that resembles many, given its ranked matches."""
        return crowding(self.calibration, len(self.gallery), [match.score for match in ranked], CANDIDATES_KEPT)

    def prefetch(self, faces: Sequence[Face]) -> None:
        """Search for these faces together, and begin to read their shortlists' people. They will be matched next."""
        if faces:
            shortlists = self.index.prefetch_shortlists(np.array([self._code(face.feature) for face in faces]))
            shortlists += [face.shortlist for face in faces if face.shortlist]
            # Two codes differ in about the share of their bits that the angle between their vectors is of 180 degrees.
            matching = acos(self.threshold()) / pi * self.space.bits
            likely = {id_ for found in shortlists for id_ in _within(found, matching)}
            self.gallery.prefetch((id_ for found in shortlists for id_ in self._near(found)), likely)

    def shortlist(self, feature: Floats, from_shards: Shortlist | None = None) -> set[PersonId]:
        """Return the people who own the codes nearest to this feature's, less codes that are too far.

        `from_shards` is what a cluster's shards have already found for it.
        """
        return self.gallery.people_indexed(self._near(self.index.nearest(self._code(feature), from_shards)))

    def _code(self, feature: Floats) -> Codes:
        return self.space.codes(self.space.vectors(feature))

    def _near(self, found: Shortlist) -> list[SightingId]:
        return _within(found, self._settings.farthest_code(self.space.bits))

    def rank(self, vector: Floats, people: Collection[PersonId], without: Collection[Sighting] = ()) -> list[Match]:
        """Score `people` against a vector. Returns the best few and all who reach the floor, best first.

        Sightings in `without` are the ones being judged, so they are left out of their person's template.
        """
        judged = {sighting.person for sighting in without}
        templates = self.gallery.templates_of([person for person in people if person not in judged])
        for person in judged.intersection(people):
            if (rest := self.gallery.template_without(person, without)) is not None:
                templates[person] = rest
        if not templates:
            return []
        rows = np.array(list(templates.values()))
        best = best_rows(rows, vector, CANDIDATES_KEPT, self.calibration.floor)
        own, *theirs = densities(self.calibration, np.vstack([vector, rows[list(best)]])).tolist()
        person_of_row = list(templates)
        matches = (
            Match(person_of_row[row], score, own + density)
            for (row, score), density in zip(best.items(), theirs, strict=True)
        )
        return sorted(matches, key=lambda match: (-match.score, match.person))

    def accept(
        self, ranked: Iterable[Match], sightings: Sequence[Sighting], crowding: float, share: float = FIRST_TRACK
    ) -> Accepted | None:
        """Return the best match that reaches what it needs and can be these sightings' person, or None."""
        for match in ranked:
            if match.score < self.calibration.floor:
                break
            needed = self.needed(match, crowding, share)
            if match.score >= needed and self.can_join(sightings, match.person):
                return Accepted(match, needed)
        return None

    def can_join(self, sightings: Sequence[Sighting], person: PersonId) -> bool:
        """Whether these sightings may become the person's, whatever their score.

        They may not if they shared a frame with the person, or if they are unlike both the person's first sightings and
        those of every merge.
        """
        if self.was_beside(sightings, person):
            return False
        record = self.gallery.record_of(person)
        vector = self.gallery.mean_vector(sightings)
        # An officer's merge vouches for a second look of the same person. Someone who has just expired has no founder.
        for founder in record.founders(without=sightings):
            following = record.begun(founder.start, founder.start + self._settings.visit_gap)
            if self.is_anchored(vector, self._anchor(founder, (s for s in following if s not in sightings))):
                return True
        return False

    def was_beside(self, sightings: Collection[Sighting], person: PersonId) -> bool:
        """Whether any of these sightings shared a frame with one of the person's."""
        return seen_together(sightings, self.gallery.record_of(person).around(sightings))

    def can_become_one(self, one: Group, other: Group) -> bool:
        """Whether two groups may be one person's, whatever their score.

        They may not if they shared a frame, or if any visit of either is unlike the other's first sightings.
        """
        if seen_together(one.sightings, other.sightings):
            return False
        for group, joining in ((one, other), (other, one)):
            anchor = self._anchor(min(group.sightings, key=seniority), group.sightings)
            if not all(self.is_anchored(unit(visit.mean), anchor) for visit in joining.leaves()):
                return False
        return True

    def is_anchored(self, vector: Floats, anchor: Sequence[Sighting]) -> bool:
        """Whether a vector is near enough to `anchor`, the first sightings of a person or a track.

        A mean follows whatever joins it, so by the mean alone a chain of near matches could end at someone else.
        """
        return float(self.gallery.mean_vector(anchor) @ vector) >= ANCHORING * self.calibration.floor

    def _anchor(self, founder: Sighting, sightings: Iterable[Sighting]) -> list[Sighting]:
        """Return the first few sightings that begin with `founder`, or within a visit's gap after it."""
        since = (s for s in sightings if 0 <= s.start - founder.start <= self._settings.visit_gap)
        return sorted(since, key=lambda sighting: (sighting.start, sighting.id))[:ANCHOR_SIGHTINGS]


def _within(found: Shortlist, farthest: float) -> list[SightingId]:
    return list(found.sightings[: bisect_right(found.distances, farthest)])


def best_rows(templates: Floats, vector: Floats, count: int, floor: float) -> dict[int, float]:
    """Score `templates` against a vector. Returns by row the best `count` scores, and all that reach `floor`."""
    # Unlike BLAS, einsum rounds a row the same wherever it stands.
    scores = np.einsum("ij,j->i", templates, vector)
    lowest_of_best = np.sort(scores)[-count:][0]
    rows = np.flatnonzero(scores >= min(lowest_of_best, floor))
    return dict(zip(rows.tolist(), scores[rows].tolist(), strict=True))


def seen_together(some: Collection[Sighting], others: Iterable[Sighting]) -> bool:
    """Whether one of `some` was in view at the same time as a different one of `others`, in one source.

    Two faces in one frame are two people.
    """
    return any(
        one.source == other.source and one.start <= other.end and other.start <= one.end
        for other in others
        if other not in some
        for one in some
    )
