"""Judge real clips and simulated photos as a door does. It fails if too few clips are live, or any bare photo is.

    python tools/check_liveness.py SHARED MODELS

SHARED holds data/clips, data/faces and data/liveness. MODELS holds the pack's files.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import closing
from itertools import cycle, product
from pathlib import Path

import numpy as np

from facestream.inference.pool import WorkerPool
from facestream.recognition.liveness.models import LivenessModels, locate_liveness_models
from facestream.recognition.liveness.videos import Judged, judge_video
from facestream.starting import usable_cores
from facestream.times import SECOND
from facestream.vision.models import Recipe, locate_models
from facestream.vision.pack import load_pack

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from prompted import try_leaning_in, try_photo_at_kiosk, try_turning
from spoofing import Attack, try_covered_photo, try_photo

LEAST_LIVE_SHARE = 17 / 20
# A few fingers get through: see docs/liveness.md. Without the test for cover, a third do.
MOST_COVERED_SHARE = 0.2
SMALLEST_FACE = 40
# Ten tries of each photo. A door's attempt lasts 3 s; only some do here, or the check would take twice as long.
TRIES = [
    (Attack.SWUNG, 3),
    (Attack.SWUNG, 1.2),
    (Attack.SWUNG, 1.2),
    (Attack.SHIFTED, 1.2),
    (Attack.SHIFTED, 1.2),
    (Attack.BENT, 3),
    (Attack.BENT, 1.2),
    (Attack.BENT, 1.2),
    (Attack.SCREEN, 3),
    (Attack.SCREEN, 1.2),
]


def check_clips(pool: WorkerPool, recipe: Recipe, models: LivenessModels, folder: Path) -> bool:
    answers = {clip: pool.submit(judge_video, recipe, models, clip) for clip in sorted(folder.iterdir())}
    seconds = []
    for clip, answer in answers.items():
        judged = answer.result()
        if judged.verdict.live:
            seconds.append(judged.after / SECOND)
        else:
            print(f"  {clip.name} is not live: {', '.join(judged.verdict.reasons)}")
    print(f"Real clips: {len(seconds)} of {len(answers)} are live.")
    print("  Seconds of video to the verdict:", *np.sort(seconds).round(2), flush=True)
    return len(seconds) >= LEAST_LIVE_SHARE * len(answers) > 0


def check_photos(pool: WorkerPool, recipe: Recipe, models: LivenessModels, photos: dict[int, Path]) -> bool:
    answers = {
        (photo, kind, seed): pool.submit(try_photo, recipe, models, photo, kind, seed, seconds)
        for number, photo in photos.items()
        for seed, (kind, seconds) in enumerate(TRIES, start=number * len(TRIES))
    }
    return count_live(f"Synthetic attacks with {len(photos)} photos", answers) == 0


def check_covered(pool: WorkerPool, recipe: Recipe, models: LivenessModels, photos: dict[int, Path]) -> bool:
    answers = {
        (photo, kind, seed): pool.submit(try_covered_photo, recipe, models, photo, kind, seed)
        for (seed, photo), kind in zip(photos.items(), cycle(Attack))
    }
    return count_live("Synthetic fingers and pens over a photo", answers) <= MOST_COVERED_SHARE * len(answers)


def check_kiosk(pool: WorkerPool, recipe: Recipe, models: LivenessModels, clips: Path, photos: dict[int, Path]) -> bool:
    """Only the attacks can fail it, since those who follow the prompts are stand-ins."""

    def count_passed(title: str, function: Callable[..., bool], tries: Iterable[tuple[object, ...]]) -> int:
        answers = [pool.submit(function, recipe, models, *own) for own in tries]
        passed = sum(answer.result() for answer in answers)
        print(f"{title}: {passed} of {len(answers)} pass at a kiosk.", flush=True)
        return passed

    count_passed("Real clips, zoomed to lean in", try_leaning_in, product(sorted(clips.iterdir()), range(0, 50, 10)))
    for degrees in (25, 35):
        count_passed(f"Moulded heads that turn by {degrees}°", try_turning, product(photos.values(), [degrees]))
    attacks = ((photo, kind, seed) for (seed, photo), kind in zip(photos.items(), cycle(dict(TRIES))))
    return count_passed("Synthetic attacks", try_photo_at_kiosk, attacks) == 0


def count_live(title: str, answers: dict[tuple[Path, Attack, int], Future[Judged]]) -> int:
    reasons = Counter[str]()
    passed = 0
    for (photo, kind, seed), answer in answers.items():
        verdict = answer.result().verdict
        reasons[" and ".join(verdict.reasons)] += 1
        if verdict.live:
            passed += 1
            print(f"  {photo.name}, {kind} with the seed {seed}, is live", flush=True)
    print(f"{title}: {passed} of {len(answers)} tries are live.")
    for reason, count in reasons.most_common():
        print(f"  {count} {reason}")
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--photos", type=int, default=100, help="how many people's photos to try")
    parser.add_argument("--first", type=int, default=0, help="whom to begin with; those from 1500 on set the limits")
    parser.add_argument("--covered", type=int, default=100, help="how many to try with a finger moved over them")
    parser.add_argument("--kiosk", action="store_true", help="try answers to a kiosk's prompts instead")
    arguments = parser.parse_args()

    data = arguments.shared / "data"
    pack = load_pack()
    recipe = Recipe(pack, locate_models(pack, arguments.models), SMALLEST_FACE)
    models = locate_liveness_models(data / "liveness")
    people = list(enumerate(sorted((data / "faces").iterdir())))[arguments.first :]
    if not people:
        parser.error("there are no photos from --first on")
    photos = [(number, min(person.iterdir())) for number, person in people]
    with closing(WorkerPool(usable_cores())) as pool:
        if arguments.kiosk:
            return 0 if check_kiosk(pool, recipe, models, data / "clips", dict(photos[: arguments.photos])) else 1
        results = [
            check_clips(pool, recipe, models, data / "clips"),
            check_photos(pool, recipe, models, dict(photos[: arguments.photos])),
            check_covered(pool, recipe, models, dict(photos[: arguments.covered])),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
