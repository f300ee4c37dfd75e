"""Counts through real Tritons are those of a count in process, whatever becomes of the servers."""

import json
import shutil
import signal
from contextlib import closing
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import pytest
from cameras import free_port
from door_site import Stage
from fetch_test_models import fetch_facenet
from filming import HALL_VISITS, Shell, film, frames, visits
from manifests import write_facenet_manifest
from scoring import scores_of
from serving import eventually
from tasking import run_task
from tritons import Triton, export

from facestream import Recognizer, Site
from facestream.doors.seeing import Seeing
from facestream.records import Frame
from facestream.settings import load_settings
from facestream.storm.testing import LocalTopology
from facestream.tasks.stock.blur import Blur

pytestmark = pytest.mark.pool
NOON = datetime(2025, 3, 3, 12, tzinfo=UTC)


def pooled(folder, *addresses):
    """A site whose models folder is empty, so that nothing can run in process."""
    (folder / "no-models").mkdir(exist_ok=True)
    (folder / "pool.toml").write_text(f"pool = {json.dumps(addresses)}")
    return Shell(folder / "pooled", folder / "no-models", folder / "pool.toml")


def test_the_scene_is_counted_as_in_process_with_one_server_killed_and_the_other_upgraded(
    shared, models, exported, own_triton, tmp_path
):
    scene = shared / "data/scene/video"
    unbroken = Shell(tmp_path / "unbroken", models)
    unbroken("run", scene)
    with Triton(exported) as doomed:
        shell = pooled(tmp_path, doomed.address, own_triton.address)
        with shell.start("run", scene) as run:
            try:
                eventually(lambda: all(server.calls("sface-detector", 1) > 20 for server in (doomed, own_triton)))
                # The count is held still, so that each step falls within it on any machine.
                run.send_signal(signal.SIGSTOP)
                doomed.kill()
                export(own_triton.repository, models, "--instances", 1)
                eventually(lambda: own_triton.versions("sface") == {1, 2})
                run.send_signal(signal.SIGCONT)
                eventually(lambda: own_triton.calls("sface-detector", 2) > 10)
                own_triton.retire(1)
                said = run.stderr.read()
            except BaseException:
                run.kill()
                raise
    assert (run.returncode, "no server" in said) == (0, False), said
    assert shell.export() == unbroken.export()
    assert scores_of(shell, shared) == (scores_of(unbroken, shared)[0], [])


def test_the_topology_stores_the_very_sightings_that_it_does_in_process(triton, models, faces):
    def sightings(**settings):
        with LocalTopology(start=NOON + timedelta(days=1), **settings) as local:
            for number, frame in enumerate(frames([(faces["s5"][0], 0, 0, 4), (faces["s6"][0], 2, 1, 5)], 5)):
                local.send("gate", NOON + timedelta(seconds=number / 10), frame)
            local.drain()
            return list(local.site.export()), [face.feature for own in local.emitted("embed") for face in own.faces]

    stored, features = sightings(pool=triton.address)
    expected, expected_features = sightings(models=models)
    assert (stored, len({sighting.person for sighting in stored})) == (expected, 2)
    assert np.array_equal(features, expected_features)


def test_files_wait_for_a_server_and_say_so(repository, hall, tmp_path):
    port = free_port()
    shell = pooled(tmp_path, f"127.0.0.1:{port}")
    with shell.start("run", hall) as run:
        try:
            warning = next(line for line in run.stderr if "pool" in line)
            with Triton(repository, port=port):
                rest = run.stderr.read()
        finally:
            run.kill()
    assert f"(127.0.0.1:{port}: it refused the connection); files wait until one answers" in warning
    assert ("the pool answers again" in rest, shell.visits()) == (True, HALL_VISITS)


def test_a_count_that_waits_can_be_stopped(hall, tmp_path):
    shell = pooled(tmp_path, f"127.0.0.1:{free_port()}")
    with shell.start("run", hall) as run:
        next(line for line in run.stderr if "files wait" in line)
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.stderr.read()
    assert shell.visits() == []


def test_a_camera_sheds_while_no_server_answers_and_is_counted_afterwards(repository, faces, tmp_path):
    port = free_port()
    shell = pooled(tmp_path, f"127.0.0.1:{port}")
    with Stage() as camera, shell.start("run", camera.address()) as run:
        try:
            warning = next(line for line in run.stderr if "pool" in line)
            with Triton(repository, port=port):
                next(line for line in run.stderr if "the pool answers again" in line)
                walk = list(frames([(faces["s5"][0], 1, 0, 4)], 4))
                eventually(lambda: camera.play(walk) and shell.export())
                run.send_signal(signal.SIGINT)
                rest = run.stderr.read()
        finally:
            run.kill()
    assert "the cameras' frames are shed until one answers" in warning
    assert ("shed" in rest, len(shell.visits())) == (True, 1), rest


def test_a_recognizer_a_door_and_a_task_use_the_pool(triton, models, faces, tmp_path):
    (tmp_path / "no-models").mkdir()
    settings = {"pool": triton.address, "models": tmp_path / "no-models"}
    walk = [(faces["s5"][0], 1, 0, 1)]
    picture = list(frames(walk, 1))[5]
    with Recognizer(**settings) as remote, Recognizer(models=models) as local:
        ((face,), (expected,)) = (own.faces(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)) for own in (remote, local))
    assert np.array_equal(face.feature, expected.feature)

    lock = {"url": f"http://127.0.0.1:{free_port()}/open"}
    door = {"name": "side", "kiosk": True, "allow": {"lists": "staff"}, "liveness": False, "http": lock}
    with (
        Site(tmp_path / "data", **settings) as site,
        closing(Seeing(load_settings(doors=[door], **settings))) as seeing,
    ):
        seeing.load(site._opened)
        look = seeing.look(load_settings(doors=[door]).doors[0], Frame(0, picture), [])
    assert look.face.feature @ expected.feature > 0.9

    film(tmp_path / "in.mp4", walk, seconds=1)
    (fact,) = run_task(Blur(), tmp_path / "in.mp4", tmp_path / "out", **settings).facts
    assert [fact] == run_task(Blur(), tmp_path / "in.mp4", tmp_path / "local", models=models).facts


def test_a_repack_from_facenet_is_killed_and_ends_with_both_packs_in_the_pool(repository, portraits, tmp_path):
    facenet = write_facenet_manifest(tmp_path)
    export(repository, fetch_facenet().parent, "--pack", facenet, "--instances", 1)
    people = ["s5", "s6", "s10", "s11"]

    def photos(number):
        (folder := tmp_path / f"photos-{number}").mkdir()
        for place, who in enumerate(people):
            taken = NOON + timedelta(hours=number * len(people) + place)
            shutil.copy(portraits / who / f"{who}_{number:04}.png", folder / f"{taken:%Y%m%dT%H%M%SZ}.png")
        return folder

    with Triton(repository) as server:
        shell = pooled(tmp_path, server.address)
        shell("run", photos(1), photos(2), "--camera", "gate", "--pack", facenet)
        known = {row["person"] for row in shell.report()}
        with shell.start("repack", "sface", "--yes") as killed:
            eventually(lambda: server.calls("sface-embedder", 1) > 0)
            killed.kill()
        shell("repack", "sface", "--yes")
        with Site(tmp_path / "pooled", config=tmp_path / "pool.toml") as site:
            site.run(photos(3), camera="gate")
            assert ({row.person for row in site.report().people}, visits(site)) == (known, [3] * 4)
