"""Holding people out, and the calibration and verdict that they give, on synthetic features."""

import numpy as np
import pytest

from facestream import FacestreamError
from facestream.index.space import Space, unit
from facestream.matching.calibrating import widened
from facestream.matching.density import densities
from facestream.matching.thresholds import score_at
from facestream.records import Calibration
from facestream.training.comparing import at_own_thresholds, compare, score_unseen
from facestream.training.fitting import Basis, fit_trained
from facestream.training.people import Person, split_people, without_look_alikes
from facestream.training.starting_pack import PackFit
from facestream.training.unseen import TurnedAway, Unseen
from facestream.vision.pack import load_pack

NONE_TURNED_AWAY = TurnedAway(0, 0, 0)


def photos_of(people, each, values=128, seed=0):
    """Whose each photo is, that person's true face, and what the photo adds to it."""
    random = np.random.default_rng(seed)
    whose = np.repeat(np.arange(people), each)
    faces = unit(random.standard_normal((people, values), np.float32))[whose]
    return whose, faces, unit(random.standard_normal(faces.shape, np.float32))


def compared(unseen, turned_away=NONE_TURNED_AWAY, **more):
    return compare(unseen, score_unseen(unseen, unseen.before), score_unseen(unseen, unseen.after), turned_away, **more)


def share_passing(fit, features, rate):
    vectors = fit.space.vectors(features)
    density = densities(fit.calibration, vectors)
    scores = (vectors @ vectors.T - density[:, None] - density)[np.triu_indices(len(vectors), 1)]
    return (scores >= score_at(fit.calibration, rate)).mean()


def test_a_fifth_is_held_out_and_more_folders_do_not_change_who():
    people = [Person(f"p{number}", 3 * number, 1 + number % 3) for number in range(330)]
    split = split_people(people[:300])
    assert 30 <= len(split.held_out) <= 50
    assert len(split.single) == 100
    assert {*split.trained, *split.held_out, *split.single} == set(people[:300])
    assert not set(split.unseen) & set(split.trained)
    assert set(split.held_out) == set(split_people(people).held_out) & set(people[:300])


def test_too_few_people_with_two_photos_are_refused():
    with pytest.raises(FacestreamError, match=r"needs 6 or more people with two usable photos.* there are 5"):
        split_people([Person(f"p{number}", 0, 1 + (number < 5)) for number in range(50)])


@pytest.mark.parametrize("count", [8, 200])
def test_of_two_folders_of_one_person_the_larger_is_kept(count):
    _, means, noise = photos_of(count, 1)
    means[7] = means[2] + 0.3 * noise[7]
    people = [Person(f"p{number}", 0, 5 if number == 7 else 2) for number in range(count)]
    kept, (pair,) = without_look_alikes(people, means, None)
    assert (pair.kept, pair.left_out) == ("p7", "p2")
    assert kept == people[:2] + people[3:]


@pytest.mark.parametrize(("noise_after", "verdict"), [(1.2, "better"), (1.5, "same"), (1.8, "worse")])
def test_the_verdict_follows_the_returns_that_are_missed(noise_after, verdict):
    whose, faces, noise = photos_of(150, 3)
    comparison = compared(Unseen(whose, unit(faces + 1.5 * noise), unit(faces + noise_after * noise)))
    assert comparison.verdict == verdict
    assert (comparison.returns, comparison.stranger_pairs, comparison.folds) == (450, 450 * 447 // 2, 10)


def test_missed_returns_are_those_under_the_score_that_the_rate_of_strangers_passes():
    whose, faces, noise = photos_of(150, 3)
    vectors = unit(faces + 1.5 * noise)
    pairs = np.triu_indices(len(whose), 1)
    scores = (vectors @ vectors.T)[pairs]
    same = whose[pairs[0]] == whose[pairs[1]]
    headline = compared(Unseen(whose, vectors, vectors)).headline
    assert headline.rate == 1e-3
    assert headline.after == pytest.approx((scores[same] < np.quantile(scores[~same], 1 - 1e-3)).mean(), abs=0.01)


def test_folders_that_are_all_one_person_are_found_by_the_starting_packs_calibration(parent):
    _, faces, noise = photos_of(1, 6)
    people = [Person(f"p{number}", 0, 2) for number in range(6)]
    kept, _ = without_look_alikes(people, faces + 0.5 * noise, parent)
    assert len(kept) == 1


@pytest.mark.parametrize(("turned_away", "loss"), [((0.05, 0.06, 0.004), None), ((0.05, 0.08, 0.004), "turned_away")])
def test_a_pack_that_turns_more_faces_away_is_worse(turned_away, loss):
    whose, faces, noise = photos_of(150, 3)
    comparison = compared(Unseen(whose, unit(faces + 1.5 * noise), unit(faces + noise)), TurnedAway(*turned_away))
    assert (comparison.verdict, comparison.loss) == ("worse" if loss else "better", loss)


def test_a_gain_that_a_new_space_alone_would_give_is_not_the_trainings():
    whose, faces, noise = photos_of(150, 3)
    unseen = Unseen(whose, unit(faces + 1.5 * noise), unit(faces + 1.2 * noise))
    assert compared(unseen, refitted=score_unseen(unseen, unseen.after)).verdict == "same"


def test_a_cautious_threshold_that_costs_many_returns_makes_a_pack_worse():
    whose, faces, noise = photos_of(8, 3)
    unseen = Unseen(whose, *[unit(faces + 0.5 * noise)] * 2)
    old = load_pack().calibration
    for spread, loss in ((1.01, None), (1.15, "threshold")):
        assert compared(unseen, at_own_threshold=at_own_thresholds(old, widened(old, spread), 0, 0.003)).loss == loss


@pytest.mark.parametrize("weakest", [1, 0.7, 0.05])
def test_512_values_are_cut_to_256_and_the_calibration_holds_for_fresh_strangers(weakest):
    spread = np.linspace(1, weakest, 512, dtype=np.float32) ** 2
    whose, faces, noise = photos_of(500, 2, values=512)
    features = unit((faces + 0.6 * noise) * spread)
    fit, basis = fit_trained(Unseen(whose, features, features), 512, None)
    assert (basis, fit.space.projection.shape, fit.space.bits) == (Basis.MEASURED, (512, 256), 512)
    assert fit.calibration.returns[0] == pytest.approx(1 / 1.36, abs=0.12)
    _, fresh, _ = photos_of(2000, 1, values=512, seed=1)
    assert 0.05e-4 < share_passing(fit, unit(fresh * spread), 1e-4) < 1e-4


def test_a_useless_pack_gets_a_threshold_that_hardly_anyone_reaches():
    whose, faces, noise = photos_of(600, 2, values=4)
    features = unit(faces + 5 * noise)
    fit, _ = fit_trained(Unseen(whose, features, features), 64, None)
    assert fit.calibration.floor > 0.95


@pytest.fixture
def parent():
    identity = np.eye(128, dtype=np.float32)
    return PackFit(Space(np.zeros(128, np.float32), identity, identity), Calibration(floor=0.38, dimensions=128))


def test_with_few_people_an_unchanged_model_keeps_its_parents_fit(parent):
    whose, faces, noise = photos_of(8, 3)
    features = unit(faces + noise)
    fit, basis = fit_trained(Unseen(whose, features, features), 128, parent)
    assert (basis, fit.calibration, fit.space.version) == (Basis.INHERITED, parent.calibration, parent.space.version)


def test_with_few_people_a_model_that_has_narrowed_gets_a_calibration_that_still_holds(parent):
    narrowing = np.linspace(1, 0.3, 128, dtype=np.float32)
    whose, faces, noise = photos_of(8, 3)
    before = unit(faces + noise)
    fit, _ = fit_trained(Unseen(whose, before, unit(before * narrowing)), 128, parent)
    fresh = unit(photos_of(2000, 1, seed=1)[1] * narrowing)
    assert share_passing(fit, fresh, 1e-4) < 1e-4 < share_passing(parent, fresh, 1e-4) / 3


def test_with_few_people_and_no_parent_there_is_no_calibration():
    whose, faces, _ = photos_of(8, 3)
    assert fit_trained(Unseen(whose, faces, faces), 128, None) == (None, Basis.NONE)
