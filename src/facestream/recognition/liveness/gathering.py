"""Taking a frame's evidence. Only workers import this."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from facestream.inference.serving import loading
from facestream.recognition.liveness.appearance import Appearance
from facestream.recognition.liveness.evidence import Evidence, Step, since_last_cut
from facestream.recognition.liveness.models import LivenessModels
from facestream.recognition.liveness.parallax import depth_of
from facestream.recognition.liveness.patches import head_of, laid_over, patch_of
from facestream.recognition.liveness.relief import relief_of, step_between
from facestream.records import Face, Frame
from facestream.vision.quality import sideways

_LEAST_JUMP = 0.08
_JUMP_TIMES = 5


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
    head = head_of(frame.pixels, face.landmarks)
    alone = Evidence(
        time=frame.time,
        appearance=appearance_by(models).score(frame.pixels, face.box, rotate),
        relief=0,
        parallax=0,
        cover=0,
        step=Step(),
        after_cut=False,
        turn=sideways(face.landmarks),
        size=float(np.sqrt(face.box.width * face.box.height)),
        head=head,
        patch=patch_of(head),
        feature=face.feature,
    )
    return _following(since_last_cut(earlier), alone, same_face) if earlier else alone


def _following(run: Sequence[Evidence], alone: Evidence, same_face: float) -> Evidence:
    """Add what the frames before it show of a frame."""
    if run[0].feature @ alone.feature < same_face:
        return replace(alone, after_cut=True)
    patch = laid_over(alone.patch, run[0].patch)
    step = step_between(patch, run[-1].patch)
    if step.mismatch > _LEAST_JUMP:
        # Once a head has turned far from the first frame, the jump may be the warp's and not the face's.
        step = min(step, step_between(laid_over(alone.patch, run[-1].patch), run[-1].patch))
    if len(run) > 1 and _is_jump(run[-2].step, run[-1].step, step):
        return replace(alone, after_cut=True)
    laid = replace(alone, patch=patch, step=step)
    parallax, cover = depth_of([*run, laid])
    return replace(laid, relief=relief_of([*run, laid]), parallax=parallax, cover=cover)


def _is_jump(before: Step, step: Step, after: Step) -> bool:
    """A head takes several frames over a large change. One photo gives way to another in a single step."""
    return step.mismatch > _LEAST_JUMP + _JUMP_TIMES * max(before.mismatch, after.mismatch)
