"""The calibration's tail and kinds, and a site that checks them by itself."""

import numpy as np
import pytest
from synthetic import NOON, SPACE, Bench, at, face, odd_population, seen, showing

from facestream.accuracy.sampling import Sample, sample_of
from facestream.accuracy.self_fit import SELF_CHECK, tightened
from facestream.index.space import unit
from facestream.matching.calibrating import calibrate
from facestream.matching.density import densities, find_kinds
from facestream.matching.fits import default_fit
from facestream.matching.thresholds import pair_rate_at, score_at
from facestream.records import Box, Link, Reason, Sighting, decoded
from facestream.session.audit_reading import read_audit
from facestream.times import DAY, MINUTE
from facestream.vision.pack import load_pack

DEFAULT = default_fit(load_pack(), 512)[0].calibration
RATES = [10.0**-power for power in range(5, 13)]


def directions(count, seed):
    return unit(np.random.default_rng(seed).standard_normal((count, 128), np.float32))


def pass_by(bench, features, first_minute=0):
    times = (at(NOON) + minute * MINUTE for minute in range(first_minute, first_minute + len(features)))
    bench.feed(*(seen(showing(feature, time)) for feature, time in zip(features, times, strict=True)))


def calibration_entries(bench):
    return [entry.action for entry in read_audit(bench.opened.session, 100).entries if "calibration" in entry.action][
        ::-1
    ]


def test_the_default_tail_is_that_of_real_strangers():
    """As measured on 54.7 million pairs of Labeled Faces in the Wild. Beyond 0.48 there were too few to tell."""
    for score, share in {0.36: 6.8e-5, 0.4: 1.3e-5, 0.44: 2.4e-6, 0.48: 3.5e-7}.items():
        assert 1 / 1.5 < pair_rate_at(DEFAULT, score) / share < 1.5
    assert np.diff([score_at(DEFAULT, rate) for rate in RATES]) == pytest.approx(0.05, abs=0.002)
    assert [pair_rate_at(DEFAULT, score_at(DEFAULT, rate)) / rate for rate in (1e-2, *RATES)] == pytest.approx([1] * 9)


def with_a_rare_kind(count, seed):
    """The first twentieth of these people score 0.2 with each other."""
    vectors = directions(count, seed)
    vectors[: count // 20] = unit(vectors[: count // 20] + 0.5 * directions(1, 99))
    return vectors


def test_a_rare_kind_is_not_linked_wrongly_more_often_than_the_rest():
    calibration, _ = calibrate(with_a_rare_kind(3000, 1), np.empty((0, 2), np.int64))
    searching, on_record = with_a_rare_kind(4000, 2), with_a_rare_kind(4000, 3)
    scores = searching @ on_record.T
    raised = densities(calibration, searching)[:, None] + densities(calibration, on_record)
    needed = score_at(calibration, 1e-4)
    assert np.mean(scores[:200] >= needed) > 10e-4
    assert np.mean((scores - raised)[:200] >= needed) < 2e-4
    # The rest do not pay for it.
    assert 0.2e-4 < np.mean((scores - raised)[200:] >= needed) <= 1e-4


def test_a_site_checks_itself_and_tightens_when_its_strangers_drift(tmp_path):
    with Bench(tmp_path) as bench:
        pass_by(bench, [face(vector, 0).feature for vector in directions(1000, 1)])
        assert (bench.opened.pinned.fit.calibration, calibration_entries(bench)) == (DEFAULT, ["check calibration"])
        assert SELF_CHECK.get(bench.store).excess < 1.6

        draw = odd_population(5000, seed=1, dimensions=60)
        pass_by(bench, [draw(number) for number in range(1000)], 1000)
        fit = bench.opened.pinned.fit
        assert calibration_entries(bench) == ["check calibration", "tighten calibration"]
        assert SELF_CHECK.get(bench.store).excess > 10
        assert (fit.space, fit.tightened) == (SPACE.version, bench.now)
        vectors = SPACE.vectors(np.array([draw(number) for number in range(1000, 5000)]))
        density = densities(fit.calibration, vectors)
        scores = vectors[::2] @ vectors[1::2].T - density[::2, None] - density[1::2]
        assert np.mean(scores >= score_at(fit.calibration, 1e-4)) < 2e-4
        assert np.mean(vectors[::2] @ vectors[1::2].T >= score_at(DEFAULT, 1e-4)) > 100e-4

        # The same writer goes on, by the new calibration and with its index.
        pass_by(bench, [draw(0)], 2000)
        last = list(bench.export())[-1]
        assert (last.reason, last.threshold > fit.calibration.floor) == ("match", True)


@pytest.mark.parametrize("kinds", [DEFAULT.kinds, ()], ids=["default kinds", "none"])
def test_it_never_loosens(kinds):
    strict = DEFAULT.model_copy(update={"dimensions": 60, "floor": 0.5, "kinds": kinds})
    features = np.array([face(vector, 0).feature for vector in with_a_rare_kind(2000, 1)])
    stricter = tightened(strict, SPACE, Sample(features))
    faces = with_a_rare_kind(1000, 2)
    assert all(score_at(stricter, rate) >= score_at(strict, rate) - 1e-9 for rate in RATES)
    assert (densities(stricter, faces) >= densities(strict, faces)).all()
    assert densities(stricter, faces)[:50].mean() > 0.03
    assert stricter.floor >= strict.floor


def test_a_guard_who_passes_all_day_is_neither_kept_as_a_kind_nor_taken_for_the_crowd():
    guard = directions(1, 7)
    visits = unit(0.7 * guard + 0.71 * directions(300, 8))
    vectors = np.vstack([directions(1000, 1), visits])
    kinds = decoded(find_kinds(vectors, np.arange(len(vectors))))
    assert (unit(kinds[:, :-1]) @ guard[0]).max() < 0.5

    link = Link("guard", Reason.MATCH, 0.6, 0.4)
    box = Box(0, 0, 1, 1)
    seen_all_day = [
        Sighting(number, "file", "gate", number * MINUTE, number * MINUTE, box, box, box, 0.5, vector, 0, link)
        for number, vector in enumerate(visits)
    ]
    assert len(sample_of(seen_all_day, most_of_a_record=4).features) == 4


def test_returns_are_measured_between_walks_and_not_within_one():
    people = directions(600, 1)
    walks = [unit(0.8 * people + 0.6 * directions(600, seed)) for seed in (2, 3)]
    vectors = np.vstack(
        [unit(walk + 0.35 * directions(600, 4 + 3 * n + camera)) for n, walk in enumerate(walks) for camera in range(3)]
    )
    times = np.repeat([0, MINUTE, 2 * MINUTE, DAY, DAY + MINUTE, DAY + 2 * MINUTE], 600)
    calibration, _ = calibrate(vectors, np.empty((0, 2), np.int64), times=times)
    assert calibration.returns[0] == pytest.approx(0.64 * 0.89, abs=0.03)
