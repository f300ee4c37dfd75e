"""Crossings and flags, as pure functions with literal times."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from travellers import CAMERAS

from facestream.errors import UsageError
from facestream.settings import load_settings
from facestream.store.contract import Presence
from facestream.times import DAY, HOUR, MINUTE, SECOND, parse_time, to_datetime
from facestream.visits import Window

EVER = Window(None, None)
BERLIN = ZoneInfo("Europe/Berlin")


def rulebook(cameras=CAMERAS, timezone="UTC", **settings):
    return load_settings(cameras=cameras, timezone=timezone, **settings).make_rulebook()


def passes(plan, first=0):
    """Such as 'in-1 0, in-2 25': cameras and minutes."""
    steps = [step.split() for step in plan.split(",")]
    starts = [(camera, first + round(float(minute) * MINUTE)) for camera, minute in steps]
    return [Presence(start, start + 2 * SECOND, camera, 0) for camera, start in starts]


def entering(*times, zone=BERLIN):
    """A round trip of a minute at each time."""
    return [seen for time in times for seen in passes("in-1 0, out-1 0.5", parse_time(time, zone))]


def met(book, sightings, window=EVER):
    return [flag.rule.name for flag in book.count(book.crossings(sightings), window).flags]


@pytest.mark.parametrize(
    ("plan", "ways"),
    [
        pytest.param("in-1 0, in-2 25, in-3 50", "in", id="a slow queue"),
        pytest.param("in-1 0, in-3 85", "in", id="a slower one, and a camera misses them"),
        pytest.param("in-1 0, in-2 9, in-1 20, in-2 31, in-3 40", "in", id="turning back for a form"),
        pytest.param("in-1 0, out-1 9, in-1 18, out-1 27, in-1 36", "in out in out in", id="a shuttle"),
        pytest.param("in-1 0, in-1 360", "in in", id="the exit unseen"),
        pytest.param("in-1 0, shop 60, in-3 120", "in", id="no direction joins the crossing in hand"),
        pytest.param("lobby 0, out-1 5, in-1 9", "out in", id="and takes the direction that follows"),
        pytest.param("in-1 0, shop 200", "in None", id="or is neither"),
        pytest.param("in-1 0, in-2 5, out-2 5.05, in-3 9", "in", id="a glance back"),
    ],
)
def test_what_makes_a_crossing(plan, ways):
    assert [str(crossing.direction) for crossing in rulebook().crossings(passes(plan))] == ways.split()


def test_the_time_out_of_sight_runs_from_the_end_of_the_last_visit():
    first = Presence(0, 5 * MINUTE, "in-1", 0)
    for gap, crossings in ((90 * MINUTE - 1, 1), (90 * MINUTE, 2)):
        assert len(rulebook().crossings([first, Presence(first.end + gap, first.end + gap, "in-1", 0)])) == crossings


def test_the_rules_of_a_site_that_names_none():
    def described(cameras, **settings):
        return [str(rule) for rule in rulebook(cameras, **settings).rules]

    assert described(CAMERAS) == ["frequent (5 entries in the window)", "same-day (2 entries in one day)"]
    assert described(CAMERAS[3:], flag_visits=3) == [
        "frequent (3 exits in the window)",
        "same-day (2 exits in one day)",
    ]
    assert described([{"name": "gate"}]) == ["frequent (5 crossings in the window)"]


def test_a_spacing_kept_from_before_directions_does_not_cut_up_a_queue():
    queue = passes("in-1 0, in-2 25, in-3 50")
    assert len(rulebook([], flag_spacing_minutes=10).crossings(queue)) == 3
    assert len(rulebook(flag_spacing_minutes=10).crossings(queue)) == 1


@pytest.mark.parametrize(
    ("first", "second", "flagged"),
    [
        ("2025-03-03T00:00:00", "2025-03-03T23:59:00", True),
        ("2025-03-03T23:58:00", "2025-03-04T00:00:00", False),
        pytest.param("2025-03-30T00:00:00", "2025-03-30T23:59:00", True, id="the ends of a day of 23 hours"),
        pytest.param("2025-03-30T00:01:00", "2025-03-31T00:00:00", False, id="23 hours on is the next day"),
        pytest.param("2025-10-26T00:00:00", "2025-10-26T23:59:00", True, id="25 hours on is the same day"),
        pytest.param("2025-10-26T02:30+02:00", "2025-10-26T02:30+01:00", True, id="the hour that comes twice"),
    ],
)
def test_one_day_is_the_sites(first, second, flagged):
    assert met(rulebook(timezone=BERLIN), entering(first, second)) == ["same-day"] * flagged


def test_a_crossing_belongs_to_the_day_on_which_it_began():
    over_midnight = passes("in-1 0, in-2 20, in-3 40", parse_time("2025-03-03T23:45", BERLIN))
    book = rulebook(timezone=BERLIN)
    assert met(book, over_midnight + entering("2025-03-04T12:00")) == []
    assert met(book, over_midnight + entering("2025-03-03T12:00")) == ["same-day"]


def test_the_windows_edge_cuts_no_crossing_in_two():
    book = rulebook()
    count = book.count(book.crossings(passes("in-1 0, in-2 25, in-1 300")), Window(10 * MINUTE, DAY))
    assert (len(count.visits), len(count.entries), count.flags) == (2, 1, [])


def test_a_rule_of_several_days_is_met_with_the_crossing_that_completes_it():
    book = rulebook(timezone=BERLIN, rules=[{"name": "busy", "exits": 3, "days": 3}])
    days = ["2025-03-01T23:00", "2025-03-03T01:00", "2025-03-04T00:30", "2025-03-05T23:00", "2025-03-06T08:00"]
    assert met(book, entering(*days[:3])) == []
    (flag,) = book.flags(book.crossings(entering(*days)))
    assert flag.at == parse_time("2025-03-05T23:00:30", BERLIN)


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ([{"name": "a"}], "needs one of entries, exits and crossings"),
        ([{"name": "a", "entries": 2, "exits": 2}], "needs one of"),
        ([{"name": "a", "entries": 0}], "rules.1.entries"),
        ([{"name": "a", "entries": True}], "rules.1.entries"),
        ([{"name": "a", "entrys": 2}], "the nearest is 'rules.entries'"),
        ([{"name": "a", "entries": 2}] * 2, "2 rules are named 'a'"),
        ([{"name": "a", "entries": 2, "days": 30}], "spans 30 days, and the window only 15"),
    ],
)
def test_a_wrong_rule_is_refused_with_its_cause(rules, cause):
    with pytest.raises(UsageError, match=cause):
        load_settings(rules=rules)


# Around the days of 23 and 25 hours, and in a zone whose clocks change at midnight.
CHANGES = [("Europe/Berlin", "2025-03-29"), ("Europe/Berlin", "2025-10-25"), ("America/Santiago", "2025-04-05")]
# Whole minutes and a few seconds, so that visits often touch, overlap or begin together.
sightings = st.lists(
    st.tuples(
        st.integers(0, 71).map(lambda hour: hour * HOUR),
        st.sampled_from([0, 5 * SECOND, 12 * SECOND, 9 * MINUTE, 59 * MINUTE]),
        st.sampled_from([0, 2 * SECOND, MINUTE]),
        st.sampled_from(["in-1", "in-2", "out-1", "shop"]),
    ),
    max_size=30,
)
RULES = [{"name": "same-day", "entries": 2, "days": 1}, {"name": "two-days", "crossings": 4, "days": 2}]


def placed(drawn, zone, day):
    first = parse_time(f"{day}T12:00", ZoneInfo(zone)) - 12 * HOUR
    return [
        Presence(first + hour + more, first + hour + more + length, camera, 0) for hour, more, length, camera in drawn
    ]


def outcome(book, presences):
    crossings = book.crossings(presences)
    return [(c.start, c.end, c.direction, len(c.visits)) for c in crossings], book.flags(crossings)


@given(sightings, st.sampled_from(CHANGES), st.data())
def test_neither_order_nor_repetition_changes_crossings_or_flags(drawn, change, data):
    book = rulebook(timezone=change[0], rules=RULES)
    presences = placed(drawn, *change)
    repeated = data.draw(st.lists(st.sampled_from(presences))) if presences else []
    assert outcome(book, data.draw(st.permutations(presences + repeated))) == outcome(book, presences)


@given(sightings, st.sampled_from(CHANGES))
def test_flags_agree_with_counting_on_a_calendar(drawn, change):
    book = rulebook(timezone=change[0], rules=RULES)
    presences = placed(drawn, *change)
    crossings = book.crossings(presences)
    assert sorted(seen for crossing in crossings for seen in crossing.sightings) == sorted(presences)

    days = [(datetime.date(to_datetime(c.start, ZoneInfo(change[0]))), c.direction) for c in crossings]
    calendar = [date.fromisoformat(change[1]) + timedelta(days=n) for n in range(-1, 5)]
    same_day = any(days.count((day, "in")) >= 2 for day in calendar)
    two_days = any(sum(0 <= (own - day).days < 2 for own, _ in days) >= 4 for day in calendar)
    assert met(book, presences) == ["same-day"] * same_day + ["two-days"] * two_days
