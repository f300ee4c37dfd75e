"""Visits, the window and the flag, at their exact edges."""

from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic import NOON, at, face, seen

from facestream.errors import UsageError
from facestream.store.contract import Presence
from facestream.times import MINUTE, SECOND
from facestream.visits import visits_of


@pytest.mark.parametrize(
    ("back_at", "visits"),
    [("12:00:11.999999", 1), ("12:00:12", 1), ("12:00:12.000001", 2)],
)
def test_only_a_gap_over_ten_seconds_ends_a_visit(bench, back_at, visits):
    bench.feed(seen(face(0, NOON, seconds=2)), seen(face(0, f"2025-03-03T{back_at}"), camera="exit"))
    assert bench.visits() == [visits]


def test_the_gap_runs_from_the_latest_end_on_any_camera():
    long, short, late = (
        Presence(0, 60 * SECOND, "a", 0),
        Presence(SECOND, 2 * SECOND, "b", 0),
        Presence(65 * SECOND, 66 * SECOND, "b", 0),
    )
    assert len(visits_of([long, short, late], 10 * SECOND)) == 1


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 20)), min_size=1), st.randoms())
def test_order_and_repetition_do_not_change_visits(spans, random):
    presences = [Presence(start, start + length, "gate", 0) for start, length in spans]
    muddled = random.sample(presences * 2, len(presences) * 2)
    assert [(v.start, v.end) for v in visits_of(muddled, 10)] == [(v.start, v.end) for v in visits_of(presences, 10)]


def test_a_late_sighting_joins_two_visits(bench):
    bench.passes(0, "2025-03-03T12:00:00", "2025-03-03T12:00:16")
    assert bench.visits() == [2]
    bench.passes(0, "2025-03-03T12:00:08")
    assert bench.visits() == [1]


def test_a_visit_over_midnight_counts_once_on_the_day_it_began(open_bench):
    with open_bench(timezone="Asia/Shanghai") as bench:
        bench.passes(0, "2025-03-03T23:59:57+08:00", "2025-03-04T00:00:03+08:00")
        (row,) = bench.report().people
        assert [visit.day for visit in bench.person(row.person).visits] == [date(2025, 3, 3)]
        assert bench.visits(until="2025-03-03", window=1) == [1]
        assert bench.visits(until="2025-03-04", window=1) == []


@pytest.mark.parametrize(("first", "inside"), [("2025-03-03T12:00:00", 1), ("2025-03-03T12:00:00.000001", 2)])
def test_the_window_is_the_fifteen_days_up_to_the_newest_sighting(bench, first, inside):
    bench.passes(0, first, "2025-03-18T12:00:00")
    report = bench.report()
    assert (report.people[0].visits, report.visits_before) == (inside, 2 - inside)
    assert bench.visits(window="all") == [2]


def test_until_moves_the_window(bench):
    bench.passes(0, "2025-01-01T10:00:00", "2025-01-02T10:00:00", "2025-03-03T10:00:00")
    assert bench.visits(until="2025-01-02T10:00:00") == [2]
    report = bench.report(until="2025-01-02T09:59:59")
    assert (report.total_visits, report.visits_after) == (1, 2)


def test_a_clock_years_ahead_does_not_empty_the_report(bench):
    bench.passes(0, "2025-03-03T10:00:00", "2025-03-04T10:00:00")
    bench.passes(1, "2031-01-01T00:00:00")
    report = bench.report()
    assert ([row.visits for row in report.people], report.visits_after) == ([2], 1)


def test_matching_reaches_beyond_the_window(bench):
    bench.passes(0, "2024-01-01T10:00:00", "2025-03-03T10:00:00")
    assert (bench.visits(), bench.visits(window="all")) == ([1], [2])


@pytest.mark.parametrize(
    ("gaps", "flagged"),
    [
        ([45 * MINUTE] * 4, True),
        ([45 * MINUTE] * 3, False),
        ([45 * MINUTE] * 3 + [45 * MINUTE - 1], False),
        ([45 * MINUTE, MINUTE] * 4, True),
        pytest.param(
            [25 * MINUTE, 25 * MINUTE, 600 * MINUTE, 25 * MINUTE, 25 * MINUTE], False, id="one slow round trip"
        ),
        pytest.param([30 * SECOND] * 4, False, id="one walk past five cameras"),
        pytest.param([MINUTE] * 90, False, id="a poster hidden now and then"),
    ],
)
def test_the_flag_needs_five_crossings(bench, gaps, flagged):
    starts = [at(NOON)]
    for gap in gaps:
        starts.append(starts[-1] + 2 * SECOND + gap)
    bench.passes(0, *starts, seconds=2)
    (row,) = bench.report().people
    assert (row.visits, row.flagged, bench.person(row.person).flagged) == (len(starts), flagged, flagged)


def test_visits_outside_the_window_do_not_flag(bench):
    bench.passes(0, *(f"2025-03-{day:02}T10:00:00" for day in (1, 17, 18, 19, 20)))
    assert [bench.report(window=window).people[0].flagged for window in (None, "all")] == [False, True]


def test_the_rules_are_settings(open_bench):
    with open_bench(visit_gap_seconds=60, flag_visits=2, flag_spacing_minutes=1, window_days=1) as bench:
        bench.passes(0, "2025-03-01T10:00:00", "2025-03-03T10:00:00", "2025-03-03T10:00:59", "2025-03-03T10:02:00")
        assert [(row.visits, row.flagged) for row in bench.report().people] == [(2, True)]


def test_filters(bench):
    for who, visits in enumerate((1, 3, 2)):
        bench.passes(who, *(f"2025-03-0{day + 1}T1{who}:00:00" for day in range(visits)))
    assert (bench.visits(), bench.visits(min_visits=2), bench.visits(limit=1)) == ([3, 2, 1], [3, 2], [3])
    assert bench.report().total_people == 3


@pytest.mark.parametrize(
    "choice", [{"window": 0}, {"window": "week"}, {"window": float("nan")}, {"until": "03/04/2025"}]
)
def test_a_bad_window_is_refused(bench, choice):
    with pytest.raises(UsageError):
        bench.report(**choice)


@pytest.mark.parametrize("choices", [{}, {"window": 2}, {"until": "2025-03-04", "window": 1}, {"window": "all"}])
def test_a_short_list_is_the_head_of_the_whole_one(bench, choices):
    """On HBase the short one comes from the ranking."""
    random = np.random.default_rng(5)
    times = sorted(random.choice(6 * 24 * 60, 70, replace=False).tolist())
    bench.feed(*(seen(face(int(random.integers(25)), at(NOON) + minute * MINUTE)) for minute in times))
    whole = bench.report(**choices)
    for limit, least in ((0, 1), (3, 1), (8, 2), (None, 3)):
        short = bench.report(limit=limit, min_visits=least, **choices)
        assert short.people == [row for row in whole.people if row.visits >= least][:limit]
        assert (short.visits_before, short.visits_after) == (whole.visits_before, whole.visits_after)
