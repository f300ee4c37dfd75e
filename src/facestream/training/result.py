"""What a training has made, and how it is put in words."""

from dataclasses import dataclass

from facestream.matching.calibrating import FEWEST_PEOPLE
from facestream.texts import counted
from facestream.training.comparing import PackComparison, Verdict
from facestream.training.fitting import Basis
from facestream.training.people import LookAlikes


@dataclass(frozen=True)
class TrainingResult:
    """A trained pack, and how it compares with the starting pack on people who were held out."""

    verdict: Verdict
    """`worse`, `same` if chance could explain the difference, or `better`."""
    manifest: str
    """The path to give as `pack`."""
    report: str
    """The path of a page with the comparison and its plots."""
    pack: str
    starting_pack: str
    comparison: PackComparison
    """Its `missed` has the returns missed at each false-match rate, `before` and `after`."""
    calibration: Basis
    """`measured`, `inherited`, or `none` if the pack must first be fitted."""
    steps: int
    faces_a_second: float | None
    trained_people: int
    trained_photos: int
    held_out: list[str]
    """Their folders."""
    one_photo: list[str]
    """The folders with one usable photo."""
    unusable: list[str]
    """For each photo with no usable face, a message that names it."""
    look_alikes: list[LookAlikes]
    """Folders that look like one person: the one `kept`, the one `left_out`, and their `score`."""


_VERDICTS = {
    Verdict.WORSE: "WORSE than {}. Do not use it.",
    Verdict.SAME: "No clear difference from {}, so there is no reason to switch.",
    Verdict.BETTER: "Better than {}.",
}
_BASES = {
    Basis.MEASURED: "The space and calibration were fitted on the people who were not trained on.",
    Basis.INHERITED: (
        f"Fewer than {FEWEST_PEOPLE} people were not trained on, so the calibration is the starting pack's, made "
        "stricter by as much as training has moved their scores. 'facestream fit' can measure one later."
    ),
    Basis.NONE: (
        f"Fewer than {FEWEST_PEOPLE} people were not trained on, so the pack has no calibration. "
        "It counts nothing until 'facestream fit' has made one."
    ),
}


def verdict_of(result: TrainingResult) -> str:
    headline = result.comparison.headline
    return (
        f"{_VERDICTS[result.verdict].format(result.starting_pack)} "
        f"It misses {headline.after:.1%} of held-out people's returns where {result.starting_pack} misses "
        f"{headline.before:.1%}, when each accepts {one_in(headline.rate)} pairs of strangers."
    )


def table_of(result: TrainingResult) -> list[tuple[str, str, str]]:
    """Each measure's name, and its value before and after."""
    comparison = result.comparison
    before, after = (
        f"{own.mean:.2%} ± {own.deviation:.2%}" for own in (comparison.accuracy_before, comparison.accuracy_after)
    )
    missed = [
        (f"Returns missed, accepting {one_in(own.rate)} strangers", f"{own.before:.1%}", f"{own.after:.1%}")
        for own in comparison.missed
    ]
    return [(f"Accuracy over {comparison.folds} folds", before, after), *missed]


def notes_on(result: TrainingResult) -> list[str]:
    comparison = result.comparison
    notes = [
        f"Trained for {counted(result.steps, 'step')} on {result.trained_photos:,} photos of "
        f"{result.trained_people:,} people.",
        f"Judged on {comparison.returns:,} returns of {len(result.held_out):,} other people, and "
        f"{comparison.stranger_pairs:,} pairs of strangers.",
        _BASES[result.calibration],
    ]
    if comparison.turned_away:
        notes.append(
            f"The new pack cannot read {comparison.turned_away:,} of the {comparison.photos:,} photos that it was "
            "judged on. Their returns count as missed."
        )
    return notes


def one_in(rate: float) -> str:
    return f"1 in {1 / rate:,.0f}"
