"""The space and the calibration under the new pack."""

from contextlib import suppress
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facestream.accuracy import sampling
from facestream.accuracy.fit import fit_sample, sample_photos
from facestream.accuracy.sampling import Sample, sample_of, thinned
from facestream.accuracy.self_fit import SIGHTINGS_CHECKED, sample_to_check, tightened
from facestream.errors import RefusedError
from facestream.index.space import Space
from facestream.ingest.plan import Progress
from facestream.ingest.portraits import photos_in, read_portraits
from facestream.matching.calibrating import TooLittleDataError
from facestream.matching.fits import Fit, default_fit, space_of
from facestream.repacking.target import Target
from facestream.session.opening import OpenSite
from facestream.vision.pack import Pack

# The newest, and enough for the most faces that a fit takes.
_SIGHTINGS_FITTED_ON = 48_000


class Basis(StrEnum):
    """Where the new fit comes from."""

    PACK = "pack"
    TIGHTENED = "tightened"
    """The pack's, made stricter for the site's faces."""
    CROPS = "crops"
    PHOTOS = "photos"


class NewFit(NamedTuple):
    fit: Fit
    space: Space
    basis: Basis


def fit_beforehand(site: OpenSite, target: Target, photos: Path | None, progress: Progress) -> NewFit | None:
    """Give the fit that needs no crop, or None if the crops are to give one. Raises if they plainly cannot.

    So whatever is wrong with the pack is found before the long work.
    """
    if photos:
        portraits = read_portraits(site.inference, sample_photos(photos_in(photos)), progress, target.recipe)
        return _fitted(site, target, Sample(portraits.features), Basis.PHOTOS)
    if shipped := default_fit(target.recipe.pack, _bits(site)):
        fit, space = shipped
        # It raises if the space is for features of another length.
        space.vectors(np.ones(target.feature_length, np.float32))
        return NewFit(fit, space, Basis.PACK)
    visits = site.session.store.count_visits()
    if visits < sampling.FEWEST_FACES:
        raise _no_calibration(
            target.recipe.pack, f"a fit needs {sampling.FEWEST_FACES:,} visits, and there are {visits:,}"
        )
    return None


def fit_with_crops(site: OpenSite, target: Target, beforehand: NewFit | None) -> NewFit:
    """Once the crops are embedded: fit on them, or check the pack's own calibration against them."""
    store = site.session.store
    if beforehand is None:
        sample = sample_of(target.as_staged(store, store.last_stored(_SIGHTINGS_FITTED_ON)))
        try:
            new = _fitted(site, target, sample, Basis.CROPS)
        except TooLittleDataError as error:
            raise _no_calibration(target.recipe.pack, str(error)) from None
    elif beforehand.basis is Basis.PACK:
        new = _checked(site, target, beforehand)
    else:
        new = beforehand
    return _apart_from(site.pinned.fit.space, new)


def _fitted(site: OpenSite, target: Target, sample: Sample, basis: Basis) -> NewFit:
    shipped = target.recipe.pack.calibration
    space, calibration, _, _ = fit_sample(thinned(sample), _bits(site), shipped.floor if shipped else 0)
    fit = Fit(space=space.version, calibration=calibration, embedder=target.digest, fitted=site.session.clock())
    return NewFit(fit, space, basis)


def _checked(site: OpenSite, target: Target, shipped: NewFit) -> NewFit:
    """A site whose faces needed a stricter calibration under one pack is likely to under the next."""
    store = site.session.store
    sample = sample_to_check(target.as_staged(store, store.last_stored(SIGHTINGS_CHECKED)))
    with suppress(TooLittleDataError):
        if stricter := tightened(shipped.fit.calibration, shipped.space, thinned(sample)):
            fit = shipped.fit.model_copy(update={"calibration": stricter, "tightened": site.session.clock()})
            return NewFit(fit, shipped.space, Basis.TIGHTENED)
    return shipped


def _apart_from(old_space: str, new: NewFit) -> NewFit:
    """Codes and slices in flight are told apart by their space, so two packs that ship the same one need two versions.

    Putting its bits in another order changes no distance.
    """
    if new.space.version != old_space:
        return new
    space = replace(new.space, rotation=np.roll(new.space.rotation, 1, axis=1))
    return NewFit(new.fit.model_copy(update={"space": space.version}), space, new.basis)


def _bits(site: OpenSite) -> int:
    settings = site.session.settings
    return (
        settings.code_bits if settings.given("code_bits") else space_of(site.session.store, site.pinned.fit.space).bits
    )


def _no_calibration(pack: Pack, cause: str) -> RefusedError:
    return RefusedError(
        f"the pack {pack.name} has no calibration, and the site's own crops will not give one: {cause}. "
        f"Add --photos with a folder of {sampling.FEWEST_FACES:,} or more portraits, or wait until more have passed",
        "no_calibration",
    )
