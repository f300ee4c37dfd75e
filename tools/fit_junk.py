"""Measure what a pack's embedder answers for faces that it cannot read, and save that beside the manifest.

    python tools/fit_junk.py MODELS [PACK]

The ORL faces are spoiled in many ways. Each way gives one centre, a mean over all 40 people, which is nobody's feature.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from facestream.demo.faces import load_faces
from facestream.index.space import Space
from facestream.records import Image
from facestream.training.junk import junk_centres
from facestream.training.spoiling import as_pixels
from facestream.vision.legibility import junk_file_name
from facestream.vision.models import Recipe, locate_models
from facestream.vision.pack import DEFAULT_PACK, load_pack

CACHE = Path(__file__).parents[1] / ".cache"
PHOTOS_A_PERSON = 2
# The photos are grey. In BGR.
SKIN = np.array([0.72, 0.86, 1.12])


def portraits() -> Iterator[Image]:
    random = np.random.default_rng(0)
    for photos in load_faces(CACHE).values():
        for photo in photos[:PHOTOS_A_PERSON]:
            tinted = as_pixels(photo * SKIN * random.uniform(0.8, 1.1))
            yield cv2.copyMakeBorder(cv2.resize(tinted, None, fx=1.2, fy=1.2), 20, 20, 20, 20, cv2.BORDER_REPLICATE)


def main(folder: Path, named: str) -> None:
    pack = load_pack(named)
    recipe = Recipe(pack, locate_models(pack, folder), smallest_face=40)
    known_mean = Space.from_bytes((pack.folder / pack.space).read_bytes()).mean if pack.space else None
    mean, centres = junk_centres(recipe, list(portraits()), known_mean)
    np.savez(pack.folder / junk_file_name(pack.embedder), mean=mean, centres=centres)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else DEFAULT_PACK)
