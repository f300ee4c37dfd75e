"""Frames as Kafka carries them, and their slicing on arrival."""

from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest

from facestream.errors import UnreadableError, UsageError
from facestream.records import Recording
from facestream.sources.cameras.addresses import camera_at
from facestream.sources.jpeg import to_jpeg
from facestream.sources.kafka.messages import FrameMessage, FromFile, decode, headers_for, load_decoder
from facestream.sources.kafka.streams import Position, StreamSlicer
from facestream.times import Spans

JPEG = to_jpeg(np.zeros((8, 8, 3), np.uint8))
TIME = [("time", b"2025-03-03T12:00:00+08:00")]


def record(key=b"gate", value=JPEG, headers=TIME):
    return SimpleNamespace(key=key, value=value, headers=headers)


@pytest.mark.parametrize("file", [None, FromFile(Recording("digest", "/v/门.mp4", "门", 0, 99), 5, 20, False)])
def test_a_message_comes_back_as_it_was_sent(file):
    message = FrameMessage("门", 7, JPEG, file)
    assert decode(record("门".encode(), headers=headers_for(message)), load_decoder(None)) == message


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ({"key": None}, "no key"),
        ({"key": b"\xff"}, "not UTF-8"),
        ({"key": b"x" * 256}, "255 bytes"),
        ({"headers": []}, "no header 'time'"),
        ({"headers": [("time", b"noon")]}, "not ISO 8601"),
        ({"headers": [("time", b"2025-03-03T12:00:00")]}, "no offset"),
        ({"headers": [("time", b"0001-01-01T00:00:00Z")]}, "out of range"),
        ({"headers": [*TIME, ("facestream-file", b"{}")]}, "damaged"),
        ({"value": None}, "not a JPEG"),
        ({"value": b"\x89PNG"}, "not a JPEG"),
        ({"value": JPEG.replace(b"\x00\x08\x00\x08", b"\xff\x00\xff\x00")}, "pixels"),
    ],
)
def test_what_is_not_a_frame_is_refused_with_a_reason(wrong, reason):
    with pytest.raises(UnreadableError, match=reason):
        decode(record(**wrong), load_decoder(None))


def test_a_decoders_error_is_a_reason_without_its_text():
    def decoder(record):
        raise KeyError(record.value)

    with pytest.raises(UnreadableError, match=r"^the decoder raised KeyError$"):
        decode(record(), decoder)
    assert decode(record(), lambda r: ("east", datetime.fromtimestamp(1, UTC), r.value))[:2] == ("east", 1_000_000)
    with pytest.raises(UsageError, match="no_such_module"):
        load_decoder("no_such_module:decode")


def cuts(milliseconds, covered=()):
    slicer = StreamSlicer(Spans(covered), 5)
    for offset, time in enumerate(milliseconds):
        slicer.add(FrameMessage("gate", time * 1000, b""), Position(0, offset))
    slicer.flush()
    return slicer.finished


def spans(found):
    return [(cut.slice.start // 1000, cut.slice.end // 1000, len(cut.arrivals)) for cut in found]


def test_frames_are_sampled_and_cut_on_the_clock():
    found = cuts(range(1000, 4500, 40))
    assert spans(found) == [(1000, 2000, 5), (2000, 4000, 10), (4000, 4600, 3)]
    assert [cut.previous for cut in found] == [None, 1_800_000, 3_800_000]


def test_a_slow_cameras_slices_leave_no_gaps():
    assert spans(cuts(range(0, 5000, 1000))) == [(0, 1200, 2), (1200, 3200, 2), (3200, 4200, 1)]


def test_repeated_and_covered_frames_are_dropped_and_late_ones_kept():
    assert spans(cuts([5000, 5200, 5000, 5200, 100], [(5_200_000, 5_400_000)])) == [(5000, 5200, 1), (0, 200, 1)]


def test_a_failed_slice_is_cut_again_around_what_has_been_stored():
    (whole,) = cuts(range(0, 2000, 200))
    assert spans(whole.without(Spans([(600_000, 1_000_000)]))) == [(0, 600, 3), (1000, 2000, 5)]
    assert spans(whole.without(Spans([(650_000, 700_000)]))) == [(0, 800, 4), (800, 2000, 6)]


def test_a_cameras_name_holds_no_password():
    assert camera_at("rtsp://admin:p@ss%21@cam.local:554/live/?password=x") == "cam.local:554/live"


@pytest.mark.parametrize(
    "address", ["cam/user=admin_password=secret.sdp", "cam/live?password=P@ssw0rd", "cam/pwd_secret"]
)
def test_an_address_that_could_leak_one_gives_no_name(address):
    with pytest.raises(UsageError, match="--camera"):
        camera_at(f"rtsp://{address}")
