"""Looking at the nearest face in one frame: who it is, and whether it seems live, from the very same pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

from facestream.inference.worker import observer_for
from facestream.recognition.liveness.evidence import Evidence
from facestream.recognition.liveness.models import LivenessModels
from facestream.records import Box, Face, Frame
from facestream.times import Time
from facestream.vision.models import Recipe


@dataclass(frozen=True)
class Look:
    """The nearest face in one frame."""

    time: Time
    box: Box
    """The largest face that overlaps the camera's region."""
    rival: float
    """The side of the next largest such face as a share of this one's, or 0 if there is none."""
    face: Face | None
    """With its flaw, if it has one. None if the model cannot read it."""
    evidence: Evidence | None
    """None without a face, or without the liveness models."""


def look_at(
    recipe: Recipe, models: LivenessModels | None, camera: str, frame: Frame, earlier: Sequence[Evidence]
) -> Look | None:
    """Give the frame's nearest face, or None if it shows none. Hand this to a `WorkerPool`.

    `earlier` is the evidence of the same attempt's earlier looks, in order.
    """
    nearest = observer_for(recipe).nearest_face(frame, camera)
    if nearest is None:
        return None
    evidence = None
    if models and nearest.face:
        # Here, so that only workers load OpenCV.
        from facestream.recognition.liveness.gathering import gather

        evidence = gather(models, frame, nearest.face, nearest.turn, earlier, recipe.pack.embedder.same_face)
    return Look(frame.time, nearest.box, nearest.rival, nearest.face, evidence)


def is_same_face(recipe: Recipe, one: Face, other: Face) -> bool:
    """Say whether two faces, seen moments apart, are alike enough to be followed as one."""
    return bool(one.feature @ other.feature >= recipe.pack.embedder.same_face)
