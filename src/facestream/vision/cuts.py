"""Finding a programme's cuts, so that no face is followed across one."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from facestream.records import Frame, Image, Pixels
from facestream.vision.pixels import overview

_THUMBNAIL = (32, 18)
# At a cut, more than this share of a thumbnail's pixels change by more than this many levels.
_CHANGE = 24
_SHARE_CHANGED = 0.4


def split_at_cuts(frames: Sequence[Frame]) -> list[list[Frame]]:
    """Split consecutive frames into shots, which are the runs between cuts."""
    shots = [list(frames[:1])]
    thumbnails = [_thumbnail(frame.pixels) for frame in frames]
    for frame, (before, after) in zip(frames[1:], pairwise(thumbnails), strict=True):
        has_changed = cv2.absdiff(before, after).max(axis=2) > _CHANGE
        if np.mean(has_changed) > _SHARE_CHANGED:
            shots.append([])
        shots[-1].append(frame)
    return shots


def _thumbnail(image: Pixels) -> Image:
    # Averaging a sample of the pixels is far cheaper than averaging them all.
    sparse = cv2.resize(overview(image), (3 * _THUMBNAIL[0], 3 * _THUMBNAIL[1]), interpolation=cv2.INTER_NEAREST)
    return np.asarray(cv2.resize(sparse, _THUMBNAIL, interpolation=cv2.INTER_AREA), np.uint8)
