"""Each video track of a file is a camera of its own."""

import json
import shutil
import zipfile
from fractions import Fraction

import av
import pytest
from filming import frames
from serving import Served, eventually, read

from facestream import Site
from facestream.demo.film import FRAME_RATE, HEIGHT, WIDTH


def film_tracks(path, tracks, seconds=3):
    """`tracks` are (photo, lane, seconds after the file's start). A photo of None gives a track with no frames."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        options = {"preset": "ultrafast", "tune": "zerolatency"}
        streams = [container.add_stream("libx264", FRAME_RATE, options, width=WIDTH, height=HEIGHT) for _ in tracks]
        films = [frames([(photo, lane, 0, 3)], seconds) if photo is not None else None for photo, lane, _ in tracks]
        for number in range(seconds * FRAME_RATE):
            for stream, film, (_, _, late) in zip(streams, films, tracks, strict=True):
                if film:
                    picture = av.VideoFrame.from_ndarray(next(film), "bgr24")
                    picture.pts = number + late * FRAME_RATE
                    picture.time_base = Fraction(1, FRAME_RATE)
                    container.mux(stream.encode(picture))
    return path


@pytest.fixture
def two(faces):
    return [(faces["s5"][0], 0, 0), (faces["s6"][0], 3, 1)]


def seen(site):
    """Each person's cameras, and the second at which they first came."""
    people = {}
    for sighting in site.export():
        people.setdefault(sighting.person, (set(), sighting.start.second))[0].add(sighting.camera)
    return list(people.values())


def statuses(result):
    return [(file.camera, str(file.status)) for file in result.files]


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".ts"])
def test_each_track_is_counted_once_at_its_own_time(site, two, tmp_path, suffix):
    video = film_tracks(tmp_path / f"gate/20250601T100000Z{suffix}", two)
    assert statuses(site.run(video)) == [("gate", "new"), ("gate-track2", "new")]
    assert seen(site) == [({"gate"}, 0), ({"gate-track2"}, 1)]
    counted = list(site.export())
    copy = shutil.copy(video, tmp_path / f"copy{suffix}")
    assert statuses(site.run(copy)) == [("gate", "already counted"), ("gate-track2", "already counted")]
    assert list(site.export()) == counted

    result = site.run(video, redo=True, camera="west", start="2025-06-02T10:00:20")
    assert statuses(result) == [("west", "redone"), ("west-track2", "redone")]
    assert seen(site) == [({"west"}, 20), ({"west-track2"}, 21)]


def test_a_file_that_has_grown_goes_on_in_every_track(site, two, tmp_path):
    video = tmp_path / "gate/20250601T100000Z.ts"
    site.run(film_tracks(video, two, seconds=2))
    assert statuses(site.run(film_tracks(video, two, seconds=4))) == [("gate", "resumed"), ("gate-track2", "resumed")]
    assert [row.visits for row in site.report().people] == [1, 1]


def test_two_views_of_one_walk_stay_one_visit_when_files_are_laid_in_a_row(site, faces, tmp_path):
    for number in range(2):
        film_tracks(tmp_path / f"gate/clip-{'ab'[number]}.mkv", [(faces["s5"][number], lane, 0) for lane in (0, 3)])
    site.run(tmp_path / "gate", sequential=True)
    assert [row.visits for row in site.report().people] == [2]


def test_a_track_takes_its_own_direction_by_an_alias(models, two, tmp_path):
    cameras = [{"name": "gate", "direction": "in"}, {"name": "exit", "direction": "out", "aliases": ["gate-track2"]}]
    with Site(tmp_path / "data", models=models, workers=1, cameras=cameras) as site:
        site.run(film_tracks(tmp_path / "gate/20250601T100000Z.mkv", two))
        assert sorted((row.entries, row.exits) for row in site.report().people) == [(0, 1), (1, 0)]


def test_a_track_that_cannot_be_read_is_named_and_the_others_are_counted(site, two, tmp_path):
    result = site.run(film_tracks(tmp_path / "gate/20250601T100000Z.mkv", [two[0], (None, 0, 0), two[1]]))
    assert [file.note for file in result.failed] == ["its video track 2: it holds no frames"]
    assert [cameras for cameras, _ in seen(site)] == [{"gate"}, {"gate-track3"}]


def test_screening_and_case_files_look_at_the_right_track(site, two, tmp_path):
    video = film_tracks(tmp_path / "gate/20250601T100000Z.mkv", two)
    site.run(video)
    person = next(sighting.person for sighting in site.export() if sighting.camera == "gate-track2")
    site.watchlists.add("couriers", "Second", person=person)
    screened = site.screen(video, "couriers").files
    assert [(file.name.endswith(", track 2"), len(file.appearances)) for file in screened] == [(False, 0), (True, 1)]
    with Served(site) as served:
        officer = served.api("officer")
        job = officer.post("/api/screenings", params={"watchlist": "couriers"}, content=video.read_bytes()).json()
        eventually(lambda: read(officer, "/api/screenings")[0]["finished"])
        (appearance,) = read(officer, f"/api/screenings/{job['id']}")["appearances"]
    assert 2 in appearance["track"]["values"].values()

    made = site.cases.save(person, tmp_path / "case.zip")
    assert (made.frames, made.missing_frames) == (1, {})
    with zipfile.ZipFile(tmp_path / "case.zip") as archive:
        (source,) = json.loads(archive.read("case.json"))["sources"]
    assert (source["camera"], source["digest"]) == ("gate-track2", source["sha256"][:32])
