"""The time and camera that each kind of recorder's path gives, or its refusal."""

# ruff: noqa: RUF001 (some names have full-width signs)

import re
import shlex
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic import Bench

from facestream.errors import UnreadableError
from facestream.ingest.placing import Choices, Placer
from facestream.sources.inspection import Inspection
from facestream.sources.patterns import PathPattern
from facestream.times import SECOND, to_time

ZONE = ZoneInfo("Asia/Shanghai")
COPIED = datetime(2001, 1, 1, 1, 1, 1, tzinfo=ZONE)


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """Places a video of 10 s that has this path. It gives the local time, where that came from, and the camera."""
    with Bench(tmp_path_factory.mktemp("data"), now="2030-01-01T00:00:00", timezone=ZONE) as site:

        def placed(name, pattern=None, began=COPIED, created=None, still=False):
            path = Path("/hall") / name
            file = Inspection(path, "digest", to_time(began, ZONE) + 10 * SECOND, created, still, 10 * SECOND)
            choices = Choices(pattern=PathPattern(pattern) if pattern else None)
            placement = Placer(site.opened.session, choices, [path]).place(file, None)
            start = site.opened.session.local(placement.recording.start).replace(tzinfo=None)
            return str(start), placement.basis, placement.recording.camera

        yield placed


def offered(refusal):
    """The patterns in a refusal, as a shell would take them, each with the local time that it promises."""
    offers = re.findall(r"--pattern ('[^']*') for ([-\d]+ [-+:\d]+)", str(refusal))
    return {in_zone(moment): shlex.split(pattern)[0] for pattern, moment in offers}


def in_zone(text):
    moment = datetime.fromisoformat(text)
    return str(moment.astimezone(ZONE).replace(tzinfo=None)) if moment.tzinfo else text


@pytest.mark.parametrize(
    ("name", "time", "camera"),
    [
        ("2025-03-03_12-21-05_AM", "00:21:05", "hall"),
        ("2025-03-03_12-21-05_PM", "12:21:05", "hall"),
        ("2025-03-03 11.21.05pm", "23:21:05", "hall"),
        ("2025-03-03 11.21.05 p.m.", "23:21:05", "hall"),
        ("2025-03-03 PM 11.21.05", "23:21:05", "hall"),
        ("2025-03-03 下午11.21.05", "23:21:05", "hall"),
        ("录屏2025-03-03 上午12.21.05", "00:21:05", "hall"),
        ("2025年3月3日 晚上9点21分05秒", "21:21:05", "hall"),
        ("2025年3月3日中午11时21分5秒", "11:21:05", "hall"),
        ("2025-03-03 3.21.05 PM UTC", "23:21:05", "hall"),
        ("2025-03-03 23.21.05 GMT+9", "22:21:05", "hall"),
        ("20250303_1121PM", "23:21:00", "hall"),
        ("2025-03-03_23h21m", "23:21:00", "hall"),
        ("2025-03-03_23h21", "23:21:00", "hall"),
        ("2025-03-03_23h21m05s", "23:21:05", "hall"),
        ("2025y03m03d_23h_21m_05s", "23:21:05", "hall"),
        ("20250303_2321", "23:21:00", "hall"),
        ("202503032321", "23:21:00", "hall"),
        ("20250303_0000", "00:00:00", "hall"),
        ("2025-03-03 23 21 05", "23:21:05", "hall"),
        ("2025-03-03 23.21 2", "23:21:00", "hall"),
        ("1741015265", "23:21:05", "hall"),
        ("motion_1741015265250", "23:21:05.250000", "hall"),
        ("mmexport1741015265000", "23:21:05", "hall"),
        ("2025-3-3 9.21.05", "09:21:05", "hall"),
        ("2025-3-3 9-5-7", "09:05:07", "hall"),
        ("2025年3月3日23时21分05秒", "23:21:05", "hall"),
        ("03-03-2025 23.21.05", "23:21:05", "hall"),
        ("03-03-2025 15.21.05 UTC", "23:21:05", "hall"),
        ("03Mar2025_232105", "23:21:05", "hall"),
        ("Mar 3, 2025 at 11.21.05 PM", "23:21:05", "hall"),
        ("PXL_20250303_232105123", "23:21:05.123000", "hall"),
        ("DJI_20250303232105_0001_D", "23:21:05", "hall"),
        ("WhatsApp Video 2025-03-03 at 23.21.05", "23:21:05", "hall"),
        ("Recording - 2025-03-03 23.21.05", "23:21:05", "hall"),
        ("20250303_232105123456", "23:21:05.123456", "hall"),
        ("2025-03-03 23：21：05", "23:21:05", "hall"),
        ("２０２５０３０３＿２３２１０５", "23:21:05", "hall"),
        ("2025-03-03 23;21;05", "23:21:05", "hall"),
        ("2025-03-03 11.21.05 p. m.", "23:21:05", "hall"),
        ("2025-03-03 晚间11点21分05秒", "23:21:05", "hall"),
        ("2025-03-03 夜里11.21.05", "23:21:05", "hall"),
        # Zones.
        ("2025-03-03T15:21:05.1234567Z", "23:21:05.123456", "hall"),
        ("2025-03-03T15-21-05-123Z", "23:21:05", "hall"),
        ("2025-03-03T15_21_05_123Z", "23:21:05", "hall"),
        ("2025-03-03 15.21.05 +0000", "23:21:05", "hall"),
        ("2025-03-03_15-21-05 (UTC)", "23:21:05", "hall"),
        ("2025-03-03 15.21.05 Z", "23:21:05", "hall"),
        ("2025-03-03 10.21.05 -0500", "23:21:05", "hall"),
        ("2025-03-03 10.21.05 AM EST", "23:21:05", "hall"),
        ("2025-03-03 16.21.05 GMT +01:00", "23:21:05", "hall"),
        ("2025-03-03T16:21:05+01:00_01", "23:21:05", "hall"),
        ("2025-03-03T10:21:05-05:00_01", "23:21:05", "hall"),
        ("2025-03-03T10-21-05-123-0500", "23:21:05", "hall"),
        ("03-03-2025 16.21.05 +0100", "23:21:05", "hall"),
        ("北京时间2025-03-03 23.21.05", "23:21:05", "hall"),
        ("2025-03-03/15.21.05Z", "23:21:05", "hall"),
        ("UTC/2025-03-03/15/21.05", "23:21:05", "hall"),
        ("20250303_232105_DS-2CD2643Z", "23:21:05", "hall"),
        # A number after the time.
        ("2025-03-03_23-21-05_01", "23:21:05", "hall"),
        ("2025-03-03_23-21-05_101010", "23:21:05", "hall"),
        ("20250303_232105_10.10.10.10", "23:21:05", "hall"),
        ("20250303_102105_000123", "10:21:05", "hall"),
        # A start and an end.
        ("1741015265_1741015565", "23:21:05", "hall"),
        ("2025-03-03_23-21_23-30", "23:21:00", "hall"),
        ("2025-03-03 23.21-23.30", "23:21:00", "hall"),
        ("20250303_2321-2330", "23:21:00", "hall"),
        ("20250303_0021_20250303_0121", "00:21:00", "hall"),
        ("2025-03-03 11.21.05 AM - 12.21.05 PM", "11:21:05", "hall"),
        ("20250303_232105_000505", "23:21:05", "hall"),
        ("2025-03-03-23-21-05-23-26-05", "23:21:05", "hall"),
        ("20250303_000000_235959", "00:00:00", "hall"),
        ("20250303_001500_003000", "00:15:00", "hall"),
        # Folders.
        ("2025Y03M03D23H/21M05S", "23:21:05", "hall"),
        ("2025Y03M03D21H/21M05S60", "21:21:05", "hall"),
        ("2025y/03m/03d/23h/21m05s", "23:21:05", "hall"),
        ("2025年/3月/3日/23时/21分05秒", "23:21:05", "hall"),
        ("2025年3月3日23时/21分05秒", "23:21:05", "hall"),
        ("2025年3月3日/下午11.21.05", "23:21:05", "hall"),
        ("2025-03-03/11.21.05pm", "23:21:05", "hall"),
        ("2025-03-03/12-21-05_AM", "00:21:05", "hall"),
        ("2025-03-03/11PM/21.05", "23:21:05", "hall"),
        ("2025-03-03/23h21m", "23:21:00", "hall"),
        ("2025-03-03/9.21.05", "09:21:05", "hall"),
        ("2025-03-03/23/21.05", "23:21:05", "hall"),
        ("east 2025-03-03/23.21.05", "23:21:05", "east 2025-03-03"),
        ("2025-03-03/PM/11/21.05", "23:21:05", "hall"),
        ("2025-03-03/上午/11.21.05", "11:21:05", "hall"),
        # Cameras.
        ("192.168.1.64_01_20250303232105123", "23:21:05.123000", "192.168.1.64_01"),
        ("192.168.1.64_02_20250303232105_MOTION", "23:21:05", "192.168.1.64_02"),
        ("192.168.1.65_20250303232105", "23:21:05", "192.168.1.65"),
        ("D01_20250303232105", "23:21:05", "D01"),
        ("IP Camera1_NVR_NVR_20250303232105_20250303235959_1234", "23:21:05", "IP Camera1"),
        ("Entry 1 - 2025-03-03 23.21.05", "23:21:05", "Entry 1"),
        ("Exit 1 - 20250303T232105", "23:21:05", "Exit 1"),
        ("东门 - 2025年3月3日23时21分05秒", "23:21:05", "东门"),
        ("通道2_20250303232105", "23:21:05", "通道2"),
        ("NVR_CH12_main_20250303232105", "23:21:05", "ch12"),
        ("入口_通道1_20250303232105", "23:21:05", "入口_通道1"),
        ("出口_通道1_20250303232105", "23:21:05", "出口_通道1"),
        ("入口通道1_20250303232105", "23:21:05", "入口通道1"),
        ("Entry_Camera1_20250303232105", "23:21:05", "Entry_Camera1"),
        ("Exit_Camera1_20250303232105", "23:21:05", "Exit_Camera1"),
        ("Camera1_Exit_20250303232105", "23:21:05", "Camera1_Exit"),
        ("Entry_20250303232105", "23:21:05", "Entry"),
        ("Gate A_20250303232105", "23:21:05", "Gate A"),
        ("CH-01_20250303232105", "23:21:05", "CH-01"),
        ("1号门_20250303232105", "23:21:05", "1号门"),
        ("20250303232105_D01", "23:21:05", "D01"),
        ("20250303232105_D02", "23:21:05", "D02"),
        ("2025-03-03 23.21.05 - Entry 1", "23:21:05", "Entry 1"),
        ("0001_cam1_20250303232105", "23:21:05", "cam1"),
        ("NVR_192.168.1.64_01_20250303232105", "23:21:05", "192.168.1.64_01"),
        ("20250303_232105_550e8400-e29b-41d4-a716-250303232105", "23:21:05", "hall"),
        ("clip1_20250303232105", "23:21:05", "hall"),
    ],
)
def test_a_path_gives_its_time_and_camera(place, name, time, camera):
    start, _, found = place(f"{name}.mp4")
    assert (start, found) == (f"2025-03-03 {time}", camera)


@pytest.mark.parametrize(
    "name",
    [
        "IMG_1234",
        "IMG_20250303_0001",
        "IMG_20250303_1234",
        "VID-20250303-WA0001",
        "DSC01234",
        "GX010123",
        "C0001",
        "D01",
        "A001_C002_0303XY",
        "00000000123000000",
        "1234567890",
        "1999999999",
        "SN1600123456",
        "id_1600123456",
        "13800138000",
        "440301199003071234",
        "DS-2CD2143G0-I20190505AAWRD12345678",
        "ab1741015265cdef0123456789abcdef",
        "ab250303232105cd0123456789abcdef",
        "550e8400-e29b-41d4-a716-250303232105",
        "461234567_1741015265123456_123456789012345678_n",
        "2025-03-03",
        "2025-03-03 (2)",
        "2025-03-03_01",
        "2025-03-03_2025-03-04",
        "20250303_20250304",
        "20250303_1920x1080",
        "20250303_1080p",
        "20250303_999999",
        "10.10.10.10",
        "10.12.14.20_01",
        "2025-03-03/IMG_1234",
        "2025-03-03/0001",
        "2025-03-03/00001",
    ],
)
def test_an_ordinary_name_is_neither_read_nor_refused(place, name):
    assert place(f"{name}.mp4") == ("2001-01-01 01:01:01", "modification time", "hall")


@pytest.mark.parametrize(
    ("path", "camera"),
    [
        ("gate-a/2025-03-03/23/x", "gate-a"),
        ("gate-a/2025/03/03/x", "gate-a"),
        ("gate-a/2025030323/x", "gate-a"),
        ("东门/2025年3月3日/x", "东门"),
        ("export/NVR_CH12_main", "ch12"),
        ("export/lunch01_a", "export"),
        ("gate-a/2025-03-03/下午/x", "gate-a"),
        ("gate-a/2025-03-03 UTC/x", "gate-a"),
        ("101/x", "101"),
        ("/2025/x", "camera"),
    ],
)
def test_camera_of_a_file_with_no_time_in_its_name(place, path, camera):
    assert place(f"{path}.mp4")[2] == camera


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("03-04-2025 23.21.05", ["2025-04-03 23:21:05", "2025-03-04 23:21:05"]),
        ("cam_03042025_232105_03042025_235959", ["2025-04-03 23:21:05", "2025-03-04 23:21:05"]),
        ("3.4.2025 11.21.05 PM", ["2025-04-03 23:21:05", "2025-03-04 23:21:05"]),
        ("03-04-2025/23.21.05", ["2025-04-03 23:21:05", "2025-03-04 23:21:05"]),
        ("03_04_2025_11_21_05_0001", ["2025-11-21 05:00:01", "2025-04-03 11:21:05", "2025-03-04 11:21:05"]),
        ("2025-03-03/2321", ["2025-03-03 23:21:00"]),
        ("2025/03/03/gate_23-21-05", ["2025-03-03 23:21:05"]),
        ("2025-03-03_23h21m05s/video", ["2025-03-03 23:21:05"]),
        ("2025-03-03/23-21-05/video", ["2025-03-03 23:21:05"]),
        ("2025-03-03/11PM/11.21.05", ["2025-03-03 23:21:05", "2025-03-03 11:21:05"]),
        ("13-03-2025_23-21_13-03-2025_23-30", ["2025-03-13 23:21:00"]),
        ("250303_232105", ["2025-03-03 23:21:05"]),
        ("25-03-14 23.21.05", ["2025-03-14 23:21:05", "2014-03-25 23:21:05"]),
        ("2025-03-03_cam1_23-21-05", ["2025-03-03 23:21:05"]),
        ("23-21-05_2025-03-03", ["2025-03-03 23:21:05"]),
        ("2025-03-03/gate_23-21-05", ["2025-03-03 23:21:05"]),
        ("2025-03-03_23-21-05/video", ["2025-03-03 23:21:05"]),
        ("2025-03-03_11-21-05_001_PM", ["2025-03-03 23:21:05", "2025-03-03 11:21:05"]),
        ("2025-03-03 11.21.05-11.25.00 PM", ["2025-03-03 23:21:05", "2025-03-03 11:21:05"]),
        ("2025030323210550", ["2025-03-03 23:21:05"]),
        ("2025-03-03_11pm", ["2025-03-03 23:00:00"]),
        ("2025030323", ["2025-03-03 23:00:00"]),
        ("20250303_0021", ["2025-03-03 00:21:00"]),
        ("2025-03-03_01_23-21-05", ["2025-03-03 23:21:05"]),
        ("2025-03-03_1_23-21-05", ["2025-03-03 23:21:05"]),
        ("2025-03-03_01_23-21-05_23-30-05", ["2025-03-03 23:21:05"]),
        ("2025-03-03/01_23-21-05", ["2025-03-03 23:21:05"]),
        ("20250303_ch01_232105", ["2025-03-03 23:21:05"]),
        ("20250303_01_232105", ["2025-03-03 23:21:05"]),
        ("20250303_ch01_232105_20250303_233005", ["2025-03-03 23:21:05"]),
        ("2025-03-03/ch01_232105", ["2025-03-03 23:21:05"]),
        ("20250303_23210512", ["2025-03-03 23:21:05"]),
        ("232105_20250303", ["2025-03-03 23:21:05"]),
        ("20250303_1001_232105", ["2025-03-03 23:21:05", "2025-03-03 10:01:00"]),
        ("20250303_000001_232105", ["2025-03-03 23:21:05", "2025-03-03 00:00:01"]),
        ("2025-03-03_01-23-21-05", ["2025-03-03 23:21:05", "2025-03-03 01:23:21"]),
        ("2025-03-03_01_23_21_05", ["2025-03-03 23:21:05", "2025-03-03 01:23:21"]),
        ("20250303_ch01_2321", ["2025-03-03 23:21:00"]),
        ("2025-03-03/下午/11.21.05", ["2025-03-03 23:21:05", "2025-03-03 11:21:05"]),
        ("下午/2025-03-03 11.21.05", ["2025-03-03 23:21:05", "2025-03-03 11:21:05"]),
        ("2025-03-03 夜里2.21.05", ["2025-03-03 02:21:05"]),
        ("UTC_2025-03-03_15-21-05", ["2025-03-03 23:21:05", "2025-03-03 15:21:05"]),
        ("UTC/2025-03-03 15.21.05", ["2025-03-03 23:21:05", "2025-03-03 15:21:05"]),
        ("GMT20250303-152105_Recording", ["2025-03-03 23:21:05", "2025-03-03 15:21:05"]),
        ("2025-03-03 15.21.05-15.30.05Z", ["2025-03-03 23:21:05", "2025-03-03 15:21:05"]),
        ("20250230_120000", []),
        ("2025-03-03_25-61-00", []),
        ("2025-03-03_23-21-05_AM", []),
    ],
)
def test_a_doubtful_name_is_refused_with_patterns_that_read_it(place, name, times):
    with pytest.raises(UnreadableError, match="notime") as refusal:
        place(f"{name}.mp4")
    patterns = offered(refusal.value)
    assert list(patterns) == times
    assert [place(f"{name}.mp4", pattern)[0] for pattern in patterns.values()] == times
    assert place(f"{name}.mp4", "*{notime}")[1] == "modification time"


def test_a_files_own_times_settle_what_its_name_leaves_open(place):
    began = datetime(2025, 4, 3, 23, 21, 7, tzinfo=ZONE)
    assert place("03-04-2025 23.21.05.mp4", began=began)[:2] == ("2025-04-03 23:21:05", "name")
    assert place("03-04-2025 23.21.05.mp4", created=began)[:2] == ("2025-04-03 23:21:05", "name")
    assert place("20250403_2321.mp4", began=began)[:2] == ("2025-04-03 23:21:07", "name")
    assert place("20250403_0001.mp4", created=began)[:2] == ("2025-04-03 23:21:07", "metadata")
    assert place("1600123456.mp4", created=began)[:2] == ("2025-04-03 23:21:07", "metadata")
    for name in ("03-04-2025 09.00.00.jpg", "20250403_1234.jpg", "mmexport1741015265000.jpg"):
        assert place(name, created=began, still=True)[:2] == ("2025-04-03 23:21:07", "EXIF")


@pytest.mark.parametrize(
    ("name", "pattern", "camera"),
    [
        ("a_20250303232105_20250303235959", "*{year}{month}{day}{hour}{minute}{second}*", "hall"),
        ("a_20250303232105_20250303235959", "*_{year}{month}{day}{hour}{minute}{second}", "hall"),
        ("a_20250303232105_20250303235959", "{camera}_{year}{month}{day}{hour}{minute}{second}.mp4", "a"),
        ("a_99999999999999_20250303232105", "*_{year}{month}{day}{hour}{minute}{second}", "hall"),
        ("2025-03-03/a 23.21.05-23.59.59", "{year}-{month}-{day}/*{hour}.{minute}.{second}*", "hall"),
        ("2025-03-03/a 23.21.05-00.05.05", "{year}-{month}-{day}/*{hour}.{minute}.{second}*", "hall"),
        ("2025-03-03/a_232105_000505", "{year}-{month}-{day}/*_{hour}{minute}{second}", "hall"),
        ("2025-03-03/01-23-21-05", "{year}-{month}-{day}/*{hour}-{minute}-{second}", "hall"),
        (
            "东门（1）_3.3.25 16：21：05 +01",
            "{camera}_{day}.{month}.{year} {hour}:{minute}:{second} {zone}",
            "东门（1）",
        ),
        ("20250303_01_232105", "{year}{month}{day}_*_{hour}{minute}{second}", "01"),
        ("a_1741015265_1741015565", "*{epoch}*", "hall"),
        ("a_1000000007_1741015265", "*_{epoch}", "hall"),
        ("x_y_a_1741015265", "*_{camera}_{epoch}", "a"),
        ("3.3.25 11.21.05pm", "{day}.{month}.{year} {hour}.{minute}.{second}{ampm}", "hall"),
        ("3.3.25 下午11.21.05", "{day}.{month}.{year} {ampm}{hour}.{minute}.{second}", "hall"),
    ],
)
def test_a_pattern_takes_the_start_and_reads_twelve_hours(place, name, pattern, camera):
    assert place(f"{name}.mp4", pattern) == ("2025-03-03 23:21:05", "--pattern", camera)


def test_a_pattern_that_fits_both_a_count_and_a_time_is_refused(place):
    with pytest.raises(UnreadableError, match="00:00:01 or 2025-03-03 23:21:05"):
        place("2025-03-03/000001_232105.mp4", "{year}-{month}-{day}/*{hour}{minute}{second}*")


MOMENTS = st.integers(1_425_000_000, 1_890_000_000).map(
    lambda epoch: datetime.fromtimestamp(epoch, ZONE).replace(tzinfo=None)
)
YEAR_FIRST = ["%Y-%m-%d", "%Y%m%d", "%Y_%m_%d", "%Y.%m.%d", "%Y-%-m-%-d", "%Y年%-m月%-d日", "%YY%mM%dD"]
OTHER_DATES = ["%d-%m-%Y", "%m.%d.%Y", "%d%m%Y", "%y%m%d", "%d.%m.%y", "%d%b%Y", "%B %-d, %Y"]
CLOCKS = [
    "%H%M%S",
    "%H-%M-%S",
    "%H.%M.%S",
    "%H:%M:%S",
    "%-H.%M.%S",
    "%Hh%Mm%Ss",
    "%-H时%-M分%-S秒",
    "%I-%M-%S_%p",
    "%-I.%M.%S%P",
    "%-I.%M.%S\u202f%p",
    "%I%M%S %p",
    "{half}%-I.%M.%S",
]
JOINTS = st.sampled_from(["_", " ", "-", "T", " at "])
BEFORE = st.sampled_from(["", "VID_", "ch01_", "192.168.1.64_01_", "Entry 1 - ", "录像"])
AFTER = st.sampled_from(["", " (1)", "_main", "_0001", "_{end}"])


def spelt(moment, form):
    return moment.strftime(form.replace("{half}", "上午" if moment.hour < 12 else "下午"))


def named(moment, before, form, after):
    return before + spelt(moment, form) + after.format(end=spelt(moment + timedelta(minutes=5), form)) + ".mp4"


@given(MOMENTS, BEFORE, st.sampled_from(YEAR_FIRST), JOINTS, st.sampled_from(CLOCKS), AFTER)
def test_one_moment_is_read_in_any_spelling(place, moment, before, day, joint, clock, after):
    assert place(named(moment, before, day + joint + clock, after))[0] == str(moment)
    assert place(spelt(moment, f"{day}/{clock}.mp4"))[0] == str(moment)
    epoch = int(moment.replace(tzinfo=ZONE).timestamp())
    assert place(f"{before}{epoch}.mp4")[0] == place(f"{before}{epoch}000.mp4")[0] == str(moment)


@given(MOMENTS, BEFORE, st.sampled_from(OTHER_DATES), JOINTS, st.sampled_from(CLOCKS), AFTER)
def test_any_other_spelling_is_read_rightly_or_refused_with_the_right_pattern(
    place, moment, before, day, joint, clock, after
):
    name = named(moment, before, day + joint + clock, after)
    try:
        start = place(name)[0]
    except UnreadableError as refusal:
        start = place(name, offered(refusal)[str(moment)])[0]
    assert start == str(moment)


@given(
    MOMENTS,
    st.sampled_from(["%Y-%m-%d_", "%Y%m%d_", "%Y-%m-%d/"]),
    st.sampled_from(["1_", "01_", "12_", "001_", "1001_", "000001_", "ch01_", "01_02_"]),
    st.sampled_from(["%H%M%S", "%H-%M-%S", "%H_%M_%S", "%H.%M.%S"]),
)
def test_a_number_between_the_date_and_the_time_is_never_read_as_the_time(place, moment, day, number, clock):
    name = spelt(moment, f"{day}{number}{clock}.mp4")
    try:
        start = place(name)[0]
    except UnreadableError as refusal:
        start = place(name, offered(refusal)[str(moment)])[0]
    assert start == str(moment)
