"""Files as devices really save them give the count that a clean one gives."""

import io
import struct

import av
import cv2
import numpy as np
import PIL.Image
import pytest
from filming import film, frames, visits
from transcoding import transcode

from facestream import Site
from facestream.demo.film import write_video

START = "2025-03-03T12:00:00.7"
FAST = {"preset": "ultrafast"}


@pytest.fixture(scope="module")
def clean(tmp_path_factory, faces):
    """s5 passes at 1-4 s and 16-19 s, s6 at 9-13 s."""
    walks = [(faces["s5"][0], 0, 1, 4), (faces["s6"][0], 3, 9, 13), (faces["s5"][1], 1, 16, 19)]
    return film(tmp_path_factory.mktemp("clean") / "clean.mp4", walks)


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory, models):
    with Site(tmp_path_factory.mktemp("data"), models=models) as site:
        yield site


@pytest.fixture
def site(shared_site):
    """One site for the module keeps its workers; each test leaves it empty."""
    yield shared_site
    for row in shared_site.report(window="all").people:
        shared_site.erase(row.person)


def passages(site):
    """Each visit's lane, and the seconds at which it began and ended."""
    found = [visit for row in site.report().people for visit in site.person(row.person).visits]
    ordered = sorted(found, key=lambda visit: visit.start)
    return np.array(
        [
            (v.best.box.x // 200, v.sightings[0].offset, v.sightings[0].offset + (v.end - v.start).total_seconds())
            for v in ordered
        ]
    )


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("b-frames.mp4", {"options": {"preset": "veryfast", "g": "70", "x264-params": "open-gop=1:scenecut=0"}}),
        ("one-key-frame.mov", {"options": FAST | {"g": "9999"}}),
        ("hevc.mkv", {"codec": "libx265", "options": FAST | {"g": "45", "x265-params": "log-level=none"}}),
        ("vp9.webm", {"codec": "libvpx-vp9", "options": {"deadline": "realtime", "cpu-used": "8", "g": "60"}}),
        ("mjpeg.avi", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
        ("b-frames.avi", {"options": {"preset": "veryfast"}}),
        ("stream.ts", {"options": {"preset": "veryfast"}}),
        ("raw.h264", {"options": {"preset": "veryfast"}}),
        ("program-stream.mp4", {"muxer": "vob", "options": FAST}),
        ("ten-bit.mkv", {"pix_fmt": "yuv420p10le", "options": FAST}),
        ("phone-90.mp4", {"turn": 90, "options": FAST}),
        ("phone-180.mp4", {"turn": 180, "options": FAST}),
        ("phone-270.mov", {"turn": -90, "options": FAST}),
        ("narrow-pixels.mp4", {"squeeze": 2, "options": FAST}),
        ("raw.hevc", {"codec": "libx265", "options": FAST | {"x265-params": "log-level=none"}}),
        ("vp9.mp4", {"codec": "libvpx-vp9", "options": {"deadline": "realtime", "cpu-used": "8", "g": "60"}}),
        ("program-stream.dav", {"muxer": "vob", "options": FAST | {"g": "20"}}),
        ("variable-rate.mp4", {"times": lambda s: None if s > 8 and round(s * 15) % 3 else s, "options": FAST}),
        ("gaps.ts", {"times": lambda s: None if 5 < s < 8 or 14 < s < 15.5 else s, "options": FAST}),
        ("motion-triggered.mkv", {"times": lambda s: None if 5 < s < 8 or 14 < s < 15.5 else s, "options": FAST}),
    ],
)
def test_videos(site, tmp_path, clean, name, how):
    (file,) = site.run(transcode(clean, tmp_path / name, **how), start=START).files
    assert (file.status, file.damaged, visits(site)) == ("new", False, [2, 1])
    np.testing.assert_allclose(passages(site), [(0, 1, 4), (3, 9, 13), (1, 16, 19)], atol=0.35)


def interlaced(clean, target):
    """Each frame's two fields are a fifth of a second apart, so that a moving face is well combed."""
    with av.open(clean) as original, av.open(target, "w") as container:
        pictures = [frame.to_ndarray(format="rgb24") for frame in original.decode(video=0)]
        stream = container.add_stream("libx264", 15, FAST | {"x264-params": "interlaced=1"})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        for picture, later in zip(pictures, pictures[3:], strict=False):
            picture[1::2] = later[1::2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())


def dahua(clean, target):
    """Each frame of H.264 between a header, with its time of day and milliseconds, and a trailer."""
    with av.open(transcode(clean, target.with_suffix(".h264"), options=FAST)) as raw, target.open("wb") as file:
        for number, packet in enumerate(packet for packet in raw.demux() if packet.size):
            date = 25 << 26 | 3 << 22 | 3 << 17 | 12 << 12 | number // 30
            formats = bytes([0x80, 0, 100, 56, 0x81, 0, 8, 30]) if packet.is_keyframe else b""
            kind, length = 0xFD if packet.is_keyframe else 0xFC, 24 + len(formats) + packet.size + 8
            head = struct.pack(
                "<4sBxxxIIIHBx", b"DHAV", kind, number, length, date, number * 1000 // 30 % 65536, len(formats)
            )
            file.write(head + formats + bytes(packet) + b"dhav" + struct.pack("<I", length))


def hikvision(clean, target):
    """A program stream behind 40 bytes of the recorder's own."""
    stream = transcode(clean, target, muxer="vob", options=FAST).read_bytes()
    target.write_bytes(b"IMKH\1\1\0\0\2\0\0\1".ljust(40, b"\0") + stream)


def gbk_title(clean, target):
    """Chinese recorders write their titles in GBK, which is not valid UTF-8."""
    saved = transcode(clean, target, metadata={"title": "gate"}, options=FAST).read_bytes()
    target.write_bytes(saved.replace(b"gate", "海关".encode("gbk"), 1))


@pytest.mark.parametrize(
    ("name", "save"), [("a.ts", interlaced), ("a.dav", dahua), ("a.mp4", hikvision), ("a.mkv", gbk_title)]
)
def test_recorders_exports(site, tmp_path, clean, name, save):
    save(clean, tmp_path / name)
    (file,) = site.run(tmp_path / name, start=START).files
    assert (file.status, file.damaged, visits(site)) == ("new", False, [2, 1])
    np.testing.assert_allclose(passages(site), [(0, 1, 4), (3, 9, 13), (1, 16, 19)], atol=0.5)


def test_4k(site, tmp_path, faces):
    walks = [(faces["s5"][0], 0, 0, 1), (faces["s6"][0], 3, 0, 1)]
    write_video(tmp_path / "4k.mp4", (cv2.resize(frame, (3840, 2160)) for frame in frames(walks, 1)))
    assert (site.run(tmp_path / "4k.mp4").failed, visits(site)) == ([], [1, 1])


@pytest.mark.parametrize("name", ["cut.mkv", "cut.ts"])
def test_a_recording_cut_short_is_counted_as_far_as_it_goes(site, tmp_path, clean, name):
    path = transcode(clean, tmp_path / name, options=FAST)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    (file,) = site.run(path, start=START).files
    assert (file.status, visits(site)) == ("new", [1, 1])
    assert file.damaged or name == "cut.ts"


@pytest.mark.parametrize("name", ["damaged.mp4", "damaged.ts", "damaged.mkv", "damaged.avi"])
def test_damage_in_the_middle_is_reported_and_the_rest_is_counted(site, tmp_path, clean, name):
    content = bytearray(transcode(clean, tmp_path / name, options=FAST | {"g": "30"}).read_bytes())
    middle = len(content) // 2
    content[middle : middle + 40_000] = np.random.default_rng(0).bytes(40_000)
    (tmp_path / name).write_bytes(content)
    (file,) = site.run(tmp_path / name, start=START).files
    assert (file.damaged, visits(site)) == (True, [2, 1])


@pytest.mark.parametrize(
    "script",
    ["#EXTM3U\n#EXT-X-TARGETDURATION:20\n#EXTINF:20,\n{}\n#EXT-X-ENDLIST\n", "ffconcat version 1.0\nfile {}\n"],
)
def test_a_playlist_named_like_a_video_opens_no_other_file(site, tmp_path, clean, script):
    (tmp_path / "other.mp4").write_bytes(clean.read_bytes())
    (tmp_path / "list.mp4").write_text(script.format("other.mp4"))
    assert len(site.run(tmp_path / "list.mp4").failed) == 1
    assert visits(site) == []


@pytest.fixture(scope="module")
def picture(faces):
    return PIL.Image.fromarray(next(frames([(faces["s5"][0], 1, -3, 1)], 1))[..., ::-1])


def box_in(site, path):
    assert site.run(path, start=START).failed == []
    (sighting,) = site.export()
    assert PIL.Image.open(io.BytesIO(site.crop(sighting))).size == (144, 144)
    site.erase(sighting.person)
    return sighting.box


@pytest.fixture(scope="module")
def true_box(shared_site, picture, tmp_path_factory):
    picture.save(path := tmp_path_factory.mktemp("plain") / "plain.png", compress_level=1)
    return box_in(shared_site, path)


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.jpg", "L"), ("a.jpg", "CMYK"), ("a.png", "P"), ("a.png", "RGBA"), ("a.png", "I;16"), ("a.tif", "I;16")]
    + [(f"a.{suffix}", "RGB") for suffix in ("heic", "avif", "webp", "bmp", "gif")],
)
def test_photos(site, tmp_path, picture, true_box, name, mode):
    deep = PIL.Image.fromarray(np.asarray(picture.convert("L")).astype(np.uint16) * 257)
    (deep if mode == "I;16" else picture.convert(mode)).save(tmp_path / name)
    np.testing.assert_allclose(box_in(site, tmp_path / name), true_box, atol=10)


@pytest.mark.parametrize(
    ("orientation", "stored_as"),
    list(
        enumerate(
            ["FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_90", "TRANSVERSE", "ROTATE_270"],
            2,
        )
    ),
)
def test_exif_orientations(site, tmp_path, picture, true_box, orientation, stored_as):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    picture.transpose(PIL.Image.Transpose[stored_as]).save(tmp_path / "a.jpg", exif=exif, quality=95)
    np.testing.assert_allclose(box_in(site, tmp_path / "a.jpg"), true_box, atol=10)


@pytest.mark.parametrize("scale", [1, 4, 10, 30])
def test_a_face_that_fills_the_picture(site, tmp_path, faces, scale):
    PIL.Image.fromarray(faces["s5"][0]).resize((92 * scale, 112 * scale)).save(tmp_path / "a.jpg")
    assert box_in(site, tmp_path / "a.jpg").width > 60 * scale
