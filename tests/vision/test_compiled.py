"""The cache of compiled networks never changes an answer, whatever state it is in."""

import os

import numpy as np
import pytest

from facestream.vision.models import locate_models
from facestream.vision.pack import load_pack
from facestream.vision.runtimes import load_network
from facestream.vision.runtimes.compiled import Kept, keep_compiled, read_compiled

KEPT = Kept(b"a\nnetwork", ["scores"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "facestream/compiled"


def test_a_network_that_is_read_back_gives_the_same_answers(models, folder):
    pack = load_pack()
    path = locate_models(pack, models).detector
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    compiled = load_network(pack.detector, path, (64, 64))
    # With no model file, it can only have come from the cache.
    read_back = load_network(pack.detector, folder / "gone.onnx", (64, 64))
    np.testing.assert_equal(read_back(noise), compiled(noise))


@pytest.mark.parametrize("spoil", [lambda content: content[:-1], lambda content: content[:-1] + b"?", lambda _: b""])
def test_a_damaged_file_is_not_used(folder, spoil):
    keep_compiled("key", KEPT)
    assert (read_compiled("key"), read_compiled("another")) == (KEPT, None)
    (path,) = folder.iterdir()
    path.write_bytes(spoil(path.read_bytes()))
    assert read_compiled("key") is None


def test_a_folder_that_cannot_be_made_is_no_fault(folder):
    folder.parent.touch()
    keep_compiled("key", KEPT)
    assert read_compiled("key") is None


def test_what_is_long_unused_is_deleted(folder):
    keep_compiled("old", KEPT)
    os.utime(*folder.iterdir(), (0, 0))
    keep_compiled("new", KEPT)
    assert (read_compiled("old"), read_compiled("new")) == (None, KEPT)
