"""The streams' fields are the JSON that docs/streams.md promises to users' bolts."""

import base64
import json
import traceback
from dataclasses import astuple, replace

import numpy as np
import pytest
from pydantic import ValidationError

from facestream.records import Box, Face, Fingerprint, Flaw, Frame, Recording, Shortlist, Slice
from facestream.sources.jpeg import from_jpeg, to_jpeg
from facestream.sources.kafka.messages import FrameMessage, FromFile
from facestream.sources.kafka.streams import Arrival, Cut, Position
from facestream.storm import wire
from facestream.vision.detection import Detection
from facestream.vision.tracking import Glimpse

NOON = 1_741_003_200_000_000
# Their base64 has both of the characters that the URL-safe alphabet replaces, needs padding, and would fill two lines.
PICTURE = b"\xff\xd8\xff\xfb\xef\xbe" * 12 + b"\x00"
PICTURE_TEXT = "/9j/++++" * 12 + "AA=="
FEATURE = np.array([1, -2, 1.9921875], np.float32)
FEATURE_TEXT = "AACAPwAAAMAAAP8/"
RECORDING = Recording("ab12", "入口/a.mp4", "入口", NOON, 4_000_000, "cd34", Fingerprint(30, "ef56"))
FACE = Face(
    NOON, NOON + 1, Box(1, 2, 3, 4), Box(-5, 6, 7, 8), Box(9, 10, 11, 12), 0.1 + 0.2, None, FEATURE, crop=PICTURE
)


def test_a_cameras_slice_and_frames():
    message = FrameMessage("gate", NOON + 5, PICTURE)
    label, frames = wire.pack_cut(Cut([Arrival(message, Position(3, 17), NOON, NOON + 200_000)], previous=NOON - 9))
    assert json.loads(label) == {
        "source": "camera:gate",
        "camera": "gate",
        "start": 1741003200000000,
        "end": 1741003200200000,
        "previous": 1741003199999991,
        "recording": None,
        "still": False,
        "turned_away": [],
        "space": None,
        "brightness": None,
        "turn": None,
    }
    assert json.loads(frames) == [{"time": 1741003200000005, "jpeg": PICTURE_TEXT, "partition": 3, "offset": 17}]
    assert wire.unpack_frames(frames) == [(NOON + 5, PICTURE, Position(3, 17))]


def test_a_files_slice():
    message = FrameMessage("入口", NOON, PICTURE, FromFile(RECORDING, NOON, NOON + 1, still=True))
    text, _ = wire.pack_cut(Cut([Arrival(message, Position(0, 0), NOON, NOON + 1)], previous=None))
    assert wire.Label.unpack(text) == wire.Label(Slice("ab12", "入口", NOON, NOON + 1), RECORDING, still=True)

    label = replace(wire.Label.unpack(text), turned_away=(Flaw.SMALL, Flaw.UNCERTAIN), space="v1", brightness=7)
    assert json.loads(label.pack()) == {
        "source": "ab12",
        "camera": "入口",
        "start": 1741003200000000,
        "end": 1741003200000001,
        "previous": None,
        "recording": {
            "source": "ab12",
            "path": "入口/a.mp4",
            "camera": "入口",
            "start": 1741003200000000,
            "duration": 4000000,
            "digest": "cd34",
            "fingerprint": [30, "ef56"],
            "time_from": "",
        },
        "still": True,
        "turned_away": ["too small", "unclear"],
        "space": "v1",
        "brightness": 7,
        "turn": None,
    }
    assert wire.Label.unpack(label.pack()) == label


def test_paths():
    image = np.random.default_rng(0).integers(0, 256, (100, 100, 3), np.uint8)
    landmarks = np.array([[45.5, 35], [55, 35], [50, 40], [46, 45], [54, 45.1]], np.float32)
    glimpse = Glimpse(Frame(NOON, image), Detection(Box(40, 30, 20, 20), landmarks, 0.875), origin=(100, 200))
    jpeg = to_jpeg(image[21:59, 31:69])
    text = wire.pack_paths([[glimpse]])
    assert json.loads(text) == [
        [
            {
                "time": 1741003200000000,
                "jpeg": base64.standard_b64encode(jpeg).decode(),
                "origin": [131, 221],
                "box": [9, 9, 20, 20],
                "landmarks": [[14.5, 14], [24, 14], [19, 19], [15, 24], [23, 24.099998474121094]],
                "score": 0.875,
                "turn": 0,
            }
        ]
    ]
    ((unpacked,),) = wire.unpack_paths(text)
    assert unpacked.in_whole_frame(unpacked.detection.box) == Box(140, 230, 20, 20)
    assert unpacked.detection.landmarks.tobytes() == glimpse.cut_out().detection.landmarks.tobytes()
    assert np.array_equal(unpacked.frame.image, from_jpeg(jpeg))


@pytest.mark.parametrize(("flaw", "flaw_text"), [(None, None), (Flaw.TURNED, "turned aside")])
def test_faces(flaw, flaw_text):
    face = replace(FACE, flaw=flaw)
    text = wire.pack_faces([face])
    assert json.loads(text) == [
        {
            "start": 1741003200000000,
            "end": 1741003200000001,
            "box": [1, 2, 3, 4],
            "first_box": [-5, 6, 7, 8],
            "last_box": [9, 10, 11, 12],
            "quality": 0.30000000000000004,
            "flaw": flaw_text,
            "feature": FEATURE_TEXT,
            "crop": PICTURE_TEXT,
        }
    ]
    (unpacked,) = wire.unpack_faces(text)
    np.testing.assert_equal(astuple(unpacked), astuple(face))
    assert unpacked.flaw is flaw
    assert isinstance(unpacked.box, Box)


def test_vectors():
    text = wire.pack_vectors([FEATURE, FEATURE.astype(">f8")])
    assert json.loads(text) == [FEATURE_TEXT, FEATURE_TEXT]
    np.testing.assert_array_equal(wire.unpack_vectors(text), np.array([FEATURE, FEATURE]), strict=True)


def test_codes():
    codes = np.array([[0, 171], [255, 1]], np.uint8)
    assert json.loads(wire.pack_codes(codes)) == ["00ab", "ff01"]
    np.testing.assert_array_equal(wire.unpack_codes('["00ab", "ff01"]'), codes, strict=True)


def test_shortlists():
    shortlists = [Shortlist([2**63 - 1, 7], [100, 230], 12), Shortlist([], [], 12)]
    text = wire.pack_shortlists(shortlists)
    assert json.loads(text) == [
        {"sightings": [9223372036854775807, 7], "distances": [100, 230], "reached": 12},
        {"sightings": [], "distances": [], "reached": 12},
    ]
    assert wire.unpack_shortlists(text) == shortlists


def test_a_slice_with_no_face():
    assert wire.pack_paths([]) == wire.pack_faces([]) == wire.pack_vectors([]) == "[]"
    assert len(wire.unpack_vectors("[]")) == 0


@pytest.mark.parametrize(
    "unpack",
    [
        wire.Label.unpack,
        wire.unpack_frames,
        wire.unpack_paths,
        wire.unpack_faces,
        wire.unpack_vectors,
        wire.unpack_codes,
        wire.unpack_shortlists,
    ],
)
@pytest.mark.parametrize(
    "text",
    ['["PRIVATE', '["PRIVATE"]', '{"start": "PRIVATE"}', '[{"jpeg": "PRIVATE", "crop": ["PRIVATE"]}]', '[["PRIVATE"]]'],
)
def test_an_error_does_not_quote_the_field(unpack, text):
    with pytest.raises(ValidationError) as raised:
        unpack(text)
    assert "PRIVATE" not in "".join(traceback.format_exception(raised.value)) + repr(raised.value)


def test_a_value_of_the_wrong_type_is_not_quoted_in_a_warning(recwarn):
    wire.pack_faces([replace(FACE, quality="PRIVATE")])
    assert not recwarn.list
