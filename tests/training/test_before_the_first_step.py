"""What is refused, what is prepared, and the batches. None of it starts TensorFlow."""

import json
import shutil

import numpy as np
import pytest

import facestream
from facestream import FacestreamError, Progress
from facestream.errors import UsageError
from facestream.training.batches import Batches
from facestream.training.faces import SavedFaces
from facestream.training.machines import Machine, this_machine
from facestream.training.options import Options
from facestream.training.preparing import read_prepared
from facestream.training.workspace import Workspace, workspace_in


class Stop(Exception):
    pass


class UntilTensorFlow(Progress):
    def __init__(self):
        self.stages = set()

    def training(self, stage, done, total):
        self.stages.add(stage)
        if stage == "Starting TensorFlow":
            raise Stop


@pytest.fixture(scope="module")
def photos(tmp_path_factory, portraits):
    folder = tmp_path_factory.mktemp("few")
    for who in ("s5", "s6", "s10", "s11", "s12", "s16", "s18"):
        (folder / who).mkdir()
        for photo in sorted(portraits.glob(f"{who}/*"))[:2]:
            shutil.copy(photo, folder / who)
    return folder


def prepare(photos, out, models, **options):
    progress = UntilTensorFlow()
    with pytest.raises(Stop):
        facestream.train(photos, out, models=models, progress=progress, **{"steps": 5} | options)
    return progress.stages


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, photos, models):
    out = tmp_path_factory.mktemp("prepared")
    prepare(photos, out, models)
    return out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": -1}, "steps must be a whole number from 0"),
        ({"batch": 1}, "batch must be"),
        ({"batch": 2, "workers": 3}, "workers must be a whole number from 1 to 2"),
        ({"learning_rate": float("nan")}, "learning rate"),
        ({"start": "vgg"}, "start is one of pack, resnet50"),
        ({"pack": "facenet"}, "only an ONNX model"),
    ],
)
def test_a_wrong_choice_is_refused_before_anything_is_written(options, message, photos, models, tmp_path):
    with pytest.raises(UsageError, match=message):
        facestream.train(photos, tmp_path / "out", models=models, **{"steps": 1} | options)
    assert not (tmp_path / "out").exists()


def test_a_missing_library_names_the_extra(photos, tmp_path, monkeypatch):
    monkeypatch.setattr("facestream.training.front_door.find_spec", lambda name: name != "tensorflow")
    with pytest.raises(FacestreamError, match=r"tensorflow is missing.*\[train\]"):
        facestream.train(photos, tmp_path, steps=1)


@pytest.mark.parametrize("name", ["pack.toml", "report.html"])
def test_nothing_is_overwritten(name, photos, models, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UsageError, match="overwritten"):
        facestream.train(photos, tmp_path, steps=1, models=models)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "mine")]


def test_a_killed_machines_faces_do_not_stay_beside_a_pack(prepared, photos, models, tmp_path):
    shutil.copytree(prepared / "unfinished-0", tmp_path / "unfinished-1")
    (tmp_path / "pack.toml").touch()
    with pytest.raises(UsageError, match="holds a pack"):
        facestream.train(photos, tmp_path, steps=1, models=models)
    assert [file.name for file in tmp_path.iterdir()] == ["pack.toml"]


def test_a_live_photo_is_used_and_its_video_and_an_empty_folder_are_named(photos, models, tmp_path, monkeypatch):
    copy = shutil.copytree(photos, tmp_path / "photos")
    min(copy.glob("s5/*")).with_suffix(".MOV").write_bytes(b"video")
    (copy / "nobody").mkdir()
    monkeypatch.chdir(copy / "s5")
    prepare("../../photos", tmp_path / "out", models)
    saved = read_prepared(Workspace(tmp_path / "out", 0))
    empty, video = saved.unusable
    assert ("nobody" in empty, ".MOV" in video, saved.split.single) == (True, True, [])


def test_two_trainings_cannot_share_a_folder(photos, models, tmp_path):
    with workspace_in(tmp_path, 0, Progress()) as first:
        with pytest.raises(FacestreamError, match="another training is using"):
            facestream.train(photos, tmp_path, steps=1, models=models)
        assert first.folder.is_dir()


def test_photos_that_will_not_do_leave_no_face_behind(photos, models, tmp_path):
    shutil.copytree(photos, tmp_path / "photos", ignore=shutil.ignore_patterns("s1*"))
    with pytest.raises(FacestreamError, match="there are 2"):
        facestream.train(tmp_path / "photos", tmp_path / "out", steps=1, models=models)
    assert not list((tmp_path / "out").iterdir())


def test_the_photos_are_aligned_once_and_kept_from_other_users(prepared, photos, models):
    assert "Aligning" not in prepare(photos, prepared, models)
    assert (prepared / "unfinished-0").stat().st_mode & 0o777 == 0o700


def test_a_checkpoint_is_not_taken_up_once_somebodys_photos_are_gone(prepared, photos, models, tmp_path):
    shutil.copytree(prepared, tmp_path / "out")
    checkpoint = Workspace(tmp_path / "out", 0).checkpoint
    checkpoint.write_bytes(b"weights")
    shutil.copytree(photos, tmp_path / "photos", ignore=shutil.ignore_patterns("s5"))
    with pytest.raises(FacestreamError, match="other photos or options"):
        facestream.train(tmp_path / "photos", tmp_path / "out", steps=5, models=models)
    assert checkpoint.read_bytes() == b"weights"


def test_any_number_of_replicas_shares_the_same_batch_of_trained_people(prepared):
    workspace = Workspace(prepared, 0)
    saved = read_prepared(workspace)
    batches = Batches(SavedFaces(workspace, saved.values), saved.split.trained, Options(5, batch=64))
    faces, labels = batches.share(3, 0, 1)
    assert faces.shape == (64, 112, 112, 3)
    assert set(labels) == set(range(len(saved.split.trained)))
    assert len({face.tobytes() for face in faces}) == 64
    for replica in range(3):
        np.testing.assert_equal(batches.share(3, replica, 3), (faces[replica::3], labels[replica::3]))
    assert (batches.share(4, 0, 1)[1] != labels).any()


def test_a_chief_comes_before_the_workers(monkeypatch):
    cluster = {"worker": ["b:1", "c:1"], "chief": ["a:1"]}
    monkeypatch.setenv("TF_CONFIG", json.dumps({"cluster": cluster, "task": {"type": "worker", "index": 0}}))
    assert this_machine() == Machine(number=1, count=3)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("workers", "must be like"),
        ('{"cluster": {"ps": ["a:1"]}, "task": {"type": "worker", "index": 0}}', "cluster.ps"),
        ('{"cluster": {"worker": ["a:1"]}, "task": {"type": "worker", "index": 1}}', "does not list"),
    ],
)
def test_a_wrong_tf_config_is_refused(config, message, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", config)
    with pytest.raises(UsageError, match=message):
        this_machine()
