"""Getting the liveness models, and reading them safely."""

import pickle
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from facestream import FacestreamError
from facestream.recognition.liveness import models as publisher
from facestream.recognition.liveness.appearance import Appearance
from facestream.recognition.liveness.checkpoint import read_checkpoint
from facestream.recognition.liveness.models import locate_liveness_models
from facestream.vision.models import ModelsMissingError

FIRST = "2.7_80x80_MiniFASNetV2.pth"


@pytest.fixture
def published(tmp_path, monkeypatch):
    """An empty folder, which a loopback server gives out in the publisher's place."""
    (folder := tmp_path / "published").mkdir()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(publisher, "PUBLISHER", f"http://127.0.0.1:{server.server_port}")
        yield folder
        server.shutdown()


def test_a_folder_without_the_files_is_told_where_they_come_from(tmp_path):
    with pytest.raises(ModelsMissingError, match=rf"(?s)lacks {FIRST}.*--models.*Silent-Face.*MiniFASNetV1SE"):
        locate_liveness_models(tmp_path)
    (tmp_path / FIRST).write_bytes(b"something else")
    with pytest.raises(ModelsMissingError, match="damaged or another model"):
        locate_liveness_models(tmp_path)


def test_a_failed_or_wrong_download_is_not_kept(published, tmp_path):
    with pytest.raises(ModelsMissingError, match="cannot download"):
        locate_liveness_models(None)
    (published / FIRST).write_bytes(b"something else")
    with pytest.raises(ModelsMissingError, match="is damaged"):
        locate_liveness_models(None)
    assert not (tmp_path / "cache").exists()


@pytest.mark.doors
def test_the_files_are_downloaded_once_and_checked_again_as_they_load(published, shared):
    for path in (shared / "data/liveness").glob("*.pth"):
        shutil.copyfile(path, published / path.name)
    found = locate_liveness_models(None)
    shutil.rmtree(published)
    assert locate_liveness_models(None) == found

    found[0].path.write_bytes(found[1].path.read_bytes())
    with pytest.raises(FacestreamError, match="has changed"):
        Appearance(found)


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Toucher:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    for headings in range(5):
        with pytest.raises(FacestreamError, match="which weights do not need"):
            read_checkpoint(pickle.dumps({}) * headings + pickle.dumps(Toucher()))
    assert not (tmp_path / "touched").exists()


@pytest.mark.doors
def test_a_checkpoint_that_is_cut_short_is_refused(shared):
    content = (shared / "data/liveness" / FIRST).read_bytes()
    assert read_checkpoint(content)["module.prob.weight"].shape == (3, 128)
    for length in (0, 5000, len(content) - 1):
        with pytest.raises(FacestreamError, match="not a file of weights"):
            read_checkpoint(content[:length])
