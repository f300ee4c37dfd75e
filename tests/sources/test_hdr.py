"""HDR video gives the faces that the same pictures give in ordinary video."""

import av
import numpy as np
import pytest
from filming import frames, visits
from hdr import hdr_picture, write_hdr

from facestream import Recognizer
from facestream.cameras.looking import _frames_of
from facestream.demo.film import write_video
from facestream.records import Recording
from facestream.sources.converting import Converter
from facestream.sources.planes import Planes
from facestream.sources.video import open_video
from facestream.times import SECOND, Spans

# In BGR: black, paper, a shadow, pale and dark skin, a red coat and the sky.
COLOURS = [(0, 0, 0), (255, 255, 255), (40, 40, 40), (130, 150, 194), (68, 82, 115), (60, 54, 175), (157, 122, 98)]
CHART = np.array([COLOURS], np.uint8).repeat(32, axis=0).repeat(32, axis=1)


def first_counted(path):
    with open_video(path) as video:
        return next(video.frames(0, 5, 40, Spans(), None))


def colours_of(chart):
    return chart[16, 16::32].astype(int)


@pytest.mark.parametrize("curve", ["pq", "hlg"])
@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("hevc.mp4", {"codec": "libx265"}),
        ("stream.ts", {}),
        ("eight-bit.mp4", {"bits": 8}),
        ("only-the-curve-is-stated.mkv", {"states_colours": False}),
    ],
)
def test_colours_are_right_for_counts_case_files_and_snapshots(tmp_path, curve, name, how):
    path = write_hdr(tmp_path / name, [CHART] * 10, curve, **how)
    counted = first_counted(path).image
    assert np.abs(colours_of(counted) - COLOURS).max() <= 18

    with open_video(path) as video:
        for_a_case = next(video.frames_during(0, 5, Spans([(0, SECOND)])))
    for_a_snapshot = _frames_of(Recording("", str(path), "gate", start=0, duration=0))[0]
    assert np.abs(colours_of(for_a_case.image) - colours_of(counted)).max() <= 2
    assert np.abs(colours_of(for_a_snapshot.image) - colours_of(counted)).max() <= 2


def greys_shown(*nits):
    shares = (np.array(nits) / 10_000) ** (1 / 2.4)
    picture = hdr_picture(np.ones((16, 1, 3)) * 255 * shares.repeat(32)[:, None], "pq", 10_000, bits=10)
    picture.color_trc = 16
    return colours_of(Converter().upright(picture).repeat(2, axis=0))[:, 1].tolist()


def test_a_lamp_neither_burns_out_the_highlights_nor_blacks_out_a_face():
    greys = greys_shown(50, 203, 400, 1000, 2000, 4000)
    assert greys == sorted(set(greys))
    assert greys[0] > 70


def test_a_dark_picture_stays_dark():
    assert max(greys_shown(0, 0.1)) < 20


@pytest.mark.parametrize(("curve", "white"), [("pq", 100), ("pq", 203), ("pq", 1000), ("hlg", 203)])
def test_a_face_in_hdr_scores_near_one_against_itself(tmp_path, faces, models, curve, white):
    image = list(frames([(faces["s5"][0], 1, 0, 1)], 1))[2]
    shown = first_counted(write_hdr(tmp_path / "hdr.mp4", [image], curve, white=white)).image
    with Recognizer(models=models) as recognizer:
        [original] = recognizer.faces(image[..., ::-1])
        [mapped] = recognizer.faces(shown[..., ::-1])
    assert original.vector @ mapped.vector > 0.95


def test_one_person_in_ordinary_and_hdr_video_is_counted_as_one(site, tmp_path, faces):
    images = list(frames([(faces["s5"][0], 1, 0, 1)], 1))
    (gate := tmp_path / "gate").mkdir()
    write_video(gate / "20250303T090000Z.mp4", images)
    write_hdr(gate / "20250303T100000Z.mp4", images, "pq")
    assert site.run(gate).failed == []
    assert visits(site) == [2]


def test_ordinary_video_keeps_its_pixels_and_its_quick_way(tmp_path):
    write_video(path := tmp_path / "plain.mp4", [CHART] * 3)
    frame = first_counted(path)
    with av.open(path) as container:
        assert np.array_equal(frame.image, next(container.decode(video=0)).to_ndarray(format="bgr24"))
    assert isinstance(frame.pixels, Planes)
