"""Two cameras' files must not count as one camera's, nor one camera's file twice."""

import shutil
from unittest.mock import patch

import pytest
from filming import film, visits
from releases import as_the_first_release_left_it
from synthetic import at

from facestream import Site
from facestream.errors import UsageError
from facestream.ingest import clashes
from facestream.records import Recording
from facestream.sources.capture_time import Basis, Timing
from facestream.times import MINUTE, SECOND

AT_ONCE = "20250303232105"
LATER = "20250303235000"


@pytest.fixture(scope="module")
def clips(tmp_path_factory, faces):
    folder = tmp_path_factory.mktemp("clips")
    return [film(folder / f"{n}.mp4", [(faces[f"s{5 + n}"][0], 0, 0, 1)], 2) for n in range(3)]


@pytest.fixture
def put(tmp_path, clips):
    """Gives each name another clip, under one folder, and returns that."""
    unused = iter(clips)

    def put_clips(*names):
        for name in names:
            path = tmp_path / "in" / f"{name}.mp4"
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(next(unused), path)
        return tmp_path / "in"

    return put_clips


@pytest.fixture
def open_site(tmp_path, models):
    return lambda *cameras: Site(tmp_path / "data", models=models, workers=1, cameras=list(cameras) or None)


def cameras_of(result):
    return [file.camera for file in result.files]


@pytest.mark.parametrize(
    ("names", "listed", "cameras"),
    [
        (["east/ch1_", "west/ch1_"], [], ["east-ch1", "west-ch1"]),
        (["all/A_ch1_main_", "all/B_ch1_main_"], [], ["all-A-ch1", "all-B-ch1"]),
        (["east/D01_", "west/D01_", "west/D02_"], [], ["east-D01", "west-D01", "D02"]),
        (["export 2025-03-03/ch1_", "export 2025-03-04/ch1_"], [], ["ch1", "ch1"]),
        # What reached a listed camera before still does.
        (["monday/ch1_", "tuesday/ch1_"], [{"name": "ch1"}], ["ch1", "ch1"]),
        (["gate/cam1_", "gate/ch2_"], [{"name": "gate"}], ["gate", "ch2"]),
        (["east/ch1_", "west/ch1_"], [{"name": "in", "aliases": ["East-CH1"]}], ["in", "west-ch1"]),
        (["x/D01_", "x/north_", "y/"], [{"name": "in", "aliases": ["D01", "north", "y"]}], ["in", "in", "in"]),
        (["east/ch1_", "west/ch1_"], [{"name": "in", "pattern": "west/ch1_*"}], ["east-ch1", "in"]),
        (["a/in_", "a/up_"], [{"name": "in", "pattern": "{camera}_*"}], ["in", "a"]),
    ],
)
def test_which_camera_each_file_is_given(open_site, put, names, listed, cameras):
    with open_site(*listed) as site:
        assert cameras_of(site.run(put(*(name + AT_ONCE for name in names)), dry_run=True)) == cameras


def test_a_cameras_pattern_reads_its_own_files_and_takes_no_others(open_site, put):
    clock = " {hour}h{minute}m{second}"
    british = {"name": "a", "pattern": "{day}-{month}-{year}" + clock}
    american = {"name": "b", "pattern": "{month}-{day}-{year}" + clock}
    with open_site(british, american) as site:
        result = site.run(put(*(f"{name}-2025 23h21m05" for name in ("a/13-04", "b/03-04", "c/03-04"))), dry_run=True)
    assert [(file.path.parent.name, file.camera, file.start and file.start.month) for file in result.files] == [
        ("c", None, None),
        ("a", "a", 4),
        ("b", "b", 3),
    ]


def test_wrong_aliases_and_patterns_are_named(open_site, put):
    folder = put("east/a")
    with pytest.raises(UsageError, match="'d01' stands for both 'a' and 'b'"):
        open_site({"name": "a", "aliases": "D01"}, {"name": "b", "aliases": ["d01"]})
    with open_site({"name": "a", "pattern": "{yaer}"}) as site, pytest.raises(UsageError, match=r"camera 'a'.*year"):
        site.run(folder, dry_run=True)
    with open_site({"name": "a", "pattern": "east/*"}, {"name": "b", "pattern": "east/a"}) as site:
        assert "cameras a and b" in site.run(folder, dry_run=True).failed[0].note


def test_direction_and_region_reach_files_by_an_alias_that_the_store_remembers(open_site, put):
    entry = {"name": "arrivals", "aliases": ["D01"], "direction": "in"}
    blind = {"name": "corner", "aliases": ["D02"], "region": [0.95, 0.95, 0.05, 0.05]}
    with open_site(entry, blind) as site:
        site.run(put(f"D01_{AT_ONCE}", f"D02_{AT_ONCE}"))
        assert [row.entries for row in site.report().people] == [1]
    with open_site() as site:
        assert cameras_of(site.run(put(f"D01_{LATER}"), dry_run=True)) == ["arrivals", "arrivals", "corner"]


def test_a_recorder_keeps_its_name_when_it_is_counted_alone(open_site, put):
    with open_site() as site:
        site.run(put(f"east/ch1_{AT_ONCE}", f"west/ch1_{AT_ONCE}"))
        assert cameras_of(site.run(put(f"west/ch1_{LATER}") / "west", dry_run=True)) == ["west-ch1", "west-ch1"]


def test_recordings_at_one_time_are_named_in_one_count_or_two(open_site, put):
    folder = put(f"north_{AT_ONCE}", f"south_{AT_ONCE}", f"south_{LATER}")
    north, south, _ = sorted(folder.iterdir())
    with open_site() as site:
        first, second, later = site.run(folder, dry_run=True).files
        assert (str(south) in first.warning, str(north) in second.warning, later.warning) == (True, True, None)
        site.run(north)
        assert str(north) in site.run(south, dry_run=True).files[0].warning
        assert site.run(north, redo=True, dry_run=True).files[0].warning is None


def test_channels_that_share_a_listed_folders_camera_are_named_once_each(open_site, put):
    with open_site({"name": "gate"}) as site:
        files = site.run(put(f"gate/D01_{AT_ONCE}", f"gate/D01_{LATER}", "gate/D02_20250303100000"), dry_run=True).files
    assert [file.warning and file.warning.split('"')[1] for file in files] == ["gate-D01", None, "gate-D02"]


def test_a_direction_is_not_given_to_two_recorders_at_once(open_site, put):
    folder = put(f"east/ch1_{AT_ONCE}", f"west/ch1_{AT_ONCE}")
    with open_site({"name": "ch1", "direction": "in"}) as site:
        east, west = site.run(folder, dry_run=True).failed
        assert ('"east-ch1"' in east.note, '"west-ch1"' in west.note) == (True, True)
        assert site.run(folder, camera="ch1", dry_run=True).failed == []
    cured = {"name": "ch1", "direction": "in", "aliases": ["east-ch1"]}, {"name": "out", "aliases": ["west-ch1"]}
    with open_site(*cured) as site:
        assert cameras_of(site.run(folder, dry_run=True)) == ["ch1", "out"]


def test_a_file_that_was_read_otherwise_before_is_not_counted_again(open_site, put):
    folder = put("D01_2025-03-03_12-21-05_AM", "03-04-2025 23.21.05")
    (twelve_hour,) = folder.glob("D01*")
    misread = Timing(at("2025-03-03T12:21:05"), Basis.NAME)
    with open_site() as site, patch("facestream.ingest.placing.capture_time", return_value=misread):
        site.run(folder, camera="in")
    as_the_first_release_left_it(folder.parent / "data")
    # The same packets in another file, which only its place shows to be the same recording.
    twelve_hour.with_suffix(".mov").write_bytes(twelve_hour.read_bytes() + b"\0\0\0\x08free")
    with open_site() as site:
        result = site.run(folder)
        assert sorted(file.status for file in result.files) == ["already counted", "already counted", "copy"]
        assert visits(site) == [1, 1]
        (file,) = site.run(twelve_hour).files
        assert "now gives camera D01, 2025-03-03 00:21:05+00:00; --redo" in file.warning
        (file,) = site.run(twelve_hour, redo=True).files
        assert (file.camera, file.start.hour, visits(site)) == ("D01", 0, [1, 1])


def test_videos_at_one_time_are_not_all_compared_with_each_other():
    videos = [Recording(f"file {n}", f"{n}.mp4", "gate", n * SECOND, 60 * MINUTE) for n in range(500)]
    pairs = list(clashes._overlapping(videos))
    assert {video for video, _ in pairs} == set(videos)
    assert len(pairs) < 2 * len(videos)
