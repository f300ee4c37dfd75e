"""The space and calibration of a trained pack.

They rest only on people who were not trained on. Training pushes its own people apart, so they would promise fewer
false matches than strangers get.
"""

from dataclasses import replace
from enum import StrEnum

import numpy as np

from facestream.accuracy.fit import allowing_for_pca, with_better_rotation
from facestream.index.space import Space
from facestream.matching.calibrating import FEWEST_PEOPLE, calibrate_labelled, widened
from facestream.training.people import common_part
from facestream.training.starting_pack import PackFit
from facestream.training.unseen import Unseen

_FEWEST_RETURNS = 100
_PHOTOS_A_PERSON_FOR_DRIFT = 2
_STANDARD_ERRORS = 2


class Basis(StrEnum):
    MEASURED = "measured"
    """On the people who were not trained on."""
    INHERITED = "inherited"
    """Those were too few, so it is the starting pack's, made stricter by as much as their scores have moved."""
    NONE = "none"
    """They were too few, and there was none to inherit."""


def fit_trained(unseen: Unseen, bits: int, parent: PackFit | None) -> tuple[PackFit | None, Basis]:
    """Fit the trained pack. `parent` is the fit of the model that it was tuned from, if any."""
    readable = unseen.readable()
    people = len(np.unique(readable.people))
    if people >= FEWEST_PEOPLE:
        fit = _measured(readable, bits, parent.calibration.floor if parent else 0)
        basis = Basis.MEASURED
    elif parent and people > 1:
        fit = _inherited(readable, parent)
        basis = Basis.INHERITED
    else:
        return None, Basis.NONE
    returns = readable.scores_of_returns(fit.space.vectors(readable.after))
    if len(returns) >= _FEWEST_RETURNS:
        spread = (round(float(returns.mean()), 3), max(round(float(returns.std()), 3), 0.01))
        fit = fit._replace(calibration=fit.calibration.model_copy(update={"returns": spread}))
    return fit, basis


def _measured(unseen: Unseen, bits: int, least_floor: float) -> PackFit:
    space = Space.fit(unseen.after, bits)
    vectors = space.vectors(unseen.after)
    calibration = calibrate_labelled(vectors, unseen.people, least_floor)
    calibration = allowing_for_pca(calibration, space, unseen.after, unseen.people)
    _, first_rows = np.unique(unseen.people, return_index=True)
    space, _ = with_better_rotation(space, vectors[first_rows])
    return PackFit(space, calibration)


def _inherited(unseen: Unseen, parent: PackFit) -> PackFit:
    """Few people cannot show how high rare strangers score, but they do show how far each pair's score has moved."""
    _, first_rows = np.unique(unseen.people, return_index=True)
    space = replace(parent.space, mean=parent.space.mean + common_part((unseen.after - unseen.before)[first_rows]))
    place_in_folder = np.arange(len(unseen.people)) - np.searchsorted(unseen.people, unseen.people)
    rows = np.flatnonzero(place_in_folder < _PHOTOS_A_PERSON_FOR_DRIFT)
    are_strangers = unseen.people[rows, None] != unseen.people[rows]
    old = parent.space.vectors(unseen.before[rows])
    new = space.vectors(unseen.after[rows])
    before = (old @ old.T)[are_strangers]
    after = (new @ new.T)[are_strangers]

    calibration = parent.calibration
    drift = float((after - before).std())
    # At worst, all of the drift is noise on top of the old scores.
    widening = max((1 + drift**2 * calibration.dimensions) ** 0.5, float(after.std() / max(before.std(), 1e-6)))
    rise = max(float((after - before).mean()), 0) + _STANDARD_ERRORS * drift / len(first_rows) ** 0.5
    return PackFit(space, widened(calibration, widening, rise))
