"""Whether the evidence of an attempt shows a live person."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from statistics import fmean
from typing import NamedTuple

from facestream.recognition.liveness.evidence import FEWEST_FRAMES, Evidence, since_last_cut

_LEAST_APPEARANCE = 0.5
LEAST_RELIEF = 0.8
"""Simulated photos that were used to set it reached 0.68, leaving aside those that count as covered."""
# A turning head changes its skin too, so more cover asks for more parallax.
_PARALLAX_FOR_COVER = 2


class Reason(StrEnum):
    """Each has words under `liveness.CODE`."""

    LOOKS_LIVE = "looks_live"
    HAS_DEPTH = "has_depth"
    NO_FACE = "no_face"
    TOO_FEW_FRAMES = "too_few_frames"
    FACE_CHANGED = "face_changed"
    LOOKS_LIKE_PICTURE = "looks_like_picture"
    FLAT = "flat"
    COVERED = "covered"


class Verdict(NamedTuple):
    live: bool
    reasons: list[Reason]


def judge(evidence: Sequence[Evidence]) -> Verdict:
    """Judge one attempt's evidence, in the order of its frames. It may be asked again after every frame."""
    if not evidence:
        return Verdict(False, [Reason.NO_FACE])
    run = since_last_cut(evidence)
    # One frame's relief can be chance, so it takes one frame more than measuring it does.
    if len(run) <= FEWEST_FRAMES:
        return Verdict(False, [Reason.FACE_CHANGED if run[0].after_cut else Reason.TOO_FEW_FRAMES])
    appearance = fmean(own.appearance for own in run)
    relief = _reached_twice(own.relief for own in run)
    parallax = _reached_twice(own.parallax for own in run)
    cover = _reached_twice(own.cover for own in run)

    is_flat = relief < LEAST_RELIEF or parallax == 0
    # The more the networks doubt a face, the more it has to move.
    is_doubted = appearance < _LEAST_APPEARANCE or (not is_flat and relief * appearance < LEAST_RELIEF)
    is_covered = not is_flat and parallax < _PARALLAX_FOR_COVER * cover
    faults = {Reason.LOOKS_LIKE_PICTURE: is_doubted, Reason.FLAT: is_flat, Reason.COVERED: is_covered}
    if reasons := [reason for reason, is_there in faults.items() if is_there]:
        return Verdict(False, reasons)
    return Verdict(True, [Reason.LOOKS_LIVE, Reason.HAS_DEPTH])


def _reached_twice(values: Iterable[float]) -> float:
    return sorted(values)[-2]
