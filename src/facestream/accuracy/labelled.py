"""What the evaluations of labelled photos share: reading them, and choosing the fit that they are judged by."""

from pathlib import Path
from typing import NamedTuple

from facestream.accuracy.fit import fit_sample
from facestream.accuracy.sampling import Sample, thinned
from facestream.index.space import Space
from facestream.ingest.plan import Progress
from facestream.ingest.portraits import Portraits, labelled_photos_in, read_portraits
from facestream.matching.fits import Fit, read_fit, space_of
from facestream.records import FIRST_MODEL
from facestream.session.inference import Inference
from facestream.session.session import Session


class FitToJudge(NamedTuple):
    fit: Fit
    space: Space
    is_fitted_on_photos: bool


def read_labelled(inference: Inference, folder: Path, progress: Progress) -> Portraits:
    """Read a folder with a folder of photos for each person. Raises FacestreamError if a photo lies in none."""
    return read_portraits(inference, labelled_photos_in(folder), progress)


def fit_to_judge(session: Session, portraits: Portraits) -> FitToJudge:
    """Return the site's fit, with codes as long as the settings say. A site with none gets one fitted on the photos."""
    settings = session.settings
    stored = read_fit(session.store)
    if stored is None:
        space, calibration, *_ = fit_sample(thinned(Sample(portraits.features)), settings.code_bits)
        return FitToJudge(Fit(space=space.version, calibration=calibration, embedder=""), space, True)
    space = space_of(session.store, stored.space)
    if settings.given("code_bits"):
        space = space.with_bits(settings.code_bits)
    fit = stored.model_copy(update={"replacing": None, "space": space.version, "model": FIRST_MODEL})
    return FitToJudge(fit, space, False)
