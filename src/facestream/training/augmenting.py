"""Doing to a crop what cameras do, so that the model learns to see through it."""

from functools import partial

import cv2
import numpy as np

from facestream.records import Image
from facestream.training import spoiling
from facestream.training.spoiling import Spoil
from facestream.vision.embedder import SIDE

# The outline of a surgical mask on an aligned face, from the left cheek over the nose.
_MASK = np.array([(12, 66), (56, 58), (100, 66), (92, 102), (56, 122), (20, 102)])
_MASK_PLAY = 6


def augmented(crop: Image, random: np.random.Generator) -> Image:
    """Give the face in a crop, without its margin, as some camera might have seen it."""
    face = _misaligned(crop, random)
    # Each with its chance, in the order in which they happen to a picture.
    changes: tuple[tuple[float, Spoil], ...] = (
        (0.5, spoiling.mirrored),
        (0.2, partial(_masked, random)),
        (0.3, partial(_relit, random)),
        (0.1, spoiling.grey),
        (0.07, partial(spoiling.blurred, random.uniform(0.5, 2))),
        (0.05, partial(spoiling.smeared, int(random.choice([3, 5, 7, 9])), random.uniform(0, 180))),
        (0.15, partial(_from_afar, int(random.integers(24, 72)))),
        (0.05, partial(spoiling.noisy, random, random.uniform(2, 10))),
        (0.15, partial(spoiling.compressed, int(random.integers(15, 70)))),
    )
    for chance, change in changes:
        if random.random() < chance:
            face = change(face)
    return face


def _misaligned(crop: Image, random: np.random.Generator) -> Image:
    """Cut the face out a little askew, since the detector's landmarks are never exact."""
    middle = (len(crop) - 1) / 2
    motion = cv2.getRotationMatrix2D((middle, middle), angle=random.normal(0, 2), scale=random.normal(1, 0.02))
    shift = random.normal(0, 1, 2) - (len(crop) - SIDE) / 2
    motion = np.column_stack([motion[:, :2], motion[:, 2] + shift])
    return np.asarray(cv2.warpAffine(crop, motion, (SIDE, SIDE)))


def _masked(random: np.random.Generator, face: Image) -> Image:
    outline = _MASK + random.integers(-_MASK_PLAY, _MASK_PLAY + 1, _MASK.shape)
    return np.asarray(cv2.fillPoly(face.copy(), [outline], random.integers(0, 256, 3).tolist()))


def _relit(random: np.random.Generator, face: Image) -> Image:
    """Change the exposure, the contrast and the colour of the light, and let it fall more on one side."""
    levels = 255 * np.linspace(0, 1, 256, dtype=np.float32) ** np.float32(random.lognormal(0, 0.2))
    colour = random.uniform(0.6, 1.2) * random.uniform(0.92, 1.08, 3)
    across = 1 + random.normal(0, 0.15) * np.linspace(-1, 1, SIDE)
    return spoiling.as_pixels(levels[face] * np.outer(across, colour).astype(np.float32))


def _from_afar(side: int, face: Image) -> Image:
    small = cv2.resize(face, (side, side), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(small, (SIDE, SIDE)))
