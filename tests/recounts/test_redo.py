"""What officers have said and done follows the person when a file is counted afresh."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from correcting import ALIKE, ids
from remains import is_on_disk
from synthetic import NOON, at, face, seen

from facestream import FacestreamError, Site
from facestream.records import SLICE_LENGTH, Recording
from facestream.times import DAY, HOUR, wall_clock
from facestream.writer.requests import Withdraw

FILE = Recording("digest", "gate.mp4", "gate", at(NOON), 10 * HOUR)
MOVED = replace(FILE, start=FILE.start + 8 * HOUR)
COURIER = [(0, hour) for hour in range(5)]


def count(bench, recording, walks, slices=1):
    """`walks` are (who, hour in the file)."""
    with bench.opened.client.writer() as writer:
        writer.begin(recording)
        for who, hour in walks:
            for step in range(slices):
                start = recording.start + hour * HOUR + step * SLICE_LENGTH
                writer.add(seen(face(who, start, 1.8), source=recording.source))
        writer.finish(recording)
        writer.end_input()


def withdraw(bench, recording):
    bench.opened.client.request(Withdraw(recordings=[recording]))


def test_everything_follows_the_person_through_real_recordings(tmp_path, models, hall):
    ahead = [0]
    with Site(tmp_path, models=models, clock=lambda: wall_clock() + ahead[0]) as site:
        site.run(sorted(hall.glob("*/*"))[0])
        courier = site.report().people[0].person
        site.watchlists.add("couriers", "Wang", person=courier)
        site.run(hall)
        _, cleaner, _ = (row.person for row in site.report().people)
        site.mark(courier, "confirmed", until=f"{site.watchlists.entries('couriers')[0].expires:%F}", note="Case 17")
        site.mark(cleaner, "staff", note="Cleaner")
        site.watchlists.review(site.watchlists.alerts()[0].id, "dismissed")
        crops = [site.crop(sighting) for sighting in site.export() if sighting.person == courier]

        for day, path in enumerate(sorted(hall.glob("*/*")), 10):
            site.run(path, redo=True, start=f"2025-03-{day}T01:00:00.7", camera="other")
        rows = site.report(window="all").people
        assert [(row.person, row.visits, row.mark) for row in rows[:2]] == [
            (courier, 6, "confirmed"),
            (cleaner, 3, "staff"),
        ]
        assert [site.person(own).mark.note for own in (courier, cleaner)] == ["Case 17", "Cleaner"]
        assert [(alert.person, alert.camera) for alert in site.watchlists.alerts("dismissed")] == [(courier, "other")]
        assert len(site.watchlists.alerts()) == 5
        crops += [site.crop(sighting) for sighting in site.export() if sighting.person == courier]

        ahead[0] = 20 * DAY
        held = site.person(courier).visits
        assert [(visit.day.day, bool(site.crop(visit.best))) for visit in held] == [(n, True) for n in range(10, 16)]
        site.erase(courier)
        assert site.watchlists.entries("couriers") == []
    on_disk = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert not [trace for trace in (*crops, b"Case 17", b"Wang") if trace in on_disk]


def test_merges_and_splits_stand_across_a_restart(open_bench):
    walks = [*COURIER, (1, 5)]
    with open_bench() as bench:
        count(bench, FILE, walks)
        person = bench.merge(*ids(bench)).person
        other = bench.split(person, bench.person(person).visits[0].id).other
        withdraw(bench, MOVED)
    with open_bench() as bench:
        bench.sweep()
        count(bench, MOVED, walks)
        assert [sighting.person for sighting in bench.export()] == [other, *[person] * 5]


def test_another_face_in_the_same_place_does_not_take_the_mark(bench):
    count(bench, FILE, [(0, 0)])
    bench.mark(*ids(bench), "staff", note="Cleaner")
    withdraw(bench, MOVED)
    count(bench, MOVED, [(1, 0)])
    assert [row.mark for row in bench.report().people] == [None]
    bench.wait(15)
    bench.sweep()
    assert not any(is_on_disk(bench, trace) for trace in (b"Cleaner", face(0, 0).feature.tobytes()))


def test_someone_erased_in_the_middle_does_not_come_back(bench):
    count(bench, FILE, COURIER)
    bench.passes(0, FILE.start + DAY)
    bench.mark(person := ids(bench)[0], "staff")
    withdraw(bench, MOVED)
    bench.erase(person)
    assert not is_on_disk(bench, face(0, 0).feature.tobytes())
    count(bench, MOVED, COURIER)
    assert bench.visits() == []


def test_a_hold_whose_sightings_have_expired_gets_its_person_back(bench):
    count(bench, FILE, COURIER)
    bench.mark(person := ids(bench)[0], "confirmed", until="2025-06-30", note="Case 17")
    bench.wait(20)
    bench.sweep()
    withdraw(bench, MOVED)
    count(bench, MOVED, COURIER)
    assert [(visit.start.hour, visit.held) for visit in bench.person(person).visits] == [
        ((20 + hour) % 24, False) for hour in range(5)
    ]
    bench.erase(person)
    assert not is_on_disk(bench, face(0, 0).crop)
    with pytest.raises(FacestreamError, match="no person"):
        bench.person(person)


def held_crops(bench, person):
    bench.wait(20)
    return [bench.crop(sighting) for visit in bench.person(person).visits for sighting in visit.sightings]


@pytest.mark.parametrize(("place", "slices"), [(FILE, 3), (MOVED, 3), (MOVED, 4)])
def test_a_hold_keeps_every_sighting_of_its_visits(sqlite_bench, place, slices):
    bench = sqlite_bench
    count(bench, FILE, COURIER, 3)
    bench.mark(person := ids(bench)[0], "confirmed", until="2025-06-30")
    for _ in range(2):
        withdraw(bench, place)
        count(bench, place, COURIER, slices)
    assert held_crops(bench, person) == [face(0, 0).crop] * 5 * slices


def test_a_held_frame_that_the_recount_does_not_sample_is_kept_and_is_no_second_visit(sqlite_bench):
    bench = sqlite_bench
    with bench.opened.client.writer() as writer:
        writer.begin(FILE)
        writer.add(seen(face(0, FILE.start + SLICE_LENGTH), source=FILE.source))
        writer.end_input()
    count(bench, FILE, COURIER)
    bench.mark(person := ids(bench)[0], "confirmed", until="2025-06-30")
    withdraw(bench, MOVED)
    count(bench, MOVED, COURIER)
    assert [visit.held for visit in bench.person(person).visits] == [False] * 5
    assert len(held_crops(bench, person)) == 6


def test_a_marked_look_alike_takes_nothing_from_a_hold(sqlite_bench):
    bench = sqlite_bench
    walks = [(ALIKE, 0), *((0, hour) for hour in range(1, 6))]
    count(bench, FILE, walks)
    person = ids(bench)[0]
    bench.mark(bench.split(person, bench.person(person).visits[0].id).other, "staff")
    bench.mark(person, "confirmed", until="2025-06-30")
    withdraw(bench, FILE)
    count(bench, FILE, walks)
    assert held_crops(bench, person) == [face(0, 0).crop] * 5


@pytest.mark.parametrize("days", [0, 20])
def test_someone_who_is_only_held_or_awaited_can_be_erased_and_stays_so(sqlite_bench, days):
    bench = sqlite_bench
    count(bench, FILE, COURIER)
    bench.mark(person := ids(bench)[0], "confirmed", until="2025-06-30" if days else None, note="Case 17")
    bench.wait(days)
    bench.sweep()
    if not days:
        withdraw(bench, MOVED)
    assert bench.erase(person) == 5
    withdraw(bench, MOVED)
    count(bench, MOVED, COURIER)
    assert (bench.visits(), is_on_disk(bench, b"Case 17")) == ([], False)


def test_a_hold_past_retention_is_known_again_by_its_crops(tmp_path, models, hall):
    ahead = [0]
    video = sorted(hall.glob("*/*"))[0]
    with Site(tmp_path, models=models, flag_visits=1, clock=lambda: wall_clock() + ahead[0]) as site:
        site.run(video)
        (row,) = site.report().people
        site.mark(row.person, "confirmed", until=datetime.now(UTC) + timedelta(days=60), note="Case 17")
        for days in (20, 21):
            ahead[0] = days * DAY
            assert site.report().people == []
        site.run(video, redo=True, start="2025-03-10T01:00:00.7")
        assert [(own.person, own.mark) for own in site.report().people] == [(row.person, "confirmed")]
        assert [(visit.day.day, visit.held) for visit in site.person(row.person).visits] == [(10, False)]


def test_a_merge_that_is_undone_while_a_file_waits_takes_its_sightings_along(sqlite_bench):
    bench = sqlite_bench
    count(bench, FILE, [(1, 0)])
    bench.passes(1, FILE.end + HOUR)
    bench.passes(0, FILE.end + 2 * HOUR)
    other, person = ids(bench)
    bench.merge(person, other)
    withdraw(bench, FILE)
    bench.undo(person)
    count(bench, FILE, [(1, 0)])
    assert (ids(bench), bench.visits()) == ([other, person], [2, 1])
