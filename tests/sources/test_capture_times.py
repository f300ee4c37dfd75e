"""Which time a file gets, and what happens when guesses collide."""

import os
import shutil
import time
from datetime import UTC, datetime, timedelta

import PIL.Image
import pytest
from filming import film, visits
from releases import as_the_first_release_left_it
from transcoding import transcode

from facestream import FacestreamError, Site

MODIFIED = datetime(2024, 1, 1, 8, tzinfo=UTC)


def touch(path, when=MODIFIED):
    os.utime(path, (when.timestamp(), when.timestamp()))
    return path


@pytest.fixture(scope="module")
def originals(tmp_path_factory, faces):
    """Three recordings of one person that carry no time, all modified at once."""
    folder = tmp_path_factory.mktemp("untimed")
    return [touch(film(folder / f"clip{n}.mp4", [(faces["s5"][n], 0, 0, 3)])) for n in range(3)]


@pytest.fixture
def untimed(tmp_path, originals):
    return shutil.copytree(originals[0].parent, tmp_path / "gate")


def test_start_then_name_then_metadata_then_modification_time(tmp_path, originals):
    stamped = touch(
        transcode(originals[0], tmp_path / "a/clip.mp4", metadata={"creation_time": "2024-06-01T10:00:00Z"})
    )
    named = shutil.copy2(stamped, tmp_path / "a/2025-03-03 23.59.30.mp4")
    with Site(tmp_path / "data", timezone="Asia/Shanghai") as site:

        def timed(path, **choices):
            (file,) = site.run(path, dry_run=True, **choices).files
            return file.start.isoformat(), file.time_from

        assert timed(named, start="2020-02-02 02:00") == ("2020-02-02T02:00:00+08:00", "--start")
        assert timed(named) == ("2025-03-03T23:59:30+08:00", "name")
        assert timed(stamped) == ("2024-06-01T18:00:00+08:00", "metadata")
        assert timed(originals[0]) == ("2024-01-01T15:59:56.533333+08:00", "modification time")


@pytest.mark.parametrize(("offset", "time"), [(None, "2025-03-03T09:00:00"), ("+02:00", "2025-03-03T07:00:00")])
def test_a_photo_is_timed_by_exif(site, tmp_path, faces, offset, time):
    exif = PIL.Image.Exif()
    exif.get_ifd(0x8769).update({0x9003: "2025:03:03 09:00:00"} | ({0x9011: offset} if offset else {}))
    PIL.Image.fromarray(faces["s5"][0]).save(tmp_path / "photo.jpg", exif=exif)
    assert [file.time_from for file in site.run(tmp_path / "photo.jpg").files] == ["EXIF"]
    assert [sighting.start.isoformat() for sighting in site.export()] == [f"{time}+00:00"]


def test_a_local_time_that_came_twice_is_not_guessed(tmp_path, originals):
    path = shutil.copy(originals[0], tmp_path / "2025-10-26 02.30.00.mp4")
    with Site(tmp_path / "data", timezone="Europe/Berlin") as site:
        (failed,) = site.run(path, dry_run=True).failed
    assert "came twice" in failed.note
    assert "--start" in failed.note


@pytest.mark.parametrize("start", [None, "2025-03-03T10:00:00"])
def test_guessed_times_that_overlap_are_refused_and_sequential_cures_it(site, untimed, start):
    with pytest.raises(FacestreamError, match=r"clip0.mp4 and .*clip1.mp4 would overlap.*--sequential"):
        site.run(untimed, start=start)
    assert visits(site) == []
    site.run(untimed, start=start, sequential=True)
    assert visits(site) == [3]


def test_an_overlap_with_an_earlier_run_is_refused_too(site, untimed):
    site.run(untimed / "clip1.mp4")
    with pytest.raises(FacestreamError, match="--sequential"):
        site.run(untimed / "clip0.mp4")
    site.run(untimed, sequential=True)
    assert visits(site) == [3]


def test_a_sequence_goes_on_where_it_was_stopped(site, untimed):
    whole = [file.start for file in site.run(untimed, sequential=True, dry_run=True).files]
    site.run(untimed / "clip0.mp4", sequential=True)
    assert [file.start for file in site.run(untimed, sequential=True).files] == whole


def test_other_cameras_and_recordings_that_follow_on_do_not_overlap(site, untimed):
    (untimed / "clip1.mp4").rename(untimed / "ch02_clip.mp4")
    touch(untimed / "clip2.mp4", MODIFIED.replace(second=3))
    assert [file.camera for file in site.run(untimed, dry_run=True).files] == ["ch02", "gate", "gate"]


@pytest.fixture(scope="module")
def row(tmp_path_factory, faces):
    """Recordings of 6 s and of 1 s, to be stamped as if one followed the other."""
    folder = tmp_path_factory.mktemp("row")
    return [film(folder / f"{who}.mp4", [(faces[who][0], 0, 0, 1)], seconds) for who, seconds in (("s5", 6), ("s6", 1))]


def back_to_back(row, folder, start):
    folder.mkdir()
    ends = (start + timedelta(seconds=seconds) for seconds in (6, 7))
    return [touch(folder / shutil.copy(path, folder), end) for path, end in zip(row, ends, strict=True)]


@pytest.mark.parametrize("age", [7, 9, 86_400])
def test_back_to_back_recordings_get_the_same_times_whenever_they_are_counted(tmp_path, row, age):
    back_to_back(row, tmp_path / "gate", MODIFIED)
    with Site(tmp_path / "data", clock=lambda: int(MODIFIED.timestamp() + age) * 10**6, workers=1) as site:
        starts = [file.start for file in site.run(tmp_path / "gate", dry_run=True).files]
    assert [round((start - MODIFIED).total_seconds(), 3) for start in starts] == [0, 6]


@pytest.mark.parametrize("is_kept", [True, False], ids=["kept", "deleted"])
def test_a_recording_that_the_first_release_placed_late_does_not_keep_out_the_next(tmp_path, models, row, is_kept):
    first, second = back_to_back(row, tmp_path / "gate", MODIFIED)
    with Site(tmp_path / "data", models=models, workers=1) as site:
        site.run(first, start=MODIFIED + timedelta(seconds=6))
    as_the_first_release_left_it(tmp_path / "data")
    if not is_kept:
        first.unlink()
    with Site(tmp_path / "data", workers=1) as site:
        (file,) = site.run(second, dry_run=True).files
    assert (file.status, file.start.second) == ("new", 6)
    assert file.note.startswith(str(first))


def test_photos_copied_at_once_are_refused_rather_than_counted_as_one_visit(site, tmp_path, faces):
    for n in range(3):
        PIL.Image.fromarray(faces["s5"][n]).save(tmp_path / f"{n}.png")
        touch(tmp_path / f"{n}.png")
    with pytest.raises(FacestreamError, match="--sequential"):
        site.run(tmp_path.glob("*.png"))
    site.run(tmp_path.glob("*.png"), sequential=True)
    assert visits(site) == [3]


def test_files_written_just_now_are_not_laid_out_into_the_future(site, untimed):
    for path in untimed.iterdir():
        os.utime(path)
    site.run(untimed, sequential=True)
    assert visits(site) == [3]
    assert site.report().end.timestamp() <= time.time()


def test_a_sequence_runs_across_cameras_and_commands(site, untimed):
    (untimed / "clip1.mp4").rename(untimed / "ch02.mp4")
    site.run([untimed / "clip0.mp4", untimed / "ch02.mp4"], start="2025-03-03T10:00", sequential=True)
    site.run(untimed / "clip2.mp4", start="2025-03-03T10:00", sequential=True)
    assert visits(site) == [3]
