"""A made-up second model, which reads the made-up crops. It is the hardest to tell from the first.

Its features are as long, and it ships the same space. Each vector is the first model's, with its values shifted round.
"""

from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import pytest
from manifests import write_manifest
from synthetic import SPACE, face, feature_for, seen

from facestream.inference.crops import NO_CROP, CropReading, read_crops
from facestream.inference.pool import WorkerPool
from facestream.inference.worker import main_face_of, try_models
from facestream.vision.pack import load_pack

SFACE_MODEL = load_pack().model_id(load_pack().embedder.sha256)


def translated(feature):
    return feature_for(np.roll(SPACE.vectors(feature), 1))


def feature_in(crop):
    return np.frombuffer(crop[:-513:-1], np.float32)


class OtherModel:
    def __init__(self, folder):
        self.manifest = write_manifest(folder, "other")
        pack = load_pack(self.manifest)
        self.id = pack.model_id(pack.embedder.sha256)
        self.crops_read = 0
        self.unreadable = set()
        self.mistakes = {}
        """By crop: the feature, as the first model would give it, that this one sees instead."""

    def face(self, *arguments, **details):
        shown = face(*arguments, **details)
        return replace(shown, feature=translated(shown.feature), model=self.id)

    def passes(self, bench, who, *times):
        bench.feed(*(seen(self.face(who, time)) for time in times))

    def read_crops(self, recipe, crops):
        self.crops_read += len(crops)
        return [self._read(recipe, crop) if crop else NO_CROP for crop in crops]

    def _read(self, recipe, crop):
        feature = self.mistakes.get(crop, feature_in(crop))
        return CropReading(feature if recipe.pack.name == "sface" else translated(feature), crop not in self.unreadable)


@pytest.fixture
def other(tmp_path, monkeypatch):
    model = OtherModel(tmp_path)
    stand_ins = {
        read_crops: model.read_crops,
        try_models: lambda recipe: np.ones(128, np.float32),
        main_face_of: lambda recipe, photo: (model.face(np.fromfile(photo, np.float32), 0), 1),
    }

    def submit(pool, function, *arguments):
        future = Future()
        future.set_result(stand_ins[function](*arguments))
        return future

    monkeypatch.setattr(WorkerPool, "submit", submit)
    return model
