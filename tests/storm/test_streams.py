"""The records' fields are the JSON that docs/streams.md promises to bolts that read it themselves."""

import base64
import json
import traceback
from collections import namedtuple
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime

import numpy as np
import pytest
from pystorm import Tuple

from facestream.records import Fingerprint, Flaw, Recording
from facestream.sources.jpeg import from_jpeg, to_jpeg
from facestream.sources.kafka.messages import FrameMessage, FromFile
from facestream.sources.kafka.streams import Arrival, Cut, Position
from facestream.storm import Box, Codes, Face, Faces, Frame, Frames, Glimpse, Hashed, Label, Paths, Record, Shortlists
from facestream.storm.stock.spout import frames_of
from facestream.storm.streams import ShardsAnswer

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
LABEL = Label("camera:gate", "gate", NOON, NOON + 1, None, None, still=False)


def fields_of(record):
    return dict(zip(record.field_names(), record.to_values(), strict=True))


def read(kind, fields):
    return kind.of(Tuple("1", "source", "default", 1, namedtuple("Values", fields)(**fields)))


def test_a_cameras_slice_and_frames():
    message = FrameMessage("gate", NOON + 5, PICTURE)
    record = frames_of("key", Cut([Arrival(message, Position(3, 17), NOON, NOON + 200_000)], previous=NOON - 9))
    key, label, frames = record.to_values()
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
        "fields": {},
    }
    assert json.loads(frames) == [{"time": 1741003200000005, "jpeg": PICTURE_TEXT, "partition": 3, "offset": 17}]
    assert (key, read(Frames, fields_of(record)).frames) == ("key", [Frame(NOON + 5, PICTURE, 3, 17)])


def test_a_files_slice():
    message = FrameMessage("入口", NOON, PICTURE, FromFile(RECORDING, NOON, NOON + 1, still=True))
    record = frames_of("key", Cut([Arrival(message, Position(0, 0), NOON, NOON + 1)], previous=None))
    label = replace(record.slice, turned_away=(Flaw.SMALL, Flaw.UNCERTAIN), space="v1", brightness=7)
    record = replace(record, slice=label).with_fields(hall="东", open=True, load=0.5, lane=1)
    assert json.loads(fields_of(record)["slice"]) == {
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
            "track": 0,
        },
        "still": True,
        "turned_away": ["too small", "unclear"],
        "space": "v1",
        "brightness": 7,
        "turn": None,
        "fields": {"hall": "东", "open": True, "load": 0.5, "lane": 1},
    }
    assert repr(read(Frames, fields_of(record)).slice) == repr(record.slice)


def test_a_slice_with_only_the_keys_of_the_first_release_is_read():
    keys = ["source", "camera", "start", "end", "previous", "recording", "still", "turned_away", "space"]
    text = json.dumps({key: getattr(LABEL, key) for key in keys})
    assert read(Paths, {"key": "key", "slice": text, "paths": "[]"}).slice == LABEL


def test_paths():
    image = np.random.default_rng(0).integers(0, 256, (100, 100, 3), np.uint8)
    landmarks = np.array([[45.5, 35], [55, 35], [50, 40], [46, 45], [54, 45.1]], np.float32)
    glimpse = Glimpse.cut_from(image[..., ::-1], NOON, np.array([40, 30, 20, 20]), landmarks, np.float32(0.875))
    jpeg = to_jpeg(image[21:59, 31:69])
    fields = fields_of(Paths("key", LABEL, [[glimpse]]))
    assert json.loads(fields["paths"]) == [
        [
            {
                "time": 1741003200000000,
                "jpeg": base64.standard_b64encode(jpeg).decode(),
                "origin": [31, 21],
                "box": [9, 9, 20, 20],
                "landmarks": [[14.5, 14], [24, 14], [19, 19], [15, 24], [23, 24.099998474121094]],
                "score": 0.875,
                "turn": 0,
            }
        ]
    ]
    ((unpacked,),) = read(Paths, fields).paths
    assert unpacked.box == Box(40, 30, 20, 20)
    assert unpacked.landmarks.tobytes() == landmarks.tobytes()
    assert np.array_equal(unpacked.image[..., ::-1], from_jpeg(jpeg))


@pytest.mark.parametrize(("flaw", "flaw_text"), [(None, None), (Flaw.TURNED, "turned aside")])
def test_faces(flaw, flaw_text):
    face = replace(FACE, flaw=flaw, vector=FEATURE.astype(">f8"))
    fields = fields_of(Faces("key", LABEL, [face]))
    assert list(fields) == ["key", "slice", "faces", "vectors"]
    assert json.loads(fields["vectors"]) == [FEATURE_TEXT]
    assert json.loads(fields["faces"]) == [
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
            "fields": {},
        }
    ]
    (unpacked,) = read(Faces, fields).faces
    np.testing.assert_equal(astuple(unpacked), astuple(face))
    assert unpacked.flaw is flaw
    assert isinstance(unpacked.box, Box)


def test_codes():
    codes = np.array([[0, 171], [255, 1]], np.uint8)
    fields = fields_of(Codes("key", list(codes), "v1"))
    assert fields == {"key": "key", "codes": '["00ab","ff01"]', "space": "v1"}
    np.testing.assert_array_equal(np.array(read(Codes, fields).codes), codes, strict=True)


def test_shortlists():
    record = Shortlists("key", [ShardsAnswer([2**63 - 1, 7], [100, 230], 12), ShardsAnswer([], [], 12)])
    assert json.loads(fields_of(record)["shortlists"]) == [
        {"sightings": [9223372036854775807, 7], "distances": [100, 230], "reached": 12},
        {"sightings": [], "distances": [], "reached": 12},
    ]
    assert read(Shortlists, fields_of(record)) == record


def test_a_slice_with_no_face():
    assert Faces("key", LABEL, []).to_values()[2:] == ["[]", "[]"]
    assert Hashed("key", LABEL, []).to_values()[2:] == ["[]"]


def test_a_users_record_keeps_flat_fields_flat():
    @dataclass(frozen=True)
    class Own(Record):
        camera: str
        lane: int | None
        share: float
        at: datetime

    record = Own("gate", None, 0.1 + 0.2, datetime(2025, 3, 3, tzinfo=UTC))
    assert record.to_values() == ["gate", None, "0.30000000000000004", '"2025-03-03T00:00:00Z"']
    assert read(Own, fields_of(record)) == record


def test_a_users_bytes_and_odd_floats_come_back_and_an_array_is_refused():
    @dataclass(frozen=True)
    class Own(Record):
        crop: bytes
        scores: list[float]

    @dataclass(frozen=True)
    class WithArray(Record):
        vector: np.ndarray

    record = Own(PICTURE, [float("nan"), float("-inf")])
    assert repr(read(Own, fields_of(record))) == repr(record)
    with pytest.raises(TypeError, match=r"WithArray\.vector cannot travel"):
        WithArray.stream()


def test_a_record_that_is_no_dataclass_is_refused():
    class Own(Record):
        camera: str

    with pytest.raises(TypeError, match="Own needs the decorator"):
        Own.stream()


@pytest.mark.parametrize(
    ("record", "field"),
    [
        (Frames("key", LABEL, []), "slice"),
        (Frames("key", LABEL, []), "frames"),
        (Paths("key", LABEL, []), "paths"),
        (Faces("key", LABEL, []), "faces"),
        (Faces("key", LABEL, []), "vectors"),
        (Codes("key", [], "v1"), "codes"),
        (Shortlists("key", []), "shortlists"),
    ],
)
@pytest.mark.parametrize(
    "text",
    ['["PRIVATE', '["PRIVATE"]', '{"start": "PRIVATE"}', '[{"jpeg": "PRIVATE", "crop": ["PRIVATE"]}]', '[["PRIVATE"]]'],
)
def test_an_error_does_not_quote_the_field(record, field, text):
    with pytest.raises(TypeError, match=field) as raised:
        read(type(record), fields_of(record) | {field: text})
    assert "PRIVATE" not in "".join(traceback.format_exception(raised.value)) + repr(raised.value)


def test_a_value_of_the_wrong_type_is_refused_and_not_quoted(recwarn):
    record = Faces("key", LABEL, [replace(FACE, quality="PRIVATE")])
    with pytest.raises(TypeError, match="'faces' holds a value") as raised:
        record.to_values()
    assert "PRIVATE" not in "".join(traceback.format_exception(raised.value))
    assert not recwarn.list


def test_no_record_shows_a_picture_or_a_feature():
    records = [Frames("key", LABEL, [Frame(NOON, PICTURE, 0, 0)]), Faces("key", LABEL, [replace(FACE, vector=FEATURE)])]
    assert [text for text in ("xff", "array") if text in repr([*records, Codes("key", [FEATURE], "v1")])] == []


@pytest.mark.parametrize("value", [float("nan"), np.float32(1), np.int64(1), [1], b"bytes", "x" * 1024])
def test_a_field_that_could_not_be_stored_is_refused(value):
    for subject in (FACE, Faces("key", LABEL, [])):
        with pytest.raises(TypeError, match="field"):
            subject.with_fields(lane=value)
