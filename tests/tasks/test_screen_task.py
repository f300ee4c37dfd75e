import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import av
import numpy as np
import pytest
from filming import film
from tasking import run_task

from facestream import FacestreamError, Site
from facestream.tasks.site_work.lists import list_in_force
from facestream.tasks.site_work.lost_ends import has_lost_its_end
from facestream.tasks.stock.screen import Screen
from facestream.times import DAY

NAME = "=Ann <b>"


@pytest.fixture(scope="module")
def place(tmp_path_factory, models, portraits):
    """Settings for a site whose list `wanted` has s5, and whose list `emptied` has nobody."""
    settings = {"data": tmp_path_factory.mktemp("data"), "models": models, "workers": 1}
    with Site(**settings) as site:
        site.watchlists.add(
            "wanted", NAME, portraits / "s5/s5_0001.png", expires=datetime.now(UTC).date() + timedelta(days=30)
        )
        site.watchlists.add("emptied", "Bo", portraits / "s10/s10_0001.png")
        site.watchlists.remove("emptied", "Bo")
    return settings


@pytest.fixture(scope="module")
def late_arrival(tmp_path_factory, faces):
    """A stranger passes, and then s5."""
    return film(tmp_path_factory.mktemp("films") / "late.mkv", [(faces["s6"][0], 0, 0, 2), (faces["s5"][1], 1, 4, 6)])


def cut_short(source, target, share):
    content = source.read_bytes()
    target.write_bytes(content[: round(len(content) * share)])
    return target


def test_it_says_where_somebody_listed_appears_and_writes_no_picture(late_arrival, place, tmp_path):
    result = run_task(Screen(watchlist="Wanted"), late_arrival, tmp_path, **place)

    assert result.answer == "somebody"
    assert result.warnings == []
    assert "Ann" not in repr(result)
    written = {path.suffix: path.read_text() for path in (tmp_path / "node").iterdir()}
    assert written.keys() == {".json", ".csv", ".vtt"}
    (found,) = json.loads(written[".json"])
    assert found.keys() == {"name", "start", "end", "score", "file", "in", "out"}
    assert (found["name"], found["file"]) == (NAME, "late.mkv")
    assert (found["start"], found["end"]) == pytest.approx((4, 6), abs=0.3)
    assert f"'{NAME}" in written[".csv"]
    assert f"{found['in']} --> {found['out']}\n=Ann &lt;b&gt;" in written[".vtt"]


def test_a_whole_video_of_strangers_answers_nobody(faces, place, tmp_path):
    clip = film(tmp_path / "strangers.mp4", [(faces["s6"][0], 0, 0, 1)])
    assert run_task(Screen(watchlist="wanted"), clip, tmp_path, **place).answer == "nobody"
    assert json.loads((tmp_path / "node/appearances.json").read_text()) == []


def test_a_video_cut_off_before_the_listed_person_fails(late_arrival, place, tmp_path):
    clip = cut_short(late_arrival, tmp_path / "cut.mkv", 0.3)
    with pytest.raises(FacestreamError, match="cut short") as raised:
        run_task(Screen(watchlist="wanted"), clip, tmp_path / "out", **place)
    assert raised.value.code == "screened_in_part"
    assert list((tmp_path / "out").iterdir()) == []


def test_a_video_of_strangers_that_has_lost_only_its_last_moment_fails(faces, place, tmp_path):
    whole = film(tmp_path / "whole.mkv", [(faces["s6"][0], 0, 0, 1)])
    with pytest.raises(FacestreamError, match="cut short"):
        run_task(Screen(watchlist="wanted"), cut_short(whole, tmp_path / "cut.mkv", 0.97), tmp_path, **place)


@pytest.mark.parametrize(
    ("name", "options", "states_its_length"),
    [
        ("a.mkv", {}, True),
        ("a.avi", {}, True),
        ("a.mp4", {"movflags": "+faststart"}, True),
        ("a.mp4", {"movflags": "frag_keyframe+empty_moov+skip_trailer"}, True),
        ("a.mkv", {"live": "1"}, False),
        ("a.ts", {}, False),
    ],
)
def test_one_lost_byte_is_noticed_where_the_format_states_its_length(tmp_path, name, options, states_its_length):
    path = tmp_path / name
    with av.open(path, "w", container_options=options) as output:
        stream = output.add_stream("mpeg4", 10, width=32, height=32)
        for _ in range(3):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
        output.mux(stream.encode())
    assert not has_lost_its_end(path)
    path.write_bytes(path.read_bytes()[:-1])
    assert has_lost_its_end(path) == states_its_length


def test_somebody_in_a_video_that_is_cut_short_is_reported_with_a_warning(faces, place, tmp_path):
    whole = film(tmp_path / "whole.mkv", [(faces["s5"][1], 0, 0, 6)])
    result = run_task(Screen(watchlist="wanted"), cut_short(whole, tmp_path / "cut.mkv", 0.4), tmp_path, **place)
    assert result.answer == "somebody"
    assert [warning.code for warning in result.warnings] == ["task.screen.warning.in_part"]


def test_somebody_on_a_second_video_track_is_found(late_arrival, faces, place, tmp_path):
    strangers = film(tmp_path / "strangers.mkv", [(faces["s6"][0], 0, 0, 1)])
    with av.open(strangers) as first, av.open(late_arrival) as second, av.open(tmp_path / "two.mkv", "w") as both:
        tracks = [(source, both.add_stream_from_template(source.streams.video[0])) for source in (first, second)]
        for source, track in tracks:
            for packet in source.demux():
                if packet.size:
                    packet.stream = track
                    both.mux(packet)

    assert run_task(Screen(watchlist="wanted"), tmp_path / "two.mkv", tmp_path, **place).answer == "somebody"
    assert (tmp_path / "node/appearances.vtt").read_text().count("-->") == 1


@pytest.mark.parametrize(("watchlist", "code"), [("emptied", "empty_list"), ("misspelt", "no_list")])
def test_a_list_that_could_find_nobody_fails(late_arrival, place, tmp_path, watchlist, code):
    with pytest.raises(FacestreamError, match=watchlist) as raised:
        run_task(Screen(watchlist=watchlist), late_arrival, tmp_path, **place)
    assert raised.value.code == code


def test_a_list_whose_entries_expired_is_empty_before_it_is_swept(place):
    with Site(**place) as site:
        opened = site._opened
        later = replace(opened, session=replace(opened.session, clock=lambda: 200 * 365 * DAY))
        assert list_in_force(opened, "wanted").entries == 1
        with pytest.raises(FacestreamError, match="no entry"):
            list_in_force(later, "wanted")
