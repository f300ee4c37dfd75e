"""A repack's speed beside the bare embedder's, and what embedding a stored crop does to the scores.

python benchmarks/repack.py SHARED MODELS [PHOTOS]

It takes the first PHOTOS of the labelled photos, 1,500 by default. The new pack is the default one under another name.
"""

import resource
import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from facestream import Site
from facestream.errors import UnreadableError
from facestream.inference.crops import read_crops
from facestream.inference.worker import main_face_of, new_runner
from facestream.matching.fits import default_fit
from facestream.records import Face, Floats, Observation, Slice
from facestream.times import MINUTE, wall_clock
from facestream.vision.models import Recipe, locate_models
from facestream.vision.pack import SHIPPED, load_pack

STRANGERS_RATE = 1e-4
BARE_CROPS = 300


def good_faces(recipe: Recipe, photos: list[Path]) -> dict[Path, Face]:
    faces = {}
    for photo in photos:
        try:
            face, _ = main_face_of(recipe, photo)
        except UnreadableError:
            continue
        if not face.flaw:
            faces[photo] = face
    return faces


def show_scores(recipe: Recipe, faces: dict[Path, Face]) -> None:
    _, space = default_fit(recipe.pack, 256)
    readings = read_crops(recipe, [face.crop for face in faces.values()])
    counted = space.vectors(np.array([face.feature for face in faces.values()]))
    repacked = space.vectors(np.array([reading.feature for reading in readings]))
    people = np.array([photo.parent.name for photo in faces])
    is_same = people[:, None] == people
    is_pair = np.triu(np.ones_like(is_same), 1)

    def describe(one: Floats, other: Floats) -> str:
        scores = one @ other.T
        strangers = np.quantile(scores[is_pair & ~is_same], 1 - STRANGERS_RATE)
        return f"returns score {scores[is_pair & is_same].mean():.3f}; 1 stranger in 10,000 reaches {strangers:.3f}"

    unreadable = sum(not reading.is_readable for reading in readings)
    print(f"{len(faces):,} photos, of which {unreadable} are unreadable as crops")
    print(f"a crop against its own photo: {np.einsum('ij,ij->i', counted, repacked).mean():.3f}")
    print(f"photo against photo: {describe(counted, counted)}")
    print(f"crop against photo:  {describe(repacked, counted)}")
    print(f"crop against crop:   {describe(repacked, repacked)}")


def processor_seconds() -> float:
    """Of this process, and of its workers that have ended."""
    return sum(sum(resource.getrusage(whose)[:2]) for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def bare_rate(recipe: Recipe) -> float:
    """Sightings for a second of processor time. A repack embeds each twice."""
    runner = new_runner(recipe)
    pictures = list(np.random.default_rng(0).integers(0, 256, (2 * BARE_CROPS, 112, 112, 3), np.uint8))
    runner.embed(pictures[:2])
    began = processor_seconds()
    runner.embed(pictures)
    return BARE_CROPS / (processor_seconds() - began)


def show_speed(recipe: Recipe, faces: list[Face], models: Path, folder: Path) -> None:
    shutil.copy(SHIPPED / "sface.npz", folder)
    manifest = folder / "again.toml"
    manifest.write_text((SHIPPED / "sface.toml").read_text().replace('"sface"', '"again"'))
    with Site(folder / "data", models=models) as site, site._opened.client.writer() as writer:
        first = wall_clock() - len(faces) * MINUTE
        for number, face in enumerate(faces):
            start = first + number * MINUTE
            shown = replace(face, start=start, end=start)
            writer.add(Observation(Slice("camera:gate", "gate", start, start + 1), (shown,)))
        writer.end_input()

    bare_before = bare_rate(recipe)
    began = processor_seconds()
    with Site(folder / "data", models=models) as site:
        site.repack(manifest, dry_run=True)
    staged = processor_seconds()
    with Site(folder / "data", models=models) as site:
        switch_began = []
        site.repack(manifest, confirm=lambda preview: not switch_began.append(time.process_time()))
        switching = time.process_time() - switch_began[0]
    print(f"sightings for a second of processor time; the bare embedder: {bare_before:.0f} and {bare_rate(recipe):.0f}")
    print(f"embedding, staging and the preview, with the start of the workers: {len(faces) / (staged - began):.0f}")
    print(f"the switch, new codes and deleting the old features: {len(faces) / switching:,.0f}")


def main() -> None:
    shared, models = map(Path, sys.argv[1:3])
    photos = sorted((shared / "data/faces").glob("*/*"))[: int(sys.argv[3]) if len(sys.argv) > 3 else 1500]
    pack = load_pack()
    recipe = Recipe(pack, locate_models(pack, models), 40)
    faces = good_faces(recipe, photos)
    show_scores(recipe, faces)
    with TemporaryDirectory() as folder:
        show_speed(recipe, list(faces.values()), models, Path(folder))


if __name__ == "__main__":
    main()
