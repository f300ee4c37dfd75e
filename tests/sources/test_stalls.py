"""A read that hangs fails its file, and holds up nothing else."""

import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import PIL.Image
import psutil
import pytest
from filming import Shell, film, frames, visits
from serving import eventually
from stalling import unopenable, with_patience

from facestream import FacestreamError, Progress, Site
from facestream.demo.film import write_video
from facestream.errors import StoppedError
from facestream.inference.pool import WorkerPool
from facestream.records import Frame
from facestream.sources.discovery import find_files
from facestream.times import wall_clock

PATIENCE = 2


@pytest.fixture(scope="module")
def originals(tmp_path_factory, faces):
    """A video that workers decode, one that the main process decodes, and a photo, each of another person."""
    folder = tmp_path_factory.mktemp("stalls")
    film(folder / "20250303T100000Z.mp4", [(faces["s5"][0], 0, 0, 2)])
    film(folder / "20250303T110000Z.ts", [(faces["s6"][0], 0, 0, 2)])
    PIL.Image.fromarray(faces["s10"][0]).save(folder / "20250303T120000Z.png")
    return folder


@pytest.fixture
def files(tmp_path, originals):
    return {path.suffix[1:]: path for path in shutil.copytree(originals, tmp_path / "gate").iterdir()}


class AfterInspection(Progress):
    def __init__(self, action):
        self.action = action

    def planned(self, files):
        self.action()


def test_files_swapped_for_fifos_fail_at_once(site, tmp_path, files, faces):
    def swap():
        for path in files.values():
            path.unlink()
            os.mkfifo(path)

    film(tmp_path / "gate/20250303T130000Z.mp4", [(faces["s11"][0], 0, 0, 2)])
    failed = site.run(tmp_path / "gate", progress=AfterInspection(swap)).failed
    assert {file.path for file in failed if "not an ordinary file" in file.note} == set(files.values())
    assert visits(site) == [1]
    with pytest.raises(FacestreamError, match="not an ordinary file"):
        site.search(files["png"])


def test_files_that_hang_fail_and_the_next_run_counts_them(site, tmp_path, files, monkeypatch):
    with_patience(monkeypatch, tmp_path, PATIENCE)
    with ExitStack() as leases:
        stall = AfterInspection(lambda: [leases.enter_context(unopenable(files[own])) for own in ("mp4", "ts")])
        failed = site.run(tmp_path / "gate", progress=stall).failed
    assert {file.path for file in failed if "hung for 2 s" in file.note} == {files["mp4"], files["ts"]}
    assert visits(site) == [1]
    assert (site.run(tmp_path / "gate").failed, visits(site)) == ([], [1, 1, 1])


def test_a_hang_in_the_middle_is_not_taken_for_the_end_of_the_file(site, tmp_path, monkeypatch):
    with_patience(monkeypatch, tmp_path, PATIENCE)
    noise = np.random.default_rng(0).integers(0, 255, (240, 240, 320, 3), np.uint8)
    video = tmp_path / "mount/20250303T100000Z.ts"
    write_video(video, noise)
    stall = AfterInspection(lambda: (tmp_path / "stalled").write_text(str(video.stat().st_size * 7 // 10)))
    (failed,) = site.run(video, progress=stall).failed
    assert "hung" in failed.note
    (tmp_path / "stalled").unlink()
    assert site.run(video, dry_run=True).files[0].status == "resumed"


def test_a_dead_mount_is_waited_for_once_and_read_again_when_it_is_back(tmp_path, files, monkeypatch):
    with_patience(monkeypatch, tmp_path, PATIENCE)
    folders = [shutil.copytree(tmp_path / "gate", tmp_path / "mount" / name) for name in "abc"]
    (tmp_path / "stalled").touch()
    found = find_files([*folders, tmp_path / "gate"])
    assert found.files == sorted(files.values())
    assert [(path, "still does not answer" in cause) for path, cause in found.problems] == [
        (folders[0], False),
        (folders[1], True),
        (folders[2], True),
    ]
    (tmp_path / "stalled").unlink()
    eventually(lambda: len(find_files(folders).files) == 9)


def test_a_slow_read_is_no_hang(site, tmp_path, files, monkeypatch):
    with_patience(monkeypatch, tmp_path, PATIENCE)
    (tmp_path / "slow").mkdir()
    began = time.monotonic()
    assert site.run(shutil.copy(files["mp4"], tmp_path / "slow"), dry_run=True).failed == []
    assert time.monotonic() - began > 1.5 * PATIENCE


@pytest.mark.parametrize(("kind", "when"), [("mp4", "inspected"), ("mp4", "counted"), ("ts", "counted")])
def test_stop_ends_a_run_whose_read_hangs(site, files, monkeypatch, kind, when):
    monkeypatch.setattr("facestream.ingest.runner._STOPPING_SECONDS", 0, raising=False)
    with ThreadPoolExecutor(1) as thread, ExitStack() as leases:
        waited_on = []

        def stall():
            waited_on.append(leases.enter_context(unopenable(files[kind])))

        progress = AfterInspection(stall) if when == "counted" else stall()
        running = thread.submit(site.run, files[kind], progress=progress)
        eventually(lambda: waited_on and waited_on[0]())
        site.stop()
        assert isinstance(running.exception(30), StoppedError)


def test_sigterm_ends_a_run_whose_read_hangs(tmp_path, models, files):
    with unopenable(files["mp4"]) as is_waited_on:
        run = Shell(tmp_path / "data", models).start("run", files["mp4"])
        eventually(is_waited_on)
        run.send_signal(signal.SIGTERM)
        # The workers share the pipe, so it closes only when they have gone too.
        assert "Stopped." in run.communicate(timeout=30)[1]


def test_closing_does_not_wait_for_a_worker_that_will_not_die(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor(1) as thread, closing(WorkerPool(1)) as pool:
        worker = psutil.Process(pool.submit(os.getpid).result())
        pool.submit((tmp_path / "pipe").read_bytes)
        with (tmp_path / "pipe").open("wb"), monkeypatch.context() as patch:
            patch.setattr("os.kill", lambda *_: None)
            patch.setattr("os.killpg", lambda *_: None)
            thread.submit(pool.close).result(30)
            assert worker.status() != psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("stuck", ["mp4", "ts", "folder"])
def test_cameras_go_on_while_a_read_hangs(site, tmp_path, files, faces, monkeypatch, stuck):
    def camera(*_):
        eventually(lambda: waited_on and waited_on[0]())
        for image in frames([(faces["s11"][0], 0, -2, 2)], 0.14):
            yield Frame(wall_clock(), image)

    def stall():
        waited_on.append(leases.enter_context(unopenable(files[stuck])))

    def is_stored():
        with Site(tmp_path / "data", create=False) as reader:
            # Frames that fall across the end of a slice make several sightings.
            return {sighting.camera for sighting in reader.export()} == {"live"}

    monkeypatch.setattr("facestream.ingest.live.live_frames", camera)
    monkeypatch.setattr("facestream.ingest.runner._STOPPING_SECONDS", 0, raising=False)
    waited_on = []
    if stuck == "folder":
        with_patience(monkeypatch, tmp_path, 600)
        (tmp_path / "mount").mkdir()
        (tmp_path / "stalled").touch()
        waited_on.append(lambda: True)
    sources = ["rtsp://127.0.0.1:1/live", files.get(stuck, tmp_path / "mount")]
    with ThreadPoolExecutor(1) as thread, ExitStack() as leases:
        running = thread.submit(
            site.run, sources, camera="live", watch=stuck == "folder", progress=AfterInspection(stall)
        )
        try:
            eventually(is_stored, 40)
        finally:
            site.stop()
        assert running.result(30).frames == {"live": (2, 0)}


def test_watching_tries_a_file_again_after_its_read_hung(site, tmp_path, files, monkeypatch):
    class Stalling(Progress):
        def planned(self, _):
            if not heard:
                leases.enter_context(unopenable(files["png"]))

        def counted(self, counted):
            heard.extend(str(file.status) for file in counted)
            leases.close()
            if len(heard) == 2:
                site.stop()

    with_patience(monkeypatch, tmp_path, PATIENCE)
    for name in ("_SETTLING_SECONDS", "_RETRY_SECONDS", "_LOOKING_SECONDS", "_REST_FOR_EACH_SECOND"):
        monkeypatch.setattr(f"facestream.sources.watching.{name}", 0)
    files["mp4"].unlink()
    files["ts"].unlink()
    heard = []
    with ExitStack() as leases:
        assert site.run(tmp_path / "gate", watch=True, progress=Stalling()).failed == []
    assert (heard, visits(site)) == (["failed", "new"], [1])
