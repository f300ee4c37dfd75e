"""What the pool does with no server: its settings, its repository, and its choices."""

from functools import partial

import numpy as np
import pytest
from filming import Shell, frames
from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2

from facestream.errors import UnreadableError, UsageError
from facestream.inference.local import LocalModelRunner
from facestream.inference.remote import tensors
from facestream.inference.remote.connection import Address, uses_tls
from facestream.inference.remote.gathering import GatheringRunner, SideBySide
from facestream.inference.remote.load import Slowness
from facestream.inference.remote.triton import become_triton
from facestream.records import Frame, Slice
from facestream.settings import load_settings
from facestream.times import SECOND
from facestream.vision.observer import Observer


def test_one_setting_names_the_servers(monkeypatch, tmp_path):
    monkeypatch.setenv("FACESTREAM_POOL", "gpu-1:8001, [::1]:9,gpu-2")
    assert load_settings().pool.servers == ("gpu-1:8001", "[::1]:9", "gpu-2")
    monkeypatch.delenv("FACESTREAM_POOL")
    (tmp_path / "site.toml").write_text('[pool]\nservers = ["gpu"]\ncertificate = "ca.pem"')
    assert load_settings(tmp_path / "site.toml").pool.certificate == tmp_path / "ca.pem"


@pytest.mark.parametrize(
    ("pool", "cause"),
    [
        ("grpc://me:secret@gpu:8001", "host:port"),
        ("gpu:70000", "host:port"),
        (8001, "host:port"),
        ([], "at least one"),
        ({"servers": "gpu", "client_key": "key.pem"}, "both client_certificate and client_key"),
        ({"servers": "gpu", "plain": True, "certificate": "ca.pem"}, "turns TLS off"),
        ({"server": "gpu"}, "the nearest is 'pool.servers'"),
    ],
)
def test_wrong_settings_are_named(pool, cause):
    with pytest.raises(UsageError, match=cause) as raised:
        load_settings(pool=pool)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("ip", "settings", "expected"),
    [
        ("127.0.0.1", {}, False),
        ("::1", {}, False),
        ("127.0.0.1", {"certificate": "ca.pem"}, True),
        ("192.0.2.1", {}, True),
        ("192.0.2.1", {"plain": True}, False),
    ],
)
def test_beyond_loopback_it_takes_tls_whatever_the_name(ip, settings, expected):
    pool = load_settings(pool={"servers": "localhost", **settings}).pool
    assert uses_tls(Address("localhost", ip, 8001), pool) == expected


def test_each_export_adds_a_version_and_a_server_refuses_an_open_network(models, tmp_path):
    shell = partial(Shell(tmp_path / "data", models), "pool", "export")
    repository = tmp_path / "repository"
    assert "version 1 of sface-detector and sface-embedder" in shell(repository).stdout
    config = repository / "sface-embedder/config.pbtxt"
    written = config.stat().st_mtime_ns
    assert "version 2" in shell(repository).stdout
    assert sorted(own.name for own in repository.glob("*/*")) == ["1", "1", "2", "2", "config.pbtxt", "config.pbtxt"]
    assert text_format.Parse(config.read_text(), model_config_pb2.ModelConfig()).HasField("dynamic_batching")
    assert (config.stat().st_mtime_ns, (tmp_path / "data").exists()) == (written, False)

    assert "holds other folders" in shell(tmp_path, status=2).stderr
    with pytest.raises(UsageError, match="unencrypted"):
        become_triton(repository, "0.0.0.0", 8001, None, plain=False)
    with pytest.raises(UsageError, match="no model repository"):
        become_triton(models, "127.0.0.1", 8001, None, plain=False)


def test_too_many_faces_are_blamed_on_the_picture():
    with pytest.raises(UnreadableError, match="more than"):
        tensors.to_candidates(tensors.from_candidates([None]))


def test_a_slow_server_is_passed_over_for_a_while_and_then_tried_again():
    slow, quick = Slowness(), Slowness()
    slow.note(0.1, 100_000, now=0)
    quick.note(0.1, 1_000_000, now=0)
    assert Slowness().at(0) < quick.at(0) < slow.at(0)
    quick.note(0.1, 1_000_000, now=5)
    assert slow.at(5) < quick.at(5)


def test_slices_side_by_side_give_the_same_faces_in_far_fewer_calls(recipe, faces):
    calls = []

    class Counting(LocalModelRunner):
        def detect(self, pictures, *, sizes_recur):
            calls.extend(pictures[:1])
            return super().detect(pictures, sizes_recur=sizes_recur)

    shown = list(frames([(faces["s5"][0], 0, 0, 8), (faces["s6"][0], 2, 3, 8)], 8))[::2]
    timed = [Frame(number * SECOND // 5, frame) for number, frame in enumerate(shown)]
    pieces = [(Slice("file", "gate", n * 2 * SECOND, (n + 1) * 2 * SECOND), timed[n * 10 :][:10]) for n in range(4)]
    observe = SideBySide(Observer(recipe, GatheringRunner(Counting(recipe))).observe)

    alone = [observe(*piece) for piece in pieces]
    calls_alone = len(calls)
    together = observe.each(pieces)
    assert len(calls) - calls_alone < calls_alone / 2
    assert [own.slice for own in together] == [own.slice for own in alone]
    features = [[face.feature for own in seen for face in own.faces] for seen in (together, alone)]
    assert len(features[0]) >= 6
    assert np.array_equal(*features)
