"""What an operation reads must not grow with what it has nothing to do with, nor faster than its own work."""

from pathlib import Path
from unittest.mock import patch

import pytest
from costs import rows_read
from synthetic import NOON, Bench, at, face, look, seen

from facestream.ingest.withdrawing import withdraw
from facestream.records import Recording
from facestream.sources import layout
from facestream.sources.capture_time import Basis
from facestream.sources.inspection import Inspection
from facestream.times import HOUR, SECOND


@pytest.fixture
def growth(tmp_path):
    """The ratio of the rows that a call reads at two sizes, 4 to 1. `prepare` fills a site, and gives the call."""

    def measured(prepare, size):
        rows = []
        for own_size in (size, 4 * size):
            with Bench(tmp_path / str(own_size)) as bench:
                rows.append(rows_read(prepare(bench, own_size)))
        return rows[1] / rows[0]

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
