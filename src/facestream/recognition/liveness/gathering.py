"""Taking a frame's evidence. Only workers import this."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from facestream.inference.serving import loading
from facestream.recognition.liveness.appearance import Appearance
from facestream.recognition.liveness.evidence import Evidence, since_last_cut
from facestream.recognition.liveness.models import LivenessModels
from facestream.recognition.liveness.patches import laid_over, patch_of
from facestream.recognition.liveness.relief import mismatch_between, relief_of
from facestream.records import Face, Frame
from facestream.vision.quality import sideways

_LEAST_JUMP = 0.15
_JUMP_TIMES = 3


@cache
def appearance_by(models: LivenessModels) -> Appearance:
    """Give this worker's networks."""
    with loading():
        return Appearance(models)


def gather(
    models: LivenessModels, frame: Frame, face: Face, rotate: int, earlier: Sequence[Evidence], same_face: float
) -> Evidence:
    """Give the evidence of a face that was read in this frame. `rotate` puts the frame upright."""
    assert face.landmarks is not None
    alone = Evidence(
        time=frame.time,
        appearance=appearance_by(models).score(frame.pixels, face.box, rotate),
        relief=0,
        mismatch=0,
        after_cut=False,
        turn=sideways(face.landmarks),
        size=float(np.sqrt(face.box.width * face.box.height)),
        patch=patch_of(frame.pixels, face.landmarks),
        feature=face.feature,
    )
    return _following(since_last_cut(earlier), alone, same_face) if earlier else alone


def _following(run: Sequence[Evidence], alone: Evidence, same_face: float) -> Evidence:
    """Add what the frames before it show of a frame."""
    if run[0].feature @ alone.feature < same_face:
        return replace(alone, after_cut=True)
    patch = laid_over(alone.patch, run[0].patch)
    laid = replace(alone, patch=patch, mismatch=mismatch_between(patch, run[-1].patch))
    if len(run) > 1 and _is_jump(run[-2].mismatch, run[-1].mismatch, laid.mismatch):
        return replace(alone, after_cut=True)
    return replace(laid, relief=relief_of([*run, laid]))


def _is_jump(before: float, step: float, after: float) -> bool:
    """A head takes several frames over a large change. One photo gives way to another in a single step."""
    return step > max(_LEAST_JUMP, _JUMP_TIMES * before, _JUMP_TIMES * after)
