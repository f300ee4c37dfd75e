"""A picture that moves everywhere, and faces that are found twice."""

import cv2
import numpy as np
import pytest

from facestream.inference.local import LocalModelRunner
from facestream.records import Box, Frame, Slice
from facestream.times import SECOND
from facestream.vision.detection import Detection
from facestream.vision.detector import Detector
from facestream.vision.observer import Observer
from facestream.vision.orientation import each_at_its_turn
from facestream.vision.tracking import Glimpse

CLUTTER = cv2.resize(np.random.default_rng(0).integers(30, 220, (18, 32, 3), np.uint8), (1280, 720))
SLICE = Slice("", "gate", 0, 2 * SECOND)


@pytest.fixture(scope="module")
def runner(recipe):
    return LocalModelRunner(recipe)


def busy_frames(story, step=SECOND // 5):
    """`story` gives the (photo, left, top, scale) in a frame, by its number."""
    frames = []
    for number in range(10):
        image = np.roll(CLUTTER, 15 * number, axis=0)
        for photo, left, top, scale in story(number):
            head = cv2.resize(photo, None, fx=scale, fy=scale)
            image[top : top + len(head), left : left + head.shape[1]] = head
        frames.append(Frame(number * step, image))
    return frames


@pytest.mark.parametrize(
    "story",
    [
        pytest.param(lambda a, b, n: [(a, 300, 300, 0.75)] * (n == 2) + [(b, 900, 90, 2)] * (n == 8), id="a moment"),
        pytest.param(lambda a, b, n: [(a, 100 + 40 * n, 300, 0.7), (b, 500 - 40 * n, 370, 1)], id="passing"),
        pytest.param(lambda a, b, n: [(a, 300, 20, 6)] * (n in (3, 4)), id="a close-up"),
    ],
)
def test_a_glance_finds_each_face_in_each_frame(runner, faces, story):
    def people(number):
        return story(faces["s10"][0], faces["s6"][0], number)

    found = Detector(runner).detect(busy_frames(people), 40, still=False)
    assert [sum(face.score > 0.7 for face in own) for own in found] == [len(people(n)) for n in range(10)]


@pytest.mark.parametrize(("step", "searches"), [(SECOND // 5, 2), (SECOND, 10)])
def test_everywhere_is_searched_once_a_second(runner, monkeypatch, step, searches):
    shapes = []
    detect = runner.detect

    def noting(pictures, *, sizes_recur):
        shapes.extend(picture.shape[:2] for picture in pictures)
        return detect(pictures, sizes_recur=sizes_recur)

    monkeypatch.setattr(runner, "detect", noting)
    Detector(runner).detect(busy_frames(lambda _: [], step), 40, still=False)
    assert shapes.count((384, 640)) == searches


def test_a_walker_whose_path_breaks_at_a_loose_box_is_one_face(recipe, runner, faces):
    observer = Observer(recipe, runner)
    paths, _ = observer.detect(busy_frames(lambda n: [(faces["s5"][0], 300, 50 + 50 * n, 0.8 + n / 20)]))
    path = max(paths, key=len)
    frame, face, _ = path[5]
    loose = Detection(face.box._replace(x=face.box.x + 25, y=face.box.y - 25), face.landmarks, 0.55)
    (seen,) = observer.embed(SLICE, [[*path[:5], Glimpse(frame, loose)], path[5:]], []).faces
    assert (seen.start, seen.end) == (0, path[-1].frame.time)
    assert (seen.first_box, seen.last_box) == (path[0].detection.box, path[-1].detection.box)


def test_one_leaning_head_does_not_turn_the_others():
    def path(left, score, turn):
        return [Glimpse(Frame(0, CLUTTER), Detection(Box(left, 0, 50, 50), np.zeros((5, 2)), score, turn))]

    paths = each_at_its_turn([path(0, 0.9, 0), path(100, 0.91, 0)], [path(0, 0.93, 30), path(100, 0.7, 30)])
    assert sorted((own.detection.box.x, own.detection.turn) for (own,) in paths) == [(0, 30), (100, 0)]
