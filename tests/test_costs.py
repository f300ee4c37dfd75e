"""What an operation reads must not grow with what it has nothing to do with, nor faster than its own work."""

from pathlib import Path
from unittest.mock import patch

import pytest
from costs import queries_made, rows_read
from synthetic import NOON, Bench, at, face, look, seen

from facestream.ingest.withdrawing import withdraw
from facestream.people.marks import MARKS
from facestream.records import Recording
from facestream.reports import headings
from facestream.reports.roster import Roster
from facestream.sources import layout
from facestream.sources.capture_time import Basis
from facestream.sources.inspection import Inspection
from facestream.times import HOUR, SECOND


@pytest.fixture
def growth(tmp_path):
    """The ratio of what a call costs at two sizes, 4 to 1. `prepare` fills a site, and gives the call."""

    def measured(prepare, size, cost=rows_read):
        costs = []
        for own_size in (size, 4 * size):
            with Bench(tmp_path / str(own_size)) as bench:
                costs.append(cost(prepare(bench, own_size)))
        return costs[1] / costs[0]

    return measured


def test_withdrawing_the_files_of_one_person_is_linear(growth):
    def prepare(bench, files):
        recordings = [Recording(f"file {n}", f"{n}.mp4", "gate", at(NOON) + n * HOUR, SECOND) for n in range(files)]
        with bench.opened.client.writer() as writer:
            for recording in recordings:
                writer.begin(recording)
                writer.add(seen(face(0, recording.start), source=recording.source))
            writer.end_input()
        bench.mark(bench.report().people[0].person, "staff")
        return lambda: withdraw(bench.opened.session, bench.opened.client, bench.opened.inference, recordings)

    assert growth(prepare, 12) <= 4


def test_files_that_share_a_known_time_are_not_compared_with_each_other():
    photo = Inspection(Path("photo.jpg"), "", 0, None, still=True)
    recordings = [Recording(f"file {n}", f"{n}.jpg", "gate", at(NOON), 1) for n in range(100)]
    with patch.object(layout, "_end", wraps=layout._end) as looked_at:
        layout.refuse_overlaps([layout.Placement(photo, own, Basis.START, guessed=False) for own in recordings], [])
    assert looked_at.call_count <= len(recordings)


def test_a_person_is_read_without_the_marks_of_others(growth):
    def prepare(bench, others):
        bench.feed(*(seen(face(who, at(NOON) + who * HOUR)) for who in range(others + 1)))
        person, *staff = (row.person for row in bench.report().people)
        for other in staff:
            bench.mark(other, "staff")
        return lambda: bench.person(person)

    assert growth(prepare, 2) == 1


def test_a_listing_is_added_without_reading_the_list_again(growth):
    def prepare(bench, listings):
        bench.enlist("wanted", *map(look, range(listings)), each=True)
        return lambda: bench.enlist("wanted", "One more", look(100))

    assert growth(prepare, 10) == 1


def test_a_full_list_of_the_flagged_weighs_nobody_else(sqlite_bench, monkeypatch):
    for who in range(4):
        sqlite_bench.passes(who, *(at(NOON) + (10 * who + hour) * HOUR for hour in range(5 + who)))
    whole = sqlite_bench.report(flagged=True)
    monkeypatch.setattr("facestream.reports.report._MOST_WEIGHED_FOR_TOTALS", 2)
    monkeypatch.setattr("facestream.reports.report._WEIGHED_AT_ONCE", 1)
    with patch.object(sqlite_bench.store, "sightings_of", wraps=sqlite_bench.store.sightings_of) as read:
        first = sqlite_bench.report(flagged=True, limit=2)
    assert (first.people, read.call_count) == (whole.people[:2], 2)
    assert (first.total_flagged, first.total_meeting_a_rule) == (None, 4)
    assert headings.totals(first).startswith("4 are flagged or to check")
    assert sqlite_bench.report(flagged=True, limit=0).total_flagged == 4


def test_a_roster_rereads_only_the_marks_that_change(sqlite_bench):
    sqlite_bench.feed(*(seen(face(who, at(NOON) + who * HOUR)) for who in range(3)))
    cleaner, guard, poster = (row.person for row in sqlite_bench.report().people)
    session = sqlite_bench.opened.session
    roster = Roster()
    sqlite_bench.mark(cleaner, "staff")
    sqlite_bench.mark(guard, "staff")
    assert roster.marks(session).keys() == {cleaner, guard}

    sqlite_bench.mark(poster, "poster")
    sqlite_bench.mark(cleaner, None)
    sqlite_bench.erase(guard)
    with patch.object(MARKS, "scan", side_effect=AssertionError):
        assert roster.marks(session).keys() == {poster}


def test_the_held_cases_are_read_together(growth):
    def prepare(bench, cases):
        for who in range(cases):
            bench.passes(who, *(at(NOON) + (10 * who + hour) * HOUR for hour in range(5)))
        for row in bench.report().people:
            bench.mark(row.person, "confirmed", until="2025-06-30", note="Stopped")
        return bench.cases.holds

    assert growth(prepare, 1, queries_made) == 1
