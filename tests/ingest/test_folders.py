"""Folders as recorders and people make them, and files that arrive while they are watched."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import cv2
import pytest
from filming import film, visits
from serving import eventually
from transcoding import transcode

from facestream import FacestreamError, Progress, Site


@pytest.fixture(scope="module")
def clips(tmp_path_factory, faces):
    folder = tmp_path_factory.mktemp("clips")
    return [film(folder / f"{n}.mp4", [(faces["s5"][n], 0, 0, 3)]) for n in range(5)]


def put(clip, path, modified=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(clip, path)
    if modified:
        os.utime(path, (datetime.fromisoformat(modified).timestamp(),) * 2)
    return path


def test_a_messy_tree_counts_like_a_clean_one(site, tmp_path, clips, faces):
    top = tmp_path / "录像 备份"
    for clip, name in zip(
        clips,
        (
            "一号 通道/2025-03-03/09/05.30.MP4",
            "一号 通道/2025-03-03/10/05.30.MP4",
            "二号/2025/03/04/23/23.59.00-23.59.03[M][0@0][0].Mov",
            "二号/20250305/00/17M10S.mp4",
            "二号/2025年3月6日/140000.mp4",
        ),
        strict=True,
    ):
        path = put(clip, top / name)
        for litter in ("Thumbs.db", ".DS_Store", f"._{path.name}", f"{path.stem}.srt", f"{path.name}.xml"):
            (path.parent / litter).write_bytes(b"\0\5\x16\7 not a video")
        for thumbnail in (path.with_suffix(".JPG"), path.with_name(f"{path.name}.jpg")):
            thumbnail.write_bytes(cv2.imencode(".jpg", faces["s6"][0])[1])
    result = site.run(top)
    assert [(file.status, file.camera, f"{file.start:%d %H:%M:%S}") for file in result.files] == [
        ("new", "一号 通道", "03 09:05:30"),
        ("new", "一号 通道", "03 10:05:30"),
        ("new", "二号", "04 23:59:00"),
        ("new", "二号", "06 14:00:00"),
        ("new", "二号", "05 00:17:10"),
    ]
    # The two either side of midnight are 18 minutes apart.
    assert [(row.visits, row.crossings) for row in site.report().people] == [(5, 4)]


@pytest.mark.parametrize(
    ("path", "pattern", "camera", "start"),
    [
        ("gate/2025-03-03/001/dav/14/14.05.00-14.10.00[R].dav", None, "gate-001", "03 14:05:00"),
        ("gate/2025030314/05M30S_1741010730.mp4", None, "gate", "03 14:05:30"),
        ("gate/2025-03-03/01/14.05.30.mp4", None, "gate", "03 14:05:30"),
        ("gate/2025-03-03/03-03-25_14.05.30.mp4", None, "gate", "03 14:05:30"),
        ("gate/2025-03-03/250303_140530.mp4", None, "gate", "03 14:05:30"),
        ("gate/2025-03-03/02-05-30 PM.mp4", None, "gate", "03 14:05:30"),
        ("gate/2025/3/3/9/09.05.30.mp4", None, "gate", "03 09:05:30"),
        ("gate/20250303/14/14-05.mp4", None, "gate", "03 14:05:00"),
        ("gate/20250303/14/05.mp4", None, "gate", "03 14:05:00"),
        ("gate/20250303/14/1405.mp4", None, "gate", "03 14:05:00"),
        ("gate/20250303/14/clip.mp4", None, "gate", "03 14:00:00"),
        (
            "2025-03-03/06/东门/05.30.mp4",
            "{year}-{month}-{day}/{hour}/{camera}/{minute}.{second}{utc}",
            "东门",
            "03 14:05:30",
        ),
        ("x/east_3.3.25 14h05.MP4", "{camera}_{day}.{month}.{year} {hour}h{minute}", "east", "03 14:05:00"),
        ("x/250303140530_a.mp4", "{year}{month}{day}{hour}{minute}{second}*", "x", "03 14:05:30"),
        ("east/motion/1740981930.mp4", "{camera}/*/{epoch}.mp4", "east", "03 14:05:30"),
        ("east/motion/20250303T140530.mp4", "{camera}/*/*", "east", "03 14:05:30"),
    ],
)
def test_layouts(tmp_path, clips, path, pattern, camera, start):
    with Site(tmp_path / "data", timezone="Asia/Shanghai", pattern=pattern, workers=1) as site:
        (file,) = site.run(put(clips[0], tmp_path / path), dry_run=True).files
    assert (file.camera, f"{file.start:%Y-%m %d %H:%M:%S}") == (camera, f"2025-03 {start}")


def test_serial_numbers_are_not_taken_for_times_and_a_bad_pattern_is_named(site, tmp_path, clips):
    for n in range(2):
        put(clips[n], tmp_path / f"gate/20250303/14/000{n}.mp4")
    with pytest.raises(FacestreamError, match="would overlap"):
        site.run(tmp_path / "gate")
    for pattern, cause in (("{camra}/*", "the nearest is {camera}"), ("{hour}/*", "at least {year}")):
        with Site(tmp_path / "other", pattern=pattern) as other, pytest.raises(FacestreamError, match=cause):
            other.run(tmp_path / "gate", dry_run=True)
    with Site(tmp_path / "other", pattern="{camera}_{epoch}") as other:
        assert "does not fit the pattern" in other.run(tmp_path / "gate", dry_run=True).failed[0].note


def test_days_of_23_and_25_hours_and_a_local_time_that_came_twice(tmp_path, models, clips):
    for clip, name, finished in (
        (clips[0], "2025-10-26 02.30.00.mp4", "2025-10-26T00:30:04Z"),
        (clips[1], "2025-10-26 02.30.00 (1).mp4", "2025-10-26T01:30:04Z"),
        (clips[2], "2025-10-26 23.59.00.mp4", None),
        (clips[3], "2025-03-30 01.59.55.mp4", None),
        (clips[4], "2025-03-30 03.00.02.mp4", None),
    ):
        put(clip, tmp_path / "gate" / name, finished)
    with Site(tmp_path / "data", models=models, timezone="Europe/Berlin") as site:
        assert site.run(tmp_path / "gate").failed == []
        # In spring, those two are 4 s apart.
        assert (visits(site, until="2025-03-30", window=1), visits(site, until="2025-10-26")) == ([1], [3])
        autumn = site.person(site.report().people[0].person).visits_in_window
        assert [f"{visit.start:%d %H:%M%z}" for visit in autumn] == ["26 02:30+0200", "26 02:30+0100", "26 23:59+0100"]


def test_a_site_whose_every_clock_is_years_ahead_still_has_a_report(site, tmp_path, clips):
    site.run([put(clips[n], tmp_path / f"gate/2099010{n + 1}T120000Z.mp4") for n in range(2)])
    assert visits(site) == [2]


def test_watching_counts_each_file_once_it_has_arrived(site, tmp_path, clips):
    class Heard(Progress):
        def counted(self, files):
            heard.extend((file.path.name[9:11], str(file.status)) for file in files)

    heard, gate = [], tmp_path / "in/gate"
    put(clips[0], gate / "20250303T100000Z.mp4")
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(site.run, tmp_path / "in", watch=True, progress=Heard())
        try:
            with (gate / "20250303T110000Z.mp4").open("wb", buffering=0) as slow:
                slow.write(clips[1].read_bytes()[:5000])
                # One that breaks off and is sent again, and one that a recorder adds to.
                (gate / "20250303T120000Z.mp4").write_bytes(clips[2].read_bytes()[:5000])
                whole = transcode(clips[3], tmp_path / "whole.ts").read_bytes()
                (gate / "20250303T130000Z.ts").write_bytes(whole[: len(whole) // 376 * 188])
                eventually(lambda: len(heard) == 3 or running.done())
                slow.write(clips[1].read_bytes()[5000:])
            put(clips[2], gate / "20250303T120000Z.mp4")
            (gate / "20250303T130000Z.ts").write_bytes(whole)
            eventually(lambda: len(heard) == 6 or running.done())
        finally:
            site.stop()
        assert running.result().failed == []
    assert sorted(heard) == [
        ("10", "new"),
        ("11", "new"),
        ("12", "failed"),
        ("12", "new"),
        ("13", "new"),
        ("13", "resumed"),
    ]
    assert visits(site) == [4]
