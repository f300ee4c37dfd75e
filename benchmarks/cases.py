"""The case file's time, what its blur hides, and what a hold costs the count.

python benchmarks/cases.py SHARED MODELS [file] [blur] [hold]
"""

import sys
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from facestream import Site
from facestream.cases.blurring import blur_all_but
from facestream.demo.film import Walk, frames_of, write_video
from facestream.inference.local import LocalModelRunner
from facestream.records import SLICE_LENGTH, Box, Face, Image, Observation, Slice
from facestream.times import HOUR, wall_clock
from facestream.vision.detection import Detection
from facestream.vision.detector import CloseLook, Detector
from facestream.vision.embedder import AlignedFace, Embedder, align

BYSTANDERS = 100
HEIGHTS = (50, 100, 200, 300, 400)
KEPT = Box(50, 50, 80, 100)


def pairs_of_photos(shared: Path) -> list[list[Image]]:
    folders = (sorted(folder.iterdir()) for folder in sorted((shared / "data/faces").iterdir()))
    chosen = [photos[:2] for photos in folders if len(photos) > 1][:BYSTANDERS]
    return [[cv2.imread(str(photo)) for photo in photos] for photos in chosen]


def time_files(shared: Path, models: Path) -> None:
    """One portrait walks past a camera beside another, in a video for each visit."""
    portraits = [cv2.resize(photos[0][50:200, 65:185], (92, 112)) for photos in pairs_of_photos(shared)[:2]]
    walks = [Walk(portrait, lane, 0, 2) for lane, portrait in enumerate(portraits)]
    for visits in (6, 300):
        with TemporaryDirectory() as folder:
            write_video(Path(folder, "walk.mp4"), frames_of(walks, 2))
            Path(folder, "gate").mkdir()
            for number in range(visits):
                start = datetime(2025, 3, 3, tzinfo=UTC) + timedelta(hours=number)
                # The ending makes each a file of its own.
                content = Path(folder, "walk.mp4").read_bytes() + b"\0\0\0\x0cfree" + number.to_bytes(4)
                Path(folder, f"gate/{start:%Y%m%dT%H%M%SZ}.mp4").write_bytes(content)
            with Site(folder, models=models) as site:
                site.run(Path(folder, "gate"))
                person = site.report().people[0].person
            for frames in (True, False):
                with Site(folder, models=models) as site:
                    began = time.perf_counter()
                    made = site.cases.save(person, Path(folder, "case.zip"), frames=frames, overwrite=True)
                cost = f"{time.perf_counter() - began:.2f} s, {len(made.content) / 1e6:.1f} MB"
                print(f"{made.totals.visits} visits, {made.crops} crops, {made.frames} frames: {cost}")


def measure_blur(shared: Path, models: Path) -> None:
    """Match each blurred bystander against another photo of them, knowing exactly where their eyes and mouth were."""
    with Site(models=models, scratch=True) as site:
        recipe = site._opened.inference.recipe
        matcher = site._opened.searcher.matcher()
    runner = LocalModelRunner(recipe)
    detector = Detector(runner)
    embedder = Embedder(runner, recipe.pack.embedder, recipe.models.embedder)

    def central_face(photo: Image) -> Detection:
        found = detector.detect_in_photo(photo, 40)
        rough = min(found, key=lambda face: face.box.distance(Box(80, 70, 90, 110)))
        return detector.look_closely([CloseLook(photo, rough)])[0] or rough

    def vector(image: Image, face: Detection) -> np.ndarray:
        (embedding,) = embedder.embed([AlignedFace(image, face, align(image, face.landmarks))])
        return matcher.space.vectors(embedding.feature)

    matched = Counter[tuple[str, int]]()
    for photo, other_photo in pairs_of_photos(shared):
        face = central_face(photo)
        known = vector(other_photo, central_face(other_photo))
        for height in HEIGHTS:
            scale = height / face.box.height
            scaled = cv2.resize(photo, None, fx=scale, fy=scale)[:1080, :1500]
            frame = np.full((1080, 1920, 3), 110, np.uint8)
            frame[: scaled.shape[0], 400 : 400 + scaled.shape[1]] = scaled
            box = Box(*(round(side * scale) for side in face.box))
            placed = Detection(box._replace(x=box.x + 400), face.landmarks * scale + np.float32([400, 0]), 1)
            versions = {
                "not blurred": frame,
                "detected": blur_all_but(frame, KEPT, [placed.box]),
                "missed": blur_all_but(frame, KEPT, []),
            }
            for name, image in versions.items():
                matched[name, height] += bool(vector(image, placed) @ known >= matcher.calibration.floor)
    for name in ("not blurred", "detected", "missed"):
        print(f"{name}: matched of {BYSTANDERS}, by height:", {height: matched[name, height] for height in HEIGHTS})


def time_commits() -> None:
    """Synthetic: the commit of one more sighting of somebody who has many, with a crop of 5 kB."""
    box = Box(0, 0, 80, 100)
    feature = np.full(128, 128**-0.5, np.float32)
    for earlier in (50, 2000):
        for is_held in (False, True):
            with Site(scratch=True) as site:
                starts = (wall_clock() - (earlier + 50 - number) * HOUR for number in range(earlier + 50))
                faces = [Face(start, start, box, box, box, 0.5, None, feature, bytes(5000)) for start in starts]
                slices = [
                    Observation(Slice("camera:a", "a", own.start, own.start + SLICE_LENGTH), (own,)) for own in faces
                ]
                with site._opened.client.writer() as writer:
                    for observation in slices[:earlier]:
                        writer.add(observation)
                    writer.end_input()
                if is_held:
                    site.mark(site.report().people[0].person, "confirmed", until=datetime.now(UTC) + timedelta(days=9))
                seconds = []
                with site._opened.client.writer() as writer:
                    for observation in slices[earlier:]:
                        writer.add(observation)
                        began = time.perf_counter()
                        writer.commit()
                        seconds.append(time.perf_counter() - began)
            print(f"{earlier} sightings, {'held' if is_held else 'not held'}: {1000 * median(seconds):.1f} ms a commit")


if __name__ == "__main__":
    shared, models = map(Path, sys.argv[1:3])
    parts = sys.argv[3:] or ["file", "blur", "hold"]
    if "file" in parts:
        time_files(shared, models)
    if "blur" in parts:
        measure_blur(shared, models)
    if "hold" in parts:
        time_commits()
