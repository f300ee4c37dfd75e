"""Five costs that are apt to grow too fast, each at one size and at ten times it.

python benchmarks/growth.py SHARED MODELS [COST...]

The sites are synthetic, on SQLite. Times are this process's processor time, so they leave out the workers' models.
"""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import PIL.Image
from filling import BOX, features_of, space_at
from furnishing import fill_list
from measuring import processor_seconds

from facestream import Site
from facestream.chunks import in_chunks
from facestream.ingest.execution import withdraw_redone
from facestream.ingest.plan import FileResult, Plan, Status
from facestream.records import SLICE_LENGTH, Face, Observation, Recording, Slice
from facestream.sources.capture_time import Basis
from facestream.sources.inspection import Inspection
from facestream.sources.layout import Placement
from facestream.times import DAY, MINUTE, wall_clock

CROP = bytes(5000)
# A run commits twice a second, in which two cores see about so many short files.
FILES_A_COMMIT = 10


@contextmanager
def empty_site() -> Iterator[Site]:
    with TemporaryDirectory() as folder, Site(folder, models=sys.argv[2], timezone="UTC") as site:
        with site._opened.client.counting():
            pass
        yield site


def features(site: Site, people: Sequence[int]) -> np.ndarray:
    return features_of(space_at(site), people, np.random.default_rng(0), noise=0.03)


def clips(number: int) -> list[Recording]:
    """Two minutes apart, as from a camera that records on motion."""
    first = wall_clock() - 10 * DAY
    return [Recording(f"{n:032x}", f"{n}.mp4", "gate", first + 2 * n * MINUTE, SLICE_LENGTH) for n in range(number)]


def count(site: Site, recordings: Sequence[Recording], people: Sequence[int]) -> None:
    """Give the writer one visit in each recording, as `run` would."""
    with site._opened.client.writer() as writer:
        for some in in_chunks(list(zip(recordings, features(site, people), strict=True)), FILES_A_COMMIT):
            for recording, feature in some:
                face = Face(recording.start, recording.start, BOX, BOX, BOX, 0.5, None, feature, CROP)
                writer.begin(recording)
                writer.add(Observation(Slice(recording.source, "gate", recording.start, recording.end), (face,)))
                writer.finish(recording)
            writer.run_housekeeping()
        writer.end_input()


def counting(visits: int) -> float:
    with empty_site() as site:
        return processor_seconds(lambda: count(site, clips(visits), [0] * visits))


def redoing(visits: int) -> float:
    """The person is marked as staff, so the mark must follow them."""
    recordings = clips(visits)
    plan = Plan([])
    for recording in recordings:
        file = Inspection(Path(recording.path), recording.source, recording.start, None, still=False)
        plan.work.append((Placement(file, recording, Basis.START, False), FileResult(file.path, Status.REDONE)))

    def redo() -> None:
        withdraw_redone(site._opened.session, site._opened.client, site._opened.inference, plan)
        count(site, recordings, [0] * visits)

    with empty_site() as site:
        count(site, recordings, [0] * visits)
        site.mark(site.report().people[0].person, "staff")
        return processor_seconds(redo)


def planning(files: int) -> float:
    """A dry run of photos whose names give one and the same time."""
    picture = io.BytesIO()
    PIL.Image.new("RGB", (8, 8)).save(picture, "JPEG")
    with empty_site() as site:
        folder = site.settings.data / "gate"
        folder.mkdir()
        for number in range(files):
            (folder / f"20250303T120000Z-{number}.jpg").write_bytes(picture.getvalue() + number.to_bytes(4))
        site.run(min(folder.iterdir()), dry_run=True)
        return processor_seconds(lambda: site.run(folder, dry_run=True))


def one_person(marks: int) -> float:
    with empty_site() as site:
        count(site, clips(marks + 1), range(marks + 1))
        person, *others = (row.person for row in site.report().people)
        for other in others:
            site.mark(other, "staff", note="A cleaner")
        return processor_seconds(lambda: site.person(person), 25)


def one_listing(listings: int) -> float:
    photos = (min(album.iterdir()) for album in sorted(Path(sys.argv[1], "data/faces").iterdir()))

    def add() -> None:
        photo = next(photos)
        site.watchlists.add("large", photo.parent.name, photo)

    with empty_site() as site:
        fill_list(site, "large", listings)
        add()
        return processor_seconds(add, 9)


class Cost(NamedTuple):
    measure: Callable[[int], float]
    size: int
    of: str
    ideal: int


COSTS = {
    "counting": Cost(counting, 200, "visits of one person", 10),
    "redo": Cost(redoing, 200, "files of one person", 10),
    "planning": Cost(planning, 500, "files that share a timestamp", 10),
    "person": Cost(one_person, 200, "marks of other people", 1),
    "listing": Cost(one_listing, 2000, "listings", 1),
}

if __name__ == "__main__":
    for name in sys.argv[3:] or COSTS:
        cost = COSTS[name]
        small, large = cost.measure(cost.size), cost.measure(10 * cost.size)
        print(
            f"{name}, {cost.size:,} and {10 * cost.size:,} {cost.of}: {1e3 * small:,.1f} and {1e3 * large:,.1f} ms, "
            f"{large / small:.1f} times as much; it should be {cost.ideal}",
            flush=True,
        )
