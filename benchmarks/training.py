"""Whether training helps on faces that the default pack reads poorly, and its speed beside a plain Keras loop.

    python benchmarks/training.py SHARED MODELS [--steps N] [--only masked|small|speed] [--keep DIR]

The photos are real, and the masks and the shrinking are synthetic. It needs the extra `train`.
"""

import argparse
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
import numpy as np

import facestream
from facestream.training.result import notes_on, table_of, verdict_of

# On a photo of 250 px, from cheek to cheek and from the bridge of the nose to under the chin.
MASK = np.array([(82, 132), (125, 122), (168, 132), (160, 170), (125, 190), (90, 170)])
# In BGR: two blues, white and black.
MASK_COLOURS = [(230, 200, 160), (200, 170, 110), (240, 240, 240), (30, 30, 30)]
SMALL_SIDE = 56
BATCH = 32
TIMED_STEPS = 12
TIMED_PEOPLE = 60
# SFace's filters and strides, after its first convolution.
BLOCKS = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1)]
EARLY_BLOCKS = 5


def masked(photo, random):
    colour = MASK_COLOURS[random.integers(len(MASK_COLOURS))]
    return cv2.fillPoly(photo, [MASK + random.integers(-4, 5, MASK.shape)], colour)


def small(photo, random):
    """Grey, with a face of about 25 px. It is enlarged again, or it would be turned away for its size."""
    grey = cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY)
    return cv2.resize(cv2.resize(grey, (SMALL_SIDE, SMALL_SIDE), interpolation=cv2.INTER_AREA), grey.shape[::-1])


def write_spoiled(faces: Path, spoil, folder: Path) -> None:
    """Half of the people with one photo are kept from `train` altogether, to check the calibration on."""
    random = np.random.default_rng(0)
    photos = sorted(faces.glob("*/*"))
    photos_of = Counter(photo.parent.name for photo in photos)
    fresh = set([person for person, count in photos_of.items() if count == 1][::2])
    for photo in photos:
        person = photo.parent.name
        copy = folder / ("fresh" if person in fresh else "photos") / person / photo.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(copy), spoil(cv2.imread(str(photo)), random))


def show_gain(faces: Path, models: Path, spoil, steps: int, folder: Path) -> None:
    write_spoiled(faces, spoil, folder)
    began = time.perf_counter()
    result = facestream.train(folder / "photos", folder / "pack", steps=steps, models=models)
    print(f"{spoil.__name__}, {steps} steps, {time.perf_counter() - began:.0f} s: {verdict_of(result)}")
    for row in table_of(result):
        print("".join(f"{cell:>24}" for cell in row))
    print(*notes_on(result), f"{len(result.unusable)} photos were unusable.", sep="\n", flush=True)
    for pack in ("sface", result.manifest):
        with facestream.Site(models=models, pack=pack, scratch=True) as site:
            check = site.evaluate_strangers(folder / "fresh").rates[0]
        print(f"  {Path(pack).name}: of {check.pairs} fresh pairs, {check.measured:.2g} pass for {check.rate:g}")


def keras_speed(people: int, *, whole: bool) -> float:
    """Faces a second of SFace's layers in `fit`, on batches that are ready in memory, with a plain softmax."""
    import keras
    from keras import layers

    def unit(convolution, *, trainable):
        convolution.trainable = trainable
        slopes = layers.PReLU(shared_axes=[1, 2], trainable=trainable and whole)
        return [convolution, layers.BatchNormalization(trainable=whole), slopes]

    stack = [keras.Input((112, 112, 3)), *unit(layers.Conv2D(32, 3, padding="same", use_bias=False), trainable=whole)]
    for number, (filters, stride) in enumerate(BLOCKS):
        trainable = whole or number >= EARLY_BLOCKS
        stack += unit(layers.DepthwiseConv2D(3, stride, padding="same", use_bias=False), trainable=trainable)
        stack += unit(layers.Conv2D(filters, 1, use_bias=False), trainable=trainable)
    model = keras.Sequential([*stack, layers.Flatten(), layers.Dense(128), layers.Dense(people)])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))

    random = np.random.default_rng(0)
    pictures = random.random((BATCH * TIMED_STEPS, 112, 112, 3), np.float32)
    ends = []
    timer = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: ends.append(time.perf_counter()))
    model.fit(pictures, random.integers(people, size=len(pictures)), BATCH, verbose=0, callbacks=[timer])
    return BATCH / median(np.diff(ends))


def show_speed(faces: Path, models: Path, folder: Path) -> None:
    (folder / "photos").mkdir(parents=True)
    for person in [person for person in sorted(faces.iterdir()) if len(list(person.iterdir())) > 1][:TIMED_PEOPLE]:
        (folder / "photos" / person.name).symlink_to(person.absolute())
    ours = {"one worker": {}, "two workers": {"workers": 2}, "ResNet-50": {"start": "resnet50"}}
    for name, options in ours.items():
        result = facestream.train(folder / "photos", folder / name, steps=TIMED_STEPS, models=models, **options)
        print(f"facestream, {name}: {result.faces_a_second} faces a second", flush=True)
    for name, whole in (("the same layers frozen", False), ("every layer trained", True)):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            speed = process.submit(keras_speed, TIMED_PEOPLE, whole=whole).result()
        print(f"Keras, {name}: {speed:.1f} faces a second", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--only", choices=("masked", "small", "speed"))
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the photos and the packs")
    arguments = parser.parse_args()
    faces = arguments.shared / "data/faces"
    with TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        for spoil in (masked, small):
            if arguments.only in (None, spoil.__name__):
                show_gain(faces, arguments.models, spoil, arguments.steps, folder / spoil.__name__)
        if arguments.only in (None, "speed"):
            show_speed(faces, arguments.models, folder / "speed")


if __name__ == "__main__":
    main()
