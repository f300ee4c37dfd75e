"""Live cameras on one machine."""

import json
import re
import signal
from concurrent.futures import Future
from contextlib import ExitStack
from urllib.parse import quote

import cv2
import httpx2
import numpy as np
import pytest
from cameras import PASSWORD, camera, free_port
from filming import HALL_VISITS, Shell, film, frames, visits
from serving import eventually

from facestream import FacestreamError, Progress, Site
from facestream.demo.film import write_video
from facestream.ingest.jobs import Outcome
from facestream.ingest.live import LiveRunner
from facestream.records import Frame, Observation
from facestream.settings import load_settings
from facestream.sources.cameras.addresses import cameras_of
from facestream.sources.cameras.streams import on_wall_clock
from facestream.times import SECOND

SPELLINGS = [PASSWORD, quote(PASSWORD, safe=""), "p@ss", "p%40ss"]


def test_cameras_that_are_down_stall_and_reboot_delay_no_other_and_leak_no_password(tmp_path, models, faces):
    def walking(name, *walks, scale=1):
        write_video(tmp_path / name, (cv2.resize(f, None, fx=scale, fy=scale) for f in frames(walks, 100)))
        return tmp_path / name

    # s10 walks outside the steady camera's region, and s11 is still in view at the end.
    steady = walking(
        "steady.mp4", (faces["s5"][0], 1, 1, 8), (faces["s10"][0], 3, 1, 8), (faces["s11"][0], 0, 9, 100), scale=0.75
    )
    before = walking("a.mp4", (faces["s6"][0], 0, 1, 8), scale=0.75)
    after = walking("b.mp4", (faces["s12"][0], 2, 1, 8))
    ports = free_port(), free_port()
    (tmp_path / "site.toml").write_text(f"""
        [[cameras]]
        name = "steady"
        address = "rtsp://admin:{PASSWORD}@127.0.0.1:{ports[0]}/live"
        region = [0, 0, 0.6, 1]
        [[cameras]]
        name = "flaky"
        address = "rtsp://127.0.0.1:{ports[1]}/live"
        username = "admin"
        password = "{PASSWORD}"
        [[cameras]]
        name = "locked"
        address = "rtsp://admin:{PASSWORD}x@127.0.0.1:{ports[0]}/live"
    """)
    shell = Shell(tmp_path / "data", models, tmp_path / "site.toml")
    shell("user", "add", "admin", "--role", "admin", typed="a long password")
    token, replies = shell("user", "token", "admin").stdout.strip(), []

    def get(path):
        replies.append(client.get(path).text)
        return json.loads(replies[-1]) if path.startswith("/api") else None

    def cameras():
        return {own["name"]: own for own in get("/api/cameras")}

    def seen_on(name):
        return sum(arrival["camera"] == name for arrival in get("/api/live")["arrivals"])

    with ExitStack() as stack:
        stack.enter_context(camera(steady, ports[0]))
        run = stack.enter_context(shell.start("run", "--serve", "--port", 0))
        stack.callback(run.kill)
        url = re.search(r"http://\S+", run.stderr.readline())[0]
        client = stack.enter_context(
            httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60)
        )
        eventually(lambda: seen_on("steady") and "401" in (cameras()["locked"]["problem"] or ""))
        assert cameras()["flaky"]["state"] == "down"

        with camera(before, ports[1]) as flaky:
            eventually(lambda: seen_on("flaky"))
            flaky.send_signal(signal.SIGSTOP)
            stalled = cameras()["steady"]["last_frame"]
            eventually(lambda: cameras()["flaky"]["state"] == "down")
            assert cameras()["steady"]["last_frame"] > stalled
        with camera(after, ports[1]):
            eventually(lambda: seen_on("flaky") == seen_on("steady") == 2 and cameras()["flaky"]["problem"] is None)
            get("/metrics"), get("/api/site"), get("/api/audit")
            run.send_signal(signal.SIGTERM)
            said = run.stderr.read()
        assert run.wait() == 0, said

    assert shell.visits() == [1] * 4
    assert max(row["box"][0] for row in shell.export() if row["camera"] == "steady") < 300
    assert re.search(
        r"flaky is live, at 600 x 336.*flaky is live, at 800 x 448.*steady: \d+ frames, \d+ shed", said, re.S
    )
    stored = b"".join(path.read_bytes() for path in (tmp_path / "data").rglob("*") if path.is_file())
    assert not [own for own in SPELLINGS if own in said + "".join(replies) or own.encode() in stored]


def test_stopping_stores_the_slices_in_hand(site, tmp_path, faces, monkeypatch):
    def two_frames(*_):
        now = site._opened.session.clock() // (2 * SECOND) * 2 * SECOND
        yield from (
            Frame(now + n * SECOND // 5, frame) for n, frame in enumerate(frames([(faces["s5"][0], 0, -2, 2)], 0.14))
        )
        site.stop()

    monkeypatch.setattr("facestream.ingest.live.live_frames", two_frames)
    assert site.run("rtsp://127.0.0.1:1/live", camera="gate").frames == {"gate": (2, 0)}
    assert [(sighting.camera, (sighting.end - sighting.start).total_seconds()) for sighting in site.export()] == [
        ("gate", 0.2)
    ]


class SlowPool:
    """One worker, whose time the test deals out in frames."""

    size = 1

    def __init__(self):
        self.queue, self.credit = [], 0

    def submit(self, _, job, stream):
        self.queue.append((job, Future()))
        return self.queue[-1][1]

    def work(self, frames):
        self.credit = min(self.credit, 10) + frames
        while self.queue and len(self.queue[0][0].frames) <= self.credit:
            job, future = self.queue.pop(0)
            self.credit -= len(job.frames)
            future.set_result(Outcome([Observation(job.slice, tuple(job.frames))]))


@pytest.mark.parametrize("frames_a_tick", [20, 3, 1])
def test_overload_sheds_evenly_and_says_how_many(monkeypatch, frames_a_tick):
    monkeypatch.setattr("facestream.ingest.live.live_frames", lambda *_: ())
    pool, kept = SlowPool(), {name: [] for name in "abcdef"}
    live = LiveRunner(dict.fromkeys(kept, ""), load_settings(), pool, None, print)
    for tick in range(3000):
        for own in live.cameras:
            live.queue.add(own, Frame(tick * SECOND // 5, None))
        for _ in range(frames_a_tick):
            pool.work(1)
            for observation in live.seen(0):
                kept[observation.slice.camera] += (frame.time for frame in observation.faces)
    counts = [len(times) for times in kept.values()]
    assert sum(counts) > 0.9 * 3000 * min(frames_a_tick, 6)
    assert max(counts) < 1.15 * min(counts)
    assert max(np.diff(times).max() for times in kept.values()) <= (0.2 if frames_a_tick == 20 else 6) * SECOND
    assert all(0 <= own.frames - own.shed - len(kept[own.name]) <= 40 for own in live.cameras)


def test_a_streams_stamps_follow_the_wall_clock_without_its_jitter():
    random, now = np.random.default_rng(0), [0]

    def pictures():
        for n in range(3000):
            # The camera's clock is 1% slow, and frames are up to 0.3 s late.
            now[0] = max(now[0], round(n * 40_400 + random.choice([0, random.uniform(0, 300_000)], p=[0.95, 0.05])))
            yield n * 40_000, n * 40_400

    errors = [moment - true for moment, true in on_wall_clock(pictures(), -SECOND, lambda: now[0])]
    assert max(map(abs, errors[150:])) < SECOND // 10


@pytest.mark.parametrize("login", [f"admin:{own}" for own in SPELLINGS[:2]])
def test_a_password_works_as_it_is_written_or_encoded(login):
    assert cameras_of(load_settings(), [f"rtsp://{login}@cam:554/a?b=1"], None) == {
        "cam:554/a": f"rtsp://admin:{SPELLINGS[1]}@cam:554/a?b=1"
    }


@pytest.mark.parametrize(
    "text",
    [
        '[[cameras]]\nname = "a"\naddress = "ftp://admin:{}@cam"',
        '[[cameras]]\naddress = "rtsp://admin:{}@cam"',
        '[[cameras]]\nname = "a"\nadress = "rtsp://admin:{}@cam"',
        '[[cameras]]\nname = "a"\npassword = "{}"\nregion = [0, 0, 640, 480]',
        '[[cameras]]\nname = "a"\npassword = "{0}"\n[[cameras]]\nname = "a"\npassword = "{0}"',
        '[cameras]\nname = "a"\npassword = "{}"',
        'cameras = ["rtsp://admin:{}@cam"]',
        '[[cameras]]\nname = "a"\npassword = {}',
    ],
)
def test_a_fault_in_a_cameras_settings_shows_no_password(tmp_path, text):
    (tmp_path / "site.toml").write_text(text.format(PASSWORD))
    with pytest.raises(FacestreamError, match=r"cameras|not TOML") as refusal:
        load_settings(tmp_path / "site.toml")
    assert "p@ss" not in str(refusal.value)


def test_a_cameras_region_and_smallest_face_hold_for_its_recordings(tmp_path, models, faces):
    walks = [(faces["s5"][0], 0, 0, 3), (faces["s6"][0], 3, 0, 3)]
    for number, name in enumerate(("right", "far", "plain")):
        film(tmp_path / f"in/{name}/20250303T1{number}0000Z.mp4", walks, 4 + number)
    cameras = [{"name": "right", "region": [0.5, 0.01, 0.5, 0.99]}, {"name": "far", "smallest_face": 300}]
    with Site(tmp_path / "data", models=models, cameras=cameras) as site:
        site.run(tmp_path / "in")
        assert {(s.camera, s.box.x // 200) for s in site.export()} == {("right", 3), ("plain", 0), ("plain", 3)}


def test_files_beside_a_camera_whose_clock_is_set_back_and_one_of_whose_slices_is_set_aside(
    site, hall, faces, monkeypatch
):
    def stream(*_):
        try:
            yield from three_slices()
        finally:
            site.stop()

    def three_slices():
        now = site._opened.session.clock() // (2 * SECOND) * 2 * SECOND
        wall = np.tile(faces["s5"][0], (30, 40, 1))
        s12, s16 = (next(frames([(faces[who][0], 0, -2, 2)], 1)) for who in ("s12", "s16"))
        for time, image, stored in ((0, s12, 1), (-2, wall, 1), (0, s16, 2)):
            yield Frame(now + time * SECOND + 9 * SECOND // 5, image)
            eventually(lambda: live_sightings() == stored)  # noqa: B023
        eventually(lambda: counted)

    def live_sightings():
        with Site(site.settings.data) as other:
            return sum(sighting.camera == "127.0.0.1:1/live" for sighting in other.export())

    class Heard(Progress):
        def counted(self, files):
            counted.extend(files)

    counted = []
    monkeypatch.setattr("facestream.ingest.live.live_frames", stream)
    monkeypatch.setattr("facestream.ingest.shedding._STEEPEST_CUT", 1)
    result = site.run([hall, "rtsp://127.0.0.1:1/live"], progress=Heard())
    assert (result.slices_set_aside, visits(site, window="all")) == (1, [*HALL_VISITS, 1, 1])


@pytest.mark.parametrize("sent", [10, 11, 12])
def test_a_frame_that_a_stall_held_back_keeps_its_time(sent):
    """FFmpeg gives up its last frames only when the read times out. Ten seconds late, they would be another visit."""
    step = SECOND // 5
    arrivals = [number * step + 10 * SECOND * (number >= sent) for number in range(sent + 2)]
    now = [0]

    def pictures():
        for number, now[0] in enumerate(arrivals):
            yield number * step, None

    assert [moment for moment, _ in on_wall_clock(pictures(), 0, lambda: now[0])] == [n * step for n in range(sent + 2)]
