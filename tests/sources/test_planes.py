"""A part of a picture that is converted by itself has the pixels that it has in the whole."""

import pickle

import av
import cv2
import numpy as np
import pytest

from facestream.sources.planes import Planes

COLOURS = cv2.resize(np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8), (172, 100))
PARTS = [np.s_[:, :], np.s_[3:50, 17:18], np.s_[90:200, 161:300], np.s_[99:, :5], np.s_[100:, 4:9], np.s_[9:4, 200:]]


@pytest.mark.parametrize(
    ("pixel_format", "space", "range_"), [("yuv420p", 2, 0), ("yuv420p", 1, 2), ("yuvj420p", 5, 2)]
)
def test_any_part_is_as_in_the_whole(pixel_format, space, range_):
    picture = av.VideoFrame.from_ndarray(COLOURS, "bgr24").reformat(format=pixel_format)
    picture.colorspace = space
    picture.color_range = range_
    whole = picture.to_ndarray(format="bgr24")
    planes = pickle.loads(pickle.dumps(Planes.of(picture)))
    assert planes.shape == whole.shape
    for part in PARTS:
        np.testing.assert_array_equal(planes[part], whole[part], strict=True)
    assert cv2.absdiff(planes.halved(), cv2.resize(whole, (86, 50))).mean() < 5


@pytest.mark.parametrize(("pixel_format", "width"), [("yuv444p", 172), ("yuv420p10le", 172), ("yuv420p", 170)])
def test_other_pictures_are_not_kept_in_planes(pixel_format, width):
    assert Planes.of(av.VideoFrame(width, 100, pixel_format)) is None
