"""Skipping what has not moved finds what looking everywhere does."""

import av
import cv2
import numpy as np
import pytest
from filming import visits

from facestream.demo.film import FRAME_RATE, write_video
from facestream.inference.local import LocalModelRunner
from facestream.records import Frame
from facestream.sources.stillness import Stillness
from facestream.times import SECOND
from facestream.vision.detector import Detector
from facestream.vision.models import Recipe, locate_models
from facestream.vision.motion import Motion
from facestream.vision.pack import load_pack

CLUTTER = cv2.resize(np.random.default_rng(0).integers(30, 220, (45, 80, 3), np.uint8), (1280, 720))


def hall_with(*people, grain=0):
    """`people` are (photo, left, top, scale)."""
    frame = CLUTTER.copy()
    for photo, left, top, scale in people:
        head = cv2.resize(photo, None, fx=scale, fy=scale)
        frame[top : top + len(head), left : left + head.shape[1]] = head
    return cv2.add(frame, np.random.default_rng(grain).integers(0, 8, frame.shape, np.uint8))


@pytest.fixture(scope="module")
def detector(models):
    pack = load_pack()
    return Detector(LocalModelRunner(Recipe(pack, locate_models(pack, models), 40)))


@pytest.mark.parametrize(
    "story",
    [
        pytest.param(lambda a, b, n: [(a, 100 + 60 * n, 300, 1)], id="crossing"),
        pytest.param(lambda a, b, n: [(a, 0, 0, 0.7)] * (n > 3) + [(b, 1188, 608, 1)] * (n < 6), id="in the corners"),
        pytest.param(lambda a, b, n: [(a, 600, 300, 1), (b, 100 + 45 * n, 300, 1)], id="up to someone standing"),
        pytest.param(lambda a, b, n: [(a, 600 + n, 300, 1)], id="creeping"),
        pytest.param(lambda a, b, n: [(a, 300 + 20 * n, 20, 6)] * (n > 2), id="a close-up appears"),
    ],
)
def test_the_same_faces_are_found(detector, faces, story):
    people = [story(faces["s5"][0], faces["s6"][0], n) for n in range(10)]
    frames = [Frame(n * SECOND // 5, hall_with(*present, grain=n)) for n, present in enumerate(people)]
    for present, frame, found in zip(people, frames, detector.detect(frames, 40, still=False), strict=True):
        (everywhere,) = detector.detect([frame], 40, still=False)
        sure = [face for face in everywhere if face.score > 0.7]
        assert len(sure) == len(present)
        assert all(any(own.box.distance(face.box) < 0.3 for own in found) for face in sure)
        assert sum(face.score > 0.7 for face in found) <= len(present)


def test_grain_is_not_motion_and_a_slow_change_adds_up():
    small = [cv2.resize(hall_with(grain=n), (640, 384), interpolation=cv2.INTER_AREA) for n in range(2)]
    motion = Motion(small[0])
    assert motion.regions(small[1], []) == []
    found = []
    for _ in range(5):
        small[1][100:120, 200:220] += 2
        found += motion.regions(small[1], [])
    assert [(region.x < 200 < region.x + region.width, region.width < 80) for region in found] == [(True, True)]


def test_a_picture_is_new_when_the_smallest_face_comes(faces):
    frames = [hall_with(grain=0), hall_with(grain=1), hall_with((faces["s5"][0], 50, 50, 0.45), grain=2)]
    stillness = Stillness(40)
    pictures = (av.VideoFrame.from_ndarray(frame, "bgr24").reformat(format="yuv420p") for frame in frames)
    assert [stillness.shows_nothing_new(picture) for picture in pictures] == [False, True, False]


def test_someone_who_stands_still_is_seen_for_as_long_as_they_stand(site, faces, tmp_path):
    empty, standing = hall_with(), hall_with((faces["s5"][0], 600, 300, 2))
    size = (640, 360)
    frames = (cv2.resize(standing if 0.9 < n / FRAME_RATE < 5.1 else empty, size) for n in range(6 * FRAME_RATE))
    write_video(tmp_path / "gate/20250303T120000Z.mp4", frames)
    site.run(tmp_path / "gate")
    (row,) = site.report().people
    assert (visits(site), (row.last_seen - row.first_seen).total_seconds()) == ([1], 4)
