"""Refitting a site, on synthetic features."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from filming import Shell
from sharding import Topology
from synthetic import NOON, SPACE, Bench, at, face, look, odd_population, recalibrate, seen, showing

from facestream import FacestreamError
from facestream.accuracy.fit import fit_sample
from facestream.accuracy.sampling import Sample, sample_of, thinned
from facestream.index.rotations import better_rotation, neighbours_kept
from facestream.index.space import unit
from facestream.matching.calibrating import calibrate, tail_among
from facestream.matching.density import densities
from facestream.matching.fits import put_space, space_of
from facestream.matching.thresholds import pair_rate_at, score_at, threshold
from facestream.session.refitting import keep_code_length, replace_fit
from facestream.times import HOUR, MINUTE, wall_clock
from facestream.vision.pack import load_pack
from facestream.writer.requests import Refit, make_request

NOBODY_TOGETHER = np.empty((0, 2), np.int64)
TURNED = replace(SPACE, rotation=-SPACE.rotation)


def directions(count, dimensions, seed=0):
    return unit(np.random.default_rng(seed).standard_normal((count, dimensions), np.float32))


def false_matches(opened, draw, people):
    """The share of newcomers who would match one of `people` others, by exact search."""
    fit = opened.pinned.fit
    vectors = space_of(opened.session.store, fit.space).vectors(np.array([draw(n) for n in range(people + 20_000)]))
    best = (vectors[people:] @ vectors[:people].T).max(axis=1)
    return np.mean(best >= threshold(fit.calibration, people, opened.session.settings.false_match_rate))


def test_a_fit_brings_an_unknown_population_back_to_the_setting(tmp_path):
    draw = odd_population(1200, seed=1)
    with Bench(tmp_path, now=wall_clock()) as bench:
        bench.feed(
            *(
                seen(*(showing(draw((2 * n + lane) % 1200), at(NOON) + n * MINUTE, lane=lane) for lane in range(2)))
                for n in range(750)
            ),
            close=False,  # At the end of a count, the site would fit itself.
        )
        links = list(bench.export())
        assert false_matches(bench.opened, odd_population(22_000, seed=2), 1200) > 0.5

        shell = Shell(tmp_path, tmp_path)
        assert "Nothing was changed" in shell("fit", "--dry-run").stdout
        assert bench.opened.pinned.fit.fitted is None
        result = json.loads(shell("fit", "--format", "json").stdout)
        assert (result["faces"], result["seen_together"], result["rotations"].keys()) == (1500, 750, {"random", "ITQ"})
        assert 1150 < result["people"] <= 1200
        assert result["before"]["false_match_rate"] > 0.5
        assert 0 < false_matches(bench.opened, odd_population(22_000, seed=2), 1200) <= 0.003
        assert list(bench.export()) == links

        bench.feed(seen(showing(draw(0), at(NOON) + 100 * HOUR)))
        newcomer = odd_population(1, seed=3)
        bench.feed(*(seen(showing(newcomer(0), at(NOON) + n * HOUR)) for n in (101, 102)))
        assert [sighting.reason for sighting in bench.export()][-2:] == ["new", "match"]


def test_the_sample_does_not_blend_strangers_whom_the_store_has_joined(sqlite_bench):
    draw = odd_population(200, seed=1)
    recalibrate(sqlite_bench, floor=0.05, dimensions=10_000)
    sqlite_bench.feed(*(seen(showing(draw(n), at(NOON) + 2_000_000 * n), camera=f"c{n % 7}") for n in range(200)))
    assert len(sqlite_bench.visits()) < 100
    assert len(sample_of(sqlite_bench.store.all_sightings()).features) == 200


def test_the_old_fit_is_measured_however_bad_it_is():
    vectors = unit(directions(1500, 64) + directions(1, 64, seed=1))
    assert pair_rate_at(tail_among(vectors, np.arange(1500), load_pack().calibration), 0.45) > 0.01


def test_a_fit_refuses_too_few_faces(bench):
    with pytest.raises(FacestreamError, match="1,000 visits or photos, and there are 0"):
        bench.fit()
    bench.passes(0, NOON)
    with pytest.raises(FacestreamError, match=r"there are 1$"):
        bench.fit()
    assert bench.opened.pinned.fit.fitted is None


def test_a_fit_refuses_many_faces_of_few_people():
    vectors = unit(np.tile(directions(100, 128), (15, 1)) + 0.5 * directions(1500, 128, seed=1))
    with pytest.raises(FacestreamError, match="look like only"):
        calibrate(vectors, NOBODY_TOGETHER)


@pytest.mark.parametrize("regulars", [1, 3, 30])
def test_a_few_people_who_pass_all_the_time_do_not_become_the_population(regulars):
    people = np.vstack([directions(1200, 128), np.tile(directions(regulars, 128, seed=4), (900 // regulars, 1))])
    sample = thinned(Sample(unit(people + 0.5 * directions(2100, 128, seed=1)), np.array([[0, 1200], [1, 2099]])))
    assert (len(sample.features), sample.together.tolist()) == (1200 + 10 * regulars, [[0, 1200]])
    assert fit_sample(sample, 128).calibration.floor < 0.4


def test_a_fit_refuses_faces_that_the_pack_cannot_tell_apart():
    with pytest.raises(FacestreamError, match=r"cannot tell|look like only"):
        calibrate(directions(2000, 3), NOBODY_TOGETHER)


@pytest.mark.parametrize("dimensions", [30, 128])
@pytest.mark.parametrize("visits", [1, 3])
def test_the_calibration_finds_the_tail_whoever_returns(dimensions, visits):
    people = np.tile(directions(3000 // visits, dimensions), (visits, 1))
    calibration, _ = calibrate(unit(people + 0.5 * directions(3000, dimensions, seed=1)), NOBODY_TOGETHER)
    searching, on_record = (directions(6000, dimensions, seed) for seed in (2, 3))
    strangers = searching @ on_record.T - densities(calibration, searching)[:, None] - densities(calibration, on_record)
    assert 0.1e-5 < np.mean(strangers >= score_at(calibration, 1e-5)) <= 1e-5
    assert calibration.returns is None if visits == 1 else abs(calibration.returns[0] - 0.8) < 0.03


def test_look_alikes_who_travel_together_raise_the_threshold():
    vectors = directions(3000, 128)
    vectors[1:600:2] = unit(vectors[1:600:2] + 0.2 * vectors[:600:2])
    alone, _ = calibrate(vectors, NOBODY_TOGETHER)
    together, _ = calibrate(vectors, np.arange(600).reshape(-1, 2))
    assert threshold(together, 1000, 0.003) > threshold(alone, 1000, 0.003) + 0.05


def test_the_better_rotation_is_kept():
    corners = unit(np.sign(directions(3000, 32)) + 0.5 * directions(3000, 32, seed=1))
    turn = np.linalg.qr(directions(32, 32, seed=2))[0]
    rotation, kept = better_rotation(corners[:1500] @ turn, corners[1500:] @ turn, 32)
    assert kept["ITQ"] > kept["random"] + 0.1
    assert neighbours_kept(rotation, corners[1500:] @ turn) == kept["ITQ"]


def crowd(bench):
    bench.feed(*(seen(face(who, at(NOON) + who * MINUTE)) for who in range(9)))


def all_return(bench):
    bench.feed(*(seen(face(who, at(NOON) + HOUR + who * MINUTE)) for who in range(9)))
    return bench.visits() == [2] * 9


def turned(bench):
    """A fit whose every code is the opposite of what it was."""
    return bench.opened.pinned.fit.model_copy(update={"space": TURNED.version})


@pytest.mark.parametrize("step", ["put_evidence", "append", "apply"])
@pytest.mark.parametrize("commits", [0, 2, 4])
def test_rehashing_can_be_cut_off_anywhere(open_bench, monkeypatch, step, commits):
    monkeypatch.setattr("facestream.writer.rehashing._CODES_A_COMMIT", 3)
    with open_bench() as bench:
        crowd(bench)
        original, calls = getattr(bench.store, step), iter(range(99))

        def cut_off(*arguments):
            if next(calls) == commits:
                raise KeyboardInterrupt
            original(*arguments)

        setattr(bench.store, step, cut_off)
        with suppress(KeyboardInterrupt):
            replace_fit(bench.opened.session, bench.opened.client, turned(bench), TURNED)
            pytest.fail("it was not cut off")
    with open_bench() as bench:
        assert all_return(bench)
        assert (bench.opened.pinned.fit.space, bench.opened.pinned.fit.replacing) == (TURNED.version, None)
        assert (list(bench.store.codes(SPACE.version)), list(bench.store.documents("space"))) == ([], [TURNED.version])


def test_a_running_writer_takes_the_new_fit_between_batches(bench):
    with bench.opened.client.writer() as writer:
        writer.add(seen(face(0, NOON)))
        writer.add(seen(face(1, at(NOON) + MINUTE, 1.8)))
        put_space(bench.store, TURNED)
        make_request(bench.store, Refit(fit=turned(bench)))
        writer.run_housekeeping()
        assert writer.fit.space == TURNED.version
        writer.add(seen(face(1, at(NOON) + MINUTE + 2_000_000)))
        writer.add(seen(face(0, at(NOON) + HOUR)))
        writer.end_input()
    assert [sighting.reason for sighting in bench.export()] == ["new", "new", "continued", "match"]


def test_shards_change_space_once_every_code_has(bench, monkeypatch):
    monkeypatch.setattr("facestream.writer.rehashing._CODES_A_COMMIT", 3)
    crowd(bench)
    topology = Topology(bench)
    put_space(bench.store, TURNED)
    make_request(bench.store, Refit(fit=turned(bench)))
    topology.writer.run_housekeeping()
    topology.catch_up()
    assert topology.writer.fit.replacing
    assert not any(shard.holds(TURNED.version) for shard in topology.shards)
    while topology.writer.fit.replacing:
        topology.writer.run_housekeeping()
    topology.catch_up()
    found = topology.shortlist(-look(0))
    assert (found.distances[0], len(found.sightings), found.reached) == (0, 9, topology.writer.fit.since)


def test_a_new_code_length_rehashes_and_stays(open_bench):
    with open_bench() as bench:
        crowd(bench)
    for settings in ({"code_bits": 128}, {}):
        with open_bench(**settings) as bench:
            keep_code_length(bench.opened.session, bench.opened.pinned, bench.opened.client)
            assert {batch.codes.shape[1] for batch in bench.store.codes(bench.opened.pinned.fit.space)} == {16}
    with open_bench() as bench:
        assert all_return(bench)
