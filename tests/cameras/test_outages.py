"""A day's outages, and whether it has footage at all."""

from dataclasses import replace
from datetime import date

import pytest
from camera_records import Passed, footage, store_hall
from synthetic import Bench, at, face, seen

from facestream.cameras.outages import has_footage, outages_on
from facestream.cameras.upgrade import to_format_4
from facestream.errors import UsageError
from facestream.records import Recording
from facestream.times import DAY, HOUR, MINUTE
from facestream.writer.footage import FOOTAGE
from facestream.writer.requests import Withdraw

MONDAY = at("2025-03-03")


def named(*names):
    return [{"name": name} for name in names]


def outages(bench, day):
    found = outages_on(bench.opened.session, date(2025, 3, day))
    return [(outage.camera, f"{outage.start:%d %H:%M}", f"{outage.end:%d %H:%M}", outage.cause) for outage in found]


def days_with_footage(bench):
    return [day for day in range(1, 10) if has_footage(bench.opened.session, date(2025, 3, day))]


def count_file(bench, source, camera, start, duration):
    recording = Recording(source, f"/in/{source}.mp4", camera, start, duration)
    with bench.opened.client.writer() as writer:
        writer.begin(recording)
        writer.add(footage(camera, start, recording.end, source=source))
        writer.finish(recording)
        writer.end_input()
    return recording


def test_a_day_has_footage_with_or_without_faces_until_that_expires(open_bench):
    with open_bench(timezone="Asia/Shanghai") as bench:
        assert days_with_footage(bench) == []
        bench.feed(footage("gate", "2025-03-03T15:59:58", "2025-03-03T16:00:00"))
        bench.wait(10)
        bench.passes(0, "2025-03-03T16:00:00")
        assert days_with_footage(bench) == [3, 4]
        bench.wait(5.1)
        assert days_with_footage(bench) == [4]
        bench.wait(10)
        bench.sweep()
        assert days_with_footage(bench) == []
        assert FOOTAGE.scan(bench.store) == {}


def test_a_steady_cameras_gap_and_darkness_are_cut_to_the_day_and_end_by_now(open_bench):
    with open_bench(now="2025-03-06T10:02:00", cameras=named("a", "b")) as bench:
        bench.feed(
            footage("a", "2025-03-03", "2025-03-04T23:30"),
            footage("b", "2025-03-03", "2025-03-05T09:00"),
            footage("a", "2025-03-05T00:20", "2025-03-06T09:20"),
            footage("b", "2025-03-05T09:00", "2025-03-05T11:00", brightness=3),
            footage("b", "2025-03-05T11:00", "2025-03-06T10:02"),
        )
        assert outages(bench, 3) == []
        assert outages(bench, 4) == [("a", "04 23:30", "05 00:00", "no footage")]
        assert outages(bench, 5) == [("a", "05 00:00", "05 00:20", "no footage"), ("b", "05 09:00", "05 11:00", "dark")]
        assert outages(bench, 6) == [("a", "06 09:20", "06 10:00", "no footage")]
        assert outages(bench, 7) == []


@pytest.mark.parametrize("night", ["switched off", "dark"])
def test_a_hall_that_closes_at_night_has_no_outage_even_when_the_clocks_change(tmp_path, night):
    with Bench(tmp_path, now="2025-03-12T02:00", timezone="America/New_York", cameras=named("a")) as bench:
        openings = [at(f"2025-03-{day:02}T07:00-0{5 if day < 9 else 4}:00") for day in range(4, 12)]
        for opening, next_opening in zip(openings, [*openings[1:], None], strict=True):
            bench.feed(footage("a", opening, opening + 15 * HOUR))
            if night == "dark" and next_opening:
                bench.feed(footage("a", opening + 15 * HOUR, next_opening, brightness=2))
        assert [outages(bench, day) for day in range(4, 12)] == [[]] * 8


def test_a_camera_on_motion_is_out_only_while_its_partner_is_busy(tmp_path):
    with Bench(tmp_path, cameras=named("a", "b", "never")) as bench:
        times = [MONDAY + day * DAY + 8 * HOUR + quarter * 15 * MINUTE for day in range(3) for quarter in range(16)]
        passes = [seen(face(0, time), camera=camera) for time in times for camera in "ab"]
        bench.feed(*(one for one in passes if one.slice.camera == "a" or one.slice.start < at("2025-03-05T09:10")))
        assert outages(bench, 4) == [("never", "04 00:00", "05 00:00", "no footage")]
        assert outages(bench, 5)[0] == ("b", "05 09:01", "05 12:00", "no footage")


def store_recordings(bench, recordings, hours=1):
    """Each is a camera and its start, and has a face every 3 minutes."""
    starts = [(camera, at(f"2025-03-{start}")) for camera, start in recordings]
    passes = [
        Passed(start + number * 3 * MINUTE, camera, f"{start}/{number}")
        for camera, start in starts
        for number in range(20 * hours)
    ]
    store_hall(bench, passes, [footage(camera, start, start + hours * HOUR) for camera, start in starts])


def verdicts(bench):
    return {own.name: (own.level, own.hours_missing) for own in bench.cameras.health(connect=False)}


@pytest.mark.parametrize("hours", [1, 3])
@pytest.mark.parametrize(
    "recordings",
    [
        [("a", "03T08:00"), ("b", "03T17:00")],
        [("a", "03T08:00"), ("b", "03T08:00"), ("b", "04T08:00")],
        [("a", "03T08:00"), ("b", "03T08:00"), ("b", "06T14:00")],
        [("a", "03T08:00"), ("a", "04T08:00"), ("b", "06T08:00"), ("b", "07T08:00")],
    ],
)
def test_a_few_recordings_give_no_fault_and_no_outage(tmp_path, recordings, hours):
    with Bench(tmp_path) as bench:
        store_recordings(bench, recordings, hours)
        assert verdicts(bench) == {"a": ("fine", 0), "b": ("fine", 0)}
        assert [outage for day in days_with_footage(bench) for outage in outages(bench, day)] == []


@pytest.mark.parametrize("later", [["03T10:00", "03T12:00"], ["04T08:00", "05T08:00", "06T08:00"]])
def test_a_camera_that_stops_on_its_first_day_is_named_once_its_partner_has_gone_on(tmp_path, later):
    with Bench(tmp_path) as bench:
        store_recordings(bench, [("a", "03T08:00"), *(("b", start) for start in ["03T08:00", *later])], hours=2)
        assert [level for level, _ in verdicts(bench).values()] == ["problem", "fine"]
        assert [camera for camera, *_ in outages(bench, int(later[0][:2]))] == ["a"]


def test_the_list_of_a_day_says_when_every_recorder_stopped(tmp_path):
    with Bench(tmp_path) as bench:
        store_hall(bench, [], [footage(camera, "2025-03-03", "2025-03-05T12:00") for camera in "ab"])
        assert outages(bench, 5) == [(camera, "05 12:00", "06 00:00", "no footage") for camera in "ab"]


def test_a_day_is_read_as_the_morning_list_reads_it(tmp_path):
    with Bench(tmp_path, now="2025-03-05T06:00", cameras=named("a", "never")) as bench:
        store_hall(bench, [], [footage("a", "2025-03-03", "2025-03-05T06:00")])
        assert bench.cameras.outages("yesterday") == bench.cameras.outages(date(2025, 3, 4)) != []
        with pytest.raises(UsageError, match="out of range"):
            bench.cameras.outages("9999-12-31")


def test_a_camera_was_not_out_before_it_was_put_up(tmp_path):
    with Bench(tmp_path, cameras=named("a", "soon", "late", "black", "never", "back")) as bench:
        filmed = [
            footage("a", "2025-03-03", "2025-03-17"),
            footage("soon", "2025-03-05T10:00", "2025-03-17"),
            footage("late", "2025-03-15", "2025-03-17"),
            footage("black", "2025-03-05T10:07", "2025-03-17", brightness=2),
            footage("back", "2025-03-03", "2025-03-04"),
            footage("back", "2025-03-14", "2025-03-17"),
        ]
        store_hall(bench, [], filmed)
        assert outages(bench, 3) == [("never", "03 00:00", "04 00:00", "no footage")]
        assert outages(bench, 5)[1:] == [
            ("black", "05 10:07", "06 00:00", "dark"),
            ("never", "05 00:00", "06 00:00", "no footage"),
        ]
        assert [camera for camera, *_ in outages(bench, 13)] == ["back", "black", "never"]
        judged = verdicts(bench)
        assert judged["soon"][1] == judged["late"][1] == 0
        assert judged["black"] == ("problem", 277.88)


def test_a_file_that_is_counted_afresh_takes_its_footage_with_it(bench):
    misdated = count_file(bench, "one", "gate", MONDAY + 23 * HOUR, 2 * HOUR)
    count_file(bench, "two", "gate", MONDAY + DAY + 30 * MINUTE, 10 * MINUTE)
    assert days_with_footage(bench) == [3, 4]
    bench.opened.client.request(Withdraw(recordings=[replace(misdated, start=MONDAY + 3 * DAY)]))
    assert days_with_footage(bench) == [4]
    count_file(bench, "one", "gate", MONDAY + 3 * DAY, 30 * MINUTE)
    assert days_with_footage(bench) == [4, 6]


def test_the_upgrade_works_out_the_same_footage_from_receipts_and_tallies(bench):
    count_file(bench, "long", "gate", MONDAY + 23 * HOUR, 2 * HOUR)
    count_file(bench, "clip", "gate", MONDAY + 3 * DAY, MINUTE)
    bench.feed(
        seen(face(0, "2025-03-03T12:00"), camera="door"), footage("door", "2025-03-03T13:00", "2025-03-03T14:00")
    )
    fields = {"filmed", "lit", "faces"}
    recorded = {key: day.model_dump(include=fields) for key, day in FOOTAGE.scan(bench.store).items()}
    FOOTAGE.put_many(bench.store, dict.fromkeys(recorded))
    for _ in range(2):
        to_format_4(bench.opened.session)
        assert {key: day.model_dump(include=fields) for key, day in FOOTAGE.scan(bench.store).items()} == recorded
    assert days_with_footage(bench) == [3, 4, 6]
