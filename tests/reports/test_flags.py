"""Flags in reports, in a day's list and in events; the index that finds them; and what the store remembers."""

from datetime import date

import pytest
from synthetic import Bench, at
from travellers import CAMERAS, cross

from facestream import FacestreamError
from facestream.errors import NotFoundError, UsageError
from facestream.events.events import Cursor, events_after
from facestream.features import FEATURES
from facestream.reports import flag_index, headings
from facestream.reports.flag_index import flag_candidates

TWICE = ("in 03T08:00", "out 03T10:00", "in 03T13:00")


@pytest.fixture
def hall(open_bench):
    with open_bench(cameras=CAMERAS) as bench:
        yield bench


@pytest.fixture
def sqlite_hall(tmp_path):
    with Bench(tmp_path / "data", cameras=CAMERAS) as bench:
        yield bench


def flagged(bench, **choices):
    return {row.person: row.rules for row in bench.report(flagged=True, **choices).people}


def candidates(bench, day=None):
    return {timeline.person for timeline in flag_candidates(bench.opened.session, day)}


def test_the_courier_is_flagged_and_the_tourist_in_the_queue_is_not(hall):
    tourist = cross(hall, 0, "in 03T07:00", "out 05T07:00", minutes_apart=25)
    courier = cross(hall, 1, *TWICE)
    rows = {row.person: row for row in hall.report().people}
    assert [(rows[p].visits, rows[p].entries, rows[p].exits, rows[p].rules) for p in (tourist, courier)] == [
        (6, 1, 1, []),
        (9, 2, 1, ["same-day"]),
    ]
    assert [(flag.rule, f"{flag.at:%d %H:%M}") for flag in rows[courier].flags] == [("same-day", "03 13:00")]
    assert (flagged(hall), flagged(hall, rule="frequent")) == ({courier: ["same-day"]}, {})
    assert (candidates(hall), candidates(hall, date(2025, 3, 5))) == ({courier}, set())

    events = events_after(hall.opened.session, FEATURES, Cursor(1)).events
    (event,) = [event for event in events if event.get("newly_flagged")]
    assert (event["start"][:16], event["direction"], event["entries"], event["exits"]) == (
        "2025-03-03T13:00",
        "in",
        2,
        1,
    )
    assert event["flags"] == [{"rule": "same-day", "at": "2025-03-03T13:00:00.000000+00:00", "confidence": 0.999}]

    hall.mark(courier, "staff")
    assert flagged(hall) == {}
    assert [row.rules for row in hall.report().people] == [[], []]


def test_a_changed_rule_applies_to_what_is_stored_and_the_writer_keeps_its_index(open_bench, monkeypatch):
    monkeypatch.setattr(flag_index, "FEWEST_WORTH_INDEXING", 0)
    leaving = {"cameras": CAMERAS, "rules": [{"name": "leaves", "exits": 2, "days": 3}]}
    with open_bench(cameras=CAMERAS) as usual, open_bench(**leaving) as changed:
        courier = cross(usual, 0, *TWICE)
        leaver = cross(usual, 1, "out 03T09:00", "out 05T09:00")
        passer_by = cross(usual, 2, "out 03T11:00")
        assert candidates(changed) == {courier, leaver, passer_by}
        assert flagged(changed) == {leaver: ["leaves"]}
        assert candidates(changed) == {leaver}

        # The count still runs under the rules from before.
        cross(usual, 2, "out 04T11:00")
        assert candidates(changed) == {leaver, passer_by}
        assert flagged(usual) == {courier: ["same-day"]}


def test_the_index_follows_corrections_and_expiry(hall):
    first = cross(hall, 0, "in 03T08:00")
    second = cross(hall, 1, "in 03T13:00")
    assert candidates(hall) == set()
    hall.merge(first, second)
    assert candidates(hall) == {first}
    hall.undo(first)
    assert candidates(hall) == set()
    hall.merge(first, second)
    hall.wait(16)
    hall.sweep()
    assert flag_index.FLAG_DAYS.keys(hall.store) == []


def test_a_flag_that_a_wrong_clock_hid_is_listed_once_the_clock_is_right(sqlite_hall):
    hall = sqlite_hall
    courier = cross(hall, 0, "in 03T08:00")
    for _ in range(10):
        hall.wait(1)
        hall.report()
    cross(hall, 0, "out 03T10:00")
    hall.wait(8)
    cross(hall, 0, "in 03T13:00")
    assert flagged(hall) == {}
    hall.wait(-8)
    assert flagged(hall) == {courier: ["same-day"]}


def test_a_days_list_is_judged_on_the_window_up_to_it(hall):
    regular = cross(hall, 0, *TWICE, "in 05T09:00")
    cross(hall, 0, "out 05T11:00", quality=0.9)
    newcomer = cross(hall, 1, "in 05T08:00", "in 05T15:00")
    later = cross(hall, 2, "in 05T07:00", "in 06T08:00", "in 06T15:00")
    cross(hall, 3, "in 04T07:00", "in 04T16:00")
    hall.mark(regular, "confirmed", note="Open the bags")

    listed = hall.day_list("2025-03-05", flagged=True)
    assert [(row.person, row.new, row.mark, row.note) for row in listed.people] == [
        (newcomer, True, None, ""),
        (regular, False, "confirmed", "Open the bags"),
    ]
    row = listed.people[1]
    assert [f"{time:%d %H}" for time in row.entry_times] == ["03 08", "03 13", "05 09"]
    assert hall.store.sightings([int(row.crop, 16)])[0].quality == 0.9
    assert (listed.total, listed.total_new) == (2, 1)
    assert [row.person for row in hall.day_list(date(2025, 3, 5)).people] == [newcomer, regular, later]
    assert hall.day_list("2025-03-05", rule="frequent").people == []
    assert [row.person for row in hall.day_list("2025-03-05", flagged=True, window=1).people] == [newcomer]


def test_an_empty_list_means_that_nobody_is_flagged(sqlite_hall, tmp_path):
    with Bench(tmp_path / "mistyped", create=False) as missing:
        for ask in (missing.day_list, lambda: flagged(missing)):
            with pytest.raises(NotFoundError, match=r"there is no store in .*mistyped"):
                ask()
    cross(sqlite_hall, 0, "in 03T08:00")
    sqlite_hall.now = at("2025-03-05T07:00")
    with pytest.raises(NotFoundError, match="no footage of 2025-03-04; the newest sighting is of 2025-03-03"):
        sqlite_hall.day_list("Yesterday", flagged=True)
    assert sqlite_hall.day_list("2025-03-03", flagged=True).people == []
    with pytest.raises(UsageError, match="no rule 'sameday'; this site has 'frequent', 'same-day'"):
        sqlite_hall.day_list("2025-03-03", rule="sameday")
    with pytest.raises(UsageError, match="is not a day"):
        sqlite_hall.day_list("3/3/25")


def test_a_command_without_the_settings_file_goes_by_the_last_counts(open_bench):
    rules = [{"name": "leaves", "exits": 1}]
    cameras = [CAMERAS[0] | {"address": "rtsp://127.0.0.1/", "password": "not for the store"}, *CAMERAS[1:]]
    with open_bench(cameras=cameras, rules=rules) as bench, bench.opened.client.counting():
        person = cross(bench, 0, *TWICE)
        assert b"not for the store" not in bench.bytes_on_disk()
    for settings, met in (
        ({}, ["leaves"]),
        ({"rules": []}, ["same-day"]),
        ({"cameras": CAMERAS}, ["same-day"]),
        ({"cameras": []}, None),
    ):
        with open_bench(**settings) as bench:
            assert flagged(bench).get(person) == met


def count_with(folder, config, **settings):
    (folder / "site.toml").write_text(config)
    with Bench(folder, config=folder / "site.toml", **settings) as bench, bench.opened.client.counting():
        return flagged(bench)


def test_a_camera_that_is_left_out_keeps_its_direction(tmp_path, caplog):
    with Bench(tmp_path, cameras=CAMERAS) as bench, bench.opened.client.counting():
        courier = cross(bench, 0, *TWICE)
    for _ in range(2):
        assert count_with(tmp_path, '[[cameras]]\nname = "new"') == {courier: ["same-day"]}
    assert caplog.text == ""
    assert count_with(tmp_path, "", cameras=[{"name": camera["name"]} for camera in CAMERAS]) == {}
    assert "directions change, for what is stored too: in-1, in-2" in caplog.text
    assert "to: frequent (5 crossings in the window)" in caplog.text


def test_a_rule_that_is_taken_out_of_the_file_flags_nobody(tmp_path):
    with Bench(tmp_path) as bench:
        person = cross(bench, 0, *TWICE)
        assert count_with(tmp_path, '[[rules]]\nname = "trial"\ncrossings = 2') == {person: ["trial"]}
        assert count_with(tmp_path, "") == {}
    with Bench(tmp_path) as bench:
        assert flagged(bench) == {}


def test_it_goes_by_the_last_counts_gap_too(tmp_path):
    with Bench(tmp_path, cameras=CAMERAS, crossing_gap_minutes=180) as bench, bench.opened.client.counting():
        person = cross(bench, 0, "in 03T08:00", minutes_apart=120)
    with Bench(tmp_path) as bench, Bench(tmp_path, crossing_gap_minutes=90) as hasty:
        assert (flagged(bench), flagged(hasty)) == ({}, {person: ["same-day"]})


def test_a_rule_that_no_camera_could_meet_is_refused(tmp_path):
    with pytest.raises(FacestreamError, match="'leaves' counts exits, but no camera has direction = \"out\""):
        Bench(tmp_path, cameras=CAMERAS[:3], rules=[{"name": "leaves", "exits": 2}])


def test_a_days_list_says_when_its_window_has_begun_to_expire(open_bench):
    with open_bench(now="2025-03-01T06:02:01", cameras=CAMERAS) as hall:
        cross(hall, 0, "in 01T06:00")
        hall.now = at("2025-03-16T06:01")
        cross(hall, 0, "in 16T05:00")
        assert hall.day_list("today", flagged=True).expired_until is None
        hall.wait(0.5)
        assert f"{hall.day_list('today', flagged=True).expired_until:%d %H}" in ("01 17", "01 18")
        hall.sweep()
        listed = hall.day_list("2025-03-16", flagged=True)
        assert "Sightings up to 2025-03-01 06:02 have expired" in hall.day_list_html(listed)
        assert hall.day_list("2025-03-16", flagged=True, window=7).expired_until is None


def test_a_row_shows_the_crossings_that_its_rule_counts(tmp_path):
    with Bench(tmp_path, cameras=CAMERAS, rules=[{"name": "leaves", "exits": 2}]) as bench:
        cross(bench, 0, "out 03T07:00", "in 03T08:00", "out 03T09:00")
        (row,) = bench.day_list("2025-03-03", flagged=True).people
    assert headings.crossing_times(row) == {"2 exits": ["2025-03-03 07:00, 09:00"]}
