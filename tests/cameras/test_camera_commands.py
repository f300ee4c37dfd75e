"""`doctor`, `cameras` and `cameras snapshot` on real pictures, and on real RTSP cameras."""

import io
import json
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import PIL.Image
import pytest
from cameras import PASSWORD, camera, free_port, logins_seen
from filming import Shell, film, frames

from facestream import Site
from facestream.cameras.faults import Fault, Trouble, describe
from facestream.demo.film import write_video
from facestream.errors import NotFoundError, UnreadableError, UsageError
from facestream.session.feature import Level
from facestream.sources.cameras.logins import REFUSED
from facestream.sources.jpeg import to_jpeg
from facestream.sources.kafka.messages import FrameMessage
from facestream.sources.kafka.streams import Arrival, Cut, Position
from facestream.storm.stock import seeing
from facestream.storm.stock.spout import frames_of
from facestream.times import wall_clock
from facestream.vision.brightness import brightness
from facestream.writer.cameras import Followed, note_states

FIRST_DAY = datetime(2025, 3, 3, 9, tzinfo=UTC)


def black_with_the_time_on_it():
    picture = np.random.default_rng(0).integers(0, 12, (360, 640, 3), np.uint8)
    return cv2.putText(picture, "2025-03-03 09:00:00", (20, 40), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 2)


def test_a_black_picture_is_dark_despite_its_caption_and_a_dim_one_is_not():
    assert brightness(black_with_the_time_on_it()) < 25 < brightness(np.full((5, 3, 3), 40, np.uint8))


def test_the_topologys_detect_bolt_measures_the_region_alone(tmp_path, models):
    half_black = np.zeros((90, 160, 3), np.uint8)
    half_black[:, 80:] = 200
    with Site(tmp_path, models=models, cameras=[{"name": "left", "region": [0, 0, 0.4, 1]}]) as site:
        inference = site._opened.inference
        for name, expected in (("left", 0), ("whole", 200)):
            arrival = Arrival(FrameMessage(name, 0, to_jpeg(half_black)), Position(0, 0), 0, 1)
            paths, _ = inference.in_worker(seeing.detect, inference.recipe, frames_of("key", Cut([arrival], None)))
            assert paths.slice.brightness == pytest.approx(expected, abs=2)


@pytest.fixture(scope="module")
def broken_hall(tmp_path_factory, models, faces):
    """Three days of ten people past four cameras that take photos, and of a fifth whose videos are black."""
    folder = tmp_path_factory.mktemp("broken")
    for number, who in enumerate(sorted(faces)[:10]):
        portrait = cv2.copyMakeBorder(faces[who][0], 40, 40, 50, 50, cv2.BORDER_REPLICATE)
        for day in range(3):
            for step, name in enumerate(["good", "also-good", "stops", "slow"]):
                if name == "stops" and day == 2:
                    continue
                time = FIRST_DAY + timedelta(days=day, hours=-8 * (name == "slow"), minutes=20 * number + step)
                (folder / "in" / name).mkdir(parents=True, exist_ok=True)
                # No two files may be the same, or they would be taken for copies.
                portrait[0, 0] = (day, step, number)
                cv2.imwrite(str(folder / "in" / name / f"{time:%Y%m%dT%H%M%SZ}.png"), portrait)
    write_video(folder / "in/black/20250303T090000Z.mp4", [black_with_the_time_on_it()] * 30)
    tables = [f'name = "{name}"' for name in ("good", "also-good", "stops", "slow", "black", "silent")]
    tables.append(f'name = "unreachable"\naddress = "rtsp://admin:{PASSWORD}@127.0.0.1:{free_port()}/live"')
    (folder / "site.toml").write_text("".join(f"[[cameras]]\n{table}\n" for table in tables))
    with Site(folder / "data", models=models, config=folder / "site.toml", workers=1) as site:
        assert site.run(folder / "in").failed == []
    return folder


def test_doctor_and_cameras_name_each_of_five_broken_cameras(broken_hall, models):
    shell = Shell(broken_hall / "data", models, broken_hall / "site.toml")
    found = json.loads(shell("doctor", "--format", "json", status=1).stdout)["findings"]
    problems = [finding["text"].partition(":")[0] for finding in found if finding["level"] == "problem"]
    assert problems == [
        "black is dark",
        "silent is silent",
        "slow has a clock that is slow",
        "stops has stopped",
        "unreachable is unreachable",
    ]
    assert [finding for finding in found if finding["topic"] == "cameras" and finding["level"] == "advice"] == []

    table = shell("cameras", status=1).stdout
    rows = {words[0]: " ".join(words[1:]) for words in reversed([line.split() for line in table.splitlines()]) if words}
    assert rows["good"].startswith("fine 2025-03-05 12:01 0.0 h 10 ")
    assert "8 hours behind" in rows["slow"]
    assert "Connection refused" in table
    assert "p@ss" not in table + json.dumps(found)


def test_cameras_fails_with_nothing_to_judge_but_asks_an_installers_cameras(tmp_path, models):
    config = tmp_path / "site.toml"
    config.write_text("")
    shell = Shell(tmp_path / "typo", models, config)
    for form in ("table", "json"):
        assert "there is no store in" in shell("cameras", "--format", form, status=1).stderr
    config.write_text(f'[[cameras]]\nname = "gate"\naddress = "rtsp://127.0.0.1:{free_port()}/live"\n')
    assert "gate is unreachable" in shell("cameras", "--config", config, status=1).stdout
    assert "gate" in shell("cameras", "--config", config, "--no-connect").stdout
    assert not (tmp_path / "typo").exists()


def test_a_snapshot_comes_from_the_latest_files_and_is_audited(broken_hall, models, tmp_path):
    shell = Shell(broken_hall / "data", models, broken_hall / "site.toml")
    (tmp_path / "good.png").write_text("An older one, which anybody can read")
    (tmp_path / "good.png").chmod(0o644)
    said = shell("cameras", "snapshot", "good", "--out", tmp_path / "good.png").stdout
    assert "recorded at 2025-03-05 12:00:00" in said
    assert "8 counted" in said
    assert PIL.Image.open(tmp_path / "good.png").format == "PNG"
    assert (tmp_path / "good.png").stat().st_mode & 0o077 == 0
    with Site(broken_hall / "data", models=models, config=broken_hall / "site.toml") as site:
        assert "snapshot" in json.dumps(site._opened.session.store.documents("audit"))
        assert site.cameras.snapshot("black").is_dark
        assert {"black", "silent", "stops"} <= {outage.camera for outage in site.cameras.outages("2025-03-05")}
        with pytest.raises(UsageError, match="'soon' is not a day"):
            site.cameras.outages("soon")
        with pytest.raises(NotFoundError, match=r"no camera is named 'god'.* the nearest is 'good'"):
            site.cameras.snapshot("god")
        with pytest.raises(NotFoundError, match="no file of it has been counted"):
            site.cameras.snapshot("silent")
        with pytest.raises(UnreadableError, match="unreachable gives no picture: Connection refused"):
            site.cameras.snapshot("unreachable")
        with pytest.raises(UnreadableError, match=r"site\.toml: not a video or photo"):
            site.cameras.snapshot("good", broken_hall / "site.toml")


def test_a_snapshot_shows_what_the_settings_leave_out_and_hides_the_faces(tmp_path, models, faces):
    walks = [(faces["s5"][0], 0, 0, 4), (faces["s10"][0], 3, 0, 4)]
    video = film(tmp_path / "gate.mp4", walks, seconds=4)
    cameras = [{"name": "gate", "region": [0, 0, 0.5, 1]}, {"name": "far", "smallest_face": 400}]
    with Site(tmp_path / "data", models=models, cameras=cameras) as site:
        taken = site.cameras.snapshot("gate", video)
        assert set(taken.faces) >= {"counted", "outside the region"}
        assert set(site.cameras.snapshot("far", video).faces) == {"too small"}
        (tmp_path / "snapshot.jpg").write_bytes(taken.jpeg)
        assert site.cameras.snapshot("far", tmp_path / "snapshot.jpg").faces == {}
    drawn = np.asarray(PIL.Image.open(io.BytesIO(taken.jpeg)).convert("L"))[:-60]
    middle = drawn.shape[1] // 2
    assert np.median(drawn[:, middle:]) < 0.6 * np.median(drawn[:, :middle])


def test_a_live_camera_is_asked_once_and_not_while_run_is_being_refused(tmp_path, models, faces):
    write_video(tmp_path / "live.mp4", frames([(faces["s5"][0], 1, 0, 8)], 8))
    port = free_port()
    address = f"rtsp://127.0.0.1:{port}/live"
    cameras = [
        {"name": "gate", "address": address, "username": "admin", "password": PASSWORD},
        {"name": "locked", "address": address, "username": "admin", "password": "wrong"},
    ]
    with camera(tmp_path / "live.mp4", port) as server, Site(tmp_path / "data", models=models, cameras=cameras) as site:
        gate, locked = site.cameras.health()
        assert [(fault.level, fault.cause) for fault in gate.faults] == [("advice", "not counted")]
        assert [(fault.level, fault.cause) for fault in locked.faults] == [("problem", "unreachable")]
        assert REFUSED in locked.faults[0].text
        assert locked.faults[0].reason_code == "camera_login"
        refused = Followed(locked.faults[0].reason, 0, wall_clock(), "camera_login")
        note_states(site._opened.session.store, {"locked": refused})
        assert site.cameras.health()[1].faults == locked.faults
        taken = site.cameras.snapshot("gate")
        assert taken.is_live
        assert taken.faces["counted"] > 0
        assert logins_seen(server).count("wrong") == 1


@pytest.mark.parametrize("cause", Trouble)
def test_every_fault_is_put_in_words(cause):
    fault = Fault(cause, Level.PROBLEM, FIRST_DAY, -3600, 0.1, 0.9, others=list("abcde"), reason="x", rotate=90)
    text = describe("gate", fault)
    assert text.startswith("gate ")
    assert text.endswith(".")
    assert "None" not in text
