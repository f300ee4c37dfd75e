"""Fitting the space and the calibration to a site's own sightings, or to a folder of photos."""

import random
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facestream.accuracy.look_alikes import mean_square_between
from facestream.accuracy.sampling import MOST_FACES, Sample, sample_of, thinned
from facestream.index.rotations import better_rotation
from facestream.index.space import Space
from facestream.ingest.plan import Progress
from facestream.ingest.portraits import photos_in, read_portraits
from facestream.matching.calibrating import Indices, calibrate, tail_among, widened
from facestream.matching.fits import Fit, read_fit, space_of
from facestream.matching.thresholds import FIRST_TRACK, pair_rate_at, share_missed, threshold
from facestream.records import Calibration, Floats
from facestream.session.opening import OpenSite
from facestream.session.refitting import replace_fit


@dataclass(frozen=True)
class Operation:
    """How a fit works at the site's present size."""

    threshold: float
    false_match_rate: float
    """To be expected, going by the faces that were fitted on."""
    missed_returns: float | None


@dataclass(frozen=True)
class FitResult:
    """What a fit was made on, and how matching works with the old fit and with the new."""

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


class Fitted(NamedTuple):
    """A new space and its calibration, with whose each face seems to be and how well each rotation did."""

    space: Space
    calibration: Calibration
    groups: Indices
    rotations: dict[str, float]


def fit_sample(sample: Sample, bits: int, least_floor: float = 0) -> Fitted:
    """Fit a space with codes of `bits` bits, and its calibration. Raises TooLittleDataError."""
    space = Space.fit(sample.features, bits)
    vectors = space.vectors(sample.features)
    calibration, groups = calibrate(vectors, sample.together, least_floor, sample.times)
    calibration = allowing_for_pca(calibration, space, sample.features, groups)
    space, rotations = with_better_rotation(space, vectors[np.unique(groups)])
    return Fitted(space, calibration, groups, rotations)


def allowing_for_pca(calibration: Calibration, space: Space, features: Floats, people: Indices) -> Calibration:
    """Make a calibration stricter if it was measured on the very features that the space was cut down to suit.

    Those lie further apart in it than any others will. Half of the people show by how much, in the other half's space.
    """
    values, dimensions = space.projection.shape
    if dimensions == values:
        return calibration
    _, first_rows, numbers = np.unique(people, return_index=True, return_inverse=True)
    judged = features[first_rows[::2]]
    each_alone = [[row] for row in range(len(judged))]
    inside = mean_square_between(space.vectors(judged), each_alone)
    outside = mean_square_between(Space.fit(features[numbers % 2 == 1], space.bits).vectors(judged), each_alone)
    return widened(calibration, (outside / inside) ** 0.5) if outside > inside else calibration


def with_better_rotation(space: Space, people: Floats) -> tuple[Space, dict[str, float]]:
    """Give a space the rotation that suits these vectors best, and say how well each did.

    There must be one vector a person, so that nobody is among both those that it is fitted on and tried on.
    """
    shuffled = np.random.default_rng(0).permutation(people)
    rotation, rotations = better_rotation(shuffled[::2], shuffled[1::2], space.bits)
    return replace(space, rotation=rotation), rotations


def fit_site(site: OpenSite, photos: Path | None, progress: Progress, *, dry_run: bool) -> FitResult:
    """Fit to the site's stored sightings, or to a folder of `photos`, and say what that changes.

    Unless it is a `dry_run`, the fit is put in force, and a store that had another is re-hashed. Raises
    TooLittleDataError if the faces will not do.
    """
    old = read_fit(site.session.store) if photos else site.pinned.fit
    if photos is None:
        assert old
        sample = sample_of(site.session.store.all_sightings())
        unusable = []
        embedder = old.embedder
    else:
        portraits = read_portraits(site.inference, sample_photos(photos_in(photos)), progress)
        sample = Sample(portraits.features)
        unusable = list(portraits.unusable.values())
        embedder = site.inference.recipe.digest

    sample = thinned(sample)
    settings = site.session.settings
    default = site.pinned.pack.calibration
    old_space = space_of(site.session.store, old.space) if old else None
    bits = old_space.bits if old_space and not settings.given("code_bits") else settings.code_bits
    space, calibration, groups, rotations = fit_sample(sample, bits, default.floor if default else 0)
    people = len(np.unique(groups))
    crowd = max(site.session.store.count_people(), people)

    def operation(assumed: Calibration, measured: Calibration) -> Operation:
        """How matching works if its threshold comes from `assumed`, while scores behave as `measured`."""
        needed = threshold(assumed, crowd, settings.false_match_rate)
        return Operation(needed, expected_rate(measured, needed, crowd), share_missed(measured, needed))

    before = None
    if old and old_space:
        measured = tail_among(old_space.vectors(sample.features), groups, old.calibration)
        before = operation(old.calibration, measured.model_copy(update={"returns": calibration.returns}))
    if not dry_run:
        fit = Fit(space=space.version, calibration=calibration, embedder=embedder, fitted=site.session.clock())
        if old:
            fit = fit.model_copy(update={"model": old.model, "eras": old.eras})
            replace_fit(site.session, site.client, fit, space)
        else:
            site.pinned.pin(fit, space)
        site.pinned.remember_pack()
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
    """The chance that a visit is falsely matched among `people` at the score `needed`, if all its searches are made."""
    return float(-np.expm1(-people * pair_rate_at(calibration, needed) / FIRST_TRACK))


def sample_photos(photos: list[Path]) -> list[Path]:
    """Draw as many photos as a fit takes, the same ones every time."""
    return sorted(random.Random(0).sample(photos, min(len(photos), MOST_FACES)))
