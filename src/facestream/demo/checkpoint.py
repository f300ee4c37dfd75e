"""The demo: plan who passes when, film it, count it, and compare."""

import shutil
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from typing import Any

import platformdirs

from facestream.demo.faces import load_faces
from facestream.demo.film import LANE_WIDTH, LANES, Walk, frames_of, write_video
from facestream.errors import FacestreamError, UsageError
from facestream.ingest.plan import Progress
from facestream.records import Image
from facestream.reports.report import Report
from facestream.settings import Settings, load_settings
from facestream.site import Site
from facestream.vision.models import locate_models
from facestream.vision.pack import load_pack

# The subjects whose ten photos are all intact, and how often each passes.
_SUBJECTS = (5, 6, 10, 11, 12, 16, 18, 22, 26, 27, 34, 35, 40)
_VISITS = {f"s{n}": visits for n, visits in zip(_SUBJECTS, (8, 6, 5, 4, 3, 3, 2, 2, 1, 1, 1, 1, 1), strict=True)}
_WAY_IN = "way-in"
_WAY_OUT = "way-out"
_CAMERAS = [{"name": _WAY_IN, "direction": "in"}, {"name": _WAY_OUT, "direction": "out"}]
# Each recording's camera, days before today, and time. They end yesterday, so that there is a morning list.
_RECORDINGS = (
    (_WAY_IN, 11, time(8, 30)),
    (_WAY_OUT, 9, time(17, 5)),
    (_WAY_IN, 6, time(8, 12)),
    (_WAY_IN, 6, time(14, 47)),
    (_WAY_OUT, 4, time(10, 20)),
    (_WAY_IN, 1, time(8, 41)),
    (_WAY_OUT, 1, time(10, 58)),
    (_WAY_IN, 1, time(14, 26)),
    (_WAY_OUT, 1, time(17, 33)),
    (_WAY_IN, 1, time(20, 9)),
)
_WALK_SECONDS = 4
_STAGGER_SECONDS = 0.6


@dataclass(frozen=True)
class Traveller:
    """One filmed traveller's true and counted visits. `person` holds most of their sightings; None if unseen."""

    traveller: str
    true_visits: int
    counted_visits: int
    person: str | None


@dataclass(frozen=True)
class DemoResult:
    report: Report
    travellers: list[Traveller]
    settings: Settings


def demo_folder() -> Path:
    """The cache folder for the demo's faces and videos, and for its store unless another is given."""
    return platformdirs.user_cache_path("facestream") / "demo"


def open_demo(data: Path | None, models: Path | None, config: Path | None, web: dict[str, Any] | None) -> Site:
    """Open the site that the demo counts into: the one that the user chose, or else the demo's own.

    Raises ModelsMissingError without the models, and UsageError if the site holds sightings that are not the demo's.
    """
    settings = load_settings(config, data=data, models=models)
    locate_models(load_pack(), settings.models)
    folder = settings.data if settings.given("data") else demo_folder() / "data"
    site = Site(folder, models=models, config=config, web=web, cameras=_CAMERAS)
    if any(not (seen.file and Path(seen.file).is_relative_to(_videos())) for seen in site.export()):
        site.close()
        raise UsageError(f"{site.settings.data} holds real counts; give the demo a folder of its own with --data")
    return site


def _videos() -> Path:
    return demo_folder() / "video"


def run_demo(site: Site, say: Callable[[str], None], progress: Progress) -> DemoResult:
    """Film the checkpoint, count it afresh into `site`, and set each traveller's count beside the truth."""
    say(f"Filming {len(_VISITS)} travellers on {sum(_VISITS.values())} visits, a different photo for each visit.")
    lanes = _film(load_faces(demo_folder()), _videos(), datetime.now(site.settings.timezone))
    failed = site.run(lanes, redo=True, progress=progress).failed
    if failed:
        raise FacestreamError(f"cannot count {failed[0].path}: {failed[0].note}")
    report = site.report()
    people: dict[str, Counter[str]] = {traveller: Counter() for traveller in _VISITS}
    for sighting in site.export():
        # Who it really was is known from the file and the lane.
        lane = (sighting.box.x + sighting.box.width // 2) // LANE_WIDTH
        traveller = lanes[Path(sighting.file or "")][lane]
        people[traveller][sighting.person] += 1

    counted = {row.person: row.visits for row in report.people}
    travellers = []
    for traveller, visits in _VISITS.items():
        most_seen = people[traveller].most_common(1)
        person = most_seen[0][0] if most_seen else None
        travellers.append(Traveller(traveller, visits, counted.get(person or "", 0), person))
    return DemoResult(report, travellers, site.settings)


def _film(faces: dict[str, list[Image]], videos: Path, now: datetime) -> dict[Path, list[str]]:
    """Deal the visits round the recordings. Returns each recording's travellers, lane by lane."""
    visits = [(traveller, photo) for traveller, count in _VISITS.items() for photo in faces[traveller][:count]]
    lanes = {}
    # Those of an earlier day would pile up.
    shutil.rmtree(videos, ignore_errors=True)
    for number, (camera, days_ago, at) in enumerate(_RECORDINGS):
        passing = visits[number :: len(_RECORDINGS)]
        # Turned round, so that a traveller does not always take the same lane.
        passing = passing[number % LANES :] + passing[: number % LANES]
        walks = [
            Walk(photo, lane, lane * _STAGGER_SECONDS, lane * _STAGGER_SECONDS + _WALK_SECONDS)
            for lane, (_, photo) in enumerate(passing)
        ]
        start = datetime.combine(now.date() - timedelta(days=days_ago), at, now.tzinfo).astimezone(UTC)
        path = videos / camera / f"{start:%Y%m%dT%H%M%SZ}.mp4"
        write_video(path, frames_of(walks, walks[-1].end + 0.5))
        lanes[path] = [traveller for traveller, _ in passing]
    return lanes
