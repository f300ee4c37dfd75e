"""Cameras that send JPEGs over HTTP, with the quirks of real ones."""

import json
import logging
import threading
from itertools import islice, repeat
from unittest.mock import MagicMock, patch

import cv2
import numpy as np
import pytest
from cameras import PASSWORD, causes_in_half_an_hour, first_outcome, free_port
from certificates import make_certificate
from filming import Shell, frames, visits
from hypothesis import given
from hypothesis import strategies as st
from mjpeg_camera import BASIC, DIGEST, MjpegCamera, part

from facestream import FacestreamError, Progress
from facestream.ingest.feed import feed_cameras
from facestream.settings import load_settings
from facestream.sources.cameras.addresses import cameras_of
from facestream.sources.cameras.following import live_frames
from facestream.sources.cameras.jpeg_splitter import JpegSplitter
from facestream.sources.jpeg import from_jpeg, to_jpeg
from facestream.sources.slicing import tick


def picture(level, size=(48, 64), options=()):
    noise = np.random.default_rng(level).integers(level - 20, level + 21, (*size, 3), np.uint8)
    return cv2.imencode(".jpg", noise, options)[1].tobytes()


def with_thumbnail(jpeg):
    segment = b"Exif\0\0" + picture(30, (8, 8))
    return jpeg[:2] + b"\xff\xe1" + (len(segment) + 2).to_bytes(2) + segment + jpeg[2:]


def without_huffman_tables(jpeg):
    """Many cameras leave out the standard ones."""
    return jpeg[: jpeg.index(b"\xff\xc4")] + jpeg[jpeg.index(b"\xff\xda") :]


LEVELS = [50, 100, 150, 200]
JPEGS = [picture(level) for level in LEVELS]
STREAM = [part(jpeg) for jpeg in JPEGS]


def one_connection(camera):
    """Its frames, and why it ended. Every JPEG is sampled, since on a busy machine two can arrive at once."""
    stop = threading.Event()
    causes = []

    def lost(cause, _):
        causes.append(str(cause))
        stop.set()

    with camera, patch("facestream.sources.cameras.mjpeg.sample", lambda timed, *_: timed):
        return list(live_frames(camera.address(), 5, 40, stop, lost)), causes[0]


def levels_of(seen):
    return [round(frame.image.mean(), -1) for frame in seen]


@pytest.mark.parametrize(
    "wrap",
    [
        pytest.param(part, id="by the book"),
        pytest.param(lambda jpeg: b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg, id="no length"),
        pytest.param(lambda jpeg: b"--frame\r\nContent-Length: 99\r\n\r\n" + jpeg, id="wrong length"),
        pytest.param(lambda jpeg: b"----other boundary\n\n" + jpeg + b"\0\0\n", id="odd boundary and padding"),
        pytest.param(lambda jpeg: jpeg, id="no boundary"),
        pytest.param(lambda jpeg: b"--frame\r\nContent-Type: text/plain\r\n\r\nmotion=1\r\n" + part(jpeg), id="text"),
        pytest.param(lambda jpeg: part(with_thumbnail(jpeg)), id="thumbnail"),
        pytest.param(lambda jpeg: part(without_huffman_tables(jpeg)), id="no tables"),
        pytest.param(lambda jpeg: part(jpeg[:2] + b"\xff\xe0\0\4ab" + jpeg[2:-2] + b"\0\xff\xff\xd9"), id="filler"),
        pytest.param(lambda jpeg: part(picture(230)[:1000]) + part(jpeg), id="after one that is cut short"),
        pytest.param(lambda jpeg: part(picture(230)[:1000] + b"\xff\xd9") + part(jpeg), id="after a damaged one"),
    ],
)
def test_every_sound_picture_is_read(wrap):
    seen, cause = one_connection(MjpegCamera(list(map(wrap, JPEGS))))
    assert (levels_of(seen), cause) == (LEVELS, "the stream ended")


def test_pictures_with_no_end_marker_are_read_when_the_next_begins():
    seen, _ = one_connection(MjpegCamera([part(jpeg[:-2]) for jpeg in JPEGS]))
    assert levels_of(seen) == LEVELS[:-1]


def test_a_chunked_stream_that_changes_its_size_and_breaks_off():
    chunks = [part(picture(50)), part(picture(100, (75, 101)))]
    seen, cause = one_connection(MjpegCamera(chunks, chunked=True))
    assert [frame.image.shape for frame in seen] == [(48, 64, 3), (75, 101, 3)]
    assert cause == "the stream stalled or broke off"


@given(st.integers(1, 3000))
def test_jpegs_are_found_wherever_the_chunks_end(size):
    kinds = [[cv2.IMWRITE_JPEG_PROGRESSIVE, 1], [cv2.IMWRITE_JPEG_RST_INTERVAL, 1]]
    jpegs = [with_thumbnail(JPEGS[0]), *(picture(90, options=kind) for kind in kinds)]
    stream = b"".join(map(part, jpegs))
    splitter = JpegSplitter()
    assert [jpeg for at in range(0, len(stream), size) for jpeg in splitter.add(stream[at : at + size])] == jpegs


def test_one_picture_of_each_tick_is_taken():
    with MjpegCamera(repeat(b"".join(STREAM))) as camera:
        seen = list(islice(live_frames(camera.address(), 5, 40, threading.Event(), pytest.fail), 4))
    assert len({tick(frame.time, 5) for frame in seen}) == 4


@pytest.mark.parametrize(
    ("challenges", "kind"),
    [
        ([BASIC], "Basic"),
        ([], "Basic"),
        ([DIGEST], "Digest"),
        (['Digest realm="gate, north", nonce="n0"'], "Digest"),
        ([BASIC, DIGEST], "Digest"),
        ([f"{BASIC}, {DIGEST}"], "Digest"),
        ([f"{DIGEST}, algorithm=SHA-512-256", f"{DIGEST}, algorithm=SHA-256"], "Digest"),
    ],
)
def test_the_safest_login_that_is_offered_is_sent_once(challenges, kind):
    with MjpegCamera(STREAM, challenges=challenges) as camera:
        assert first_outcome(camera.address()) == "live"
    assert camera.logins == [(kind, True)]


@pytest.mark.parametrize("challenges", [["Negotiate"], ["Digest"], ["Digest nonsense"], ['Digest realm="a"', BASIC]])
def test_a_login_that_cannot_be_made_is_named_and_no_password_is_sent(challenges):
    with MjpegCamera(STREAM, challenges=challenges) as camera:
        assert "set it to Digest or Basic" in first_outcome(camera.address())
    assert camera.logins == []


@pytest.mark.parametrize("challenge", [BASIC, DIGEST])
def test_a_wrong_password_reaches_a_device_three_times_in_half_an_hour(challenge):
    with MjpegCamera(STREAM, challenges=[challenge]) as camera:
        causes = [causes_in_half_an_hour(f"{camera.address('wrong')}&channel={number}") for number in range(4)]
    assert causes == [["it refused the login: Server returned 401 Unauthorized"] * 3] * 4
    assert [is_right for _, is_right in camera.logins] == [False] * 3


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"headers": {"Content-Type": "text/html; charset=gbk"}}, "it sent a web page"),
        ({"headers": {"Content-Type": "image/JPEG"}}, "it sent a single picture"),
        ({"headers": {"Content-Type": PASSWORD}}, "it sent something else"),
        ({"status": 403}, "it refused the login: Server returned 403 Forbidden"),
        ({"status": 404}, "Server returned 404 Not Found"),
        ({"headers": {f"not a header {PASSWORD}": ""}}, "no answer in HTTP"),
    ],
)
def test_what_is_not_a_stream_is_named_and_not_quoted(how, cause):
    with MjpegCamera(JPEGS[:1], **how) as camera:
        said = first_outcome(camera.address())
    assert cause in said
    assert "p@ss" not in said.lower()


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_an_address_that_leads_nowhere_is_named(scheme):
    assert first_outcome(f"{scheme}://admin:x@127.0.0.1:{free_port()}/") == "Connection refused"
    assert first_outcome(f"{scheme}://admin:x@127.0.0.1:port/") == "its address has no valid host and port"
    assert first_outcome(f"{scheme}://admin:x@/video") == "its address has no valid host and port"


def test_no_redirect_is_followed_no_proxy_is_used_and_no_password_is_logged(monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    with MjpegCamera(STREAM) as other:
        elsewhere = f"http://127.0.0.1:{other.server_port}"
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, elsewhere)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        with MjpegCamera([], status=302, headers={"Location": elsewhere}) as camera:
            assert "it redirects (302 Found)" in first_outcome(f"{camera.address()}&pwd=hunter2")
    assert other.hosts == []
    assert "hunter2" not in caplog.text


def test_a_stall_is_noticed_after_the_last_picture_has_been_given(monkeypatch):
    monkeypatch.setattr("facestream.sources.cameras.http_stream.TIMEOUT_SECONDS", 1)
    seen, cause = one_connection(MjpegCamera(STREAM, stalls=True))
    assert (levels_of(seen), cause) == (LEVELS, "the stream stalled or broke off")


def test_a_picture_of_too_many_pixels_is_not_decoded():
    huge = to_jpeg(np.zeros((6001, 6001), np.uint8))
    seen, _ = one_connection(MjpegCamera([part(huge), *STREAM]))
    assert levels_of(seen) == LEVELS


@pytest.mark.parametrize("chunk", [part(b"no picture"), part(b"\xff\xd8\xff\xd9")], ids=["text", "empty JPEG"])
def test_a_stream_that_gives_no_picture_is_reconnected(chunk, monkeypatch):
    monkeypatch.setattr("facestream.sources.cameras.streams._UNDECODABLE_SECONDS", 0.2)
    seen, cause = one_connection(MjpegCamera(repeat(chunk)))
    assert seen == []
    assert "could be decoded" in cause


def test_a_picture_without_end_is_not_kept():
    assert one_connection(MjpegCamera([JPEGS[0][:-2], bytes(33_000_000)])) == (
        [],
        "it sent a picture of more than 32 MB",
    )


def test_stop_is_heard_among_data_that_give_no_picture():
    stop = threading.Event()

    def chunks():
        yield b"rubbish"
        stop.set()
        yield from repeat(b"rubbish")

    with MjpegCamera(chunks()) as camera:
        assert list(live_frames(camera.address(), 5, 40, stop, MagicMock(side_effect=AssertionError))) == []


def test_a_lost_camera_is_connected_again():
    causes = []
    with MjpegCamera(STREAM[:1], challenges=[DIGEST]) as camera:
        for _ in live_frames(camera.address(), 5, 40, threading.Event(), lambda cause, _: causes.append(str(cause))):
            if causes:
                break
    assert (causes, camera.logins) == (["the stream ended"], [("Digest", True)] * 2)


def test_https_sends_the_password_only_to_a_camera_that_is_trusted(tmp_path):
    own = make_certificate(tmp_path / "own.pem", "/O=Maker")
    other = make_certificate(tmp_path / "other.pem", "/O=Maker", "IP:127.0.0.1")
    with MjpegCamera(STREAM, challenges=[DIGEST], pem=own.with_key) as camera:
        assert "its certificate is not trusted" in first_outcome(camera.address())
        assert "its certificate is not trusted" in first_outcome(camera.address(), other.public)
        assert camera.hosts == []
        assert first_outcome(camera.address(), own.public) == "live"
    assert camera.hosts == [f"127.0.0.1:{camera.server_port}"] * 2


@pytest.mark.parametrize("path", ["clip.MP4", "live/index.m3u8?pwd=hunter2"])
def test_a_video_file_on_a_web_server_is_refused_at_the_start(path):
    with pytest.raises(FacestreamError, match="only MJPEG cameras are followed") as refusal:
        cameras_of(load_settings(), [f"https://admin:hunter2@127.0.0.1/{path}"], None)
    assert "hunter2" not in str(refusal.value)


@pytest.fixture
def gate(faces):
    """Someone stands before it."""
    jpeg = to_jpeg(next(frames([(faces["s5"][0], 1, -2, 2)], 1)))
    with MjpegCamera(repeat(part(jpeg)), challenges=[DIGEST]) as camera:
        yield camera


def test_run_counts_it(gate, site):
    class StopsWhenLive(Progress):
        def notice(self, text):
            threading.Timer(1, site.stop).start()

    site.run(gate.address(), progress=StopsWhenLive())
    assert visits(site) == [1]
    assert {sighting.camera for sighting in site.export()} == {f"127.0.0.1:{gate.server_port}/video.cgi"}


def test_feed_sends_its_frames(gate, monkeypatch):
    sender = MagicMock(**{"send.side_effect": InterruptedError})
    monkeypatch.setattr("facestream.ingest.feed.Topics", MagicMock())
    monkeypatch.setattr("facestream.ingest.feed.FrameSender", lambda _: sender)
    settings = load_settings(cluster={})
    with pytest.raises(InterruptedError):
        feed_cameras(settings, cameras_of(settings, [gate.address()], "gate"), pytest.fail)
    camera, _, jpeg, *_ = sender.send.call_args.args[0]
    assert (camera, from_jpeg(jpeg).ndim) == ("gate", 3)


def test_doctor_and_snapshot_ask_it_for_pictures(gate, tmp_path, models):
    address = f"http://127.0.0.1:{gate.server_port}/video.cgi"
    tables = [
        f"[[cameras]]\nname = '{name}'\naddress = '{address}'\nusername = 'admin'\npassword = '{password}'\n"
        for name, password in (("gate", PASSWORD), ("locked", f"{PASSWORD}x"))
    ]
    (tmp_path / "site.toml").write_text("".join(tables))
    shell = Shell(tmp_path / "data", models, tmp_path / "site.toml")
    said = shell("doctor", "--format", "json", status=1).stdout
    [problem] = [finding["text"] for finding in json.loads(said)["findings"] if finding["level"] == "problem"]
    assert problem.startswith("locked is unreachable")
    assert "p@ss" not in said
    assert "8 counted" in shell("cameras", "snapshot", "gate", "--out", tmp_path / "gate.jpg").stdout
