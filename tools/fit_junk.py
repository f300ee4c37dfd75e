"""Measure what a pack's embedder answers for faces that it cannot read, and save that beside the manifest.

    python tools/fit_junk.py MODELS [PACK]

The ORL faces are spoiled in many ways. Each way gives one centre, a mean over all 40 people, which is nobody's feature.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from facestream.demo.faces import load_faces
from facestream.index.space import Space, unit
from facestream.inference.local import LocalModelRunner
from facestream.records import Floats, Image
from facestream.vision.detector import CloseLook, Detector
from facestream.vision.embedder import AlignedFace, Embedder, align
from facestream.vision.legibility import junk_file_name
from facestream.vision.models import Recipe, locate_models
from facestream.vision.pack import DEFAULT_PACK, load_pack

CACHE = Path(__file__).parents[1] / ".cache"
PHOTOS_A_PERSON = 2
# The photos are grey. In BGR.
SKIN = np.array([0.72, 0.86, 1.12])
RANDOM = np.random.default_rng(0)


def pixels(values: np.ndarray) -> Image:
    return np.clip(values, 0, 255).astype(np.uint8)


def grey(picture: Image) -> Image:
    return cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def turned(degrees: float, picture: Image) -> Image:
    height, width = picture.shape[:2]
    motion = cv2.getRotationMatrix2D((width / 2, height * 0.55), degrees, 1)
    return cv2.warpAffine(picture, motion, (width, height))


def blurred(sigma: float, picture: Image) -> Image:
    return cv2.GaussianBlur(picture, (0, 0), sigma)


def smeared(length: int, degrees: float, picture: Image) -> Image:
    line = np.zeros((length, length), np.float32)
    line[length // 2] = 1
    line = cv2.warpAffine(line, cv2.getRotationMatrix2D((length // 2, length // 2), degrees, 1), line.shape)
    return cv2.filter2D(picture, -1, line / line.sum())


def noisy(deviation: float, picture: Image, colours: int = 3) -> Image:
    return pixels(picture + RANDOM.normal(0, deviation, (*picture.shape[:2], colours)))


def speckled(share: float, picture: Image) -> Image:
    draws = RANDOM.random((*picture.shape[:2], 1))
    return pixels(np.where(draws < share, 255 * (draws < share / 2), picture))


def pixelated(block: int, picture: Image) -> Image:
    small = cv2.resize(picture, None, fx=1 / block, fy=1 / block, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)


def compressed(quality: int, picture: Image) -> Image:
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)


def exposed(gain: float, offset: float, picture: Image) -> Image:
    return compressed(80, pixels(picture * gain + offset))


def stretched(across: float, down: float, picture: Image) -> Image:
    height, width = picture.shape[:2]
    motion = np.array([[across, 0, (1 - across) * width / 2], [0, down, (1 - down) * height / 2]])
    return cv2.warpAffine(picture, motion, (width, height))


def covered(top: float, bottom: float, level: int, picture: Image) -> Image:
    height, width = picture.shape[:2]
    corners = (round(0.2 * width), round(top * height)), (round(0.8 * width), round(bottom * height))
    return cv2.rectangle(picture.copy(), *corners, (level,) * 3, cv2.FILLED)


def doubled(shift: int, picture: Image) -> Image:
    return np.roll(picture, shift, axis=1) // 2 + np.roll(picture, -shift, axis=1) // 2


def ways_to_spoil() -> Iterator[Callable[[Image], Image]]:
    """Sizes are for a face of about 100 px."""
    yield from (partial(turned, degrees) for degrees in (45, 90, 135, 180))
    yield from (partial(blurred, sigma) for sigma in (5, 8))
    yield from (partial(smeared, length, way) for length in (21, 35) for way in (0, 45, 90))
    yield from (partial(noisy, 60, colours=colours) for colours in (1, 3))
    yield from (partial(pixelated, block) for block in (6, 8, 11))
    yield from (partial(compressed, quality) for quality in (1, 4))
    yield from (partial(exposed, *light) for light in ((0.04, 0), (0.08, 225), (3, 30)))
    yield from (partial(stretched, *scales) for scales in ((0.45, 1), (1, 0.45)))
    yield from (partial(covered, 0.38, 0.55, level) for level in (0, 128, 255))
    yield from (partial(doubled, shift) for shift in (5, 10))
    yield partial(speckled, 0.25)
    yield lambda picture: noisy(12, blurred(6, picture))
    yield lambda picture: compressed(15, blurred(5, picture))
    yield lambda picture: noisy(3, exposed(0.06, 0, picture))
    yield lambda picture: 255 - picture
    yield lambda picture: 255 - grey(picture)
    yield lambda picture: np.minimum(picture, 255 - picture)
    yield lambda picture: pixels(255 * (grey(picture) > np.median(picture)))
    yield lambda picture: cv2.applyColorMap(picture, cv2.COLORMAP_JET)
    yield lambda picture: cv2.cvtColor(cv2.Canny(picture, 40, 100), cv2.COLOR_GRAY2BGR)


def portraits() -> Iterator[Image]:
    for photos in load_faces(CACHE).values():
        for photo in photos[:PHOTOS_A_PERSON]:
            tinted = pixels(photo * SKIN * RANDOM.uniform(0.8, 1.1))
            yield cv2.copyMakeBorder(cv2.resize(tinted, None, fx=1.2, fy=1.2), 20, 20, 20, 20, cv2.BORDER_REPLICATE)


def main(folder: Path, named: str) -> None:
    pack = load_pack(named)
    recipe = Recipe(pack, locate_models(pack, folder), smallest_face=40)
    models = LocalModelRunner(recipe)
    detector = Detector(models)
    embedder = Embedder(models, pack.embedder, recipe.models.embedder)
    found = [(photo, detector.detect_in_photo(photo, recipe.smallest_face)[0]) for photo in portraits()]

    def mean_feature(spoil: Callable[[Image], Image]) -> Floats:
        faces = []
        for number, (photo, rough) in enumerate(found):
            picture = spoil(photo)
            detection = detector.look_closely([CloseLook(picture, rough)])[0] or rough
            faces.append(AlignedFace(picture, detection, align(picture, detection.landmarks), bool(number % 2)))
        return np.mean([embedding.feature for embedding in embedder.embed(faces)], axis=0)

    clear = mean_feature(lambda picture: picture)
    mean = Space.from_bytes((pack.folder / pack.space).read_bytes()).mean if pack.space else clear
    centres = np.array([mean_feature(spoil) for spoil in ways_to_spoil()]) - mean
    # What these 40 people share when clear is no sign of junk.
    shared = unit(clear - mean)
    centres -= np.outer(centres @ shared, shared)
    np.savez(pack.folder / junk_file_name(pack.embedder), mean=mean, centres=unit(centres))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else DEFAULT_PACK)
