"""What glancing at a busy picture misses, beside searching every frame everywhere.

python benchmarks/brief_faces.py SHARED MODELS [SLICES]

Real heads that walk, turn and sign are laid over moving traffic at 1080p. Each is shown for a few frames only, on a
course that may cross another's.
"""

import random
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import av
import cv2
import numpy as np

from facestream.inference.worker import observer_for
from facestream.records import SLICE_LENGTH, Box, Face, Frame, Image, Slice
from facestream.vision import scanning
from facestream.vision.models import Recipe, locate_models
from facestream.vision.observer import Observer
from facestream.vision.pack import load_pack
from facestream.vision.pixels import resized, window

WIDTH = 1920
HEIGHT = 1080
FRAMES = 10
STEP = SLICE_LENGTH // FRAMES
HEADS_A_SLICE = 6
FACE_SIZES = (44, 56, 80, 120)
FRAMES_SHOWN = (1, 2, 4, 8)


class Appearance(NamedTuple):
    face_size: int
    shots: dict[int, tuple[Box, Image]]
    """By the number of the frame."""


def sampled(path: Path) -> list[Image]:
    with av.open(path) as video:
        every = max(round(video.streams.video[0].guessed_rate / 5), 1)
        return [frame.to_ndarray(format="bgr24") for n, frame in enumerate(video.decode(video=0)) if n % every == 0]


def heads_in(observer: Observer, path: Path) -> list[list[Image]]:
    """Give each face's frames, cut out at twice its size."""
    frames = [Frame(number * STEP, cv2.resize(image, None, fx=2, fy=2)) for number, image in enumerate(sampled(path))]
    heads = []
    for glimpses in observer.detect(frames)[0]:
        cut_outs = []
        for frame, detection, _ in glimpses:
            x, y, width, height = detection.box
            side = round(2 * (width * height) ** 0.5)
            cut_outs.append(window(frame.image, Box(x + (width - side) // 2, y + (height - side) // 2, side, side)))
        heads.append(cut_outs)
    return [head for head in heads if len(head) >= max(FRAMES_SHOWN)]


def appearance_of(head: list[Image], chance: random.Random) -> Appearance:
    size = chance.choice(FACE_SIZES)
    length = chance.choice(FRAMES_SHOWN)
    first = chance.randrange(FRAMES - length + 1)
    skipped = chance.randrange(len(head) - length + 1)
    start = np.array([chance.randrange(WIDTH), chance.randrange(HEIGHT)])
    pace = np.array([chance.uniform(-size, size), chance.uniform(-size, size)]) / 2
    shots = {}
    for number in range(length):
        x, y = np.clip(start + pace * number, 0, (WIDTH - 2 * size, HEIGHT - 2 * size)).astype(int).tolist()
        shots[first + number] = Box(x, y, 2 * size, 2 * size), resized(head[skipped + number], (2 * size, 2 * size))
    return Appearance(size, shots)


def film(backdrops: list[Image], appearances: list[Appearance]) -> list[Frame]:
    frames = [
        Frame(number * STEP, cv2.resize(np.roll(backdrop, 20 * number, axis=1), (WIDTH, HEIGHT)))
        for number, backdrop in enumerate(backdrops)
    ]
    for appearance in appearances:
        for number, ((x, y, side, _), head) in appearance.shots.items():
            frames[number].image[y : y + side, x : x + side] = head
    return frames


def is_seen(appearance: Appearance, faces: tuple[Face, ...]) -> bool:
    """Only a face with no flaw counts, since no other founds a person."""
    return any(
        face.start <= number * STEP <= face.end and box.overlap(face.box) > 0.9 and face.box.width > box.width / 4
        for face in faces
        if not face.flaw
        for number, (box, _) in appearance.shots.items()
    )


def main(shared: Path, models: Path, slices: int) -> None:
    pack = load_pack()
    observer = observer_for(Recipe(pack, locate_models(pack, models), 40))
    footage = [head for path in sorted(shared.glob("data/footage/*.gif")) for head in heads_in(observer, path)]
    clips = [head for path in sorted(shared.glob("data/clips/*")) for head in heads_in(observer, path)]
    traffic = sampled(shared / "data/footage/car-detection.mp4")
    chance = random.Random(1)
    slice_ = Slice("film", "hall", 0, SLICE_LENGTH)
    shown, by_glancing, by_searching = Counter(), Counter(), Counter()
    for _ in range(slices):
        heads = [chance.choice(chance.choice([footage, clips])) for _ in range(HEADS_A_SLICE)]
        appearances = [appearance_of(head, chance) for head in heads]
        first = chance.randrange(len(traffic) - FRAMES)
        frames = film(traffic[first : first + FRAMES], appearances)
        glanced = observer.observe(slice_, frames).faces
        with patch.object(scanning, "_LONGEST_GLANCING", 0):
            searched = observer.observe(slice_, frames).faces
        for appearance in appearances:
            for kind in (f"{appearance.face_size:3} px", f"in {len(appearance.shots)} frames", "of any kind"):
                shown[kind] += 1
                by_glancing[kind] += is_seen(appearance, glanced)
                by_searching[kind] += is_seen(appearance, searched)
    print(f"{'faces':<14}{'shown':>10}{'glancing':>10}{'searching':>10}")
    for kind in sorted(shown):
        print(f"{kind:<14}{shown[kind]:10}{by_glancing[kind]:10}{by_searching[kind]:10}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if len(sys.argv) > 3 else 200)
