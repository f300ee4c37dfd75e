"""Real workers train the real model on real faces."""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
import onnx
import psutil
import pytest
from filming import Shell, command_line

import facestream
from facestream.training.graphs import read_graph, weights_of
from facestream.training.workspace import Workspace
from facestream.vision.pack import load_pack

pytestmark = pytest.mark.train

STEPS = 16
BATCH = 4
OPTIONS = ("--steps", STEPS, "--batch", BATCH)
TWIN = "<b>s11 again"


@pytest.fixture(scope="module")
def photos(tmp_path_factory, portraits):
    """Ten people with four photos, one of whom has a second folder; someone with one photo; and a wall."""
    folder = tmp_path_factory.mktemp("staff")
    shown = {
        who: sorted(portraits.glob(f"{who}/*")) for who in (f"s{n}" for n in (11, 12, 16, 18, 22, 26, 27, 34, 35, 40))
    }
    chosen = {who: own[:4] for who, own in shown.items()}
    chosen |= {TWIN: shown["s11"][4:6], "单张": [min(portraits.glob("s1/*"))]}
    for who, own in chosen.items():
        (folder / who).mkdir()
        for photo in own:
            shutil.copy(photo, folder / who)
    cv2.imwrite(str(folder / "s12/wall.jpg"), np.full((200, 200, 3), 128, np.uint8))
    return folder


@pytest.fixture(scope="module")
def alone(tmp_path_factory, photos, models):
    """The folder of one worker's training, and what the command printed."""
    folder = tmp_path_factory.mktemp("alone")
    done = Shell(folder / "data", models)("train", photos, "--out", folder / "out", *OPTIONS)
    assert not (folder / "data").exists()
    return folder / "out", done


def weights_in(out):
    return weights_of(onnx.load(out / load_pack(str(out / "pack.toml")).embedder.file))


def assert_same_weights(out, other, recipe):
    """Each layer that has moved is where the other's is, to a hundredth of the way that it has come."""
    first = weights_of(read_graph(recipe.models.embedder, recipe.pack.embedder))
    own = weights_in(out)
    others = weights_in(other)
    moved = {name: np.linalg.norm(others[name] - first[name]) for name in first}
    assert sum(distance > 0 for distance in moved.values()) > 50
    assert [name for name in first if np.linalg.norm(own[name] - others[name]) > 0.01 * moved[name]] == []


def test_what_is_left_out_is_named_and_no_face_stays(alone):
    out, done = alone
    page = (out / "report.html").read_text()
    for named in ("wall.jpg: no face found", "单张", "s11 again looks like s11"):
        assert named in done.stderr
        assert named in page
    assert TWIN not in page
    assert page.count("data:image/png") == 3
    assert "Accuracy, 10 folds" in done.stdout
    files = sorted(re.sub("-[0-9a-f]{8}", "", file.name) for file in out.iterdir())
    assert files == ["logs", "pack.toml", "report.html", "trained.junk.npz", "trained.npz", "trained.onnx"]


def test_tensorboard_has_each_steps_loss(alone):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(alone[0] / "logs"), {"tensors": 0}).Reload()
    assert [event.step for event in events.Tensors("loss")] == list(range(1, STEPS + 1))


def test_the_pack_counts_strangers_and_a_site_and_a_pool_take_it(alone, hall, models, tmp_path):
    manifest = alone[0] / "pack.toml"
    new_site = Shell(tmp_path / "new", models)
    new_site("run", hall, "--pack", manifest)
    assert new_site.visits() == [6, 3, 1]
    new_site("pool", "export", tmp_path / "repository")
    assert list(tmp_path.glob("repository/*/1/trained-*.onnx"))
    old_site = Shell(tmp_path / "old", models)
    old_site("run", hall)
    assert "now uses trained-" in old_site("repack", manifest, "--yes").stdout
    assert old_site.visits() == [6, 3, 1]


class Killer(facestream.Progress):
    """Kills one of the workers, once the first checkpoint is saved."""

    def __init__(self):
        self.notices = []
        self.networks = None

    def notice(self, message):
        self.notices.append(message)

    def training(self, stage, done, total):
        if stage == "Training" and done > 1 and self.networks is None:
            children = psutil.Process().children(recursive=True)
            workers = [child for child in children if child.cmdline()[3:4] == ["facestream.training.worker"]]
            self.networks = [Path(f"/proc/{worker.pid}/ns/net").readlink() for worker in workers]
            workers[-1].kill()


def test_two_workers_of_which_one_is_killed_reach_the_weights_of_one(alone, photos, models, recipe, tmp_path):
    killer = Killer()
    facestream.train(photos, tmp_path, steps=STEPS, batch=BATCH, workers=2, models=models, progress=killer)
    assert killer.notices[-2] == "A worker has died, and all are started again."
    assert 1 <= int(re.fullmatch(r"Going on from the checkpoint at step (\d+) of 16\.", killer.notices[-1])[1]) < STEPS
    assert_same_weights(tmp_path, alone[0], recipe)
    # TensorFlow listens on every interface that it can see.
    assert len(killer.networks) == 2
    assert Path("/proc/self/ns/net").readlink() not in killer.networks


@pytest.fixture
def start_machine(photos, models, tmp_path):
    """Starts one of two commands that have folders of their own, on a network that nothing else can reach."""
    holding = ["unshare", "--user", "--map-root-user", "--net", "sh", "-c", "ip link set lo up && echo && cat"]
    with ExitStack() as processes:
        network = processes.enter_context(subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert network.stdout.readline()
        entering = ["nsenter", "--user", "--net", "--preserve-credentials", "--target", str(network.pid)]

        def start(index, *options):
            cluster = {"worker": ["127.0.0.1:2222", "127.0.0.1:2223"]}
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            command = command_line(
                "train", photos, "--out", tmp_path / str(index), "--models", models, *OPTIONS, *options
            )
            environment = os.environ | {"TF_CONFIG": config}
            process = subprocess.Popen([*entering, *command], env=environment, stderr=subprocess.PIPE, text=True)
            processes.enter_context(process)
            processes.callback(process.kill)
            return process

        yield start


def ending(process):
    _, messages = process.communicate(timeout=600)
    return process.returncode, messages


def test_two_machines_go_on_from_the_chiefs_checkpoint(start_machine, alone, recipe, tmp_path):
    chief = start_machine(0)
    other = start_machine(1)
    while not Workspace(tmp_path / "0", 0).checkpoint.exists():
        assert chief.poll() is None, ending(chief)
        assert other.poll() is None, ending(other)
        time.sleep(0.02)
    other.kill()
    status, messages = ending(chief)
    assert status == 1
    assert "Start the command again on every machine" in messages

    for status, messages in map(ending, [start_machine(0), start_machine(1)]):
        assert status == 0, messages
        assert "Going on from the checkpoint" in messages
    assert_same_weights(tmp_path / "0", alone[0], recipe)
    assert not list((tmp_path / "1").iterdir())


def test_machines_with_different_options_both_refuse(start_machine):
    for status, messages in map(ending, [start_machine(0), start_machine(1, "--seed", 1)]):
        assert status == 1
        assert "do not all have the same photos, options" in messages


def test_a_resnet_that_has_learned_nothing_says_first_that_it_is_worse(portraits, models, tmp_path):
    shell = Shell(tmp_path / "data", models)
    # The name of its folder is not UTF-8.
    out = tmp_path / os.fsdecode(b"mod\xe8le")
    command = command_line("train", portraits, "--out", out, "--steps", 0, "--start", "resnet50", *shell.site)
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert printed.startswith("WORSE than sface. Do not use it.")
    manifest = out.rename(tmp_path / "out") / "pack.toml"
    assert manifest.read_text().startswith("# WORSE")
    assert "has no calibration" in shell("run", portraits / "s11", "--pack", manifest, status=1).stderr


def test_photos_that_go_during_the_training_are_not_blamed_on_the_pack(photos, models, tmp_path):
    copy = shutil.copytree(photos, tmp_path / "photos")

    class Unmounting(facestream.Progress):
        def training(self, stage, done, total):
            if stage == "Starting TensorFlow":
                shutil.rmtree(copy)

    with pytest.raises(facestream.FacestreamError, match="put it back"):
        facestream.train(copy, tmp_path / "out", steps=0, models=models, progress=Unmounting())
    assert Workspace(tmp_path / "out", 0).people.exists()
    assert not (tmp_path / "out/pack.toml").exists()
