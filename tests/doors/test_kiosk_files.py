"""The runtime and the detector that a kiosk's browser is given."""

import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from fetch_test_models import CACHE

from facestream import FacestreamError
from facestream.doors.kiosks.detector import browser_detector
from facestream.doors.kiosks.runtime import RUNTIME
from facestream.vision.runtimes import load_network


@contextmanager
def registry(folder, monkeypatch):
    """A mirror of npm on loopback, whose address holds a password. Gives the paths that it is asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("npm_config_registry", f"http://me:hunter2@127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield asked
        server.shutdown()


def test_a_download_that_is_not_the_pinned_package_is_not_kept(tmp_path, monkeypatch):
    package = tmp_path / f"onnxruntime-web/-/onnxruntime-web-{RUNTIME.version}.tgz"
    with registry(tmp_path, monkeypatch) as asked:
        with pytest.raises(FacestreamError, match="it answered 404") as absent:
            RUNTIME.fetch(tmp_path / "out")
        package.parent.mkdir(parents=True)
        package.write_bytes(b"something else")
        with pytest.raises(FacestreamError, match="does not have the SHA-256") as wrong:
            RUNTIME.fetch(tmp_path / "out")
    assert asked == [f"/{package.relative_to(tmp_path)}"] * 2
    assert list((tmp_path / "out").iterdir()) == []
    assert "hunter2" not in f"{absent.value} {wrong.value}"


def test_a_registry_that_is_no_address_is_named_as_the_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("npm_config_registry", "mirror")
    with pytest.raises(FacestreamError, match="not an http or https URL"):
        RUNTIME.fetch(tmp_path)


def test_with_a_folder_the_network_is_not_used_and_each_bad_file_is_named(tmp_path, monkeypatch):
    (tmp_path / "ort.wasm.min.mjs").write_text("alert(1)")
    with registry(tmp_path, monkeypatch) as asked, pytest.raises(FacestreamError) as refusal:
        RUNTIME.load(tmp_path)
    assert asked == []
    assert "ort.wasm.min.mjs is damaged or another version" in str(refusal.value)
    assert "ort-wasm-simd-threaded.wasm is missing" in str(refusal.value)


@pytest.mark.doors
def test_the_users_cache_is_used_while_it_is_intact(tmp_path, monkeypatch):
    RUNTIME.fetch(CACHE / "kiosk")
    cache = shutil.copytree(CACHE / "kiosk", tmp_path / f"facestream/onnxruntime-web-{RUNTIME.version}")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / name)
    with registry(tmp_path, monkeypatch) as asked:
        assert RUNTIME.load(None).keys() == RUNTIME.digests.keys()
        assert asked == []
        (cache / "ort.wasm.min.mjs").write_text("alert(1)")
        with pytest.raises(FacestreamError, match="cannot download"):
            RUNTIME.load(None)


@pytest.mark.parametrize("preprocessing", [{}, {"mean": (10, 20, 30), "scale": 2}])
def test_the_converted_detector_answers_as_the_packs_does_at_any_size(recipe, faces, preprocessing):
    model = recipe.pack.detector.model_copy(update={"runtime": "onnxruntime", **preprocessing})
    converted = browser_detector(model, recipe.models.detector)
    assert "DequantizeLinear" not in {node.op_type for node in onnx.load_from_string(converted).graph.node}
    session = onnxruntime.InferenceSession(converted)
    original = load_network(model, recipe.models.detector, None)
    for size in ((128, 128), (320, 192)):
        # Tinted, so that the order of the colours matters.
        picture = (cv2.resize(faces["s5"][0], size) * [0.6, 0.8, 1]).astype(np.uint8)
        expected = original(picture)
        outputs = session.run(list(expected), {"rgba": cv2.cvtColor(picture, cv2.COLOR_BGR2RGBA)[None]})
        for name, output in zip(expected, outputs, strict=True):
            np.testing.assert_allclose(output[0], expected[name], atol=1e-3)
