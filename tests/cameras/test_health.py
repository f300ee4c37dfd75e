"""Broken cameras are named with their causes, and healthy ones are not blamed."""

import pytest
from camera_records import (
    MONDAY,
    WAY_IN,
    WAY_OUT,
    WITH_DIRECTIONS,
    Passed,
    changed,
    commuters,
    footage,
    store_hall,
)
from synthetic import Bench, face, seen

from facestream.cameras import walks
from facestream.cameras.names import nearly_match
from facestream.records import Flaw
from facestream.sources.cameras.streams import CONNECTING, STALLED
from facestream.times import DAY, HOUR, MINUTE, SECOND
from facestream.writer.cameras import Followed, note_states

WEDNESDAY, FRIDAY = MONDAY + 2 * DAY, MONDAY + 4 * DAY
WITHOUT_DIRECTIONS = [{"name": camera["name"]} for camera in WITH_DIRECTIONS]
EITHER_WAY = pytest.mark.parametrize("cameras", [WITH_DIRECTIONS, WITHOUT_DIRECTIONS], ids=["directions", "none"])


def faults_of(bench):
    judged = bench.cameras.health(connect=False)
    return {own.name: [f"{fault.level}: {fault.cause}" for fault in own.faults] for own in judged if own.faults}


@pytest.fixture
def judge(tmp_path):
    def judged(passes, cameras=WITH_DIRECTIONS, filmed=()):
        with Bench(tmp_path, cameras=cameras) as bench:
            store_hall(bench, passes, filmed)
            return faults_of(bench)

    return judged


def all_day(cameras, start=MONDAY, end=MONDAY + 5 * DAY, **details):
    return [footage(camera, start, end, **details) for camera in cameras]


@pytest.mark.parametrize("most_sampled", [3000, 240], ids=["everyone", "a sample"])
def test_five_broken_cameras_are_named_and_the_others_are_not(open_bench, monkeypatch, most_sampled):
    monkeypatch.setattr(walks, "MOST_SAMPLED", most_sampled)
    passes = changed(commuters(), "in-2", WEDNESDAY + 9 * HOUR, gone=True)
    passes = changed(passes, "in-3", person=None, is_lit=False)
    passes = changed(passes, "out-1", by=-8 * HOUR)
    with open_bench(cameras=[*WITH_DIRECTIONS, {"name": "side"}, {"name": "roof"}]) as bench:
        store_hall(bench, passes)
        note_states(bench.store, {"roof": Followed("Connection refused", 0, bench.now)})
        assert faults_of(bench) == {
            "in-2": ["problem: stopped"],
            "in-3": ["problem: dark"],
            "out-1": ["problem: clock"],
            "roof": ["problem: unreachable"],
            "side": ["problem: silent"],
        }
        judged = {camera.name: camera for camera in bench.cameras.health()}
        morning_list = bench.day_list_html(bench.day_list("2025-03-06", flagged=True))
    assert "in-2: no footage, " in morning_list
    assert "out-1 has a clock that is slow" in morning_list
    assert "no footage after 2025-03-05 08:" in judged["in-2"].faults[0].text
    assert "slow: about 8 hours behind out-2 and out-3" in judged["out-1"].faults[0].text
    assert 48 < judged["in-2"].hours_missing < 60
    assert [day.hours_missing > 0 for day in judged["in-2"].days][-5:] == [False, False, True, True, True]
    assert (judged["in-2"].faces_in_last_day, judged["in-2"].neighbours) == (0, ["in-1"])
    assert judged["in-2"].share_seen < 0.55
    assert (judged["in-3"].share_dark, judged["in-1"].share_dark) == (1, 0)
    assert (judged["out-2"].faces_in_last_day, judged["out-2"].usual_faces) == pytest.approx((60, 60), abs=3)
    assert judged["out-2"].share_seen == 1
    assert abs(judged["out-2"].clock_offset_seconds) < 180


@EITHER_WAY
@pytest.mark.parametrize("hours", [8, 9.5, 17, 33, 5 * 24])
def test_a_healthy_hall_of_photos_is_not_blamed_at_any_age(judge, cameras, hours):
    """Everybody stays for just 8 hours, which must not pass for an error of the clocks."""
    passes = commuters(stay=(8 * HOUR, 8 * HOUR))
    assert judge([one for one in passes if one.time < MONDAY + hours * HOUR], cameras) == {}


@pytest.mark.parametrize("night", ["switched off", "dark"])
def test_a_hall_that_closes_at_night_is_not_blamed_in_the_night(judge, night):
    filmed = []
    for day in range(MONDAY, MONDAY + 5 * DAY, DAY):
        filmed += all_day([*WAY_IN, *WAY_OUT], day + 6 * HOUR, day + 21 * HOUR)
        if night == "dark":
            filmed += all_day([*WAY_IN, *WAY_OUT], day + 21 * HOUR, day + 29 * HOUR, brightness=2)
    assert judge(commuters(), filmed=filmed) == {}


def test_a_way_in_that_closes_earlier_than_the_way_out_is_not_blamed(judge):
    days = range(MONDAY, MONDAY + 5 * DAY, DAY)
    mornings = [piece for day in days for piece in all_day(WAY_IN, day + 6 * HOUR, day + 12 * HOUR)]
    assert judge(commuters(), filmed=[*mornings, *all_day(WAY_OUT)]) == {}


@EITHER_WAY
@pytest.mark.parametrize(("since", "by"), [(0, 3 * HOUR), (0, -HOUR), (0, -30 * DAY), (FRIDAY - DAY, -8 * HOUR)])
def test_only_the_camera_with_the_wrong_clock_is_blamed(judge, cameras, since, by):
    assert judge(changed(commuters(), "in-2", since, by=by), cameras) == {"in-2": ["problem: clock"]}


def test_a_fast_camera_does_not_make_the_others_look_stopped(judge):
    filmed = [*all_day(["in-1", "in-2", *WAY_OUT]), *all_day(["in-3"], MONDAY + 8 * HOUR, FRIDAY + 32 * HOUR)]
    assert judge(changed(commuters(), "in-3", by=8 * HOUR), filmed=filmed) == {"in-3": ["problem: clock"]}


def test_a_clock_that_has_been_set_is_no_longer_blamed(judge):
    passes = [one._replace(time=one.time - HOUR) if one.camera == "in-2" else one for one in commuters(days=3)]
    later = [one for one in commuters() if one.time >= WEDNESDAY + DAY]
    assert "problem: clock" not in judge(passes + later).get("in-2", [])


@pytest.mark.parametrize(("cameras", "level"), [(WITH_DIRECTIONS, "problem"), (WITHOUT_DIRECTIONS, "advice")])
def test_of_two_clocks_that_disagree_neither_is_picked_without_evidence(judge, cameras, level):
    passes = changed([one for one in commuters() if one.camera in ("in-1", "in-2")], "in-2", by=-8 * HOUR)
    assert judge(passes, cameras[:2]) == {name: [f"{level}: clocks disagree"] for name in ("in-1", "in-2")}


def test_of_two_clocks_the_one_by_which_people_leave_twice_in_a_row_is_wrong(judge):
    first_trips = commuters(way_in=lambda rng, time: WAY_IN[:2], stay=(HOUR, 2 * HOUR))
    passes = first_trips + [one._replace(time=one.time + 5 * HOUR) for one in first_trips]
    assert judge(changed(passes, "in-1", by=-8 * HOUR), WITH_DIRECTIONS[:2] + WITH_DIRECTIONS[3:]) == {
        "in-1": ["problem: clock"]
    }


def test_a_streams_clock_is_read_against_this_machines(sqlite_bench):
    now = sqlite_bench.now
    ends = {"right": now - SECOND, "also": now, "slow": now - 8 * HOUR, "fast": now + 3 * HOUR}
    sqlite_bench.feed(*(footage(camera, end - MINUTE, end) for camera, end in ends.items()))
    assert faults_of(sqlite_bench) == {"fast": ["problem: clock"], "slow": ["problem: clock"]}


def test_a_camera_whose_date_was_never_set(judge):
    assert judge([*commuters(), Passed(HOUR, "side", 9000)], cameras=[]) == {"side": ["problem: misdated"]}


def test_an_outage_that_has_ended_is_only_advice(judge):
    passes = [one for one in commuters() if one.camera != "in-1" or not WEDNESDAY < one.time < WEDNESDAY + DAY]
    assert judge(passes) == {"in-1": ["advice: outages"]}


def test_a_few_recordings_of_each_camera_on_days_of_their_own_are_no_outage(judge):
    days = {"in-1": MONDAY, "in-2": FRIDAY}
    passes = [one for one in commuters() if 0 <= one.time - days.get(one.camera, 0) < DAY]
    filmed = [footage(camera, day + 7 * HOUR, day + 12 * HOUR) for camera, day in days.items()]
    assert judge(passes, cameras=[], filmed=filmed) == {}


def test_a_camera_that_was_put_up_later_was_not_out_before(judge):
    assert judge([one for one in commuters() if one.camera != "in-1" or one.time > WEDNESDAY]) == {}


def test_a_camera_that_goes_black_is_blamed_but_not_a_hall_with_its_lights_off(judge, tmp_path):
    lit = all_day([*WAY_IN, *WAY_OUT], end=FRIDAY)
    until_friday = commuters(days=4)
    with Bench(tmp_path / "holiday", cameras=WITH_DIRECTIONS) as bench:
        store_hall(bench, until_friday, lit + all_day([*WAY_IN, *WAY_OUT], FRIDAY, brightness=1))
        assert {fault for faults in faults_of(bench).values() for fault in faults} == {"advice: dark"}
    friday = all_day(["in-1"], FRIDAY, brightness=1) + all_day([*WAY_IN[1:], *WAY_OUT], FRIDAY)
    assert judge(until_friday, filmed=lit + friday) == {"in-1": ["problem: dark"]}


def test_a_camera_whose_black_photos_are_taken_for_copies_is_dark(judge):
    passes = changed(commuters(), "in-1", WEDNESDAY + 9 * HOUR, gone=True)
    assert judge([*passes, Passed(WEDNESDAY + 9 * HOUR + 5 * MINUTE, "in-1", None, False)]) == {
        "in-1": ["problem: dark"]
    }


GATES = ("gate-1", "gate-2", "gate-3", "gate-4")
WITH_GATES = [*({"name": name, "direction": "in"} for name in ("hall", *GATES)), *WITH_DIRECTIONS[3:]]


def through_gates(open_on_friday=GATES):
    return commuters(
        a_day=200, way_in=lambda rng, time: ["hall", rng.choice(open_on_friday if time > FRIDAY else GATES)]
    )


def test_lanes_side_by_side_share_their_travellers_and_one_may_close(judge):
    passes = through_gates(open_on_friday=GATES[2:])
    assert judge(passes, WITH_GATES, all_day(["gate-1"])) == {"gate-2": ["advice: stopped"]}


def test_a_lane_that_is_open_while_its_camera_has_stopped_or_is_blind(judge):
    passes = changed(changed(through_gates(), "gate-1", FRIDAY, gone=True), "gate-2", FRIDAY, person=None)
    assert judge(passes, WITH_GATES) == {"gate-1": ["problem: stopped"], "gate-2": ["problem: misses travellers"]}


def test_the_one_camera_that_every_lane_contradicts_has_the_wrong_clock(judge):
    assert judge(changed(through_gates(), "hall", by=2 * HOUR), WITH_GATES) == {"hall": ["problem: clock"]}


def test_a_camera_that_has_always_missed_most_travellers(judge):
    passes = [one._replace(person=None) if one.camera == "in-1" and one.person % 3 else one for one in commuters()]
    assert judge(passes) == {"in-1": ["advice: misses travellers"]}


def test_few_faces_are_judged_against_the_usual_day_and_the_others_present_one(judge, tmp_path):
    apart = [Passed(time, camera, f"{camera}/{person}") for time, camera, person, _ in commuters()]
    a_tenth_on_friday = [one for one in apart if one.time < FRIDAY or one.person.endswith("0")]
    with Bench(tmp_path / "quiet day", cameras=WITH_DIRECTIONS) as bench:
        store_hall(bench, a_tenth_on_friday, all_day([*WAY_IN, *WAY_OUT]))
        assert faults_of(bench) == {}
    assert judge(changed(apart, "in-1", FRIDAY, person=None)) == {"in-1": ["advice: few faces"]}


def a_week(camera, hour, faces_by_day):
    """Strangers, so that the camera has no neighbour."""
    return [
        Passed(MONDAY + day * DAY + hour * HOUR + number * 3 * MINUTE, camera, f"{camera}/{day}/{number}")
        for day, faces in enumerate(faces_by_day)
        for number in range(faces)
    ]


BLIND = [100] * 3 + [0] * 4
BUSY = [100] * 7


@pytest.mark.parametrize(
    ("faces", "expected"),
    [
        ({"in-1": BLIND, "out-1": BUSY}, {"in-1": "problem"}),
        ({"in-1": [100] + [0] * 6, "out-1": BUSY}, {"in-1": "problem"}),
        ({"in-1": [100] * 2 + [2] * 5, "out-1": BUSY}, {"in-1": "problem"}),
        ({"in-1": [8] * 3 + [0] * 4, "out-1": [8] * 7}, {"in-1": "problem"}),
        ({"in-1": BLIND, "out-1": [100] * 6 + [0]}, {"in-1": "problem"}),
        ({"in-1": BLIND, "in-2": BLIND, "out-1": BUSY}, {"in-1": "problem", "in-2": "problem"}),
        ({"in-1": [100] * 6 + [0], "out-1": BUSY}, {"in-1": "advice"}),
        ({"in-1": BLIND, "in-2": BUSY, "out-1": BUSY}, {"in-1": "advice"}),
        ({"in-1": BLIND}, {"in-1": "advice"}),
        ({"in-1": [100] * 5 + [0] * 2}, {}),
        ({"in-1": BLIND, "out-1": BLIND}, {}),
        ({"in-1": [100] * 2 + [22] * 5, "out-1": [100] * 2 + [28] * 5}, {}),
    ],
    ids=[
        "blind",
        "after one day",
        "nearly blind",
        "a quiet site",
        "the hall closed today",
        "the whole way in",
        "for one day",
        "beside an open lane",
        "the only camera",
        "the only camera's weekend",
        "a holiday",
        "the low season",
    ],
)
def test_a_camera_that_films_on_with_no_faces(judge, faces, expected):
    passes = [one for camera, days in faces.items() for one in a_week(camera, 8 if "in" in camera else 17, days)]
    cameras = [camera for camera in WITH_DIRECTIONS if camera["name"] in faces]
    found = judge(passes, cameras, all_day(faces, end=MONDAY + 7 * DAY))
    assert found == {camera: [f"{level}: few faces"] for camera, level in expected.items()}


def test_a_short_outage_does_not_hide_that_a_camera_is_blind(judge):
    end = MONDAY + 7 * DAY
    filmed = [
        footage("in-1", MONDAY, end - 3 * HOUR),
        footage("in-1", end - 2 * HOUR, end),
        *all_day(["out-1"], end=end),
    ]
    found = judge(a_week("in-1", 8, BLIND) + a_week("out-1", 17, BUSY), WITH_DIRECTIONS[::3], filmed)
    assert found == {"in-1": ["problem: few faces", "advice: outages"]}


def test_a_region_or_a_view_with_no_face(judge):
    cameras = [WITH_DIRECTIONS[0] | {"region": [0, 0, 0.1, 0.1]}, *WITH_DIRECTIONS[1:]]
    passes = changed(changed(commuters(), "in-1", person=None), "out-1", person=None)
    assert judge(passes, cameras) == {"in-1": ["problem: empty region"], "out-1": ["problem: no faces"]}


def test_a_camera_that_turns_every_face_away_is_told_why(sqlite_bench):
    sqlite_bench.feed(*(seen(face(0, MONDAY + n * 2 * HOUR, flaw=Flaw.SMALL)) for n in range(20)))
    ((fault,),) = (camera.faults for camera in sqlite_bench.cameras.health())
    assert (fault.level, fault.cause, fault.reason) == ("problem", "no faces", "too small")
    assert "mostly too small" in fault.text


def test_names_that_the_settings_lack_or_nearly_match(judge):
    passes = changed(changed(commuters(), "in-1", camera="IN_01"), "out-3", camera="out-4")
    assert judge(passes) == {
        "IN_01": ["advice: not listed"],
        "in-1": ["problem: misnamed"],
        "out-3": ["problem: silent"],
        "out-4": ["advice: not listed"],
    }


def test_names_that_nearly_match():
    alike = [("gate-a", "Gate A"), ("cam1", "CAM-001"), ("north gate", "NorthGate"), ("exit 2", "exti 2")]
    alike += [("in-1", "hall/in-1"), ("入口１", "入口 1"), ("arrivals", "arrival")]
    unlike = [("gate-a", "gate-b"), ("in-1", "in-2"), ("in-1", "out-1"), ("east", "west"), ("入口1", "出口1")]
    unlike += [("cam-1-1", "cam-11"), ("north/1", "south/1")]
    assert [pair for pair in alike + unlike if nearly_match(*pair)] == alike


def test_a_black_stream_is_named_as_soon_as_another_sees_a_face(bench):
    start = bench.now - 10 * SECOND
    bench.feed(footage("black", start, bench.now, brightness=4), footage("gate", start, bench.now - 2 * SECOND))
    assert faults_of(bench) == {"black": ["advice: dark"]}
    bench.feed(seen(face(0, bench.now - SECOND)))
    assert faults_of(bench) == {"black": ["problem: dark"]}


def test_live_cameras(tmp_path):
    with Bench(tmp_path, cameras=[{"name": name} for name in "abcd"]) as bench:
        start = bench.now - 3 * HOUR
        bench.feed(*all_day("abc", start, bench.now))
        note_states(bench.store, dict.fromkeys("abc", Followed("", 0, bench.now)))
        note_states(bench.store, {"d": Followed(CONNECTING, 0, bench.now), "typo": Followed("refused", 0, start)})
        assert faults_of(bench) == {"d": ["advice: silent"]}

        bench.now += 20 * MINUTE
        bench.feed(*all_day("a", bench.now - 20 * MINUTE, bench.now))
        note_states(bench.store, {"c": Followed(STALLED, 0, bench.now), "d": Followed("no answer", 0, bench.now)})
        assert faults_of(bench) == {"b": ["problem: stopped"], "c": ["problem: silent"], "d": ["problem: unreachable"]}

        bench.now += HOUR
        assert faults_of(bench)["a"] == faults_of(bench)["b"] == ["advice: not counted"]


def test_a_sample_has_the_first_people_of_a_span(bench):
    store_hall(bench, [Passed(MONDAY + n * MINUTE, "gate", n // 2) for n in range(12)])
    assert bench.store.people_seen(MONDAY + 3 * MINUTE, MONDAY + DAY, 3) == ["p1", "p2", "p3"]
    assert bench.store.people_seen(MONDAY, MONDAY + 4 * MINUTE, 9) == ["p0", "p1"]
    bench.wait(16)
    assert bench.store.people_seen(MONDAY, MONDAY + DAY, 9) == []
