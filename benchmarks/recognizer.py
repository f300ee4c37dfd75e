"""`Recognizer` on a folder of photos, beside OpenCV's own detector and recognizer with the same two models.

    python benchmarks/recognizer.py SHARED MODELS

Each reads every photo from its file and gives a feature for every face. They take turns, on the photos as they are and
on large ones of twelve faces each. Loading the models, and starting workers, is timed apart.
"""

import os

# NumPy's idle threads spin and take a core from OpenCV. The yardstick should not pay for that.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import runpy
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from facestream import Recognizer
from facestream.vision.pack import load_pack

PHOTOS = 300
GROUPS = 15
PHOTOS_PAIRED = 1500
ROUNDS = 3


class OpenCV:
    def __init__(self, shared, models):
        self._detector = cv2.FaceDetectorYN.create(str(next(models.glob("*yunet*.onnx"))), "", (320, 320), 0.8)
        load = runpy.run_path(str(shared / "tools/baseline.py"))["recognizer"]
        self._embedder = load(next(models.glob("*sface*.onnx")))

    def faces(self, path, mirror=False):
        image = cv2.imread(str(path))
        self._detector.setInputSize(image.shape[1::-1])
        _, found = self._detector.detect(image)
        features = []
        for face in () if found is None else found:
            crop = self._embedder.alignCrop(image, face)
            views = [crop, cv2.flip(crop, 1)] if mirror else [crop]
            features.append(sum(self._embedder.feature(view) for view in views))
        return features


def group_photos(portraits, folder):
    """Twelve portraits to a picture of 2,000 x 1,500."""
    for number in range(GROUPS):
        tiles = [cv2.resize(cv2.imread(str(path)), (500, 500)) for path in portraits[number::GROUPS][:12]]
        cv2.imwrite(str(folder / f"{number}.jpg"), np.vstack([np.hstack(tiles[row : row + 4]) for row in (0, 4, 8)]))
    return sorted(folder.iterdir())


def timed(way, photos):
    began = time.perf_counter()
    faces = sum(map(len, way(photos)))
    return time.perf_counter() - began, faces


def compare(name, ways, photos):
    print(f"{len(photos)} {name}")
    rounds = [{label: timed(way, photos) for label, way in ways.items()} for _ in range(ROUNDS)]
    for label in ways:
        milliseconds = 1000 * median(one[label][0] for one in rounds) / len(photos)
        ratio = median(one["OpenCV"][0] / one[label][0] for one in rounds)
        print(f"  {label:<30}{milliseconds:7.1f} ms a photo{ratio:6.2f} x OpenCV{rounds[0][label][1]:6} faces")


def print_errors(recognizer, portraits):
    """Of every pair of the good faces nearest the portraits' centres, at the pack's floor."""
    vectors = {}
    for path, faces in zip(portraits, recognizer.faces_of_each(portraits), strict=True):
        if good := [face for face in faces if not face.flaw]:
            vectors[path] = min(good, key=lambda face: abs(face.landmarks[2] - 125).sum()).vector
    people = np.array([path.parent.name for path in vectors])
    pairs = np.triu_indices(len(people), 1)
    same = (people[:, None] == people)[pairs]
    rows = np.array(list(vectors.values()))
    matched = (rows @ rows.T)[pairs] >= load_pack().calibration.floor
    missed = f"{1 - matched[same].mean():.1%} of {same.sum():,} true pairs are missed"
    print(f"mirror={recognizer._recipe.mirror}: {missed}; {matched[~same].sum()} of {(~same).sum():,} others match")


def main(shared, models):
    portraits = sorted((shared / "data/faces").glob("*/*"))[:PHOTOS]
    opencv = OpenCV(shared, models)
    with (
        Recognizer(models=models, mirror=False) as once,
        Recognizer(models=models) as twice,
        TemporaryDirectory() as folder,
    ):
        ways = {
            "OpenCV": lambda photos: map(opencv.faces, photos),
            "faces, mirror=False": lambda photos: map(once.faces, photos),
            "faces_of_each, mirror=False": once.faces_of_each,
            "OpenCV, mirrored too": lambda photos: (opencv.faces(photo, mirror=True) for photo in photos),
            "faces": lambda photos: map(twice.faces, photos),
            "faces_of_each": twice.faces_of_each,
        }
        for label, way in ways.items():
            print(f"{label}: the first 8 photos take {timed(way, portraits[:8])[0]:.2f} s")
        compare("portraits", ways, portraits)
        compare("group photos", ways, group_photos(portraits, Path(folder)))
        for recognizer in (once, twice):
            print_errors(recognizer, sorted((shared / "data/faces").glob("*/*"))[:PHOTOS_PAIRED])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
