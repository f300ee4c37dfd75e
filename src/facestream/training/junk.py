"""Measuring what an embedder answers for faces that it cannot read. `vision/legibility.py` uses the result."""

from collections.abc import Iterator, Sequence
from functools import partial

import cv2
import numpy as np

from facestream.index.space import unit
from facestream.inference.local import LocalModelRunner
from facestream.records import Floats, Image
from facestream.training import spoiling
from facestream.training.spoiling import Spoil
from facestream.vision.detector import CloseLook, Detector
from facestream.vision.embedder import AlignedFace, Embedder, align
from facestream.vision.models import Recipe


def ways_to_spoil() -> Iterator[Spoil]:
    """Each gives one junk centre. Sizes are for a face of about 100 px."""
    random = np.random.default_rng(0)
    noisy = partial(spoiling.noisy, random)
    yield from (partial(spoiling.turned, degrees) for degrees in (45, 90, 135, 180))
    yield from (partial(spoiling.blurred, sigma) for sigma in (5, 8))
    yield from (partial(spoiling.smeared, length, way) for length in (21, 35) for way in (0, 45, 90))
    yield from (partial(noisy, 60, colours=colours) for colours in (1, 3))
    yield from (partial(spoiling.pixelated, block) for block in (6, 8, 11))
    yield from (partial(spoiling.compressed, quality) for quality in (1, 4))
    yield from (partial(spoiling.exposed, *light) for light in ((0.04, 0), (0.08, 225), (3, 30)))
    yield from (partial(spoiling.stretched, *scales) for scales in ((0.45, 1), (1, 0.45)))
    yield from (partial(spoiling.covered, 0.38, 0.55, level) for level in (0, 128, 255))
    yield from (partial(spoiling.doubled, shift) for shift in (5, 10))
    yield partial(spoiling.speckled, random, 0.25)
    yield lambda picture: noisy(12, spoiling.blurred(6, picture))
    yield lambda picture: spoiling.compressed(15, spoiling.blurred(5, picture))
    yield lambda picture: noisy(3, spoiling.exposed(0.06, 0, picture))
    yield lambda picture: 255 - picture
    yield lambda picture: 255 - spoiling.grey(picture)
    yield lambda picture: np.minimum(picture, 255 - picture)
    yield lambda picture: spoiling.as_pixels(255 * (spoiling.grey(picture) > np.median(picture)))
    yield lambda picture: np.asarray(cv2.applyColorMap(picture, cv2.COLORMAP_JET))
    yield lambda picture: np.asarray(cv2.cvtColor(cv2.Canny(picture, 40, 100), cv2.COLOR_GRAY2BGR))


def junk_centres(recipe: Recipe, portraits: Sequence[Image], mean: Floats | None) -> tuple[Floats, Floats]:
    """Give the mean of ordinary faces' features, and the junk centres as directions from it.

    Each centre is a mean over all the portraits, so it is nobody's feature. With no `mean`, theirs is taken.
    """
    models = LocalModelRunner(recipe)
    detector = Detector(models)
    embedder = Embedder(models, recipe.pack.embedder, recipe.embedder_file)
    found = [
        (photo, faces[0]) for photo in portraits if (faces := detector.detect_in_photo(photo, recipe.smallest_face))
    ]

    def mean_feature(spoil: Spoil) -> Floats:
        faces = []
        for number, (photo, rough) in enumerate(found):
            picture = spoil(photo)
            detection = detector.look_closely([CloseLook(picture, rough)])[0] or rough
            faces.append(AlignedFace(picture, detection, align(picture, detection.landmarks), bool(number % 2)))
        return np.asarray(np.mean([embedding.feature for embedding in embedder.embed(faces)], axis=0))

    clear = mean_feature(lambda picture: picture)
    mean = clear if mean is None else mean
    centres = np.array([mean_feature(spoil) for spoil in ways_to_spoil()]) - mean
    # What these few people share when clear is no sign of junk.
    shared = unit(clear - mean)
    centres -= np.outer(centres @ shared, shared)
    return mean, unit(centres)
