"""Leaving packets undecoded changes no sampled frame."""

import av
import numpy as np
import pytest

from facestream.sources import video
from facestream.sources.slicing import sample
from facestream.times import SECOND, Spans

FRAMES = 100
GRAIN = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8).repeat(4, 0).repeat(4, 1)


def film(path, codec, options):
    with av.open(path, "w") as out:
        pixels = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream = out.add_stream(codec, 25, options, width=64, height=64, pix_fmt=pixels)
        for number in range(FRAMES):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(GRAIN, number, 1), "bgr24")))
        out.mux(stream.encode())


@pytest.mark.parametrize(
    ("name", "codec", "options", "most_decoded"),
    [
        ("plain.mp4", "libx264", {"g": "25", "bf": "0"}, 0.92),
        ("b-frames.mkv", "libx264", {"x264-params": "keyint=25:bframes=3:b-adapt=0"}, 0.8),
        ("open-groups.mp4", "libx264", {"x264-params": "keyint=24:bframes=3:b-adapt=0:open-gop=1"}, 0.8),
        ("refreshing.mp4", "libx264", {"x264-params": "keyint=24:bframes=0:intra-refresh=1"}, 1),
        ("interlaced.mp4", "libx264", {"x264-params": "keyint=25:interlaced=1"}, 1),
        ("open.mp4", "libx265", {"x265-params": "keyint=24:b-adapt=0:log-level=none"}, 0.8),
        ("closed.mkv", "libx265", {"x265-params": "keyint=25:bframes=0:open-gop=0:log-level=none"}, 0.92),
        ("layers.mp4", "libx265", {"x265-params": "keyint=24:b-adapt=0:temporal-layers=3:log-level=none"}, 1),
        ("pictures.mkv", "mjpeg", {}, 0.25),
        ("other.mp4", "mpeg4", {"bf": "2"}, 1),
    ],
)
def test_the_same_frames_come_of_fewer_packets(tmp_path, monkeypatch, name, codec, options, most_decoded):
    film(tmp_path / name, codec, options)
    decoded = []
    needed = video.needed_packets
    monkeypatch.setattr(video, "needed_packets", lambda *given: (decoded.append(p.size) or p for p in needed(*given)))
    whole = (0, 4 * SECOND)
    for origin, span in [(70_000, (SECOND, 3 * SECOND)), (0, (2 * SECOND, 4 * SECOND)), (0, whole)]:
        decoded.clear()
        with video.open_video(tmp_path / name) as opened:
            pictures = opened.pictures((span[0] - origin, span[1] - origin))
            timed = ((origin + offset, opened.converter.upright(picture)) for offset, picture in pictures)
            expected = list(sample(timed, 5, Spans()))
        with video.open_video(tmp_path / name) as opened:
            frames = [(frame.time, frame.image) for frame in opened.frames(origin, 5, 16, Spans(), span)]
            assert not opened.damaged
        assert [time for time, _ in frames] == [time for time, _ in expected]
        np.testing.assert_equal(frames, expected)
    assert np.count_nonzero(decoded) <= most_decoded * FRAMES
