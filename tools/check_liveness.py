"""Judge real clips and simulated photos as a door does. It fails if too few clips are live, or any photo is.

    python tools/check_liveness.py SHARED MODELS

SHARED holds data/clips, data/faces and data/liveness. MODELS holds the pack's files.
"""

import argparse
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np

from facestream.inference.pool import WorkerPool
from facestream.recognition.liveness.models import LivenessModels, locate_liveness_models
from facestream.recognition.liveness.videos import judge_video
from facestream.starting import usable_cores
from facestream.times import SECOND
from facestream.vision.models import Recipe, locate_models
from facestream.vision.pack import load_pack

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from spoofing import Attack, try_covered_photo, try_photo

LEAST_LIVE_SHARE = 17 / 20
SMALLEST_FACE = 40
_FIRST_COVERED = 1600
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
    reasons = Counter[str]()
    passed = 0
    for (photo, kind, seed), answer in answers.items():
        verdict = answer.result().verdict
        reasons[" and ".join(verdict.reasons)] += 1
        if verdict.live:
            passed += 1
            print(f"  {photo.name}, {kind} with the seed {seed}, is live", flush=True)
    print(f"Synthetic attacks: {passed} of {len(answers)} tries with {len(photos)} photos are live.")
    for reason, count in reasons.most_common():
        print(f"  {count} {reason}")
    return passed == 0 and len(answers) > 0


def tell_of_covered(pool: WorkerPool, recipe: Recipe, models: LivenessModels, photos: list[Path]) -> None:
    """This attack is known to pass, so it is measured and fails nothing."""
    answers = [pool.submit(try_covered_photo, recipe, models, photo, seed) for seed, photo in enumerate(photos)]
    passed = sum(answer.result().verdict.live for answer in answers)
    print(f"Synthetic fingers and pens over a photo: {passed} of {len(answers)} are live.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--photos", type=int, default=100, help="how many people's photos to try")
    parser.add_argument("--first", type=int, default=0, help="whom to begin with; those from 1500 on set the limits")
    parser.add_argument("--covered", type=int, default=0, help="try only so many photos, with a finger over each")
    arguments = parser.parse_args()

    data = arguments.shared / "data"
    pack = load_pack()
    recipe = Recipe(pack, locate_models(pack, arguments.models), SMALLEST_FACE)
    models = locate_liveness_models(data / "liveness")
    people = list(enumerate(sorted((data / "faces").iterdir())))[arguments.first :][: arguments.photos]
    photos = {number: min(person.iterdir()) for number, person in people}
    with closing(WorkerPool(usable_cores())) as pool:
        if arguments.covered:
            unused = sorted((data / "faces").glob("*/*_0001.jpg"))[_FIRST_COVERED:]
            tell_of_covered(pool, recipe, models, unused[: arguments.covered])
            return 0
        results = [check_clips(pool, recipe, models, data / "clips"), check_photos(pool, recipe, models, photos)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
