"""What users stored with the release opens whole, and what their programs call stays as it is."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import cv2
import pytest
import servers
import typer.main
from crashing import Crash
from fetch_test_models import CACHE
from filming import HALL_VISITS, visits
from released_store import PASSWORD
from remains import INDEXES, stored_kinds
from serving import Served, read
from synthetic import Bench
from transcoding import transcode

from facestream import FacestreamError, Site
from facestream.cli.main import make_app
from facestream.documents.draft import BY_OWNER, saved_declarations
from facestream.matching.fits import default_fit
from facestream.records import Box
from facestream.store.hbase.tables import Tables
from facestream.store.sqlite.database import Database
from facestream.store.sqlite.locks import try_lock
from facestream.times import wall_clock
from facestream.vision.pack import load_pack

RELEASED = CACHE / "released"
SCRIPT = Path(__file__).parents[1] / "tools/released_store.py"
SNAPSHOTS = Path(__file__).with_name("snapshots")


def python(*arguments, released, status=0, typed=None):
    if not RELEASED.exists():
        pytest.skip("this needs the release, which 'make .cache/released' installs")
    environment = os.environ | ({"PYTHONPATH": str(RELEASED)} if released else {})
    done = subprocess.run([sys.executable, *arguments], env=environment, input=typed, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def test_the_release_is_what_these_tests_compare_with():
    assert python("-c", "import facestream; print(facestream.__file__)", released=True).startswith(str(RELEASED))


def as_far_as(then, now):
    """`now` without the fields that have been added since `then`."""
    if isinstance(then, dict):
        return {field: as_far_as(then[field], now[field]) for field in then}
    if isinstance(then, list) and len(then) == len(now):
        return [as_far_as(*pair) for pair in zip(then, now, strict=True)]
    return now


def open_but_crash(writes):
    """Open the site, and crash before any write after so many. Returns whether it got through."""
    allowed = count()

    def counted(write):
        def crashing(*arguments):
            if next(allowed) >= writes:
                raise Crash
            return write(*arguments)

        return crashing

    with pytest.MonkeyPatch.context() as patch, suppress(Crash):
        patch.setattr(Database, "transaction", counted(Database.transaction))
        patch.setattr(Tables, "write", counted(Tables.write))
        Site(create=False).close()
        return True
    return False


@pytest.fixture
def courier(tmp_path, faces):
    photo = tmp_path / "courier.png"
    cv2.imwrite(str(photo), cv2.copyMakeBorder(faces["s5"][9], 40, 40, 50, 50, cv2.BORDER_REPLICATE))
    return photo


@pytest.mark.parametrize("backend", ["sqlite", pytest.param("hbase", marks=pytest.mark.cluster)])
def test_a_store_that_the_release_wrote_opens_whole_however_often_its_upgrade_is_cut_off(
    tmp_path, models, hall, courier, monkeypatch, backend
):
    monkeypatch.setenv("FACESTREAM_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("FACESTREAM_MODELS", str(models))
    if backend == "hbase":
        monkeypatch.setenv("FACESTREAM_CONFIG", servers.CONFIG)
        monkeypatch.setenv("FACESTREAM_SITE", "released")
    python(SCRIPT, "write", hall, courier, released=True)
    then = json.loads(python(SCRIPT, "describe", released=True))

    attempts = next(attempt for attempt in count() if open_but_crash(attempt * (1 if backend == "sqlite" else 4)))
    now = json.loads(python(SCRIPT, "describe", released=False))
    logged = then.pop("audit")
    assert as_far_as(logged, now.pop("audit")[-len(logged) :]) == logged
    assert attempts > 15
    assert all(then.values())
    assert as_far_as(then, now) == then
    assert "upgrade facestream" in python("-m", "facestream", "report", released=True, status=1)

    with Site() as site:
        assert {file.status for file in site.run(hall).files} == {"already counted"}
        (match,) = site.search(courier).matches
        assert match.record.mark.note == match.record.mark_history[0].values["note"] == "Held for case 17. 证据"
        assert site._opened.pinned.fit.calibration == default_fit(load_pack(), 512)[0].calibration
        store = site._opened.session.store
        assert stored_kinds(store) - INDEXES <= saved_declarations(store).keys()
        coded = [id_ for batch in store.codes(site._opened.pinned.fit.space) for id_ in batch.sightings]
        assert sorted(coded) == sorted(sighting.id for sighting in store.all_sightings() if sighting.indexed) != []
        assert not any(commit.documents or commit.links for commit in store.commits_after(0))
        with Served(site) as served:
            assert served.client().post("/login", data={"name": "admin", "password": PASSWORD}).status_code == 303
            events = read(served.api("viewer"), "/api/events", after="1-0")["events"]
            assert {event["type"] for event in events} == {"sighting", "alert", "reviewed", "corrected", "erased"}
        site.undo(site.report().people[1].person)
        site.erase(match.person)
        site.run(hall, redo=True)
        assert (visits(site), site.search(courier).matches) == ([1, 1, 1], [])

        # The indexes that the upgrade made lead to all that is somebody's.
        for row in site.report().people:
            site.erase(row.person)
        site.watchlists.delete("couriers")
        declarations = saved_declarations(store)
        assert [kind for kind in stored_kinds(store) - INDEXES if declarations[kind].is_the_writers] == []
        assert store.documents(BY_OWNER) == {}
        if backend == "hbase":
            assert list(servers.hbase_table("released", "IndexTable").scan()) == []


def test_requests_that_the_release_left_are_served_and_its_running_count_is_not_upgraded_under(
    tmp_path, models, hall, courier, monkeypatch
):
    monkeypatch.setenv("FACESTREAM_DATA", str(tmp_path))
    monkeypatch.setenv("FACESTREAM_MODELS", str(models))
    monkeypatch.setattr("facestream.session.upgrading._PATIENCE_SECONDS", 0)
    python(SCRIPT, "write", hall, courier, released=True)
    erased, staff, _ = (
        row["person"] for row in json.loads(python(SCRIPT, "describe", released=True))["report"]["people"]
    )
    mark = {"person": staff, "mark": {"kind": "staff", "by": "wei", "at": 1, "until": None}, "note": "Cleaner"}
    with closing(sqlite3.connect(tmp_path / "default/records.sqlite")) as database, database:
        for key, (action, subject) in enumerate((("erase", erased), ("mark", mark))):
            body = json.dumps({"action": action, "subject": subject})
            database.execute("INSERT INTO documents VALUES ('request', ?, ?)", (str(key), body))

    with try_lock(tmp_path / "default/writer.lock"), pytest.raises(FacestreamError, match="Stop that first"):
        Site()
    with Site() as site:
        assert (visits(site), site.person(staff).mark.note) == ([2, 1], "Cleaner")
        assert [note.by for note in site.person(staff).notes] == ["wei"]


def test_a_token_that_the_release_made_keeps_its_role_through_a_promotion(tmp_path, monkeypatch):
    monkeypatch.setenv("FACESTREAM_DATA", str(tmp_path))
    user = ("-m", "facestream", "user")
    python(*user, "add", "wei", "--role", "officer", released=True, typed=PASSWORD)
    token = python(*user, "token", "wei", released=True).strip()
    python(*user, "role", "wei", "admin", released=False)
    with Site() as site, Served(site) as served:
        client = served.client(headers={"Authorization": f"Bearer {token}"})
        assert read(client, "/api/site")["account"]["role"] == "officer"


def exports_then_and_now(tmp_path, models, videos):
    exports = []
    for released in (True, False):
        site = ["--data", tmp_path / str(released), "--models", models]
        python("-m", "facestream", "run", videos, *site, released=released)
        exports.append(python("-m", "facestream", "export", *site, released=released))
    assert len(exports[0].splitlines()) >= sum(HALL_VISITS)
    return exports


def test_a_count_exports_what_the_release_does_from_the_same_pixels(tmp_path, models, hall):
    """With colour at full size, the detector is shown a converted frame, as the release's always was."""
    for video in hall.glob("*/*.mp4"):
        copy = tmp_path / "videos" / video.relative_to(hall)
        transcode(video, copy, options={"preset": "ultrafast"}, pix_fmt="yuv444p")
    then, now = exports_then_and_now(tmp_path, models, tmp_path / "videos")
    assert now == then


def test_a_count_from_the_decoders_planes_differs_from_the_release_only_by_pixels_of_its_boxes(tmp_path, models, hall):
    then, now = (map(json.loads, export.splitlines()) for export in exports_then_and_now(tmp_path, models, hall))
    people = set()
    for earlier, later in zip(then, now, strict=True):
        assert Box(*later["box"]).distance(Box(*earlier["box"])) < 0.15
        # A sighting's id is a digest of its boxes, and a person's of their first sighting's id.
        assert later | {field: earlier[field] for field in ("id", "person", "box")} == earlier
        people.add((earlier["person"], later["person"]))
    # Each person then is one person now.
    assert len(people) == len({old for old, _ in people}) == len({new for _, new in people}) == len(HALL_VISITS)


def assert_as_in_snapshot(name, value):
    """After a change that is meant, run the test with UPDATE_SNAPSHOTS=1, and read the difference."""
    path = SNAPSHOTS / name
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n")
    assert value == json.loads(path.read_text())


def help_of(command, name):
    """What --help shows, without the layout, which changes with the libraries."""
    lines = [f"{' '.join(own.opts)}: {own.metavar or ''} {own.help or ''}".strip() for own in command.params]
    shown = {name: [command.help, *lines]}
    for inner, own in getattr(command, "commands", {}).items():
        shown |= help_of(own, f"{name} {inner}")
    return shown


def test_the_commands_and_their_options():
    assert_as_in_snapshot("help.json", help_of(typer.main.get_command(make_app()), "facestream"))


def test_the_api(served):
    assert_as_in_snapshot("openapi.json", read(served.api("viewer"), "/openapi.json"))


HISTORIES_AND_ORIGINS = """
import json, sys
from facestream import Site

with Site() as site:
    site.run(sys.argv[1])
    courier, regular, _ = (row.person for row in site.report().people)
    site.watchlists.add("couriers", "Regular", person=regular)
    split_off = site.split(regular, site.person(regular).visits[0].id).other
    site.split(courier, site.person(courier).visits[0].id)
    site.undo(courier)
    print(json.dumps([courier, split_off, site.person(courier).corrections[0].other]))
"""


def test_an_upgrade_gives_a_listings_photo_to_whoever_its_sighting_was_split_to(tmp_path, models, hall, monkeypatch):
    monkeypatch.setenv("FACESTREAM_DATA", str(tmp_path))
    monkeypatch.setenv("FACESTREAM_MODELS", str(models))
    courier, split_off, rejoined = json.loads(python("-c", HISTORIES_AND_ORIGINS, hall, released=True))
    with Bench(tmp_path, now=wall_clock()) as bench:
        assert bench.person(courier).corrections[0].other == rejoined
        bench.wait(16)
        bench.sweep()
        assert (bench.visits(), bench.erase(split_off)) == ([], 0)
        assert len(bench.watchlists.entries("couriers")[0].photos) == 2
