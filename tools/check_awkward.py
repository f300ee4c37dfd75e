"""Count strangers under turned and spoiled cameras, and a person beside their reflection. Fail if anybody gathers.

    python tools/check_awkward.py SHARED MODELS [--all]

SHARED holds data/ and tools/. --all adds more turns and ways of spoiling a picture, on other people.
"""

import runpy
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from facestream import Site
from facestream.training import spoiling as spoil

NOISE = np.random.default_rng(0)
MOST_VISITS = 2
FEWEST_COUNTED = 110
MUST_BE_COUNTED = ("upside-down", "sideways", "sideways the other way")
MUST_BE_NAMED = (*MUST_BE_COUNTED, "tilted")
SPOILED = {
    "sideways the other way": partial(np.rot90, k=3),
    "negative": lambda frame: 255 - frame,
    "grey negative": lambda frame: 255 - spoil.grey(frame),
    "blurred": partial(spoil.blurred, 4.5),
    "blurred and noisy": lambda frame: spoil.noisy(NOISE, 8, spoil.blurred(5, frame)),
    "smeared across": partial(spoil.smeared, 17, 0),
    "smeared aslant": partial(spoil.smeared, 27, 60),
    "noisy": partial(spoil.noisy, NOISE, 40),
    "pixelated": partial(spoil.pixelated, 7),
    "dark": lambda frame: spoil.noisy(NOISE, 2, spoil.exposed(0.08, 0, frame)),
    "washed out": partial(spoil.exposed, 0.15, 210),
    "compressed": partial(spoil.compressed, 5),
    "colours swapped": lambda frame: frame[..., [1, 2, 0]],
    "squashed": partial(spoil.stretched, 1, 0.55),
}


def misses_of(folder: Path, models: Path) -> list[str]:
    with TemporaryDirectory() as data, Site(data, models=models, timezone="UTC", workers=1) as site:
        site.run(folder)
        visits = [row.visits for row in site.report().people]
        turns = [fault.rotate for camera in site.cameras.health() for fault in camera.faults if fault.cause == "turned"]
    name = folder.name
    print(f"{name}: {len(visits)} people, at most {max(visits, default=0)} visits, advised to rotate by {turns}")
    if name == "reflected":
        return [] if visits == [6] else ["reflected is not one person with six visits"]
    if name == "two-tracks":
        return [] if visits == [1, 1] else ["two-tracks is not two people with a visit each"]
    failures = {
        f"strangers gather on a record in {name}": max(visits, default=0) > MOST_VISITS,
        f"too few are counted in {name}": name in MUST_BE_COUNTED and len(visits) < FEWEST_COUNTED,
        f"the camera of {name} is not named as turned": name in MUST_BE_NAMED and not turns,
    }
    return [failure for failure, is_so in failures.items() if is_so]


def write_more(awkward: dict[str, Callable], photos: Path, out: Path) -> None:
    people = sorted(folder for folder in photos.iterdir() if folder.is_dir())[-awkward["STRANGERS"] :]
    strangers = [awkward["hall"](awkward["head"](min(folder.glob("*.jpg")))) for folder in people]
    tilts = {f"tilted by {degrees}": awkward["tilted"](degrees) for degrees in (30, -30, 45, -45, 60, -60, 135, -135)}
    for name, change in (tilts | SPOILED).items():
        awkward["save"](out / name, map(change, strangers))


def main(shared: Path, models: Path, *, everything: bool) -> None:
    awkward = runpy.run_path(str(shared / "tools/awkward.py"))
    with TemporaryDirectory() as out:
        awkward["main"](shared / "data/faces", Path(out))
        if everything:
            write_more(awkward, shared / "data/faces", Path(out))
        folders = sorted(Path(out).iterdir())
        misses = [miss for folder in folders for miss in misses_of(folder, models)]
    sys.exit("\n".join(misses) or None)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]), everything="--all" in sys.argv[3:])
