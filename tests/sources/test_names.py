"""Cameras and times from the names of files and folders."""

import pytest

from facestream.errors import UsageError
from facestream.sources.discovery import find_files
from facestream.sources.name_times import time_in_name


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("20250303T235930Z", "2025-03-03T23:59:30+00:00"),
        ("2025-03-03 23.59.30", "2025-03-03T23:59:30"),
        ("ch01_20250303235930", "2025-03-03T23:59:30"),
        ("ch01_20250303235930-20250304000000", "2025-03-03T23:59:30"),
        ("NVR_ch2_main_20250303235930_20250304010000", "2025-03-03T23:59:30"),
        ("VID_20250303_235930", "2025-03-03T23:59:30"),
        ("IMG_20250303_235930123", "2025-03-03T23:59:30.123000"),
        ("2025-03-03T23:59:30.5+08:00", "2025-03-03T23:59:30.500000+08:00"),
        ("20250303T235930-0500", "2025-03-03T23:59:30-05:00"),
        ("20250303_235930+0530", "2025-03-03T23:59:30+05:30"),
        ("2025-03-03_23-59-30_UTC", "2025-03-03T23:59:30+00:00"),
        ("2025-03-03 23.59.30 UTC+08", "2025-03-03T23:59:30+08:00"),
        ("2025-03-03T23_59_30+08_00", "2025-03-03T23:59:30+08:00"),
        ("2025-03-03T23-59-30-05-00", "2025-03-03T23:59:30-05:00"),
        ("20250303_235930-01", "2025-03-03T23:59:30"),
        ("20250303_235930-0100", "2025-03-03T23:59:30"),
        ("20250303T235930Z-1", "2025-03-03T23:59:30+00:00"),
        ("20250303T235930Z (copy)", "2025-03-03T23:59:30+00:00"),
        ("20250303_235930Zone2", "2025-03-03T23:59:30"),
        ("Recording 2025-03-03 at 1.05.09\u202fPM", "2025-03-03T13:05:09"),
        ("2025-03-03 12.05.09 AM", "2025-03-03T00:05:09"),
        ("2025年03月03日23时59分30秒", "2025-03-03T23:59:30"),
        ("2025-03-03", None),
        ("20251303235930", None),
        ("20250230_120000", None),
        ("120250303235930", None),
        ("IMG_0001", None),
    ],
)
def test_time_in_a_name(name, time):
    found = time_in_name(name)
    assert (found and found.moment.isoformat()) == time


def test_folders_give_their_media_once_each_in_natural_order(tmp_path):
    for name in [
        "10.MP4",
        "9.mp4",
        "deep/er/照 片.JPG",
        "Thumbs.db",
        "._9.mp4",
        "9.xml",
        ".cache/1.jpg",
        "@eaDir/1.jpg",
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    found = find_files([tmp_path, tmp_path / "9.mp4"])
    assert [path.name for path in found.files] == ["9.mp4", "10.MP4", "照 片.JPG"]
    assert (found.passed_over, found.problems) == (2, [])


def test_an_address_is_refused_without_showing_its_password():
    with pytest.raises(UsageError, match="rtsp://") as refusal:
        find_files(["rtsp://admin:secret@127.0.0.1/live"])
    assert "secret" not in str(refusal.value)


def test_an_empty_source_does_not_mean_this_folder():
    with pytest.raises(UsageError, match="empty"):
        find_files([""])
