"""Damage to a face's pixels that the embedder takes for part of the face, so that strangers who share it look alike."""

import cv2
import numpy as np

from facestream.records import Floats, Image
from facestream.vision.embedder import face_of

# Places in the aligned face.
_INNER_FACE = np.s_[28:104, 24:88]
_UPPER_FACE = np.s_[28:62, 24:88]
_EYES = (np.s_[46:58, 28:48], np.s_[46:58, 64:84])
# Smoothing takes out the noise that would pass for detail.
_SMOOTHING = 1.2
# In grey levels. An ordinary face has 15 to 60.
_LEAST_CONTRAST = 8
# Of the face's contrast.
_LEAST_IN_THE_EYES = 0.1
# The detail in the poorest direction, as a share of that in the richest. An ordinary face has 0.8.
_LEAST_EVENNESS = 0.47
_DIRECTIONS = np.linspace(0, np.pi, 8, endpoint=False)
# What makes the second derivative in each direction, of those across, down and both ways.
_MIXES = np.stack([np.cos(_DIRECTIONS) ** 2, np.sin(_DIRECTIONS) ** 2, np.sin(2 * _DIRECTIONS)], 1, dtype=np.float32)
# Brows, eyes and lips lie level, so any face has less detail across than down.
_EVENING = 1 + 0.4 * np.cos(_DIRECTIONS) ** 2


def is_damaged(crop: Image) -> bool:
    """Say whether a face is all but lost in darkness or glare, has its eyes blanked out, or is smeared one way."""
    grey = cv2.cvtColor(face_of(crop), cv2.COLOR_BGR2GRAY).astype(np.float32)
    smooth = np.asarray(cv2.GaussianBlur(grey, (0, 0), _SMOOTHING), np.float32)
    contrast = float(smooth[_INNER_FACE].std())
    in_the_eyes = float(np.std([smooth[eye] for eye in _EYES]))
    if contrast < _LEAST_CONTRAST or in_the_eyes < _LEAST_IN_THE_EYES * contrast:
        return True
    # A mask's edge looks like a smear too, but leaves the upper face as it is.
    return _is_smeared(smooth[_INNER_FACE]) and _is_smeared(smooth[_UPPER_FACE])


def _is_smeared(part: Floats) -> bool:
    derivatives = [cv2.Sobel(part, -1, *orders)[1:-1, 1:-1].ravel() for orders in ((2, 0), (0, 2), (1, 1))]
    detail = np.linalg.norm(_MIXES @ derivatives, axis=1) * _EVENING
    return bool(detail.min() < _LEAST_EVENNESS * detail.max())
