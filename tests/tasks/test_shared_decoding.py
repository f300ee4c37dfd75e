"""Tasks share one decoding, which skips what none of them wants."""

import cv2
import pytest
from hdr import write_hdr
from marked_films import RATE, frames_of, marked, number_in, write_film
from tasking import run_task, run_tasks

from facestream.errors import FacestreamError
from facestream.sources.video import Video
from facestream.tasks.contract import Kind, Result, Task
from facestream.tasks.media import selecting
from facestream.tasks.stock.gif import Gif
from facestream.tasks.stock.snapshots import Snapshots
from facestream.tasks.stock.sprites import Sprites
from facestream.tasks.stock.transcode import Transcode


class Meddler(Task, frozen=True):
    """Changes the tags of its frames, and fails after so many."""

    name = "meddler"
    shares_pictures = True
    frames: int

    def gives(self):
        return Kind.REPORT

    def run(self, work):
        if not self.frames:
            raise FacestreamError("it gave up")
        for number, (_, frame) in enumerate(work.pictures(), 1):
            frame.color_trc = 2
            frame.pts = 0
            if number == self.frames:
                raise FacestreamError("it gave up")
        return Result()


@pytest.fixture
def decoded(monkeypatch):
    """The numbers of the frames that the pass decodes."""
    numbers = []

    class Watched(Video):
        def pictures(self):
            for offset, frame in super().pictures():
                numbers.append(round(offset * RATE / 1e6))
                yield offset, frame

    monkeypatch.setattr(selecting, "Video", Watched)
    return numbers


def test_four_previews_decode_each_frame_once(tmp_path, decoded):
    tasks = {"mp4": Transcode(), "snapshots": Snapshots(), "sprites": Sprites(), "gif": Gif(length=1)}
    results = run_tasks(tasks, write_film(tmp_path / "film.mp4"), tmp_path / "out")
    assert [result.warnings for result in results.values()] == [[]] * 4
    assert decoded == list(range(50))


@pytest.mark.parametrize(
    ("suffix", "stored"),
    [
        ("mp4", {}),
        ("mkv", {}),
        ("mp4", {"options": {"x264-params": "open-gop=1"}}),
        ("mkv", {"codec": "libx265", "options": {"x265-params": "log-level=none"}}),
    ],
)
def test_sparse_tasks_seek_past_what_none_wants(tmp_path, decoded, suffix, stored):
    source = write_film(tmp_path / f"film.{suffix}", seconds=20, size=(96, 64), sound=None, **stored)
    times = [3.96, 4, 9.5, 14.96, 19.99]
    results = run_tasks({"snapshots": Snapshots(times=times), "gif": Gif(start=12, length=0.4)}, source, tmp_path)
    assert [result.warnings for result in results.values()] == [[], []]
    snapshots = [cv2.imread(str(path)) for path in sorted((tmp_path / "snapshots").iterdir())]
    assert list(map(number_in, snapshots)) == [99, 100, 237, 374, 499]
    assert [number_in(image) for _, image in frames_of(tmp_path / "gif.gif")] == [300, 302, 305, 307]
    assert len(decoded) < 200


def test_a_video_with_one_key_frame_is_not_decoded_again_for_each_time(tmp_path, decoded):
    options = {"g": "1000", "sc_threshold": "0"}
    source = write_film(tmp_path / "film.mp4", seconds=12, size=(96, 54), sound=None, options=options)
    run_task(Snapshots(times=[3, 6, 9]), source, tmp_path)
    assert decoded == list(range(9 * RATE + 2))


@pytest.mark.parametrize("frames", [0, 3])
def test_a_task_that_fails_does_not_disturb_the_rest(tmp_path, frames):
    tasks = {"failing": Meddler(frames=frames), "mp4": Transcode()}
    results = run_tasks(tasks, write_film(tmp_path / "film.mp4"), tmp_path)
    assert str(results["failing"]) == "it gave up"
    assert [number_in(image) for _, image in frames_of(tmp_path / "mp4.mp4")] == list(range(50))


def test_what_one_task_does_to_its_frames_reaches_no_other(tmp_path):
    source = write_hdr(tmp_path / "film.mp4", [marked(5)] * 5, "pq")
    run_tasks({"alone": Snapshots()}, source, tmp_path)
    run_tasks({"meddler": Meddler(frames=99), "beside": Snapshots()}, source, tmp_path)
    alone, beside = ([path.read_bytes() for path in sorted((tmp_path / n).iterdir())] for n in ("alone", "beside"))
    assert alone == beside
