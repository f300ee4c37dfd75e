"""Who is linked to whom."""

import numpy as np
import pytest
from synthetic import NOON, at, face, look, seen, walk

from facestream.matching.thresholds import threshold
from facestream.records import Flaw
from facestream.times import HOUR, SECOND
from facestream.vision.pack import load_pack
from facestream.writer.ledger import turned_away

LATER = "2025-03-04T12:00:00"
CALIBRATION = load_pack().calibration


def reasons(bench):
    return [sighting.reason for sighting in bench.export()]


@pytest.mark.parametrize(("cosine", "visits"), [(0.39, [2]), (0.37, [1, 1])])
def test_a_match_needs_the_floor(bench, cosine, visits):
    bench.passes(0, NOON)
    bench.passes(look(1, like=0, cosine=cosine), LATER)
    assert bench.visits() == visits
    assert [(round(s.score, 3), s.threshold) for s in bench.export()][1] == (cosine, CALIBRATION.floor)


def test_the_threshold_rises_with_the_crowd_and_falls_with_the_rate():
    rising = [threshold(CALIBRATION, people, 0.003) for people in (0, 1, 1000, 10**6, 6 * 10**6)]
    assert (
        rising[0]
        == rising[1]
        == CALIBRATION.floor
        < rising[2]
        < rising[3]
        < rising[4]
        == pytest.approx(0.625, abs=0.005)
    )
    assert threshold(CALIBRATION, 1000, 0.03) < rising[2]


def test_the_threshold_holds_its_rate_on_random_directions():
    random = np.random.default_rng(1)
    vectors = random.standard_normal((6000, round(CALIBRATION.dimensions))).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    best = (vectors[:3000] @ vectors[3000:].T).max(axis=1)
    assert 0.01 < np.mean(best >= threshold(CALIBRATION, 3000, 0.02)) < 0.03


def test_a_score_that_passes_in_a_small_crowd_fails_in_a_large_one(open_bench):
    with open_bench(false_match_rate=1e-4) as bench:
        bench.passes(0, NOON)
        bench.passes(look(101, like=0, cosine=0.41), LATER)
        assert bench.visits() == [2]
        bench.feed(*(seen(face(who, at(LATER) + who * HOUR)) for who in range(1, 100)))
        bench.passes(look(102, like=1, cosine=0.41), "2025-03-10T12:00:00")
        assert bench.visits(min_visits=2) == []
        assert reasons(bench)[-1] == "new"


def test_two_faces_in_one_frame_are_two_people(bench):
    bench.feed(seen(face(0, NOON, 1.8), face(0, NOON, 1.8, lane=1)))
    assert bench.visits() == [1, 1]


def test_a_newcomer_cannot_take_the_person_who_walks_beside_them(bench):
    first, second = walk([0, 0], NOON, lane=1)
    twin = face(look(1, like=0, cosine=0.9), second.slice.start, 1.8, quality=0.9)
    bench.feed(first, seen(twin, *second.faces))
    assert sorted(row.sightings for row in bench.report().people) == [1, 2]
    assert {s.box.x for s in bench.export() if s.person == next(bench.export()).person} == {400}


def test_one_person_on_two_cameras_at_once_is_one_visit(bench):
    bench.feed(seen(face(0, NOON, 1.8)), seen(face(look(1, like=0, cosine=0.7), NOON, 1.8), camera="exit"))
    assert bench.visits() == [1]


def test_a_poor_face_continues_a_person_but_founds_none(bench):
    bench.feed(*walk([1], NOON, lane=1, flaw=Flaw.BLURRED, camera="exit"))
    bench.feed(*walk([0], NOON), *walk([0], at(NOON) + 2 * SECOND, flaw=Flaw.TURNED))
    bench.feed(*walk([0], LATER, flaw=Flaw.SMALL))
    assert reasons(bench) == ["new", "continued"]
    assert turned_away(bench.store) == {"exit": {"blurred": 1}, "gate": {"too small": 1}}


def test_someone_else_at_the_same_spot_continues_nothing(bench):
    bench.feed(*walk([0, 1], NOON))
    assert bench.visits() == [1, 1]


def test_the_second_look_finds_a_return_that_began_badly(bench):
    bench.passes(0, NOON)
    bench.feed(*walk([look(1, like=0, cosine=0.2), look(1, like=0, cosine=0.7)], LATER))
    assert (bench.visits(), reasons(bench)) == ([2], ["new", "second look", "continued"])


def test_the_second_look_undoes_a_match_that_does_not_hold(bench):
    bench.passes(0, NOON)
    bench.feed(*walk([look(1, like=0, cosine=0.45)], LATER), close=False)
    assert bench.visits() == [2]
    bench.feed(*walk([1, 1], at(LATER) + 2 * SECOND))
    assert bench.visits() == [1, 1]


def test_two_cameras_together_find_a_return_that_neither_finds_alone(bench):
    bench.passes(0, NOON)
    views = [0.35 * look(0) + 0.6 * look(1) + 0.72 * look(other) for other in (2, 3)]
    bench.feed(*walk(views[:1], LATER), *walk(views[1:], at(LATER) + 4 * SECOND, camera="exit"))
    assert bench.visits() == [2]


def test_a_face_that_lingers_extends_its_last_sighting(bench):
    bench.feed(*walk([0] * 300, NOON))
    (row,) = bench.report().people
    assert (row.visits, row.sightings, (row.last_seen - row.first_seen).total_seconds()) == (1, 4, 599.8)


def test_a_poster_that_is_hidden_for_moments_stores_a_handful_of_sightings(bench):
    bench.feed(*(seen(face(0, at(NOON) + n * 6 * SECOND, 1.8)) for n in range(100)))
    assert [(row.visits, row.sightings) for row in bench.report().people] == [(1, 4)]


def test_the_index_holds_a_code_for_each_closed_visit_and_few_for_a_day(bench):
    def codes():
        return sum(len(batch.sightings) for batch in bench.store.codes(bench.opened.pinned.fit.space))

    bench.feed(*walk([0, 0, 0], NOON), close=False)
    assert codes() == 0
    bench.feed(seen(face(1, LATER)), close=False)
    assert codes() == 1
    bench.passes(0, *(at(LATER) + n * HOUR for n in range(1, 9)))
    assert codes() == 3 + 1


def test_a_replayed_slice_adds_nothing(bench):
    slices = walk([0, 0], NOON)
    bench.feed(*slices, *slices)
    bench.feed(*slices)
    assert len(reasons(bench)) == 2


def test_a_slice_waits_for_the_one_before_it(bench):
    first = seen(face(0, NOON, 1.8))
    second = seen(face(0, at(NOON) + 2 * SECOND, 1.8, flaw=Flaw.TURNED), previous=first.slice.start)
    bench.feed(second, close=False)
    assert reasons(bench) == []
    bench.feed(first)
    assert reasons(bench) == ["new", "continued"]


def test_slices_do_not_wait_for_ever(bench):
    orphans = [seen(face(0, at(NOON) + n * HOUR), previous=1) for n in range(260)]
    bench.feed(*orphans, close=False)
    assert len(reasons(bench)) == 4
    bench.feed()
    assert len(reasons(bench)) == 260
