"""Whether two faces are one person's, at a stated rate of false matches."""

from dataclasses import dataclass

from facestream.errors import UsageError
from facestream.matching.density import raised_for
from facestream.matching.thresholds import pair_rate_at, threshold
from facestream.records import Calibration, Floats

DEFAULT_RATE = 1e-4
LOWEST_RATE = 1e-9
HIGHEST_RATE = 0.1


@dataclass(frozen=True)
class Comparison:
    """The verdict on two faces. It is true if they match."""

    match: bool
    """Whether the score reaches the threshold."""
    score: float
    """The cosine between their vectors."""
    threshold: float
    """The score that these two needed. It is higher for kinds of face that the model confuses."""
    false_match_rate: float
    """Of pairs of different people, at that threshold. The pack's floor can make it lower than was asked for."""

    def __bool__(self) -> bool:
        return self.match


def check_rate(false_match_rate: float) -> None:
    """Raise `UsageError` for a rate of which no calibration can speak."""
    if not LOWEST_RATE <= false_match_rate <= HIGHEST_RATE:
        raise UsageError(f"the false-match rate lies from {LOWEST_RATE:g} to {HIGHEST_RATE}, not {false_match_rate}")


def compare_vectors(calibration: Calibration, one: Floats, other: Floats, false_match_rate: float) -> Comparison:
    """`false_match_rate` is the share of pairs of different people that may be taken for a match."""
    score = float(one @ other)
    raised_by = raised_for(calibration, one, other)
    needed = threshold(calibration, 1, false_match_rate, 1, raised_by)
    rate = float(f"{pair_rate_at(calibration, needed - raised_by):.2g}")
    return Comparison(score >= needed, score, needed, rate)
