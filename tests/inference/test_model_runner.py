"""The vision pipeline runs on any implementation of `ModelRunner`, and reaches the networks in no other way."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from facestream.inference.local import LocalModelRunner
from facestream.records import Frame, Slice
from facestream.vision.models import ModelPaths
from facestream.vision.observer import Observer
from facestream.vision.portraits import document_portrait, only_face

SLICE = Slice("camera:gate", "gate", 0, 2_000_000)


class RecordingRunner:
    """Stands for a remote runner: it shares no memory with its caller, and notes the shapes in each batch."""

    def __init__(self, runner):
        self._runner = runner
        self.detect_batches = []
        self.embed_batches = []

    def detect(self, pictures, *, sizes_recur):
        self.detect_batches.append([picture.shape for picture in pictures])
        return sent(self._runner.detect(sent(pictures), sizes_recur=sizes_recur))

    def embed(self, faces):
        self.embed_batches.append([face.shape for face in faces])
        return sent(self._runner.embed(sent(faces)))


def sent(value):
    return pickle.loads(pickle.dumps(value))


def contents(face):
    return face.start, face.end, face.box, face.quality, face.flaw, face.feature.tobytes(), face.crop


def picture_of(*photos, shift=0):
    picture = np.full((360, 640, 3), 128, np.uint8)
    for lane, photo in enumerate(photos):
        height, width = photo.shape[:2]
        left = 20 + 200 * lane + shift
        picture[100 : 100 + height, left : left + width] = photo
    return picture


@pytest.fixture(scope="module")
def local(recipe):
    return LocalModelRunner(recipe)


@pytest.fixture
def recording(local):
    return RecordingRunner(local)


@pytest.fixture
def elsewhere(recipe, recording):
    """An observer on a machine that lacks the models' files."""
    missing = ModelPaths(Path("missing-detector.onnx"), Path("missing-embedder.onnx"))
    return Observer(recipe._replace(models=missing), recording)


@pytest.fixture
def three_walkers(faces):
    photos = [faces[who][0] for who in ("s5", "s6", "s10")]
    return [Frame(200_000 * n, picture_of(*photos, shift=6 * n)) for n in range(6)]


def test_a_second_runner_sees_the_same_faces(recipe, local, elsewhere, three_walkers):
    expected = Observer(recipe, local).observe(SLICE, three_walkers).faces
    assert len(expected) == 3
    assert list(map(contents, elsewhere.observe(SLICE, three_walkers).faces)) == list(map(contents, expected))


def test_a_second_runner_serves_photos_and_the_models_check(recipe, local, elsewhere, faces):
    here = Observer(recipe, local)
    photo = picture_of(faces["s5"][0])
    assert contents(elsewhere.main_face(photo)[0]) == contents(here.main_face(photo)[0])
    assert contents(only_face(elsewhere, photo)) == contents(only_face(here, photo))
    assert contents(document_portrait(elsewhere, photo)) == contents(document_portrait(here, photo))
    assert np.array_equal(elsewhere.try_models(), here.try_models())


def test_a_slices_faces_go_to_each_model_in_one_batch(elsewhere, recording, three_walkers):
    paths, turned_away = elsewhere.detect(three_walkers)
    assert recording.embed_batches == []
    assert all(height % 32 == width % 32 == 0 for batch in recording.detect_batches for height, width, _ in batch)

    recording.detect_batches.clear()
    elsewhere.embed(SLICE, paths, turned_away)
    # Both halves of each path are looked at closely. Where their pixels agree, only one is embedded.
    assert recording.detect_batches == [[(128, 128, 3)] * 6]
    (embedded,) = recording.embed_batches
    assert set(embedded) == {(112, 112, 3)}
    assert 3 <= len(embedded) < 6


def test_a_path_that_passes_to_another_face_is_split_among_its_batch(elsewhere, faces):
    second_lane = [faces["s6"][0]] * 3 + [faces["s10"][0]] * 3
    frames = [Frame(n, picture_of(faces["s5"][0], photo)) for n, photo in enumerate(second_lane)]
    seen = elsewhere.observe(SLICE, frames).faces
    assert sorted((face.box.x // 200, face.start, face.end) for face in seen) == [(0, 0, 5), (1, 0, 2), (1, 3, 5)]


def test_an_answer_does_not_depend_on_its_batch(local, faces):
    pictures = [picture_of(faces[who][0])[96:224, :128].copy() for who in ("s5", "s6")]
    for picture, in_batch in zip(pictures, local.detect(pictures, sizes_recur=True), strict=True):
        (alone,) = local.detect([picture], sizes_recur=True)
        assert len(alone.scores)
        assert all(map(np.array_equal, in_batch, alone))

    crops = [picture[:112, :112].copy() for picture in pictures]
    assert np.array_equal(local.embed(crops), [local.embed([crop])[0] for crop in crops])


def test_an_empty_batch_loads_no_model(recipe):
    runner = LocalModelRunner(recipe._replace(models=ModelPaths(Path("missing"), Path("missing"))))
    assert runner.detect([], sizes_recur=True) == []
    assert runner.embed([]) == []
