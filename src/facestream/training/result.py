"""What a training has made, and how it is put in words."""

from dataclasses import dataclass

from facestream.matching.calibrating import FEWEST_PEOPLE
from facestream.texts import counted
from facestream.training.comparing import Loss, PackComparison, Verdict
from facestream.training.fitting import Basis
from facestream.training.people import LookAlikes

TRAINED = "trained-"
"""How the name of a trained pack begins."""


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
    """The new pack's name."""
    starting_pack: str
    """The name of the one that it is compared with."""
    comparison: PackComparison
    """Its `missed` has the returns missed at each false-match rate, `before` and `after`."""
    calibration: Basis
    """`measured`, `inherited`, or `none` if the pack must first be fitted."""
    steps: int
    """As they were asked for."""
    faces_a_second: float | None
    """In the median step, on all workers together."""
    trained_people: int
    """How many were trained on."""
    trained_photos: int
    """How many usable photos those have."""
    held_out: list[str]
    """Their folders."""
    one_photo: list[str]
    """The folders with one usable photo."""
    unusable: list[str]
    """For each photo with no usable face, a message that names it."""
    several_faces: list[str]
    """The photos of whose faces the most prominent was taken."""
    look_alikes: list[LookAlikes]
    """Folders that look like one person: the one `kept`, the one `left_out`, and their `score`."""


_VERDICTS = {
    Verdict.WORSE: "WORSE than {}. Do not use it.",
    Verdict.SAME: "Training has made no clear difference to {}.",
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
    return f"{_VERDICTS[result.verdict].format(result.starting_pack)} {_reason(result.comparison)}"


def _reason(comparison: PackComparison) -> str:
    if comparison.loss is Loss.TURNED_AWAY:
        away = comparison.turned_away
        return f"It turns away {away.after:.1%} of the faces, against {away.before:.1%}."
    if comparison.loss is Loss.ACCURACY:
        before = comparison.accuracy_before.mean
        return f"Its accuracy on held-out people is {comparison.accuracy_after.mean:.2%}, against {before:.2%}."
    if comparison.loss is Loss.THRESHOLD and (own := comparison.at_own_threshold):
        return (
            f"Too few people were held out to calibrate it, so its threshold is cautious: among {own.people:,} people "
            f"it would miss about {own.after:.0%} of returns, against {own.before:.0%}."
        )
    missed = comparison.headline
    refitted = "" if missed.refitted is None else f" ({missed.refitted:.1%} if refitted to these photos)"
    return (
        f"It misses {missed.after:.1%} of held-out people's returns, against {missed.before:.1%}{refitted}, "
        f"when each accepts {_one_in(missed.rate)} pairs of strangers."
    )


def table_of(result: TrainingResult) -> list[list[str]]:
    """The headings, and a row for each measure."""
    comparison = result.comparison
    accuracies = (comparison.accuracy_before, comparison.accuracy_refitted, comparison.accuracy_after)
    rows = [
        ["", "Before", "Refitted", "After"] if comparison.accuracy_refitted else ["", "Before", "After"],
        [
            f"Accuracy, {comparison.folds} folds",
            *(f"{own.mean:.2%} ± {own.deviation:.2%}" for own in accuracies if own),
        ],
    ]
    for missed in comparison.missed:
        shares = [share for share in (missed.before, missed.refitted, missed.after) if share is not None]
        rows.append([f"Missed at {_one_in(missed.rate)}", *(f"{share:.1%}" for share in shares)])
    away = comparison.turned_away
    refitted = [away.before] if comparison.accuracy_refitted else []
    rows.append(["Faces turned away", *(f"{share:.1%}" for share in (away.before, *refitted, away.after))])
    if own := comparison.at_own_threshold:
        rows.append([f"Missed among {own.people:,} people, estimated", f"{own.before:.0%}", f"{own.after:.0%}"])
    return rows


def notes_on(result: TrainingResult) -> list[str]:
    comparison = result.comparison
    notes = [
        f"Trained for {counted(result.steps, 'step')} on {result.trained_photos:,} photos of "
        f"{result.trained_people:,} people.",
        f"Judged on {comparison.returns:,} returns of {len(result.held_out):,} other people, and "
        f"{comparison.stranger_pairs:,} pairs of strangers, that both packs read.",
        _BASES[result.calibration],
    ]
    if comparison.accuracy_refitted:
        notes.append(f"Refitted is {result.starting_pack} with no training, after 'facestream fit' on these photos.")
    if result.starting_pack.startswith(TRAINED):
        notes.append(
            "The starting pack was trained too. All this holds only if its people have kept their folders' names."
        )
    return notes


def _one_in(rate: float) -> str:
    return f"1 in {1 / rate:,.0f}"
