"""Count the real clips in many random orders, and fail unless every order gives the same five people.

python tools/check_orders.py SHARED MODELS [ORDERS]

The clips are watched once. What was seen in them is then given to a fresh writer for each order.
"""

import csv
import random
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from facestream import Site
from facestream.records import Observation
from facestream.times import HOUR, Time
from facestream.writer.writer import Writer

VISITS = [6, 5, 4, 3, 2]


def hour_of(moment: Time) -> int:
    return moment // HOUR % 24


def watch(clips: list[Path], models: Path) -> dict[int, list[Observation]]:
    """Count the clips an hour apart, and return what was seen in each, by its hour."""
    seen = defaultdict(list)
    add = Writer.add

    def noting(writer: Writer, observation: Observation) -> None:
        seen[hour_of(observation.slice.start)].append(observation)
        add(writer, observation)

    with TemporaryDirectory() as data, TemporaryDirectory() as folder:
        for hour, clip in enumerate(clips):
            Path(folder, f"20250303T{hour:02}0000Z.mkv").symlink_to(clip.absolute())
        with Site(data, models=models) as site, patch.object(Writer, "add", noting):
            site.run(folder)
    return seen


def moved(observation: Observation, by: Time) -> Observation:
    slice_ = observation.slice
    faces = tuple(replace(face, start=face.start + by, end=face.end + by) for face in observation.faces)
    return replace(
        observation, slice=replace(slice_, start=slice_.start + by, end=slice_.end + by, previous=None), faces=faces
    )


def is_right(seen: dict[int, list[Observation]], labels: list[str], order: list[int]) -> bool:
    with TemporaryDirectory() as data, Site(data, timezone="UTC") as site:
        with site._opened.client.writer() as writer:
            for hour, clip in enumerate(order):
                for observation in seen[clip]:
                    writer.add(moved(observation, (hour - clip) * HOUR))
            writer.end_input()
        labels_on = defaultdict(set)
        for sighting in site.export():
            labels_on[sighting.person].add(labels[order[sighting.start.hour]])
        visits = [row.visits for row in site.report().people]
    return visits == VISITS and all(len(own) == 1 for own in labels_on.values())


def main(shared: Path, models: Path, orders: int) -> None:
    with (shared / "data/clips-truth.csv").open() as file:
        truth = list(csv.DictReader(file))
    seen = watch([shared / "data/clips" / row["clip"] for row in truth], models)
    labels = [row["person"] for row in truth]
    shuffled = {seed: random.Random(seed).sample(range(len(truth)), len(truth)) for seed in range(orders)}
    wrong = [seed for seed, order in shuffled.items() if not is_right(seen, labels, order)]
    print(f"clips: {orders - len(wrong)} of {orders} orders give {VISITS}")
    if wrong:
        sys.exit(f"outside the limits: the clips in orders {wrong}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 30)
