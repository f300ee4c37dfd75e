"""Placement, versions, TLS and the check of the pack, against real Tritons."""

import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from cameras import free_port
from certificates import make_certificate
from filming import Shell, command_line
from manifests import write_manifest
from prometheus_client.parser import text_string_to_metric_families
from serving import Served, eventually
from tritons import Triton, export

from facestream import Site
from facestream.inference.local import LocalModelRunner
from facestream.inference.remote.errors import PoolAwayError, WrongPoolError
from facestream.inference.remote.placement import Placement
from facestream.inference.remote.runner import RemoteModelRunner
from facestream.inference.worker import try_models
from facestream.settings import load_settings
from facestream.vision.models import recipe_for
from facestream.vision.pack import load_pack

pytestmark = pytest.mark.pool
NOISE = list(np.random.default_rng(0).integers(0, 256, (3, 112, 112, 3), np.uint8))


def client(*servers, **pool):
    remote = recipe_for(load_pack(), load_settings(pool={"servers": servers, **pool}))
    placement = Placement(remote.pack, remote.models)
    return placement, RemoteModelRunner(placement)


@pytest.fixture(scope="module")
def expected(recipe):
    return LocalModelRunner(recipe).embed(NOISE)


@pytest.mark.parametrize("shared_memory", [True, False])
def test_answers_are_those_in_process_for_batches_of_any_size(triton, recipe, expected, faces, shared_memory):
    _, remote = client(triton.address, shared_memory=shared_memory)
    known = triton.regions()
    assert np.array_equal(remote.embed(NOISE * 30), expected * 30)
    assert len(triton.regions() - known) == shared_memory
    pictures = [np.zeros((height, width, 3), np.uint8) for height, width in [(128, 96), (64, 64), (1280, 1280)]]
    for picture in pictures[::2]:
        picture[:112, :92] = faces["s5"][0]
    found = remote.detect(pictures, sizes_recur=False)
    assert [len(own.scores) > 0 for own in found[::2]] == [True, True]
    for own, local in zip(found, LocalModelRunner(recipe).detect(pictures, sizes_recur=False), strict=True):
        assert all(map(np.array_equal, own, local))
    assert (remote.embed([]), remote.detect([], sizes_recur=True)) == ([], [])


def test_no_face_is_left_in_a_file_and_a_dead_workers_memory_is_freed(triton, tmp_path):
    def of_a_worker():
        with Site(tmp_path, pool=triton.address) as site:
            site._opened.inference.in_worker(try_models, site._opened.inference.recipe)
            return {name for name in triton.regions() if name not in before}

    before = triton.regions()
    first = of_a_worker()
    second = of_a_worker()
    assert (len(first), len(second), first & second) == (1, 1, set())
    mapped = [own.path for process in triton.processes for own in process.memory_maps() if "/dev/shm/" in own.path]
    assert mapped
    assert [path for path in mapped if Path(path).exists()] == []


def test_calls_move_on_from_a_server_that_hangs_and_return_when_it_is_well(triton, own_triton, expected):
    placement, remote = client(own_triton.address, triton.address, timeout_seconds=2)

    def is_used():
        calls = own_triton.calls("sface-embedder", 1)
        assert np.array_equal(remote.embed(NOISE), expected)
        return placement.statuses()[0].versions and own_triton.calls("sface-embedder", 1) > calls

    eventually(is_used)
    own_triton.signal(signal.SIGSTOP)
    eventually(lambda: np.array_equal(remote.embed(NOISE), expected) and placement.statuses()[0].problem)
    assert placement.statuses()[0].problem == "it did not answer in time"
    own_triton.signal(signal.SIGCONT)
    eventually(is_used)

    # Its front still answers, and says that its models are ready.
    for process in own_triton.processes[1:]:
        process.kill()
    eventually(lambda: is_used() or placement.statuses()[0].problem)

    own_triton.kill()
    assert np.array_equal([remote.embed(NOISE) for _ in range(5)], [expected] * 5)
    own_triton.start().wait()
    eventually(is_used)


def test_a_server_that_stops_in_good_order_is_away_and_not_wrong(own_triton):
    _, remote = client(own_triton.address)
    remote.embed(NOISE)
    own_triton.processes[0].terminate()

    def is_gone():
        try:
            remote.embed(NOISE)
        except PoolAwayError as error:
            return "refused the connection" in str(error)

    eventually(is_gone)


def test_a_name_stands_for_each_of_its_addresses_and_the_less_loaded_gets_more(exported, monkeypatch):
    port = free_port()
    hosts = ["127.0.0.2", "127.0.0.3"]
    look_up = socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda _, *rest, **more: [own for host in hosts for own in look_up(host, *rest, **more)]
    )
    with Triton(exported, host=hosts[0], port=port) as busy, Triton(exported, host=hosts[1], port=port) as idle:
        placement, remote = client(f"pool.test:{port}", timeout_seconds=300)
        assert [status.server for status in placement.statuses()] == [f"pool.test ({host}:{port})" for host in hosts]
        crowd = f"""
import numpy
from facestream.inference.worker import new_runner
from facestream.settings import load_settings
from facestream.vision import models, pack
runner = new_runner(models.recipe_for(pack.load_pack(), load_settings(pool="{busy.address}")))
while True:
    runner.embed([numpy.zeros((112, 112, 3), "uint8")] * 64)
"""
        with subprocess.Popen([sys.executable, "-c", crowd]) as others:
            try:
                eventually(lambda: busy.calls("sface-embedder", 1) > 3)
                before = idle.calls("sface-embedder", 1)
                for _ in range(100):
                    remote.embed(NOISE[:1])
            finally:
                others.kill()
        assert idle.calls("sface-embedder", 1) - before > 66


def test_a_stream_keeps_its_version_and_a_new_one_takes_the_newest(own_triton, models, tmp_path):
    with Site(tmp_path / "data", pool=own_triton.address) as site, closing(site._opened.inference.new_pool(2)) as pool:
        inference = site._opened.inference

        def run(stream):
            for call in [pool.submit(try_models, inference.recipe, stream=stream) for _ in range(20)]:
                call.result()

        run("old")
        export(own_triton.repository, models, "--instances", 1)
        # Under load, and no call fails.
        eventually(lambda: run("old") or inference.server_statuses()[0].versions == (1, 2))
        before = own_triton.calls("sface-embedder", 1)
        run("old")
        assert (own_triton.calls("sface-embedder", 1) - before, inference.version_of("old")) == (20, 1)
        run("new")
        assert (own_triton.calls("sface-embedder", 1) - before, inference.version_of("new")) == (20, 2)
        own_triton.retire(1)
        eventually(lambda: run("old") or inference.version_of("old") == 2)


def test_another_model_under_the_packs_name_gives_the_store_nothing(repository, models, hall, expected, tmp_path):
    impostor = write_manifest(tmp_path, "sface", embedder='colours = "BGR"')
    export(repository, models, "--pack", impostor, "--instances", 1)
    with Triton(repository) as server:
        placement, remote = client(server.address)
        assert (server.versions("sface"), placement.version_for(None)) == ({1, 2}, 1)
        assert np.array_equal(remote.embed(NOISE), expected)

        # It now takes the very place of the version that the client has checked.
        server.kill()
        for home in repository.glob("sface-*"):
            shutil.rmtree(home / "1")
            (home / "2").rename(home / "1")
        server.start().wait()
        with pytest.raises(PoolAwayError, match="its sface-embedder is another model"):
            remote.embed(NOISE)
        assert ([placement.statuses()[0].lacks_pack for _ in range(3)], server.regions()) == ([True] * 3, set())
        with Site(tmp_path / "data", pool=server.address) as site:
            with pytest.raises(WrongPoolError, match="no server of the pool has the pack"):
                site.run(hall)
            assert list(site.export()) == []


def test_a_pool_without_the_pack_is_named(triton, tmp_path):
    with Site(tmp_path / "data", pool=triton.address, pack=write_manifest(tmp_path, "mine")) as site:
        (status,) = site._opened.inference.server_statuses()
    assert (status.problem, status.lacks_pack) == ("it has no pack mine", True)


def test_a_port_that_is_taken_is_named(triton):
    done = subprocess.run(command_line("pool", "serve", triton.repository, "--port", triton.port), capture_output=True)
    assert f"cannot listen on port {triton.port} of 127.0.0.1: Address already in use" in done.stderr.decode()


def test_tls_checks_both_ends(exported, expected, tmp_path):
    authority = make_certificate(tmp_path / "authority.pem", "/CN=authority")
    own = make_certificate(tmp_path / "server.pem", "/CN=pool", "DNS:localhost", authority)
    worker = make_certificate(tmp_path / "worker.pem", "/CN=worker", signer=authority)
    stranger = make_certificate(tmp_path / "stranger.pem", "/CN=stranger")
    right = {"certificate": authority.public, "client_certificate": worker.public, "client_key": worker.with_key}
    with Triton(exported, "--certificate", own.public, "--key", own.with_key, "--clients", authority.public) as server:
        name = f"localhost:{server.port}"
        placement, remote = client(name, **right)
        assert np.array_equal(remote.embed(NOISE), expected)
        assert placement.statuses()[0].encrypted
        for address, settings in [
            (name, {}),
            (name, {"certificate": authority.public}),
            (name, right | {"certificate": stranger.public}),
            (name, right | {"client_certificate": stranger.public, "client_key": stranger.with_key}),
            # The certificate is not for this name.
            (server.address, right),
        ]:
            with pytest.raises(PoolAwayError):
                client(address, **settings)[1].embed(NOISE)


def test_doctor_and_metrics_show_each_server(triton, models, tmp_path):
    away = f"127.0.0.1:{free_port()}"
    (tmp_path / "site.toml").write_text(f'pool = ["{triton.address}", "{away}"]')
    shown = Shell(tmp_path / "data", models, tmp_path / "site.toml")("doctor", status=1).stdout
    assert f"{triton.address} serves version 1." in shown
    assert f"{away} cannot be used: it refused the connection." in shown
    with Site(tmp_path / "data", config=tmp_path / "site.toml") as site, Served(site) as served:
        families = text_string_to_metric_families(served.api("viewer").get("/metrics").text)
    values = {(sample.name, *sample.labels.values()): sample.value for own in families for sample in own.samples}
    assert [values["facestream_pool_server_up", server] for server in (triton.address, away)] == [1, 0]
    assert values["facestream_pool_server_version", triton.address] == 1


def test_a_repository_for_cards_runs_whole_batches_on_a_processor_too(models, recipe, faces, tmp_path):
    shown = [np.pad(photo, ((0, 0), (10, 10), (0, 0))) for photo in faces["s5"][:3]]
    with Triton(export(tmp_path / "repository", models, "--gpu", "--instances", 1)) as server:
        _, remote = client(server.address)
        features = remote.embed(shown)
        (found,) = remote.detect([np.pad(shown[0], ((8, 8), (8, 8), (0, 0)))], sizes_recur=True)
    for own, local in zip(features, LocalModelRunner(recipe).embed(shown), strict=True):
        assert own @ local / np.linalg.norm(own) / np.linalg.norm(local) > 0.995
    assert found.scores.max() > 0.8
