"""Shards that follow the journal, and a writer that searches what they have not reached."""

import pytest
from sharding import Topology
from synthetic import NOON, SPACE, at, face, look, seen, walk

from facestream.times import DAY, HOUR, MINUTE, SECOND


@pytest.fixture
def topology(bench):
    return Topology(bench)


@pytest.mark.parametrize("meanwhile", ["catch_up", "restart_writer", None])
def test_a_return_is_found_however_far_the_shards_are(topology, meanwhile):
    topology.add(*(seen(face(who, at(NOON) + who * MINUTE)) for who in range(8)))
    if meanwhile:
        getattr(topology, meanwhile)()
    topology.add(*(seen(face(who, at(NOON) + HOUR + who * MINUTE)) for who in range(8)))
    assert topology.bench.visits() == [2] * 8


def test_each_code_is_in_one_shard_and_leaves_it_with_an_erasure(bench, topology):
    bench.feed(*(seen(face(who, at(NOON) + who * MINUTE)) for who in range(12)))
    topology.catch_up()
    held = [shard.search(SPACE.codes(look(0))[None])[0].sightings for shard in topology.shards]
    assert all(held)
    assert sorted(held[0] + held[1]) == sorted(s.id for s in bench.store.all_sightings())
    assert topology.shortlist(look(0)).distances[0] == 0
    bench.erase(next(bench.export()).person)
    topology.catch_up()
    assert topology.shortlist(look(0)).distances[0] > 90


def test_a_camera_days_ahead_does_not_end_another_cameras_visit(topology):
    topology.add(seen(face(0, at(NOON) - DAY)))
    first, second = walk([look(1, like=0, cosine=0.2), look(1, like=0, cosine=0.7)], NOON)
    topology.add(first, seen(face(5, at(NOON) + 6 * DAY), camera="exit"), second)
    assert topology.bench.visits() == [2, 1]


def test_a_silent_cameras_visits_close(bench, topology):
    topology.add(seen(face(0, NOON)))
    assert list(bench.store.codes(SPACE.version)) == []
    bench.now += 3 * MINUTE
    topology.add()
    assert len(list(bench.store.codes(SPACE.version))) == 1


def test_a_slice_cut_differently_on_replay_makes_no_second_person(topology):
    topology.add(seen(face(0, NOON, 1.0)))
    straddling = seen(face(0, at(NOON) + SECOND // 2, 1.4))
    topology.add(straddling)
    assert (topology.bench.visits(), topology.writer.has_receipt(straddling.slice)) == ([1], False)
