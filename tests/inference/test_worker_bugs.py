"""A bug in a worker shows as itself, and no input is blamed for it."""

import shutil
import struct
from io import BytesIO
from unittest.mock import Mock

import numpy as np
import PIL.Image
import pytest
from filming import film, visits
from patching import in_new_processes

from facestream import FacestreamError, Progress
from facestream.errors import UnreadableError
from facestream.inference import worker


@pytest.fixture(scope="module")
def gate(tmp_path_factory, faces):
    folder = tmp_path_factory.mktemp("bugs") / "gate"
    for n, who in enumerate(["s5", "s6"]):
        film(folder / f"20250303T1{n}0000Z.mp4", [(faces[who][0], 0, 0, 2)])
    return folder


def faulty_on_the_first_file(recipe, job):
    if "T10" in job.path.name:
        raise ZeroDivisionError("the worker's own fault")
    return worker.with_observer(recipe, job)


def is_shown(text):
    return "ZeroDivisionError: the worker's own fault" in text and "in faulty_on_the_first_file" in text


def test_a_bug_is_raised_once_the_other_files_are_counted(site, gate, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("facestream.ingest.count.with_observer", faulty_on_the_first_file)
        with pytest.raises(FacestreamError, match=r"T100000Z\.mp4: a bug") as raised:
            site.run(gate)
    assert is_shown(str(raised.value))
    assert visits(site) == [1]
    assert (site.run(gate).failed, visits(site)) == ([], [1, 1])


def test_watching_shows_a_bug_and_goes_on(site, gate, monkeypatch):
    class Stopping(Progress):
        def counted(self, files):
            site.stop()

    monkeypatch.setattr("facestream.sources.watching._SETTLING_SECONDS", 0)
    monkeypatch.setattr("facestream.ingest.following.with_observer", faulty_on_the_first_file)
    (failed,) = site.run(gate, watch=True, progress=Stopping()).failed
    assert is_shown(failed.note)
    assert visits(site) == [1]


def test_a_wrong_call_to_a_library_is_not_a_bad_video_or_photo(site, gate, tmp_path, faces, monkeypatch):
    PIL.Image.fromarray(faces["s5"][0]).save(tmp_path / "photo.png")
    code = "import av, PIL.ImageOps; av.open = PIL.ImageOps.exif_transpose = lambda: None"
    in_new_processes(monkeypatch, tmp_path / "patch", code)
    with pytest.raises(FacestreamError, match=r"(?s)a bug.*in open_container.*TypeError"):
        site.run(gate, dry_run=True)
    with pytest.raises(FacestreamError, match=r"(?s)a bug.*in read_photo.*TypeError"):
        site.search(tmp_path / "photo.png")


def test_a_photo_with_damaged_tags_is_still_a_bad_photo(site, tmp_path, faces):
    exif = PIL.Image.Exif()
    exif.update({0x0112: 6, 0x010F: "maker"})
    # The maker's name is labelled as a resolution, which must be a number.
    damaged = exif.tobytes().replace(struct.pack(">H", 0x010F), struct.pack(">H", 0x011A))
    PIL.Image.fromarray(faces["s5"][0]).save(tmp_path / "photo.jpg", exif=damaged)
    (failed,) = site.run(tmp_path / "photo.jpg").failed
    assert failed.note.startswith("damaged photo")


def indiscreet(*_):
    try:
        raise KeyError(b"\xff\xd8 a picture's bytes")
    except KeyError as error:
        quoted = np.full(128, 0.0625), np.full((4, 4, 3), 177), "QUJD" * 50, "rtsp://admin:p@ss/word@camera/live"
        raise ValueError(f"shape (480, 640, 3) in {quoted}") from error


def test_a_bug_quotes_no_picture_feature_or_password(site, monkeypatch, capfd):
    monkeypatch.setattr("facestream.ingest.count.with_observer", indiscreet)
    with pytest.raises(FacestreamError) as raised:
        site.add_frames("gate", [("2025-03-03T12:00", np.zeros((64, 64, 3), np.uint8))])
    assert "ValueError: shape (480, 640, 3)" in str(raised.value)
    assert "KeyError" in str(raised.value)
    said = str(raised.value) + capfd.readouterr().err
    assert [secret for secret in ("0.0625", "177, 177", "QUJDQUJD", "p@ss", "word@") if secret in said] == []
    assert "KeyError: [left out]\n" in said


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import os; os._exit(3)", r"a worker cannot start.*exit status 3"),
        ("import sys; sys.modules['av'] = None", "ModuleNotFoundError: import of av halted"),
        ("import os, cv2; cv2.setNumThreads = lambda _: os._exit(4)", r"cannot load.*models.*exit status 4"),
    ],
    ids=["at once", "for want of a library", "as the models load"],
)
def test_a_worker_that_cannot_start_blames_no_file(site, gate, tmp_path, monkeypatch, code, cause):
    in_new_processes(monkeypatch, tmp_path / "patch", code)
    with pytest.raises(FacestreamError, match=cause) as raised:
        site.run(shutil.copy(min(gate.iterdir()), tmp_path))
    assert not isinstance(raised.value, UnreadableError)


@pytest.mark.parametrize(("bolt_name", "stage"), [("DetectBolt", "detect"), ("EmbedBolt", "embed")])
def test_a_bug_in_a_bolt_makes_no_dead_letter(site, monkeypatch, bolt_name, stage):
    from facestream import storm
    from facestream.storm.base import make_component
    from facestream.storm.cluster_host import ClusterHost
    from facestream.storm.stock import seeing

    bolt = make_component(getattr(storm, bolt_name), ClusterHost(site.settings), BytesIO(), BytesIO())
    vars(bolt).update(_opened=site._opened, _dead_letters=Mock(), warn=Mock(), _refuse_if_stale=Mock())
    monkeypatch.setattr(seeing, stage, indiscreet)
    # A bolt fails its tuple for a replay on any error.
    with pytest.raises(FacestreamError, match="ValueError"):
        bolt.handle(bolt.takes("key", storm.Label("camera:gate", "gate", 0, 1, None, None, still=False), []))
    assert bolt._dead_letters.mock_calls == []
