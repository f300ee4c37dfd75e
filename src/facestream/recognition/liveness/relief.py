"""Measuring the changes in a face that no picture can show.

On a head, the nose slides over the cheeks, and the eyes, brows and lips move by themselves. So once the patches lie
over each other, what is left of their difference is searched for a small part that has moved. Noise, moiré and
compression leave a difference too, but a new one in each frame. A movement counts only if two pairs of frames agree
on it, and by how far it stands out from the flicker between neighbouring frames.
"""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median

import cv2
import numpy as np

from facestream.recognition.liveness.evidence import Evidence, Patch, Step, frames_to_compare
from facestream.recognition.liveness.patches import INSIDE, RADIUS, blurred, detail_of, unexplained
from facestream.records import Floats
from facestream.times import SECOND

# In pixels of a detail. A part is about as large as an eye.
_PART = 2.5
_SPECK = 1.5
# Where there is no edge, no movement can be seen.
_LEAST_SLOPE = 0.01
_LEAST_NOISE = 0.004
_RECENT_FRAMES = 8
_FEW_FRAMES = 10
_LONG_GAP = SECOND // 8
# The edge of a burnt-out highlight moves with the exposure. Red burns out well before the grey reaches 255.
_BURNT_OUT = 220
_AROUND_A_HIGHLIGHT = np.ones((13, 13), np.uint8)
_FADING_EDGE = np.clip((1 - RADIUS) * 10, 0, 1)


def step_between(one: Patch, other: Patch) -> Step:
    """Say how two patches differ that lie over each other."""
    squares = unexplained(detail_of(one), detail_of(other)) ** 2
    return Step(mismatch=float(squares[INSIDE].mean()), flicker=float(np.median(blurred(squares, _SPECK)[INSIDE])))


def relief_of(run: Sequence[Evidence]) -> float:
    """Give the newest frame's relief: the strongest movement of a part of the face, as a multiple of the noise."""
    return max((_relief_in([own.patch for own in frames], run) for frames in frames_to_compare(run)), default=0)


def _relief_in(patches: Sequence[Patch], run: Sequence[Evidence]) -> float:
    """Compare two earlier frames with two later ones."""
    details = [detail_of(patch) for patch in patches]
    first = unexplained(details[0], details[2])
    second = unexplained(details[1], details[3])

    noise = _noise_in(run, disagreement=float(np.mean((first - second)[INSIDE] ** 2)))

    brightest = cv2.dilate(np.max(patches, axis=0), _AROUND_A_HIGHLIGHT)[::2, ::2]
    trusted = _FADING_EDGE * (brightest <= _BURNT_OUT)
    slopes = np.mean([detail.slopes for detail in details], axis=0)
    return float(_shared_movement(first * trusted, second * trusted, slopes).max() / noise)


def _noise_in(run: Sequence[Evidence], disagreement: float) -> float:
    """Estimate how much movement the camera alone can feign. The weights were fitted to clips and simulated photos."""
    flickers = [own.step.flicker for own in run[1:]]
    gap = median(later.time - earlier.time for earlier, later in pairwise(run))
    if gap > _LONG_GAP and len(run) <= _FEW_FRAMES:
        # Between frames that are far apart, as a busy door's are, most of a large difference is real movement.
        return 1.3 * (_LEAST_NOISE + disagreement / 10 + median(flickers))
    # The worst of late, since a codec is calm until the picture moves.
    return _LEAST_NOISE + disagreement / 2 + 2 * max(flickers[-_RECENT_FRAMES:])


def _shared_movement(first: Floats, second: Floats, slopes: Floats) -> Floats:
    """At each place, find the shift that best explains one difference, and give how much it explains of the other.

    This is Lucas and Kanade's optical flow.
    """
    across, down = slopes
    xx = blurred(across * across, _PART) + _LEAST_SLOPE
    yy = blurred(down * down, _PART) + _LEAST_SLOPE
    xy = blurred(across * down, _PART)
    first_x, first_y = (blurred(slope * first, _PART) for slope in slopes)
    second_x, second_y = (blurred(slope * second, _PART) for slope in slopes)
    determinant = xx * yy - xy * xy
    shift_x = (yy * first_x - xy * first_y) / determinant
    shift_y = (xx * first_y - xy * first_x) / determinant
    return np.asarray(shift_x * second_x + shift_y * second_y)
