"""A site's own check of its calibration, which the writer makes as people pass. It can only tighten.

The space stays as it is, so nothing is re-hashed and the count goes on.
"""

import logging
from collections.abc import Iterable
from math import sqrt

import numpy as np
from pydantic import BaseModel

from facestream.accuracy.sampling import FEWEST_FACES, Sample, sample_of, thinned
from facestream.documents.collection import SiteValue
from facestream.index.space import Space
from facestream.matching.calibrating import TooLittleDataError, calibrate, tail_among
from facestream.matching.density import densities, held_out_densities
from facestream.matching.fits import FIT, fit_of
from facestream.matching.thresholds import TAIL_RATE, deviations, pair_rate_at, stretched, tail_of, threshold
from facestream.records import Calibration, Sighting, encoded
from facestream.session.audit import audit_in_commit
from facestream.session.feature import Feature
from facestream.times import END_OF_TIME, MINUTE, Time
from facestream.words import Phrase, phrase
from facestream.writer.parts import Part, WriterTools

log = logging.getLogger("facestream")

# The writer waits while it checks, so a check takes only the newest faces, and is made seldom.
SIGHTINGS_CHECKED = 16_000
_MOST_FACES = 6000
# A guard who passes all day must not become the population.
_MOST_OF_A_RECORD = 4
_MOST_KINDS = 512
_MOST_TRACKS_BETWEEN = 50_000
_LEAST_TIME_BETWEEN = 10 * MINUTE
# Chance alone does not make a sample's strangers pass this many times too often.
_EXCESS_WORTH_A_FIT = 1.6
# Nor does it make this share of the faces denser than was known by this much.
_DENSER_BY = 0.025
_DENSER_SHARE = 0.008


class SelfCheck(BaseModel, frozen=True):
    """When the site last checked its calibration."""

    at: Time | None = None
    """None until there have been enough people."""
    tracks: int = 0
    """How many the writer had ever begun at the last try."""
    excess: float | None = None
    """How often the site's strangers matched then, as a multiple of what the calibration in force had promised."""


SELF_CHECK = SiteValue("self check", SelfCheck)


class SelfFitter(Part):
    def __init__(self, tools: WriterTools) -> None:
        super().__init__(tools)
        self._last = SELF_CHECK.get(self.store) or SelfCheck()
        self._tried_at = self._last.at or -END_OF_TIME

    def between_batches(self, *, is_the_end: bool) -> None:
        """Check the calibration against the newest faces, if enough have come since the last time."""
        tracks = self.tools.identifier.people_founded
        now = self.tools.clock()
        enough = min(max(len(self.gallery) // 2, FEWEST_FACES), _MOST_TRACKS_BETWEEN)
        is_too_soon = 0 <= now - self._tried_at < _LEAST_TIME_BETWEEN and not is_the_end
        if tracks - self._last.tracks < enough or is_too_soon:
            return
        self._tried_at = now
        excess = self._check(now)
        if excess is None:
            self._last = self._last.model_copy(update={"tracks": tracks})
        else:
            self._last = SelfCheck(at=now, tracks=tracks, excess=excess)
        SELF_CHECK.put(self.batch, self._last)

    def _check(self, now: Time) -> float | None:
        """Returns the excess that it measured, or None if the faces would not do."""
        matcher = self.tools.matcher
        sample = sample_to_check(self.store.last_stored(SIGHTINGS_CHECKED))
        try:
            sample = thinned(sample)
            excess, stricter = _judged(matcher.calibration, matcher.space, sample)
        except TooLittleDataError:
            return None
        except Exception:
            # The same faces would stop every later writer too.
            log.exception("The site could not check its calibration. The count goes on.")
            return None
        faces = len(sample.features)
        if stricter is None:
            if self._last.at is None:
                self._audit("check calibration", phrase("detail.calibrationHolds", n=faces))
            return excess
        FIT.put(self.batch, fit_of(self.store).model_copy(update={"calibration": stricter, "tightened": now}))
        self.batch.pending.recalibrated = True
        before = matcher.threshold()
        after = threshold(stricter, len(self.gallery), self.tools.settings.false_match_rate)
        change = phrase("detail.tightened", n=faces, before=f"{before:.3f}", after=f"{after:.3f}")
        self._audit("tighten calibration", change)
        return excess

    def _audit(self, action: str, detail: Phrase) -> None:
        audit_in_commit(self.batch, self.tools.site_clock, self.tools.clock(), action, detail)


def sample_to_check(sightings: Iterable[Sighting]) -> Sample:
    return sample_of(sightings, _MOST_FACES, _MOST_OF_A_RECORD)


def tightened(calibration: Calibration, space: Space, sample: Sample) -> Calibration | None:
    """Return a calibration that holds for these faces, and is nowhere laxer than this one. None if this one holds.

    Raises TooLittleDataError if the faces will not do.
    """
    return _judged(calibration, space, sample)[1]


def _judged(calibration: Calibration, space: Space, sample: Sample) -> tuple[float, Calibration | None]:
    """Return how many times too often the sample's strangers pass, and what `tightened` does."""
    vectors = space.vectors(sample.features)
    measured, people = calibrate(vectors, sample.together, calibration.floor, sample.times)
    start, _ = tail_of(calibration)
    excess = pair_rate_at(tail_among(vectors, people, calibration), start) / TAIL_RATE
    denser = held_out_densities(vectors, people) - densities(calibration, vectors) > _DENSER_BY
    has_room = len(calibration.kinds) < _MOST_KINDS
    if excess < _EXCESS_WORTH_A_FIT and not (has_room and np.mean(denser) >= _DENSER_SHARE):
        return excess, None

    # A tail that begins no lower, and falls no faster, lies above the other all along.
    dimensions = min(measured.dimensions, calibration.dimensions)
    highest_start = max(start, tail_of(measured)[0])
    offset = stretched(highest_start) - deviations(TAIL_RATE) / sqrt(dimensions)
    # A calibration with no kinds gives every face a density of 0, and none may fall below what it was.
    known = calibration.kinds or (encoded(np.zeros(vectors.shape[1] + 1, np.float32)),)
    changes = {
        "dimensions": dimensions,
        "offset": offset,
        "kinds": known + measured.kinds if has_room else known,
        "returns": measured.returns or calibration.returns,
    }
    return excess, measured.model_copy(update=changes)


SELF_FIT = Feature("self fit", part=SelfFitter)
