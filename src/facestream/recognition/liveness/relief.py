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

from facestream.recognition.liveness.evidence import FEWEST_FRAMES, Evidence, Patch
from facestream.recognition.liveness.patches import INSIDE, RADIUS, blurred, detail_of, unexplained
from facestream.records import Floats
from facestream.times import SECOND

# In pixels of a detail. A part is about as large as an eye.
_PART = 2.5
# Where there is no edge, no movement can be seen.
_LEAST_SLOPE = 0.01
_LEAST_NOISE = 0.008
_LEAST_SHARE_OF_NOISE = 0.3
_SHORT_GAP = SECOND // 10
_A_MOMENT = SECOND // 3
# The edge of a burnt-out highlight moves with the exposure.
_BURNT_OUT = 240
_AROUND_A_HIGHLIGHT = np.ones((7, 7), np.uint8)
_FADING_EDGE = np.clip((1 - RADIUS) * 10, 0, 1)


def mismatch_between(one: Patch, other: Patch) -> float:
    """Say how unlike two patches are that lie over each other: 0 for the same, and about 1 for strangers."""
    return float(np.mean(unexplained(detail_of(one), detail_of(other))[INSIDE] ** 2))


def relief_of(run: Sequence[Evidence]) -> float:
    """Give the newest frame's relief: the strongest movement of a part of the face, as a multiple of the noise."""
    if len(run) < FEWEST_FRAMES:
        return 0
    starts = range(len(run) - FEWEST_FRAMES + 1)
    a_moment_ago = max((start for start in starts if run[-1].time - run[start + 1].time >= _A_MOMENT), default=0)
    # Quick movements show against a moment ago, and slow ones against the beginning.
    return max(_relief_across(run[start:], _flicker_in(run)) for start in {0, a_moment_ago})


def _relief_across(span: Sequence[Evidence], usual_flicker: float) -> float:
    """Compare the first two frames of a span with its last two."""
    patches = [own.patch for own in (*span[:2], *span[-2:])]
    details = [detail_of(patch) for patch in patches]
    first = unexplained(details[0], details[2])
    second = unexplained(details[1], details[3])

    disagreement = np.mean((first - second)[INSIDE] ** 2)
    noise = _LEAST_NOISE + _share_of_noise(span) * (disagreement + _flicker_in(span) + usual_flicker) / 2

    brightest = cv2.dilate(np.max(patches, axis=0), _AROUND_A_HIGHLIGHT)[::2, ::2]
    trusted = _FADING_EDGE * (brightest <= _BURNT_OUT)
    slopes = np.mean([detail.slopes for detail in details], axis=0)
    return float(_shared_movement(first * trusted, second * trusted, slopes).max() / noise)


def _flicker_in(span: Sequence[Evidence]) -> float:
    """How much the face usually differs from one frame to the next."""
    return median(own.mismatch for own in span[1:])


def _share_of_noise(span: Sequence[Evidence]) -> float:
    """Between frames that are far apart, as a kiosk's are, less of the difference is noise and more is movement."""
    gap = median(later.time - earlier.time for earlier, later in pairwise(span))
    return max(_SHORT_GAP / max(gap, _SHORT_GAP), _LEAST_SHARE_OF_NOISE)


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
