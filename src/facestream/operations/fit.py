"""Fitting the space and the calibration to a site's own sightings, or to a folder of photos."""

import random
import zlib
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facestream.identity.calibrating import Indices, TooLittleDataError, calibrate, without_regulars
from facestream.identity.fits import Fit, read_fit, space_of
from facestream.identity.matching import seen_together
from facestream.identity.thresholds import FIRST_TRACK, pair_rate_at, share_missed, threshold
from facestream.identity.visits import visits_of
from facestream.index.rotations import better_rotation
from facestream.index.space import Space, unit
from facestream.operations.context import Context
from facestream.operations.corrections import replace_fit
from facestream.operations.plan import Progress
from facestream.operations.portraits import photos_in, read_portraits
from facestream.records import Calibration, Floats, PersonId, Sighting
from facestream.times import MINUTE
from facestream.vision.models import digest_of

FEWEST_FACES, _MOST_FACES = 1000, 12_000


@dataclass(frozen=True)
class Operation:
    """How a fit works at the site's present size."""

    threshold: float
    false_match_rate: float
    """To be expected, going by the faces that were fitted on."""
    missed_returns: float | None


@dataclass(frozen=True)
class FitResult:
    faces: int
    people: int
    """Whom those faces seem to show."""
    seen_together: int
    """Pairs of them that shared a frame."""
    unusable: list[str]
    crowd: int
    """The number of people that `before` and `after` are worked out for."""
    before: Operation | None
    after: Operation
    features: int
    dimensions: int
    bits: int
    rotations: dict[str, float]
    """The share of nearest neighbours that each kept. The best is used."""
    applied: bool


class Sample(NamedTuple):
    features: Floats
    together: Indices = np.empty((0, 2), np.int64)


class Fitted(NamedTuple):
    space: Space
    calibration: Calibration
    people: int
    rotations: dict[str, float]


def thinned(sample: Sample) -> Sample:
    """It goes by the faces and not by the store's links, which under a wrong calibration join many people."""
    if len(sample.features) < FEWEST_FACES:
        raise TooLittleDataError(
            f"a fit needs faces from {FEWEST_FACES:,} visits or photos, and there are {len(sample.features):,}"
        )
    rows = without_regulars(unit(sample.features - sample.features.mean(axis=0)))
    together = sample.together[np.isin(sample.together, rows).all(axis=1)]
    return Sample(sample.features[rows], np.searchsorted(rows, together))


def fit_sample(sample: Sample, bits: int, least_floor: float = 0) -> Fitted:
    space = Space.fit(sample.features, bits)
    vectors = space.vectors(sample.features)
    calibration, groups = calibrate(vectors, sample.together, least_floor)
    # One face a person, so that nobody is on both sides.
    people = np.random.default_rng(0).permutation(vectors[np.unique(groups)])
    rotation, rotations = better_rotation(people[::2], people[1::2], bits)
    return Fitted(replace(space, rotation=rotation), calibration, len(people), rotations)


def fit_site(context: Context, photos: Path | None, progress: Progress, *, dry_run: bool) -> FitResult:
    old = read_fit(context.store) if photos else context.fit
    if photos is None:
        assert old
        sample, unusable, embedder = _stored_sample(context), [], old.embedder
    else:
        portraits = read_portraits(context, _some(photos_in(photos)), progress)
        sample, unusable = Sample(portraits.features), list(portraits.unusable.values())
        embedder = digest_of(context.recipe.paths.embedder)

    sample = thinned(sample)
    settings, default = context.settings, context.pack.calibration
    old_space = space_of(context.store, old.space) if old else None
    bits = old_space.bits if old_space and not settings.given("code_bits") else settings.code_bits
    space, calibration, people, rotations = fit_sample(sample, bits, default.floor if default else 0)
    crowd = max(context.store.count_people(), people)

    def operation(assumed: Calibration, measured: Calibration) -> Operation:
        needed = threshold(assumed, crowd, settings.false_match_rate)
        return Operation(needed, expected_rate(measured, needed, crowd), share_missed(measured, needed))

    before = None
    if old and old_space:
        before = operation(old.calibration, calibrate(old_space.vectors(sample.features), sample.together)[0])
    if not dry_run:
        fit = Fit(space=space.version, calibration=calibration, embedder=embedder, fitted=context.clock())
        replace_fit(context, fit, space) if old else context.pin(fit, space)
    return FitResult(
        faces=len(sample.features),
        people=people,
        seen_together=len(sample.together),
        unusable=unusable,
        crowd=crowd,
        before=before,
        after=operation(calibration, calibration),
        features=space.projection.shape[0],
        dimensions=space.projection.shape[1],
        bits=bits,
        rotations=rotations,
        applied=not dry_run,
    )


def expected_rate(calibration: Calibration, needed: float, people: int) -> float:
    """False matches a visit, were all its searches made."""
    return float(-np.expm1(-people * pair_rate_at(calibration, needed) / FIRST_TRACK))


def _some(photos: list[Path]) -> list[Path]:
    return sorted(random.Random(0).sample(photos, min(len(photos), _MOST_FACES)))


def _stored_sample(context: Context) -> Sample:
    """One feature a visit. A large store is sampled by whole minutes, which keeps faces seen together together."""
    kept, by_person = _MOST_FACES / max(context.store.count_people(), 1), defaultdict[PersonId, list[Sighting]](list)
    for sighting in context.store.all_sightings():
        if _lot(sighting) < kept:
            by_person[sighting.person].append(sighting)
    gap = context.settings.visit_gap
    visits = [visit.sightings for own in by_person.values() for visit in visits_of(own, gap)]
    visits = sorted(visits, key=lambda visit: (_lot(visit[0]), visit[0].id))[:_MOST_FACES]
    features = [np.array([s.quality for s in visit]) @ [s.feature for s in visit] for visit in visits]

    together, in_view = set(), list[tuple[int, Sighting]]()
    for row, sighting in sorted(((n, s) for n, visit in enumerate(visits) for s in visit), key=lambda p: p[1].start):
        in_view = [(n, other) for n, other in in_view if other.end >= sighting.start]
        together |= {
            (min(n, row), max(n, row)) for n, other in in_view if n != row and seen_together([other], [sighting])
        }
        in_view.append((row, sighting))
    return Sample(unit(np.array(features, np.float32)), np.array(sorted(together), np.int64).reshape(-1, 2))


def _lot(sighting: Sighting) -> float:
    return zlib.crc32(b"%d" % (sighting.start // MINUTE)) / 2**32
