"""Whether the evidence of an attempt shows a live person."""

from collections.abc import Sequence
from enum import StrEnum
from statistics import fmean
from typing import NamedTuple

from facestream.recognition.liveness.evidence import Evidence

_FEWEST_FRAMES = 4
_LEAST_APPEARANCE = 0.5
_LEAST_RELIEF = 0.008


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
    if not all(own.continues for own in evidence):
        return Verdict(False, [Reason.FACE_CHANGED])
    if len(evidence) < _FEWEST_FRAMES:
        return Verdict(False, [Reason.TOO_FEW_FRAMES])
    faults = []
    if fmean(own.appearance for own in evidence) < _LEAST_APPEARANCE:
        faults.append(Reason.LOOKS_LIKE_PICTURE)
    if sum(own.relief >= _LEAST_RELIEF for own in evidence) < 2:
        faults.append(Reason.FLAT)
    return Verdict(not faults, faults or [Reason.LOOKS_LIVE, Reason.HAS_DEPTH])
