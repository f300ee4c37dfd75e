"""Deciding again: joining records, taking visits off them, and leaving alone what an officer has settled."""

import random

import numpy as np
import pytest
from filming import Shell
from gate_records import CAMERAS, Traveller, line
from synthetic import NOON, Bench, at, face, look, recalibrate, seen, walk

from facestream import FacestreamError
from facestream.index.space import unit
from facestream.matching.thresholds import FIRST_TRACK, return_weight
from facestream.times import HOUR, SECOND, wall_clock
from facestream.writer.reconciling import WEAK_RECORDS


def view(who, number, likeness=0.7):
    """One of a person's views, any two of which score `likeness`."""
    return np.sqrt(likeness) * (look(who) if isinstance(who, int) else who) + np.sqrt(1 - likeness) * look(20 + number)


def one_by_one(bench, vectors, first_hour=0):
    bench.feed(*(seen(face(vector, at(NOON) + hour * HOUR)) for hour, vector in enumerate(vectors, first_hour)))


def records(bench):
    """The hours of each record's visits."""
    hours = {}
    for sighting in bench.export():
        hours.setdefault(sighting.person, []).append(round((sighting.start.timestamp() * SECOND - at(NOON)) / HOUR))
    return sorted(hours.values())


def changes(bench, person):
    return [(str(done.change), done.seen.hour - 12, done.person == person) for done in bench.person(person).reconciled]


def test_a_return_that_was_missed_is_joined_when_the_person_is_better_known(bench):
    one_by_one(bench, [0.6 * look(0) + 0.8 * look(other) for other in (1, 2)])
    first, second = (sighting.person for sighting in bench.export())
    one_by_one(bench, [unit(look(0) + 0.1 * look(1))], 2)
    assert records(bench) == [[0, 1, 2]]
    assert [sighting.reason for sighting in bench.export()] == ["new", "second look", "match"]
    assert changes(bench, first) == [("joined", 1, True)]
    with pytest.raises(FacestreamError, match=first):
        bench.person(second)


def test_records_of_several_visits_are_joined_too(bench):
    one_by_one(bench, [0.6 * look(0) + 0.8 * look(other) for other in (1, 1, 2, 2)])
    assert bench.visits() == [2, 2]
    one_by_one(bench, [look(0)], 4)
    assert bench.visits() == [5]


def look_alikes():
    """Two people whose visits score 0.28 with each other's, but for the first of each: those score 0.45."""
    other = look(1, like=0, cosine=0.4)
    return [view(0, 0), unit(view(other, 1) + 0.17 * view(0, 0) + 0.08 * look(20)), view(0, 2), view(other, 3)]


def test_a_visit_that_no_longer_fits_is_taken_off(bench):
    vectors = look_alikes()
    one_by_one(bench, vectors[:2])
    (person,) = {sighting.person for sighting in bench.export()}
    one_by_one(bench, vectors[2:], 2)
    assert records(bench) == [[0, 2], [1, 3]]
    assert ("taken off", 1, False) in changes(bench, person)
    taken_off = bench.person(person).reconciled[0]
    assert taken_off.score < taken_off.threshold
    assert ("set apart", 1, True) in changes(bench, taken_off.person)
    # The new record can be found.
    one_by_one(bench, [vectors[3]], 4)
    assert records(bench) == [[0, 2], [1, 3, 4]]


def test_the_order_does_not_matter(tmp_path):
    other = look(1, like=0, cosine=0.4)
    vectors = [*look_alikes(), view(0, 4), view(other, 5), view(0, 6)]
    for seed in range(12):
        order = random.Random(seed).sample(range(7), 7)
        with Bench(tmp_path / str(seed)) as bench:
            one_by_one(bench, [vectors[number] for number in order])
            assert sorted(sorted(order[hour] for hour in own) for own in records(bench)) == [[0, 2, 4, 6], [1, 3, 5]]


def tie_by_hand(bench, person):
    bench.gates.add(line(Traveller(1, at(NOON) + HOUR)))
    bench.gates.tie(bench.gates.records("7")[0].id, person, bench.person(person).visits[1].id)


SETTLING = {
    "mark": lambda bench, person: bench.mark(person, "confirmed"),
    "note": lambda bench, person: bench.cases.note(person, "Seen at the desk"),
    "listing": lambda bench, person: bench.watchlists.add("couriers", "From the hall", person=person),
    "verdict": lambda bench, person: bench.watchlists.review(bench.alerts()[0].id, "confirmed"),
    "gate record": tie_by_hand,
}


@pytest.mark.parametrize("settle", SETTLING)
def test_a_record_that_an_officer_has_worked_on_loses_nothing(tmp_path, settle):
    vectors = look_alikes()
    with Bench(tmp_path, cameras=CAMERAS) as bench:
        bench.enlist("couriers", "From a photo", vectors[1])
        one_by_one(bench, vectors[:2])
        person = next(bench.export()).person
        SETTLING[settle](bench, person)
        one_by_one(bench, vectors[2:], 2)
        assert {0, 1} <= set(records(bench)[0])
        assert bench.person(person).reconciled == []


def test_an_id_never_passes_to_the_stranger_who_was_on_the_record(sqlite_bench):
    bench = sqlite_bench
    bare, in_a_hat = (0.61 * look(0) + 0.79 * look(other) for other in (1, 2))
    one_by_one(bench, [bare, look(9, like=1, cosine=0.52), *[bare] * 6, *[in_a_hat] * 8])
    known_as = next(bench.export()).person
    assert bench.visits() == [8, 8]
    one_by_one(bench, [unit(look(0) + 0.1 * look(2))] * 5, 16)
    assert bench.visits() == [20, 1]
    with pytest.raises(FacestreamError, match=bench.report().people[0].person):
        bench.person(known_as)


def test_a_track_that_is_not_yet_decided_joins_nobody(sqlite_bench):
    """For a moment it is on the first person, whom it makes more like the second. It proves to be the third."""
    bench = sqlite_bench
    between = 0.46 * look(0) + 0.22 * look(1) + 0.42 * look(2) + 0.75 * look(3)
    one_by_one(bench, [look(0), look(2)])
    start = at(NOON) + 5 * HOUR
    bench.feed(
        seen(face(look(1, like=0, cosine=0.35), start), camera="exit"),
        *walk([between], start + 9 * SECOND),
        *walk([look(2) + 0.25 * look(3)] * 3, start + 11 * SECOND, quality=0.9),
    )
    assert bench.visits() == [2, 1, 1]


def test_a_flagged_persons_return_raises_an_alert_though_only_reconciling_finds_it(sqlite_bench):
    bench = sqlite_bench
    recalibrate(bench, offset=0.25)
    one_by_one(bench, [look(60 + who) for who in range(40)], -50)
    one_by_one(bench, [view(0, number, 0.9) for number in range(5)])
    bench.feed(seen(face(look(7, like=0, cosine=0.54), at(NOON) + 6 * HOUR)), close=False)
    assert (bench.visits()[0], bench.alerts()) == (5, [])
    bench.feed()
    assert (bench.visits()[0], len(bench.alerts())) == (6, 1)


def test_people_whom_an_officer_has_told_apart_stay_apart(sqlite_bench):
    bench = sqlite_bench
    one_by_one(bench, [view(0, number) for number in range(4)])
    person = next(bench.export()).person
    bench.split(person, [visit.id for visit in bench.person(person).visits[2:]])
    one_by_one(bench, [view(0, 4)], 4)
    assert bench.visits() == [3, 2]


def test_people_who_shared_a_frame_are_never_joined(sqlite_bench):
    sqlite_bench.feed(seen(face(view(0, 0), NOON), face(view(0, 1), NOON, lane=1)))
    one_by_one(sqlite_bench, [view(0, 2), view(0, 3)], 1)
    assert len(sqlite_bench.visits()) == 2


def test_three_visits_bear_each_other_out(sqlite_bench):
    """No two of them reach the threshold, but each does against the other two."""
    recalibrate(sqlite_bench, offset=0.25)
    one_by_one(sqlite_bench, [view(0, number, 0.5) for number in range(2)])
    assert sqlite_bench.visits() == [1, 1]
    one_by_one(sqlite_bench, [view(0, 2, 0.5)], 2)
    assert sqlite_bench.visits() == [3]


def test_weak_records_are_judged_again_in_a_lull_once_matching_is_stricter(sqlite_bench):
    bench = sqlite_bench
    one_by_one(bench, [look(0), look(1, like=0, cosine=0.52), look(2), look(3, like=2, cosine=0.9)])
    assert list(WEAK_RECORDS.scan(bench.store)) == [next(bench.export()).person]
    recalibrate(bench, floor=0.6)
    with bench.opened.client.writer() as writer:
        writer.add(seen(face(4, at(NOON) + 4 * HOUR)))
        writer.run_housekeeping()
        assert bench.visits() == [2, 2, 1]
        bench.now += 3 * SECOND
        writer.run_housekeeping()
    assert records(bench) == [[0], [1], [2, 3], [4]]
    assert WEAK_RECORDS.scan(bench.store) == {}


def test_the_command_line_tells_what_was_done(tmp_path):
    with Bench(tmp_path, now=wall_clock()) as bench:
        one_by_one(bench, look_alikes())
        person = next(bench.export()).person
    assert "was taken off, and is now p" in " ".join(Shell(tmp_path, tmp_path)("person", person).stdout.split())


@pytest.mark.parametrize("returning", [0, 0.1, 0.25, 0.5, 0.8, 0.9])
def test_the_weights_of_all_joins_keep_to_the_rate(returning):
    """A wrong join costs the visits of its smaller side. Each visit is searched for among all the records."""
    visits = np.random.default_rng(0).geometric(1 - returning, 400).tolist()
    weights = {count: return_weight(count, len(visits), sum(visits)) for count in set(visits)}
    cost = sum(min(one, other) * weights[max(one, other)] for one in visits for other in visits)
    assert FIRST_TRACK * cost / len(visits) / sum(visits) <= 1
