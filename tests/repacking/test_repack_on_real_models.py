"""Repacking with the real models."""

import json
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import servers
from door_hardware import http_lock
from fetch_test_models import fetch_facenet
from filming import Shell, frames, visits
from manifests import write_facenet_manifest, write_manifest
from serving import eventually

from facestream import Site
from facestream.doors.running import RunningDoors
from facestream.features import FEATURES
from facestream.inference.crops import NO_CROP, read_crops
from facestream.inference.worker import main_face_of
from facestream.records import Frame
from facestream.session.sites import OpenSites
from facestream.settings import load_settings
from facestream.storm.testing import LocalTopology
from facestream.times import wall_clock
from facestream.vision.models import recipe_for
from facestream.vision.pack import load_pack

NOON = datetime(2025, 3, 3, 12, tzinfo=UTC)
PEOPLE = ["s5", "s6", "s10", "s11"]
KILLED_HALF_WAY = """
import signal
from facestream.cli import main, progress
from facestream.repacking import embedding

embedding._CROPS_A_JOB = 4
embedding._CROPS_A_REQUEST = 1
progress.ProgressDisplay.repacking = lambda _, stage, done, total: done > total / 2 > 0 and signal.raise_signal(9)
main.main()
"""


@pytest.fixture(params=["sqlite", pytest.param("hbase", marks=pytest.mark.cluster)])
def place(request, tmp_path):
    """The settings file of an empty site."""
    site = "workers = 1\n"
    if request.param == "hbase":
        servers.empty_site("contract")
        site += 'site = "contract"\n' + Path(servers.CONFIG).read_text()
    (tmp_path / "site.toml").write_text(site)
    return tmp_path / "site.toml"


@pytest.fixture
def facenet(tmp_path):
    return write_facenet_manifest(tmp_path)


def photos_of(portraits, folder, numbers):
    """Each person's photos of these numbers, an hour apart."""
    folder.mkdir()
    for number in numbers:
        for place, who in enumerate(PEOPLE):
            taken = NOON + timedelta(hours=number * len(PEOPLE) + place)
            shutil.copy(portraits / who / f"{who}_{number:04}.png", folder / f"{taken:%Y%m%dT%H%M%SZ}.png")
    return folder


def walk(faces, number):
    """A second of one person, in the hour of that number."""
    shown = frames([(faces["s5"][number], 0, 0, 1)], 1)
    return [(NOON + timedelta(hours=number, seconds=n / 10), frame) for n, frame in enumerate(shown)]


def test_from_facenet_to_sface_with_a_kill_in_the_middle(place, facenet, portraits, tmp_path):
    models = fetch_facenet().parent
    data = tmp_path / "data"
    shell = Shell(data, models, place)
    with Site(data, config=place, models=models, pack=facenet) as site:
        site.run(photos_of(portraits, tmp_path / "before", [1, 2]), camera="gate")
        people = [row.person for row in site.report().people]
        assert visits(site) == [2] * 4
        site.mark(people[0], "staff", note="A cleaner")
        site.watchlists.add("police", "Zhao Lei", person=people[1])
        # FaceNet frames a face by its box, which has to be found again in a crop.
        stored = list(site._opened.session.store.all_sightings())
        crops = [site._opened.session.store.crop(sighting.id) for sighting in stored]
        inference = site._opened.inference
        readings = inference.pool.submit(read_crops, inference.recipe, crops).result()
        assert min(own.feature @ reading.feature for own, reading in zip(stored, readings, strict=True)) > 0.85

    killed = subprocess.run([sys.executable, "-c", KILLED_HALF_WAY, "repack", "sface", *map(str, shell.site)])
    assert killed.returncode == -signal.SIGKILL
    with Site(data, config=place) as site:
        assert {len(sighting.feature) for sighting in site._opened.session.store.all_sightings()} == {512}

    result = json.loads(shell("repack", "sface", "--yes", "--format", "json").stdout)
    assert (result["status"], result["before"]["pack"], result["after"]["pack"]) == ("switched", "facenet", "sface")
    assert (result["sightings"], result["embedded"], result["changes"]["records_doubted"]["count"]) == (8, 4, 0)
    with Site(data, config=place, models=models) as site:
        site.run(photos_of(portraits, tmp_path / "after", [3]), camera="gate")
        assert {row.person: row.visits for row in site.report().people} == dict.fromkeys(people, 3)
        assert (site.person(people[0]).mark.kind, site.alerts()[0].person) == ("staff", people[1])
        assert {len(sighting.feature) for sighting in site._opened.session.store.all_sightings()} == {128}


def test_the_command_shows_the_change_and_asks(site, portraits, models, tmp_path):
    site.run(photos_of(portraits, tmp_path / "photos", [1, 2]))
    shell = Shell(tmp_path / "data", models)
    declined = shell("repack", write_manifest(tmp_path, "swapped", embedder='colours = "BGR"'), typed="n\n", status=1)
    assert "8 sightings of 4 people, and 0 watchlist entries, are ready for swapped." in declined.stdout
    assert "nothing was switched" in declined.stderr
    assert "The repack to swapped is abandoned" in shell("repack", "--abandon").stdout


def test_a_crop_gives_nearly_the_feature_of_its_photo_and_a_damaged_one_none(site, portraits):
    recipe = recipe_for(load_pack(), site.settings)
    face, _ = main_face_of(recipe, portraits / "s5/s5_0001.png")
    (whole, *failed) = read_crops(recipe, [face.crop, None, b"no JPEG", (portraits / "s5/s5_0001.png").read_bytes()])
    assert (whole.is_readable, failed) == (True, [NO_CROP] * 3)
    assert whole.feature @ face.feature > 0.93


def test_a_count_goes_on_through_a_repack_and_takes_up_the_new_pack(site, faces, models, tmp_path, monkeypatch):
    swapped = write_manifest(tmp_path, "swapped", embedder='colours = "BGR"')
    site.add_frames("gate", walk(faces, 0))
    embedded_again = []
    embed_again = site._opened.client._embed_again
    writer = site._opened.client._writer
    writer._embed_again = lambda seen: embedded_again.append(seen.slice.start) or embed_again(seen)

    def repack():
        with Site(tmp_path / "data", models=models, workers=1) as operator:
            operator.repack(swapped)

    def stream():
        yield from walk(faces, 1)
        repacking = threading.Thread(target=repack)
        repacking.start()
        while repacking.is_alive():
            writer.run_housekeeping()
            repacking.join(0.05)
        for number in range(2, 10):
            yield from walk(faces, number)

    site.add_frames("gate", stream())
    assert (visits(site), site._opened.pinned.pack.name) == ([10], "swapped")
    # Only the slices that were handed out before the first had come back.
    assert 0 < len(embedded_again) < 6


def test_a_topology_takes_up_the_new_pack(faces, models, tmp_path, small_topology):
    swapped = write_manifest(tmp_path, "swapped", embedder='colours = "BGR"')
    with LocalTopology(models=models, pack="sface", workers=1, start=NOON + timedelta(days=1)) as local:

        def passes(number):
            for time, frame in walk(faces, number):
                local.send("gate", time, frame)
            local.drain()
            return True

        passes(0)
        local.site.repack(swapped, confirm=lambda preview: passes(1))
        passes(2)
        # Its settings still name the old pack.
        local.restart("embed")
        passes(3)
        assert visits(local.site) == [4]
        inference = local.site._opened.inference
        (*_, last) = local.emitted("embed")
        (reading,) = read_crops(inference.recipe, [last.faces[0].crop])
        assert inference.recipe.pack.name == "swapped"
        assert reading.feature @ last.faces[0].feature > 0.9


def test_a_running_door_loads_the_new_models(site, faces, models, tmp_path):
    site.add_frames("gate", walk(faces, 0))
    with http_lock() as lock:
        door = {"name": "side", "kiosk": True, "allow": {"lists": "staff"}, "liveness": False, "http": lock.settings}
        settings = load_settings(data=tmp_path / "data", models=models, workers=1, doors=[door])
        with (
            closing(OpenSites(settings, wall_clock, FEATURES)) as sites,
            closing(RunningDoors(settings, sites, wall_clock)) as doors,
        ):
            side = doors.door("side")
            eventually(lambda: not side.shared.seeing.problem_of(side.settings))
            site.repack(write_manifest(tmp_path, "swapped", embedder='colours = "BGR"'))
            frame = Frame(0, walk(faces, 1)[5][1])
            model = site._opened.pinned.fit.model
            eventually(lambda: side.shared.seeing.look(side.settings, frame, []).face.model == model)
