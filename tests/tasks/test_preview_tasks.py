"""Snapshots, sprite sheets, GIFs and covers are read again, and checked."""

import re

import cv2
import numpy as np
import pytest
from marked_films import codes_of, frames_of, is_upright, marked, number_in, write_film
from PIL import Image
from pydantic import ValidationError
from tasking import run_task

from facestream.errors import UsageError
from facestream.tasks.media import animating
from facestream.tasks.stock.cover import Cover
from facestream.tasks.stock.gif import Gif
from facestream.tasks.stock.snapshots import Snapshots
from facestream.tasks.stock.sprites import Sprites


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Six seconds, stored on its side."""
    return write_film(tmp_path_factory.mktemp("film") / "film.mp4", seconds=6, turn=90, sound=None)


def images_in(folder):
    return {path.name: cv2.imread(str(path)) for path in sorted(folder.iterdir())}


def test_snapshots_show_the_frame_that_is_showing_at_each_time(film, tmp_path):
    result = run_task(Snapshots(times=[5.99, 0, 1.03, 1.04, 9], height=54), film, tmp_path)
    images = images_in(tmp_path / "node")
    numbers = {name: number_in(image) for name, image in images.items()}
    assert numbers == {"0001_0.000s.jpg": 0, "0002_1.030s.jpg": 25, "0003_1.040s.jpg": 26, "0004_5.990s.jpg": 149}
    assert all(is_upright(image) and image.shape == (54, 96, 3) for image in images.values())
    assert codes_of(result.warnings) == ["pastTheEnd"]


@pytest.mark.parametrize("suffix", ["mkv", "ts", "h264"])
def test_snapshots_at_intervals_stop_before_the_end(tmp_path, suffix):
    source = write_film(tmp_path / f"film.{suffix}", seconds=3, size=(191, 107), pix_fmt="yuv444p", sound=None)
    run_task(Snapshots(every=1, format="png"), source, tmp_path)
    images = images_in(tmp_path / "node").values()
    assert [(number_in(image), image.shape) for image in images] == [(n, (107, 191, 3)) for n in (0, 25, 50)]


def test_a_short_clip_gets_five_snapshots_by_default(tmp_path):
    run_task(Snapshots(), write_film(tmp_path / "film.mp4", sound=None), tmp_path)
    assert [number_in(image) for image in images_in(tmp_path / "node").values()] == [5, 15, 25, 35, 45]


def test_a_frame_that_is_held_is_in_every_snapshot_of_its_time(tmp_path):
    source = write_film(tmp_path / "film.mkv", numbers=[0, 1, 70, 99], sound=None)
    run_task(Snapshots(every=1), source, tmp_path)
    assert [number_in(image) for image in images_in(tmp_path / "node").values()] == [0, 1, 1, 70]


@pytest.mark.parametrize(
    ("task", "code"),
    [
        (Snapshots(every=1), "too_many_pictures"),
        (Sprites(every=0.1), "too_many_pictures"),
        (Snapshots(times=[2000]), "past_the_end"),
        (Gif(start=2000), "past_the_end"),
    ],
)
def test_what_cannot_be_made_is_refused_before_any_is(tmp_path, task, code):
    source = write_film(tmp_path / "film.mkv", numbers=[0, 25 * 1100], sound=None)
    with pytest.raises(UsageError) as raised:
        run_task(task, source, tmp_path / "out")
    assert (raised.value.code, list((tmp_path / "out").iterdir())) == (code, [])


def test_snapshots_take_times_or_an_interval():
    with pytest.raises(ValidationError, match="not both"):
        Snapshots(times=[1], every=1)


def test_each_cue_points_at_the_picture_of_its_time(film, tmp_path):
    run_task(Sprites(every=0.8, width=96, columns=3, rows=2), film, tmp_path)
    text = (tmp_path / "node/sprites.vtt").read_text()
    cues = re.findall(r"\n00:00:(\d\d\.\d{3}) --> 00:00:(\d\d\.\d{3})\n([\w.]+)#xywh=(\d+),(\d+),96,54\n", text)
    assert text.startswith("WEBVTT\n\n")
    assert [float(cue[0]) for cue in cues] == pytest.approx([0.8 * number for number in range(8)])
    assert [cue[1] for cue in cues] == [*(cue[0] for cue in cues[1:]), "06.000"]
    sheets = {name: cv2.imread(str(tmp_path / "node" / name)) for _, _, name, _, _ in cues}
    assert [sheet.shape[:2] for sheet in sheets.values()] == [(108, 288), (54, 192)]
    tiles = [sheets[name][int(y) : int(y) + 54, int(x) : int(x) + 96] for _, _, name, x, y in cues]
    assert [number_in(tile) for tile in tiles] == list(range(0, 150, 20))
    assert all(map(is_upright, tiles))


def test_a_sheet_is_never_wider_than_a_phone_can_show(film, tmp_path):
    run_task(Sprites(every=0.2, width=640, columns=50), film, tmp_path)
    assert cv2.imread(str(tmp_path / "node/sheet_0001.jpg")).shape[:2] == (2 * 108, 21 * 192)


@pytest.mark.parametrize("waiting_bytes", [10**8, 3 * 96 * 54 * 4])
def test_a_gif_shows_its_stretch_at_its_rate(film, tmp_path, monkeypatch, waiting_bytes):
    monkeypatch.setattr(animating, "_MOST_WAITING_BYTES", waiting_bytes)
    assert run_task(Gif(start=2, length=2, width=96, rate=5), film, tmp_path).warnings == []
    frames = frames_of(tmp_path / "node.gif")
    assert [(round(time, 2), number_in(image)) for time, image in frames] == [(n / 5, 50 + 5 * n) for n in range(10)]
    # A fixed palette has no colour as near as this.
    assert all(is_upright(image, tolerance=5) and image.shape == (54, 96, 3) for _, image in frames)
    with Image.open(tmp_path / "node.gif") as gif:
        assert gif.info["loop"] == 0
        gif.seek(9)
        assert gif.info["duration"] == 200


def test_a_gif_that_the_video_cuts_short_says_so(film, tmp_path):
    assert codes_of(run_task(Gif(start=5), film, tmp_path).warnings) == ["shorter"]
    assert len(frames_of(tmp_path / "node.gif")) == 10


def test_a_cover_at_a_given_time(film, tmp_path):
    run_task(Cover(time=3.2, format="png"), film, tmp_path)
    image = cv2.imread(str(tmp_path / "node.png"))
    assert (number_in(image), is_upright(image)) == (80, True)


@pytest.mark.parametrize(("time", "warnings"), [(None, []), (60, ["coverChosen"])])
def test_a_chosen_cover_is_neither_black_nor_a_title_nor_blurred(tmp_path, time, warnings):
    def draw(number, size, flash):
        if number < 40:
            title = np.zeros((108, 192, 3), np.uint8)
            return cv2.putText(title, "TITLE" * (number > 20), (5, 70), cv2.FONT_HERSHEY_SIMPLEX, 2, (255,) * 3)
        image = marked(number) // 2 + 60
        return image if 60 <= number < 70 else cv2.GaussianBlur(image, (0, 0), 3)

    source = write_film(tmp_path / "film.mp4", seconds=4, draw=draw, sound=None)
    assert codes_of(run_task(Cover(time=time), source, tmp_path).warnings) == warnings
    assert 60 <= number_in(cv2.imread(str(tmp_path / "node.jpg"))) < 70


@pytest.mark.parametrize(
    ("large", "small"),
    [
        (Snapshots(), Snapshots(height=20)),
        (Cover(), Cover(height=20)),
        (Gif(start=1, rate=7), Gif(start=1, rate=7, width=36)),
    ],
)
def test_a_smaller_picture_scores_lower(film, tmp_path, large, small):
    def score(task, out):
        run_task(task, film, out)
        return task.score(film, [path for path in out.rglob("*") if path.is_file()])

    assert 1 >= score(large, tmp_path / "large") > 0.97 > score(small, tmp_path / "small") > 0.3
