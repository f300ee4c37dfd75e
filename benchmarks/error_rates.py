"""The figures of docs/accuracy.md that name no other command. Name parts to run only those.

python benchmarks/error_rates.py SHARED MODELS [pairs stream shortlist scene masks fit facenet]
"""

import json
import random
import runpy
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import numpy as np

from facestream import Progress, Site
from facestream.accuracy.curves import Chart
from facestream.accuracy.pairs import judge_pairs, read_pairs
from facestream.accuracy.strangers import CrowdedStore, Strangers, is_stranger
from facestream.accuracy.stream import judge_stream
from facestream.ingest.portraits import photos_in, read_portraits
from facestream.matching.fits import space_of
from facestream.matching.matcher import Matcher

SHARED, MODELS = (Path(argument).absolute() for argument in sys.argv[1:3])
ROOT, FACES = Path(__file__).parents[1], SHARED / "data/faces"
_scratch = TemporaryDirectory()
SCRATCH = Path(_scratch.name)
MASK_COLOUR, LOW_RESOLUTION = (230, 205, 160), 56


@cache
def site(name="default", **settings):
    return Site(SCRATCH / name, models=MODELS, timezone="UTC", **settings)


@cache
def _portraits(folder, pack):
    with Site(SCRATCH / "unused", models=MODELS, pack=pack, create=False) as reader:
        return read_portraits(reader._opened.inference, photos_in(folder), Progress())


def portraits(folder=FACES, pack="sface"):
    return _portraits(folder, pack)


def stream_of(own, faces, strangers=0, seed=1):
    result = judge_stream(own._opened.session, faces, strangers, seed, Progress())
    return f"wrong {result.wrong_person:.2%}, missed {result.missed_return:.2%}, threshold {result.threshold:.3f}"


def pairs(pack="sface"):
    listed = read_pairs(SHARED / "data/pairs.txt", FACES)
    result = judge_pairs(site(pack, pack=pack)._opened.session, listed, portraits(pack=pack))
    print(f"pairs, {pack}: {result.accuracy:.2%}; without PCA {result.accuracy_without_pca:.2%}")


def stream():
    for strangers, seeds in ((0, (1, 2, 3)), (1_000_000, (1,)), (6_000_000, (1,))):
        for seed in seeds:
            print(f"stream, {strangers:,} strangers, seed {seed}:", stream_of(site(), portraits(), strangers, seed))
    curve = judge_stream(site()._opened.session, portraits(), 1_000_000, 1, Progress(), curve=True)
    Chart(ROOT / "docs/error-curve.png").draw_stream(curve)


def shortlist():
    """At each search, every real person so far is also ranked exactly."""
    shortlisted = Matcher.shortlist
    for bits, length in ((512, 24), (256, 64)):
        kept, people = [], set()

        def compared(matcher, feature, from_shards=None, kept=kept, people=people):
            found = shortlisted(matcher, feature, from_shards)
            exact = matcher.gallery.templates_of(people)
            if exact:
                scores = np.array(list(exact.values())) @ matcher.space.vectors(feature)
                best = int(scores.argmax())
                kept.extend([list(exact)[best] in found] if scores[best] >= matcher.threshold() else [])
            # The face being searched for has just founded a person, who is a candidate from the next search on.
            people.update(person for person in matcher.gallery._records if not is_stranger(person))
            return found

        with patch.object(Matcher, "shortlist", compared):
            scores = stream_of(
                site(f"{bits}-{length}", code_bits=bits, shortlist_length=length), portraits(), 6_000_000
            )
        print(f"shortlist, {bits} bits, K = {length}: keeps {np.mean(kept):.2%} of {len(kept):,} matches; {scores}")


def score_scene(folder, name, strangers=0):
    counting = site(name)
    store = counting._opened.session.store
    if strangers:
        fit = counting._opened.pinned.fit
        people = [photo.parent for photo in portraits().good_photos]
        crowd = Strangers(strangers, portraits().features, space_of(store, fit.space), 1, people, fit.calibration)
        store = CrowdedStore(SCRATCH / name, crowd, fit)
        store.put_document("site", "pack", counting._opened.pinned.pack.model_dump(mode="json"))
        with patch("facestream.session.opening.SqliteStore", return_value=store):
            counting = Site(SCRATCH / name, models=MODELS, timezone="UTC")
    counting.run(folder / "video")
    exported = [
        {"person": s.person, "camera": s.camera, "box": s.box, "start": s.start.isoformat(), "end": s.end.isoformat()}
        for s in counting.export()
    ]
    scores = runpy.run_path(str(SHARED / "tools/score.py"))["score"](
        json.loads((folder / "truth.json").read_text()), exported
    )
    taken = {row["person"] for row in exported if is_stranger(row["person"])}
    print(f"{name}: {json.dumps(scores)}; strangers matched: {len(taken) + len(getattr(store, 'relinked', ()))}")
    return counting


def scene():
    score_scene(SHARED / "data/scene", "scene among 1M strangers", 1_000_000)


def masks():
    for photo, face in portraits().faces.items():
        image, (x, y, width, height) = cv2.imread(str(photo)), face.box
        cv2.rectangle(image, (x, y + height // 2), (x + width, y + height), MASK_COLOUR, -1)
        save(SCRATCH / "masked" / photo.relative_to(FACES), image)
    subprocess.run(
        [sys.executable, SHARED / "tools/scene.py", SCRATCH / "masked", SCRATCH / "masked-scene"], check=True
    )
    score_scene(SCRATCH / "masked-scene", "masked scene")
    print("fit on the masked photos:", site("masked scene, fitted").fit(SCRATCH / "masked").after)
    score_scene(SCRATCH / "masked-scene", "masked scene, fitted")


def fit():
    """Half of the people pass a camera four at a time, and the site is fitted. The other half is the test."""
    people = sorted(folder for folder in FACES.iterdir() if folder.is_dir())
    for photo in (photo for folder in people[1::2] for photo in folder.iterdir()):
        save(SCRATCH / "held-out" / photo.relative_to(FACES), degraded(photo))
    passing = sorted(photo for folder in people[::2] for photo in folder.iterdir())
    random.Random(1).shuffle(passing)
    for n in range(len(passing) // 4):
        if len({photo.parent for photo in passing[4 * n : 4 * n + 4]}) == 4:
            moment = datetime(2025, 3, 3, tzinfo=UTC) + timedelta(minutes=n)
            group = np.hstack([degraded(photo)[25:225, 50:200] for photo in passing[4 * n : 4 * n + 4]])
            save(SCRATCH / f"gate/{moment:%Y%m%dT%H%M%SZ}.jpg", group)
    grey = site("grey")
    grey.run(SCRATCH / "gate")
    for when in ("before", "after"):
        for seed in (1, 2, 3):
            print(
                f"grey and small, {when} fit, seed {seed}:", stream_of(grey, portraits(SCRATCH / "held-out"), seed=seed)
            )
        if when == "before":
            print(grey.fit())


def facenet():
    subprocess.run([sys.executable, ROOT / "tools/fetch_test_models.py", "--all"], check=True)
    pairs("facenet")
    print("stream, facenet:", stream_of(site("facenet", pack="facenet"), portraits(pack="facenet")))
    with patch("facestream.accuracy.fit.read_portraits", lambda *_: portraits(pack="facenet")):
        print(site("facenet scene", pack="facenet").fit(FACES).after)
    score_scene(SHARED / "data/scene", "facenet scene")


def degraded(photo):
    small = cv2.resize(
        cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE), (LOW_RESOLUTION,) * 2, interpolation=cv2.INTER_AREA
    )
    return cv2.resize(small, (250, 250), interpolation=cv2.INTER_CUBIC)


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), image)


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    parts = {part.__name__: part for part in (pairs, stream, shortlist, scene, masks, fit, facenet)}
    for chosen in sys.argv[3:] or parts:
        parts[chosen]()
