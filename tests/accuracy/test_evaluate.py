"""`evaluate pairs`, `evaluate stream` and `evaluate strangers`."""

import json
import shutil
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
from filming import Shell
from synthetic import SPACE, face, feature_for, recalibrate

from facestream import FacestreamError
from facestream.accuracy.pairs import cross_validate, read_pairs
from facestream.accuracy.stranger_pairs import judge_strangers
from facestream.accuracy.strangers import Strangers
from facestream.accuracy.stream import score
from facestream.index.space import unit
from facestream.ingest.portraits import Portraits
from facestream.matching.thresholds import pair_rate_at
from facestream.vision.pack import load_pack

PEOPLE = ["s5", "s6", "s10", "s11", "s12"]


@pytest.fixture(scope="module")
def few(portraits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    for who in PEOPLE:
        shutil.copytree(portraits / who, folder / who)
    return folder


def pairs_text():
    different = [f"{a}\t1\t{b}\t2" for a, b in combinations(PEOPLE, 2)]
    return "\n".join(["10\t1", *(f"{PEOPLE[n % 5]}\t1\t{n // 5 + 2}\n{different[n]}" for n in range(10))]) + "\n"


def test_a_fold_is_judged_at_the_threshold_of_the_others():
    scores, same = np.array([0.9, 0.5, 0.9, 0.5, 0.6, 0.1]), np.array([True, False] * 3)
    accuracies, thresholds = cross_validate(scores, same, np.array([0, 0, 1, 1, 2, 2]))
    assert (accuracies, thresholds) == ([1, 1, 0.5], pytest.approx([0.55, 0.55, 0.7]))


@pytest.mark.parametrize(
    ("labels", "records", "taken_over", "expected"),
    [
        ("aab", ["x", "x", "y"], {}, (0, 0, 1)),
        ("aab", ["x", "x", "x"], {}, (1 / 3, 0, 0)),
        ("aaab", ["x", "y", "y", "z"], {}, (0, 1 / 2, 1 / 2)),
        ("aaa", [None, None, "x"], {}, (0, 1, 0)),
        ("ab", ["stranger 1", "y"], {}, (1 / 2, 0, 1 / 2)),
        ("aa", ["x", "x"], {7: "x"}, (1 / 3, 0, 0)),
    ],
)
def test_the_scores(labels, records, taken_over, expected):
    assert score(labels, records, taken_over) == pytest.approx(expected)


def test_a_stranger_is_drawn_again_as_they_were_indexed():
    features = np.random.default_rng(0).standard_normal((300, 128), np.float32)
    strangers = Strangers(9000, features, SPACE, seed=1)
    indexed = np.vstack([batch.codes for batch in strangers.codes])
    again = SPACE.codes(SPACE.vectors(np.array([strangers.feature(n) for n in (0, 33, 8999)])))
    assert (len(indexed), len(np.unique(indexed, axis=0))) == (9000, 9000)
    assert np.bitwise_count(indexed[[0, 33, 8999]] ^ again).sum() <= 1


def test_the_strangers_have_the_calibrations_tail():
    random = np.random.default_rng(0)
    own = np.repeat(random.standard_normal((100, 128), np.float32), 3, axis=0)
    features = np.array([feature_for(vector) for vector in own + 0.7 * random.standard_normal(own.shape, np.float32)])
    calibration = load_pack().calibration
    strangers = Strangers(100_000, features, SPACE, 1, np.repeat(np.arange(100), 3).tolist(), calibration)
    scores = np.vstack([SPACE.vectors(batch) @ SPACE.vectors(features).T for _, batch in strangers.batches()])
    for least in (0.36, 0.4, 0.44, 0.47):
        assert 0.6 < np.mean(scores >= least) / pair_rate_at(calibration, least) < 1.6


def test_strangers_are_measured_against_what_matching_believes(sqlite_bench):
    """These are random directions, and the first calibration describes exactly those."""
    vectors = unit(np.random.default_rng(0).standard_normal((2500, 128), np.float32))
    portraits = Portraits({Path(f"p{number}/1.png"): face(vector, 0) for number, vector in enumerate(vectors)})
    recalibrate(sqlite_bench, dimensions=128, offset=0, kinds=())
    honest = judge_strangers(sqlite_bench.opened.session, portraits)
    assert [(check.rate, check.enough_pairs) for check in honest.rates] == [
        (1e-4, True), (1e-5, True), (1e-6, False), (1e-7, False),
    ]  # fmt: skip
    assert (honest.rates[0].pairs, honest.suspects) == (2500 * 2499 // 2, [])
    assert 0.6e-4 < honest.rates[0].measured < 1.2e-4
    assert np.mean(honest.rates[0].by_density) == pytest.approx(honest.rates[0].measured)
    recalibrate(sqlite_bench, dimensions=400, offset=0.07)
    assert judge_strangers(sqlite_bench.opened.session, portraits).rates[1].measured > 2e-5


def test_strangers_from_the_command_line_name_one_person_in_two_folders(few, models, tmp_path):
    shutil.copytree(few, tmp_path / "photos")
    (tmp_path / "photos/s5/s5_0001.png").rename(tmp_path / "photos/s6/really s5.png")
    done = Shell(tmp_path / "data", models)("evaluate", "strangers", tmp_path / "photos", "--format", "json")
    rates = json.loads(done.stdout)
    assert [check["rate"] for check in rates] == [1e-4, 1e-5, 1e-6, 1e-7]
    assert (rates[-1]["pairs"], rates[-1]["without_suspects"]) == (999, 0)
    assert rates[-1]["measured"] == pytest.approx(9 / 999, abs=0.002)
    assert "really s5.png" in done.stderr


def test_pairs_from_the_command_line(few, models, tmp_path):
    (tmp_path / "pairs.txt").write_text(pairs_text())
    shell = Shell(tmp_path / "data", models)
    done = shell("evaluate", "pairs", few, tmp_path / "pairs.txt", "--format", "json", "--plot", tmp_path / "a.svg")
    result = json.loads(done.stdout)
    assert (result["accuracy"], result["pairs"], result["folds"]) == (1, 20, 10)
    assert "accuracy 100.00%" in (tmp_path / "a.svg").read_text()
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    "saved", [lambda t: "\ufeff" + t.replace("\n", "\r\n"), lambda t: t.replace("\t", "  "), lambda t: f"\n{t}\t\n\n"]
)
def test_a_pairs_file_as_people_save_it(few, tmp_path, saved):
    for name, text in (("clean", pairs_text()), ("saved", saved(pairs_text()))):
        (tmp_path / name).write_bytes(text.encode())
    assert read_pairs(tmp_path / "saved", few) == read_pairs(tmp_path / "clean", few)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("10\t1\ns5", "s5", "must begin with"),
        ("10\t1\ns5", "10\t2\ns5", "announces 40 pairs, but lists 20"),
        ("s6\t1\t2", "s6\t1\t77", "line 4: there is no photo .*s6_0077"),
        ("s6\t1\t2", "s6\tone\t2", "line 4: expected"),
    ],
)
def test_a_bad_pairs_file_is_named(few, tmp_path, old, new, message):
    (tmp_path / "pairs.txt").write_text(pairs_text().replace(old, new, 1))
    with pytest.raises(FacestreamError, match=message):
        read_pairs(tmp_path / "pairs.txt", few)


def test_a_stream_finds_a_wrong_label_and_a_blank_photo(few, models, tmp_path):
    shutil.copytree(few, tmp_path / "photos")
    (tmp_path / "photos/s5/s5_0001.png").rename(tmp_path / "photos/s6/really s5.png")
    cv2.imwrite(str(tmp_path / "photos/s10/s10_0001.png"), np.zeros((200, 200, 3), np.uint8))
    shell = Shell(tmp_path / "data", models)
    done = shell("evaluate", "stream", tmp_path / "photos", "--format", "json", "--plot", tmp_path / "curve.png")
    result = json.loads(done.stdout)
    assert (result["wrong_person"], result["missed_return"], result["unseen"]) == (1 / 50, 2 / 45, 1 / 50)
    assert "s10_0001.png: no face found" in done.stderr
    assert PIL.Image.open(tmp_path / "curve.png").width > 500


def test_strangers_are_searched_and_raise_the_threshold(site, few):
    """Drawn from the faces of only five people, some of them are bound to pass for those."""
    alone, among = (site.evaluate_stream(few, strangers=strangers) for strangers in (0, 50_000))
    assert (alone.wrong_person, alone.missed_return, alone.threshold) == (0, 0, 0.38)
    assert (among.threshold > 0.49, 0 < among.wrong_person <= 1) == (True, True)
    assert site.report().people == []


def test_what_cannot_be_evaluated_is_refused_before_any_work(site, few, tmp_path):
    for arguments, message in (
        ({"photos": few / "s5"}, "has no label"),
        ({"photos": tmp_path / "none"}, "no such folder"),
        ({"photos": few, "plot": tmp_path / "curve.doc"}, "must end in"),
        ({"photos": few, "strangers": -1}, "from 0 to"),
    ):
        with pytest.raises(FacestreamError, match=message):
            site.evaluate_stream(**arguments)
