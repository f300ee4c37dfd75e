"""Every way of counting, at the quotas of cameras and of storage."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import repeat

import numpy as np
import pytest
import servers
from filming import film
from mjpeg_camera import MjpegCamera, part
from running import walking
from serving import Served, eventually
from synthetic import Bench, face, seen

from facestream import FacestreamError, Progress, Site
from facestream.cameras.states import camera_health
from facestream.quotas import QuotaError
from facestream.sources.jpeg import as_jpeg
from facestream.storm import Frame, Frames, Label, Spout, counting_topology
from facestream.storm.cluster_host import ClusterHost
from facestream.storm.stock.intake import Intake
from facestream.storm.testing import LocalTopology
from facestream.times import MINUTE

NOON = datetime(2025, 3, 3, 12, tzinfo=UTC)
EMPTY = np.full((120, 160, 3), 128, np.uint8)


@pytest.fixture(scope="module")
def footage(tmp_path_factory, faces):
    """One walk past each of two cameras."""
    folder = tmp_path_factory.mktemp("footage")
    for camera, who, hour in (("a", "s5", 12), ("b", "s6", 13)):
        film(folder / camera / f"20250303T{hour}0000Z.mp4", [(faces[who][0], 0, 0, 1.5)])
    return folder


@pytest.fixture
def operator(site):
    """Another process's handle on the site."""
    with Site(site.settings.data) as other:
        yield other


class Notices(Progress):
    def __init__(self):
        self.said = []
        self.files = []

    def notice(self, message):
        self.said.append(message)

    def counted(self, files):
        self.files += [(file.camera, str(file.status)) for file in files]


@contextmanager
def running(site, *sources, **options):
    notices = Notices()
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(site.run, *sources, progress=notices, **options)
        try:
            yield notices
        finally:
            site.stop()
        notices.result = run.result()


def states(site):
    return {own.name: (str(own.state), own.problem_code) for own in camera_health(site._opened.session)}


def test_files_over_a_quota_are_named_and_a_later_run_takes_them(site, footage):
    site.set_quotas(cameras=1)
    (failed,) = site.run(footage).failed
    assert failed.note == "the site is at its quota of 1 camera, so b is not counted"
    with pytest.raises(FacestreamError, match="so c is not counted"):
        site.add_frames("c", [(NOON, EMPTY)])

    site.set_quotas(cameras=None, storage=1)
    assert "storage quota" in site.run(footage).failed[0].note
    # Counting afresh must not withdraw what it then cannot count.
    assert len(site.run(footage, redo=True).failed) == 2
    assert [sighting.camera for sighting in site.export()] == ["a"]
    (finding,) = (own for own in site.doctor().problems if own.topic == "quotas")
    assert "no footage is counted" in finding.text

    site.set_quotas(storage=None)
    assert [str(file.status) for file in site.run(footage).files] == ["already counted", "new"]
    assert [sighting.camera for sighting in site.export()] == ["a", "b"]


def test_a_dry_run_names_the_same_files_and_takes_no_place(site, footage):
    site.set_quotas(cameras=1)
    (failed,) = site.run(footage, dry_run=True).failed
    assert failed.note == "the site is at its quota of 1 camera, so b is not counted"
    assert site.usage().cameras == 0


@pytest.mark.parametrize("way", ["files", "frames"])
def test_a_count_is_not_refused_for_room_that_only_expired_footage_takes(tmp_path, models, footage, way):
    with Bench(tmp_path, models=models, workers=1) as bench:
        bench.feed(*(seen(face(who, bench.now - who * MINUTE)) for who in range(40, 0, -1)))
        bench.set_quotas(storage=bench.usage().storage - 20 * len(face(0, 0).crop))
        for _ in range(15):
            bench.wait(1)
            with pytest.raises(QuotaError):
                bench.add_frames("a", [])
        bench.wait(1)
        if way == "files":
            assert bench.run(footage / "a").failed == []
        else:
            bench.add_frames("a", [(NOON, EMPTY)])
        assert bench.usage().camera_names == ["a"]


@pytest.mark.parametrize("is_redone", [False, True])
def test_a_file_stops_where_the_storage_fills_unless_it_is_being_counted_afresh(site, operator, hall, is_redone):
    clip = min(hall.glob("*/*"))

    class Filling(Progress):
        def planned(self, files):
            operator.set_quotas(storage=1)

    if is_redone:
        site.run(clip)
    (file,) = site.run(clip, redo=is_redone, progress=Filling()).files
    assert str(file.status) == ("redone" if is_redone else "failed")
    site.set_quotas(storage=None)
    assert str(site.run(clip).files[0].status) == ("already counted" if is_redone else "new")
    assert [row.visits for row in site.report().people] == [1]


def test_frames_stop_where_the_storage_fills_and_go_on_from_there(site, operator):
    def frames(fills_at=None):
        for second in range(0, 40, 2):
            if second == fills_at:
                operator.set_quotas(storage=1)
            yield NOON + timedelta(seconds=second), EMPTY

    with pytest.raises(FacestreamError, match="storage quota"):
        site.add_frames("a", frames(fills_at=30))
    _, reached = site._opened.session.store.receipts("camera:a").spans[-1]
    assert 0 < reached / 1e6 - NOON.timestamp() <= 30
    site.set_quotas(storage=None)
    site.add_frames("a", frames())
    _, reached = site._opened.session.store.receipts("camera:a").spans[-1]
    assert reached / 1e6 - NOON.timestamp() > 38


def test_live_cameras_and_a_watched_folder_say_why_they_wait_and_resume_by_themselves(
    tmp_path, models, footage, monkeypatch
):
    monkeypatch.setattr("facestream.sources.watching._SETTLING_SECONDS", 0)
    shutil.copytree(footage / "a", tmp_path / "inbox/a")
    with (
        MjpegCamera(repeat(part(as_jpeg(EMPTY)))) as camera,
        Site(tmp_path / "data", models=models, workers=1) as site,
        Site(tmp_path / "data") as operator,
    ):
        site.set_quotas(storage=1)
        with running(site, [camera.address(), tmp_path / "inbox"], watch=True) as notices:
            (name,) = eventually(lambda: [n for n, state in states(operator).items() if state[1] == "storage_quota"])
            eventually(lambda: ("a", "failed") in notices.files)
            assert not operator._opened.session.store.receipts(f"camera:{name}")
            operator.set_quotas(storage=None)
            eventually(lambda: ("a", "new") in notices.files)
            eventually(lambda: operator._opened.session.store.receipts(f"camera:{name}"))
        assert any(said.startswith(f"{name}'s frames are shed: the site is at its storage") for said in notices.said)
        assert f"{name} is counted again" in notices.said
        assert notices.result.frames[name][1] > 0
        assert notices.result.failed == []
        outages = [*site.cameras.outages("yesterday"), *site.cameras.outages("today")]
        assert (name, "over quota") in [(outage.camera, outage.cause) for outage in outages]


def test_the_topology_sets_a_camera_aside_and_leaves_frames_in_the_topic(models, faces):
    def send(camera, who, hours):
        for _, jpeg, headers in walking(camera, faces[who][0], NOON + timedelta(hours=hours), seconds=1):
            local.send(camera, dict(headers)["time"].decode(), jpeg)

    with LocalTopology(models=models) as local:
        local.site.set_quotas(cameras=1)
        send("a", "s5", 0)
        local.drain()
        local.send("b", NOON, EMPTY)
        local.drain()
        assert local.dead_letters == ["the site is at its quota of 1 camera, so b is not counted"]
        assert states(local.site)["b"] == ("down", "camera_quota")
        assert [str(fault.cause) for fault in local.site.cameras.health()[1].faults] == ["over quota"]

        local.site.set_quotas(storage=1)
        send("a", "s6", 1)
        local.advance(10)
        (row,) = local.site.report().people
        local.site.mark(row.person, "staff")
        local.site.set_quotas(storage=None)
        local.drain()
        assert len({sighting.person for sighting in local.site.export()}) == 2
        assert len(local.dead_letters) == 1


def test_the_writer_keeps_a_spout_of_ones_own_to_the_quotas(models):
    class Own(Spout):
        outputs = (Frames,)

        def initialize(self, storm_conf, context):
            self.waiting = ["a", "b"]

        def next_tuple(self):
            if self.waiting:
                camera = self.waiting.pop(0)
                label = Label(f"camera:{camera}", camera, self.clock() - 1, self.clock(), None, None, still=False)
                self.emit(Frames(camera, label, [Frame(label.start, as_jpeg(EMPTY), 0, 0)]), tup_id=camera)

        def fail(self, camera):
            failed.append(camera)

    failed = []
    with LocalTopology(counting_topology(replace={"frames": Own}), models=models) as local:
        local.site.set_quotas(storage=1)
        local.drain()
        assert (sorted(failed), states(local.site)) == (["a", "b"], {})
        local.site.set_quotas(storage=None, cameras=1)
        local.restart("frames")
        local.drain()
        assert sorted(states(local.site).values()) == [("down", "camera_quota"), ("live", None)]


@pytest.mark.cluster
def test_feed_sends_only_what_the_quotas_allow_and_the_frames_wait_in_kafka(models, footage, tmp_path):
    servers.empty_site("quota")
    with Site(tmp_path, config=servers.CONFIG, site="quota", models=models, workers=1) as site:
        site.set_quotas(cameras=1)
        assert [file.camera for file in site.feed(footage).failed] == ["b"]
        with Served(site) as served:
            api = served.api("viewer")
            gauge = 'facestream_frames_waiting{site="quota"} '
            (line,) = eventually(lambda: [own for own in api.get("/metrics").text.splitlines() if gauge in own])
        assert float(line.removeprefix(gauge)) > 0

        site.set_quotas(storage=0)
        warnings = []
        with closing(Intake(ClusterHost(site.settings), site._opened.session, 0, 1, warnings.append)) as intake:
            assert [intake.take() for _ in range(3)] == [None] * 3
            (warning,) = warnings
            assert warning.endswith("the frames wait in Kafka")
            site.set_quotas(storage=None)
            assert eventually(intake.take)[1].slice.camera == "a"
