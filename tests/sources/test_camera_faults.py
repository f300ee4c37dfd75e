"""Cameras that send rubbish, refuse the password or are not who they claim to be, on a real RTSP server."""

import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import MagicMock
from urllib.parse import quote

import av
import numpy as np
import pytest
from cameras import HALF_AN_HOUR, PASSWORD, camera, causes_in_half_an_hour, first_outcome, free_port, logins_seen
from certificates import make_certificate

from facestream import FacestreamError, Progress, Site
from facestream.demo.film import FRAME_RATE, write_video
from facestream.ingest.feed import feed_cameras
from facestream.settings import load_settings
from facestream.sources.cameras.addresses import cameras_of
from facestream.sources.cameras.following import live_frames
from facestream.sources.video import Video


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "grey.mp4"
    write_video(path, [np.full((48, 64, 3), 128, np.uint8)] * 120 * FRAME_RATE)
    return path


@pytest.fixture(scope="module")
def rubbish(video):
    """After two good seconds, two minutes of packets that hold no picture."""
    path = video.with_name("rubbish.mp4")
    with av.open(video) as original, av.open(path, "w") as copy:
        stream = copy.add_stream_from_template(original.streams.video[0])
        for number, packet in enumerate(packet for packet in original.demux() if packet.size):
            if number >= 2 * FRAME_RATE:
                length = packet.size - 4
                packet.update(length.to_bytes(4) + b"\x41".ljust(length, b"\x01"))
            packet.stream = stream
            copy.mux(packet)
    return path


def address(port, scheme="rtsp", password=PASSWORD):
    return f"{scheme}://admin:{quote(password, safe='')}@127.0.0.1:{port}/live"


def test_a_camera_whose_packets_give_no_picture_is_reconnected(rubbish, monkeypatch):
    monkeypatch.setattr("facestream.sources.cameras.streams._UNDECODABLE_SECONDS", 0.5)
    causes = []
    with camera(rubbish, port := free_port()):
        for _ in live_frames(address(port), 5, 40, threading.Event(), lambda cause, _: causes.append(cause)):
            if causes:
                break
    assert "could be decoded" in str(causes[0])


def test_stop_is_heard_among_packets_that_give_no_picture(rubbish, monkeypatch):
    stop = threading.Event()
    bad_packets = []

    class StopsAtDamage(Video):
        def __setattr__(self, name, value):
            super().__setattr__(name, value)
            if name == "damaged" and value:
                bad_packets.append(value)
                stop.set()

    monkeypatch.setattr("facestream.sources.cameras.rtsp.Video", StopsAtDamage)
    causes = []
    with camera(rubbish, port := free_port()):
        assert list(live_frames(address(port), 5, 40, stop, lambda cause, _: causes.append(cause)))
    assert (len(bad_packets), causes) == (1, [])


class GivesUp(Progress):
    """Stops the count at the first word of a camera."""

    def __init__(self, site):
        self.site = site
        self.said = []

    def notice(self, text):
        self.said.append(text)
        self.site.stop()


def test_a_bug_ends_the_count_as_itself(site, monkeypatch):
    monkeypatch.setattr("av.open", MagicMock(side_effect=TypeError("an unexpected keyword argument")))
    with pytest.raises(TypeError, match="an unexpected keyword argument"):
        site.run(address(free_port()), progress=GivesUp(site))


@pytest.mark.parametrize("quoted", [address(554), PASSWORD, "ss"])
def test_a_bug_shows_where_it_is_and_nothing_of_the_address(monkeypatch, quoted):
    def faulty(*_, **__):
        try:
            raise KeyError(quoted)
        except KeyError as error:
            raise ValueError(f"cannot parse {quoted!r}") from error

    monkeypatch.setattr("av.open", faulty)
    with pytest.raises(RuntimeError, match="ValueError") as raised:
        first_outcome(address(554))
    shown = "".join(traceback.format_exception(raised.value))
    assert "in faulty" in shown
    assert repr(quoted) not in shown


@pytest.mark.parametrize(("login", "channels"), [("basic", 1), ("digest", 1), ("digest", 8)])
def test_a_wrong_password_reaches_a_device_three_times_in_half_an_hour(video, login, channels):
    with camera(video, port := free_port(), login) as device, ThreadPoolExecutor(channels) as threads:
        addresses = [f"{address(port, password='wrong')}?channel={number}" for number in range(channels)]
        causes = [cause for own in threads.map(causes_in_half_an_hour, addresses) for cause in own]
        assert logins_seen(device) == ["wrong"] * 3
    assert all("401" in cause for cause in causes)


def test_a_refused_password_is_tried_again_when_the_device_has_forgotten(video, monkeypatch):
    with camera(video, port := free_port()) as device:
        causes_in_half_an_hour(address(port, password="wrong"))
        later = time.monotonic() + HALF_AN_HOUR
        monkeypatch.setattr("facestream.sources.cameras.logins.time", SimpleNamespace(monotonic=lambda: later))
        first_outcome(address(port, password="wrong"))
        assert logins_seen(device) == ["wrong"] * 4


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    authority = make_certificate(folder / "authority.pem", "/CN=Authority")
    return {
        "authority": authority,
        "signed": make_certificate(folder / "signed.pem", "/CN=gate", "IP:127.0.0.1", authority),
        "signed for another": make_certificate(folder / "another.pem", "/CN=other", "DNS:other.test", authority),
        "factory": make_certificate(folder / "factory.pem", "/CN=192.0.2.64"),
        "namesake": make_certificate(folder / "namesake.pem", "/CN=192.0.2.64", "IP:127.0.0.1"),
    }


@pytest.mark.parametrize(
    ("shown", "named"),
    [
        ("factory", None),
        ("namesake", None),
        ("signed for another", None),
        ("namesake", "factory"),
        ("signed", "factory"),
        ("signed for another", "authority"),
    ],
)
def test_a_camera_that_is_not_trusted_is_sent_no_password(video, certificates, monkeypatch, shown, named):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates["authority"].public))
    own = [certificates[named].public] if named else []
    with camera(video, port := free_port(), pem=certificates[shown].with_key) as device:
        cause = first_outcome(address(port, "rtsps"), *own)
        assert logins_seen(device) == []
    assert "its certificate is not trusted" in cause
    assert "127.0.0.1" not in cause


@pytest.mark.parametrize(
    ("shown", "named"), [("signed", None), ("signed", "authority"), ("signed for another", "signed for another")]
)
def test_a_trusted_camera_is_followed(video, certificates, monkeypatch, shown, named):
    if named is None:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificates["authority"].public))
    own = [certificates[named].public] if named else []
    with camera(video, port := free_port(), "digest", certificates[shown].with_key) as device:
        assert first_outcome(address(port, "rtsps"), *own) == "live"
        assert set(logins_seen(device)) == {"right"}


def test_a_password_with_a_bracket_reaches_a_trusted_camera(video, certificates):
    own = certificates["factory"]
    with camera(video, port := free_port(), pem=own.with_key) as device:
        assert "401" in first_outcome(f"rtsps://admin:wr[ong@127.0.0.1:{port}/live", own.public)
        assert logins_seen(device) == ["wrong"]


def settings_file(folder, address, certificate):
    (folder / "site.toml").write_text(f"""
        [[cameras]]
        name = "gate"
        address = "{address}"
        certificate = "{certificate}"
    """)
    return folder / "site.toml"


@pytest.fixture
def self_signed(video, tmp_path):
    """Settings that name a running camera's certificate, which is for no host at all."""
    own = make_certificate(tmp_path / "gate.pem", "/O=Maker")
    with camera(video, port := free_port(), pem=own.with_key):
        yield settings_file(tmp_path, address(port, "rtsps"), "gate.pem")


def test_run_trusts_the_certificate_in_the_settings(self_signed, tmp_path, models):
    with Site(tmp_path / "data", models=models, config=self_signed, workers=1) as site:
        site.run(progress=(heard := GivesUp(site)))
    assert heard.said[0] == "gate is live, at 64 x 48"


def test_feed_trusts_the_certificate_in_the_settings(self_signed, monkeypatch):
    sender = MagicMock()
    sender.send.side_effect = InterruptedError
    monkeypatch.setattr("facestream.ingest.feed.Topics", MagicMock())
    monkeypatch.setattr("facestream.ingest.feed.FrameSender", lambda _: sender)
    settings = load_settings(self_signed, cluster={})
    with pytest.raises(InterruptedError):
        feed_cameras(settings, cameras_of(settings, None, None), MagicMock(side_effect=AssertionError))
    assert sender.send.call_args.args[0].camera == "gate"


@pytest.mark.parametrize(
    ("scheme", "certificate", "message"),
    [
        ("rtsps", "missing.pem", "cannot read .*missing.pem"),
        ("rtsps", "site.toml", "cannot read .*site.toml as a PEM certificate"),
        ("rtsp", "gate.pem", "must begin with rtsps://"),
    ],
)
def test_a_certificate_that_would_protect_nothing_is_refused_at_the_start(tmp_path, scheme, certificate, message):
    config = settings_file(tmp_path, address(free_port(), scheme), certificate)
    with Site(tmp_path / "data", config=config) as site, pytest.raises(FacestreamError, match=message):
        site.run()
