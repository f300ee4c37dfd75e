"""What the examples' tests share: the models, and frames that show the demo's faces."""

import os

import pytest
from fetch_test_models import CACHE, fetch_models

from facestream.demo.faces import load_faces
from facestream.demo.film import Walk, frames_of


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("FACESTREAM_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("FACESTREAM_MODELS", str(fetch_models()))
    monkeypatch.setenv("FACESTREAM_TIMEZONE", "UTC")


@pytest.fixture(scope="session")
def frame_of():
    """Makes an RGB frame of 800 x 448 with these people side by side, each in a lane of 200 px."""
    faces = load_faces(CACHE)

    def make(*people, photo=0):
        (frame,) = frames_of([Walk(faces[who][photo], lane, -1, 1) for lane, who in enumerate(people)], 0.05)
        return frame[..., ::-1]

    return make
