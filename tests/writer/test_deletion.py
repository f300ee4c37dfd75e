"""Retention and erasure."""

from itertools import chain

import numpy as np
import pytest
from remains import traces
from synthetic import NOON, at, face, look, seen, walk

from facestream import FacestreamError
from facestream.times import DAY, HOUR, SECOND


def test_a_sighting_expires_fifteen_days_after_it_was_stored(bench):
    bench.passes(0, "2019-05-05T12:00:00")
    bench.now += 15 * DAY - 1
    assert bench.visits() == [1]
    bench.now += 1
    assert bench.visits() == []


def test_people_can_be_erased_while_the_sightings_are_exported(bench, monkeypatch):
    for module in ("store.sqlite.reads", "reports.person"):
        monkeypatch.setattr(f"facestream.{module}._SIGHTINGS_AT_ONCE", 1)
    bench.feed(*(seen(face(who, at(NOON) + who * HOUR)) for who in range(4)))
    assert [bench.erase(sighting.person) for sighting in bench.export()] == [1] * 4


def test_reads_hide_what_has_expired_before_any_sweep(bench):
    bench.passes(0, NOON)
    (sighting,) = bench.export()
    with bench.opened.client.writer():
        bench.wait(days=15)
        assert (bench.visits(), list(bench.export()), bench.crop(sighting)) == ([], [], None)
        with pytest.raises(FacestreamError, match="no person"):
            bench.person(sighting.person)
        assert len(bench.store.expired(10)) == 1


def test_any_use_of_the_site_sweeps(bench):
    old = walk([0, 0], NOON)
    bench.feed(*old)
    wanted = traces(bench, old)
    bench.wait(days=10)
    bench.passes(1, "2025-03-04T12:00:00")
    bench.wait(days=5)
    assert bench.visits() == [1]
    bench.sweep()
    assert not [trace for trace in wanted if trace in bench.bytes_on_disk()]
    assert bench.crop_days() == ["2025-04-11"]


def test_a_running_writer_sweeps_and_forgets(bench):
    with bench.opened.client.writer() as writer:
        writer.add(seen(face(0, NOON)))
        writer.commit()
        bench.wait(days=16)
        writer.run_housekeeping()
        writer.add(seen(face(0, "2025-03-04T12:00:00")))
        writer.end_input()
        bench.wait(days=1)
        writer.run_housekeeping()
        assert bench.store.expired(1) == []
    assert [sighting.reason for sighting in bench.export()] == ["new"]


def test_a_camera_with_a_wrong_clock_purges_nothing(bench):
    bench.passes(0, NOON)
    bench.passes(1, "2099-01-01T00:00:00")
    assert bench.visits(window="all") == [1, 1]


def test_a_persons_vector_forgets_expired_features(bench):
    bench.passes(0, NOON)
    bench.wait(days=10)
    bench.passes(look(1, like=0, cosine=0.5), "2025-03-04T12:00:00")
    bench.wait(days=6)
    bench.passes(look(2, like=0, cosine=0.6), "2025-03-05T12:00:00")
    assert bench.visits() == [1, 1]


def test_whoever_outlives_their_codes_is_still_found(bench):
    bench.passes(0, *(at(NOON) + n * HOUR for n in range(3)))
    bench.wait(days=0.5)
    bench.passes(0, "2025-03-04T12:00:00")
    bench.wait(days=14.6)
    bench.passes(0, "2025-03-05T12:00:00")
    assert bench.visits() == [2]


def test_a_command_without_the_settings_does_not_sweep_by_the_default(open_bench):
    with open_bench(retention_days=40) as bench:
        bench.passes(0, NOON)
    with open_bench(now=bench.now + 30 * DAY) as later:
        assert later.visits() == [1]
    with open_bench(now=bench.now + 30 * DAY, retention_days=20) as shortened:
        assert shortened.visits() == []


def test_a_site_that_is_open_follows_a_longer_retention_set_elsewhere(open_bench):
    with open_bench() as bench:
        bench.passes(0, NOON)
        open_bench(retention_days=40).close()
        bench.wait(days=16)
        assert bench.visits() == [1]


def test_erasure_leaves_no_byte_of_the_erased_and_all_of_the_rest(bench):
    # Enough to make SQLite split and merge its pages.
    crowd = 10 if bench.settings.cluster else 100
    random = np.random.default_rng(3)
    walks = {who: [] for who in range(crowd)}
    for n in range(5 * crowd):
        vectors = [look(n % crowd) + 0.02 * random.standard_normal(128) for _ in range(2)]
        walks[n % crowd] += walk(vectors, at(NOON) + n * 30 * SECOND)
    bench.feed(*sorted(chain(*walks.values()), key=lambda observation: observation.slice.start))
    people = [row.person for row in bench.report().people]
    erased = [who for who in walks if who % 5]
    wanted = traces(bench, [observation for who in erased for observation in walks[who]])
    others = [(s, bench.crop(s)) for s in bench.export() if people.index(s.person) not in erased]

    assert [bench.erase(people[who]) for who in erased] == [10] * len(erased)
    on_disk = bench.bytes_on_disk()
    assert not [trace for trace in wanted if trace in on_disk]
    assert [(s, bench.crop(s)) for s in bench.export()] == others


def test_the_erased_do_not_come_back_with_a_replay_and_return_as_strangers(bench):
    slices = walk([0, 0], NOON)
    bench.feed(*slices, close=False)
    (before,) = bench.report().people
    bench.erase(before.person)
    bench.feed(*slices)
    assert bench.visits() == []
    bench.passes(0, "2025-03-04T12:00:00")
    assert [(row.visits, row.person == before.person) for row in bench.report().people] == [(1, False)]


def test_erasing_nobody_is_an_error(bench):
    with pytest.raises(FacestreamError, match="no person 'p0'"):
        bench.erase("p0")
