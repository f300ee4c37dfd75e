"""The topology on Nimbus, with two workers and two shards. It reaches Kafka through SASL throughout."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import cameras
import cv2
import numpy as np
import psutil
import pytest
import redis
from filming import BUSY_VISITS, HALL_VISITS, film
from manual import block_with
from running import ClusterSite, server, walking
from serving import Served, eventually, listening, read

from facestream.sources.jpeg import to_jpeg

pytestmark = pytest.mark.cluster
PASSWORD = os.environ.get("SANDBOX_KAFKA_PASSWORD", "")
# The first that the launcher opens.
PROTOCOL_DESCRIPTOR = 3
SASL = f"""[cluster.kafka.options]
security_protocol = "SASL_PLAINTEXT"
sasl_mechanism = "PLAIN"
sasl_plain_username = "facestream"
sasl_plain_password = "{PASSWORD}"
[cluster.storm.options]
"topology.message.timeout.secs" = 15
"""


@pytest.fixture(scope="module")
def submitted(tmp_path_factory, models):
    site = ClusterSite("hall", tmp_path_factory.mktemp("site"), models, 'servers = ["127.0.0.1:9094"]', SASL)
    assert site("submit").stdout == ""
    yield site
    site("submit", "--stop")


@pytest.fixture
def cluster(submitted):
    """Each test begins with nobody in the store."""
    with submitted.open() as site:
        for row in site.report(window="all").people:
            site.erase(row.person)
    return submitted


def processes(name):
    return [process for process in psutil.process_iter(["cmdline"]) if name in " ".join(process.info["cmdline"] or [])]


def kill_while_it_emits(component):
    """Storm is left with the first half of a tuple, as when a component dies on a full pipe."""
    component.suspend()
    pipe = Path(f"/proc/{component.pid}/fd/{PROTOCOL_DESCRIPTOR}")
    pipe.write_text('{"command": "emit", "tuple": ["/9j/4AAQSkZJRgABAQ')
    component.kill()


def test_files_are_counted_and_every_command_works(cluster, hall, faces, tmp_path):
    assert cluster("feed", hall, "--wait").stdout == ""
    top, *_ = cluster.report()
    assert (cluster.visits(), top["flagged"]) == (HALL_VISITS, True)
    assert (len(processes("daemon.worker.Worker")) - len(processes("LogWriter")), len(processes("SearchBolt"))) == (
        2,
        2,
    )
    assert "6 files already counted" in cluster("feed", hall, "--wait").stderr
    assert "gate-a/20250303T090000Z.mp4" in cluster("person", top["person"]).stdout
    assert cluster("report", "--format", "html").stdout.count("base64,/9j/") == sum(HALL_VISITS)
    cv2.imwrite(str(tmp_path / "photo.png"), faces["s5"][9])
    assert top["person"] in cluster("search", tmp_path / "photo.png").stdout
    assert "already running" in cluster("submit", status=1).stderr
    assert "topology" in cluster("run", hall, status=1).stderr

    exported = {row["id"] for row in cluster.export()}
    eventually(lambda: {event.get("sighting") for event in cluster.events()} >= exported)
    assert any(event["flagged"] and event["person"] == top["person"] for event in cluster.events())
    cluster("erase", top["person"], "--yes")
    assert cluster.visits() == HALL_VISITS[1:]
    eventually(lambda: cluster.events()[-1]["type"] == "erased")
    assert [
        json.loads(body[b"event"]) for _, body in redis.Redis().xrange("facestream:hall:events")
    ] == cluster.events()

    cluster("feed", min(hall.glob("gate-b/*")), "--redo", "--camera", "gate-c", "--wait")
    assert (cluster.visits(), cluster.export()[0]["camera"]) == (HALL_VISITS[1:], "gate-c")


def test_the_console_corrects_through_the_topology_and_pushes_from_redis(cluster, faces):
    def pass_by(hour):
        cluster.send(walking("east", faces["s5"][hour], datetime(2025, 3, 20, hour, tzinfo=UTC)))
        cluster.drain()

    def redis_reads():
        return redis.Redis().info("commandstats").get("cmdstat_xrange", {}).get("calls", 0)

    with cluster.open() as site, Served(site) as served:
        api, before = served.api("officer"), redis_reads()
        with listening(served.url, dict(api.headers)) as client:
            client.next("connect")
            pass_by(0)
            (first, *_) = client.events(1)
        pass_by(1)
        path = f"/api/people/{first['person']}"
        other = api.post(f"{path}/split", json={"visits": [read(api, path)["visits"][1]["id"]]}).json()["other"]
        assert cluster.visits() == [1, 1]
        with listening(served.url, dict(api.headers), after=first["id"]) as client:
            heard = []
            while not heard or (heard[-1]["type"], heard[-1]["person"]) != ("corrected", other):
                heard += client.events(1)
        published = [
            json.loads(body[b"event"]) for _, body in redis.Redis().xrange("facestream:hall:events", f"({first['id']}")
        ]
        assert [event["id"] for event in heard] == [event["id"] for event in published]
        assert redis_reads() > before + 1
        assert {camera["name"] for camera in read(api, "/api/cameras")} >= {"east"}


def test_redo_wins_over_frames_that_are_still_on_their_way(cluster, faces, tmp_path):
    video = film(tmp_path / "west/clip.mp4", [(faces["s12"][n], 0, 14 * n, 14 * n + 3) for n in range(3)])
    (spout,) = processes("FrameSpout")
    spout.suspend()
    try:
        cluster("feed", video, "--start", "2025-04-01T10:00")
        assert "an earlier run" in cluster("feed", video, "--start", "2025-04-02T10:00").stderr
        cluster("feed", video, "--start", "2025-04-03T10:00", "--redo")
    finally:
        spout.resume()
    cluster.drain()
    assert (cluster.visits(), {row["start"][:10] for row in cluster.export()}) == ([3], {"2025-04-03"})


def test_the_manuals_producer(cluster, faces, tmp_path):
    cv2.imwrite(str(tmp_path / "frame.jpg"), cv2.resize(faces["s5"][0], None, fx=2, fy=2))
    subprocess.run([sys.executable, "-c", block_with("Producer()")], cwd=tmp_path, env=cluster.environment, check=True)
    cluster.drain()
    assert [row["camera"] for row in cluster.export()] == ["gate-a"]


def test_a_new_person_on_two_cameras_in_the_same_second_is_one_person_with_one_visit(cluster, faces):
    start = datetime(2025, 5, 1, 12, tzinfo=UTC)
    views = walking("north", faces["s6"][0], start), walking("south", faces["s6"][1], start)
    cluster.send(message for pair in zip(*views, strict=True) for message in pair)
    cluster.drain()
    assert (cluster.visits(), {row["camera"] for row in cluster.export()}) == ([1], {"north", "south"})


def test_what_is_not_a_frame_goes_to_the_dead_letters_and_stalls_nothing(cluster, faces):
    key, jpeg, headers = walking("east", faces["s10"][0], datetime(2025, 5, 2, 11, tzinfo=UTC))[0]
    good = walking("east", faces["s10"][0], datetime(2025, 5, 2, 12, tzinfo=UTC))
    no_scan = jpeg[: jpeg.index(b"\xff\xda") + 14].replace(b"\xff\xdb", b"\xff\xfe")
    cluster.send([(key, b"hello", headers), (key, jpeg, []), (key, no_scan, headers), *good])
    cluster.drain()
    dead = cluster.read("dead")
    reasons = [dict(letter.headers)["reason"] for letter in dead]
    assert reasons == [b"its value is not a JPEG", b"it has no header 'time'", b"its JPEG is damaged"]
    assert (dead[0].value, cluster.visits()) == (b"hello", [1])


def test_a_slice_that_cannot_be_seen_is_set_aside_and_a_listed_person_raises_an_alert(cluster, faces, portraits):
    cluster("watchlist", "add", "couriers", "Wang", portraits / "s10/s10_0009.png")
    wall = to_jpeg(np.tile(faces["s5"][0], (30, 40, 1)))
    good = walking("east", faces["s10"][0], datetime(2025, 5, 3, 12, tzinfo=UTC))
    cluster.send([(b"east", wall, [("time", b"2025-05-03T11:00:00Z")]), *good])
    for bolt in processes("DetectBolt") + processes("EmbedBolt"):
        for worker in bolt.children():
            worker.kill()
    cluster.drain()
    assert b"set aside: a picture shows more than 1,000 faces" in dict(cluster.read("dead")[-1].headers)["reason"]
    (alert,) = eventually(lambda: [event for event in cluster.events() if event["type"] == "alert" and event["entry"]])
    assert (alert["name"], cluster.visits()) == ("Wang", [1])
    cluster("watchlist", "delete", "couriers", "--yes")


def test_a_live_camera_that_is_down_at_first(cluster, faces, tmp_path):
    video = film(tmp_path / "live.mp4", [(faces["s11"][0], 0, 1, 6)], seconds=8)
    with cluster.start("feed", f"rtsp://admin:{cameras.PASSWORD}@127.0.0.1:8554/live") as feed:
        try:
            said = feed.stderr.readline() + feed.stderr.readline()
            with cameras.camera(video, 8554):
                first, *_ = eventually(cluster.export, 60)
        finally:
            feed.terminate()
        said += feed.communicate()[1]
    cluster.drain()
    assert (feed.returncode, "trying again" in said, "p@ss" in said) == (0, True, False)
    assert (first["camera"], cluster.visits()) == ("127.0.0.1:8554/live", [1])


def test_kills_and_a_replay_lose_and_double_nothing(cluster, busy, faces, tmp_path):
    cluster("feed", film(tmp_path / "c/20250301T120000Z.mp4", [(faces["s40"][0], 0, 0, 3)]), "--wait")
    cluster("erase", cluster.report()[0]["person"], "--yes")

    def restart(name):
        server("kill", name)
        server("start", name)

    faults = [
        lambda: kill_while_it_emits(processes("WriterBolt")[0]),
        lambda: processes("FrameSpout")[0].parent().kill(),
        lambda: restart("kafka"),
        lambda: restart("thrift"),
    ]
    feed = cluster.start("feed", busy, "--wait")
    with cluster.open() as site:
        stored = 0
        for fault in faults:
            stored = eventually(lambda: (now := len(list(site.export()))) > stored and now)  # noqa: B023 (called at once)
            assert feed.poll() is None
            fault()
        said = feed.communicate()[1]
        assert feed.returncode == 0, said
        assert cluster.visits() == [8] * (BUSY_VISITS // 8)
        counted = list(site.export())

        cluster("submit", "--force", "--replay")
        assert cluster.backlog() > 1000
        cluster.drain()
        assert list(site.export()) == counted
        assert all(cv2.imdecode(np.frombuffer(site.crop(s), np.uint8), 1).shape == (144, 144, 3) for s in counted)
    assert {s.id for s in counted} <= {event.get("sighting") for event in cluster.events()}


def test_no_worker_would_dump_its_heap(submitted):
    for worker in eventually(lambda: processes("daemon.worker.Worker")):
        options = [option for option in worker.cmdline() if option.endswith("HeapDumpOnOutOfMemoryError")]
        assert options == ["-XX:+HeapDumpOnOutOfMemoryError", "-XX:-HeapDumpOnOutOfMemoryError"]


def test_no_password_or_picture_reaches_a_log(submitted):
    logs = "".join(path.read_text(errors="replace") for path in Path(os.environ["SANDBOX_DIR"], "logs").rglob("*.log"))
    assert "facestream_hall" in logs
    assert [secret for secret in (PASSWORD, "/9j/", "\\/9j\\/") if secret in logs] == []
