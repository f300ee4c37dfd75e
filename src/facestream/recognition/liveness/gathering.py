"""Taking a frame's evidence. Only workers import this."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from facestream.inference.serving import loading
from facestream.recognition.liveness.appearance import Appearance
from facestream.recognition.liveness.evidence import Evidence
from facestream.recognition.liveness.models import LivenessModels
from facestream.recognition.liveness.relief import patch_of, relief_between
from facestream.records import Face, Frame
from facestream.vision.quality import sideways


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
    patch = patch_of(frame.pixels, face.landmarks)
    return Evidence(
        time=frame.time,
        appearance=appearance_by(models).score(frame.pixels, face.box, rotate),
        relief=relief_between(earlier[-3:][0].patch, patch) if earlier else 0,
        continues=not earlier or bool(earlier[0].feature @ face.feature >= same_face),
        turn=sideways(face.landmarks),
        size=float(np.sqrt(face.box.width * face.box.height)),
        patch=patch,
        feature=face.feature,
    )
