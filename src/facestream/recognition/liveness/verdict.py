"""Whether the evidence of an attempt shows a live person."""

from collections.abc import Sequence
from enum import StrEnum
from statistics import fmean
from typing import NamedTuple

from facestream.recognition.liveness.evidence import FEWEST_FRAMES, Evidence, since_last_cut

_LEAST_APPEARANCE = 0.5
LEAST_RELIEF = 1.05
"""Simulated photos that were used to set it reached 0.8."""


class Reason(StrEnum):
    """Each has words under `liveness.CODE`."""

    LOOKS_LIVE = "looks_live"
    HAS_DEPTH = "has_depth"
    NO_FACE = "no_face"
    TOO_FEW_FRAMES = "too_few_frames"
    FACE_CHANGED = "face_changed"
    LOOKS_LIKE_PICTURE = "looks_like_picture"
    FLAT = "flat"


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
    relief = sorted(own.relief for own in run)[-2]

    # The more the networks doubt a face, the more it has to move.
    if appearance >= _LEAST_APPEARANCE and relief * appearance**2 >= LEAST_RELIEF:
        return Verdict(True, [Reason.LOOKS_LIVE, Reason.HAS_DEPTH])
    is_flat = relief < LEAST_RELIEF
    faults = {Reason.LOOKS_LIKE_PICTURE: appearance < _LEAST_APPEARANCE or not is_flat, Reason.FLAT: is_flat}
    return Verdict(False, [reason for reason, is_there in faults.items() if is_there])
