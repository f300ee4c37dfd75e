"""The score that a match needs. It rises with the crowd, because every person searched is a chance to be wrong."""

from math import exp, sqrt
from statistics import NormalDist

from facestream.records import Calibration


def threshold(calibration: Calibration, people: int, false_match_rate: float) -> float:
    """The score that some stranger among `people` reaches with probability `false_match_rate`."""
    deviations = -NormalDist().inv_cdf(false_match_rate / max(people, 1))
    # The tail of the cosine between random directions, in its normal approximation.
    return max(calibration.floor, sqrt(1 - exp(-(deviations**2) / calibration.dimensions)))
