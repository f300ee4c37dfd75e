"""Fit the default pack's space to portraits, and print the calibration that they imply.

    python tools/fit_default_space.py PHOTOS MODELS

PHOTOS holds one folder a person; the person is the face nearest the centre.
"""

import sys
from pathlib import Path
from statistics import NormalDist

import numpy as np

from facestream.index.space import Space
from facestream.records import Box, Frame, Slice
from facestream.sources.photos import read_photo
from facestream.vision.models import locate_models
from facestream.vision.observer import Observer
from facestream.vision.pack import default_pack

PACKS = Path(__file__).parents[1] / "src/facestream/vision/packs"


def main(photos: Path, models: Path) -> None:
    pack = default_pack()
    observer = Observer(*locate_models(pack, models), smallest_face=40)
    features, people = [], []
    for path in sorted(photos.glob("*/*.jpg")):
        image = read_photo(path)
        height, width = image.shape[:2]
        centre = Box(width // 4, height // 4, width // 2, height // 2)
        if faces := observer.observe(Slice("", "", 0, 1), [Frame(0, image)], still=True).faces:
            features.append(min(faces, key=lambda face: face.box.distance(centre)).feature)
            people.append(path.parent.name)

    space = Space.fit(np.array(features))
    (PACKS / pack.space).write_bytes(space.to_bytes())
    vectors, labels = space.vectors(np.array(features)), np.unique(people, return_inverse=True)[1]
    strangers = (vectors @ vectors.T)[labels[:, None] < labels]
    for rate in (1e-3, 1e-4, 1e-5):
        score = float(np.quantile(strangers, 1 - rate))
        dimensions = NormalDist().inv_cdf(rate) ** 2 / -np.log(1 - score**2)
        print(f"one pair in {1 / rate:,.0f} passes {score:.3f}, as in {dimensions:.0f} dimensions")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
