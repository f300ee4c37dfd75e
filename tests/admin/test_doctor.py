"""What `doctor` tells a site."""

import json

import pytest
from filming import Shell
from synthetic import NOON, Bench, at, face, recalibrate, seen

from facestream.records import Flaw
from facestream.times import DAY, MINUTE


@pytest.fixture
def busy_site(tmp_path, models):
    with Bench(tmp_path, models=models) as bench:
        bench.feed(*(seen(face(who, at(NOON) + day * DAY + who * MINUTE)) for day in range(2) for who in range(100)))
        yield bench


def text(diagnosis, level):
    return " ".join(finding.text for finding in diagnosis.findings if finding.level == level)


def test_people_threshold_and_wrong_links(busy_site):
    busy_site.passes(101, at(NOON) - 30 * DAY)
    diagnosis = busy_site.doctor()
    assert (diagnosis.people, diagnosis.visits_a_day, diagnosis.problems) == (100, 100, [])
    assert diagnosis.wrong_links_a_day == pytest.approx(0.3, rel=0.01)
    for words in (
        "100 people in the window",
        f"score of {diagnosis.threshold:.2f}",
        "101 people",
        "wrong link in 3 days",
    ):
        assert words in text(diagnosis, "fine")
    assert "checks them by itself" in text(diagnosis, "advice")


def test_a_large_site_is_judged_by_summaries_and_says_so(busy_site, monkeypatch):
    monkeypatch.setattr("facestream.admin.doctor.SMALL_SITE", 0)
    busy_site.feed(seen(face(0, "2031-01-01T00:00"), camera="roof"), seen(face(0, "2000-01-01T00:00"), camera="door"))
    with monkeypatch.context() as patch:
        patch.setattr("facestream.admin.doctor.take_census", None)
        quick = busy_site.doctor()
    thorough = busy_site.doctor(thorough=True)
    assert (quick.people, quick.threshold) == (thorough.people, thorough.threshold)
    assert quick.visits_a_day == thorough.visits_a_day
    assert [finding.text.split(". ")[0] for finding in quick.problems] == [
        "roof has at least 1 sighting dated in the future",
        "door has at least 1 sighting dated before 2005",
    ]
    for words in ("gate: about 200 sightings", "come from summaries", "from all through the store"):
        assert words in text(quick, "fine")
    assert "--thorough" not in text(thorough, "fine")


@pytest.mark.parametrize("harm", [lambda crops: crops[:-1], lambda crops: bytes(9000) + crops[9000:]])
def test_a_quick_check_finds_a_file_of_crops_cut_short_or_zeroed_in_part(busy_site, monkeypatch, harm):
    monkeypatch.setattr("facestream.admin.doctor.SMALL_SITE", 0)
    (path,) = busy_site.settings.data.glob("*/crops/*")
    path.write_bytes(harm(path.read_bytes()))
    assert str(path) in text(busy_site.doctor(), "problem")


def test_a_pack_that_is_too_weak_for_the_crowd(busy_site):
    recalibrate(busy_site, dimensions=20)
    assert "too weak for this crowd" in text(busy_site.doctor(), "problem")


def test_cameras_that_turn_faces_away_and_clocks_that_are_wrong(busy_site):
    flaws = [Flaw.BLURRED] * 20 + [Flaw.SMALL]
    busy_site.feed(*(seen(face(0, at(NOON) + n * MINUTE, flaw=f), camera="exit") for n, f in enumerate(flaws)))
    busy_site.feed(seen(face(0, "2031-01-01T00:00"), camera="roof"), seen(face(0, "2000-01-01T00:00"), camera="door"))
    diagnosis = busy_site.doctor()
    assert diagnosis.turned_away == {"exit": {"blurred": 20, "too small": 1}}
    assert "21 faces turned away (20 blurred, 1 too small). That is most of them: check the focus" in text(
        diagnosis, "advice"
    )
    assert [finding.text.split(". ")[0] for finding in diagnosis.problems] == [
        "roof has 1 sighting dated in the future",
        "door has 1 sighting dated before 2005",
    ]


def test_the_exit_status_says_whether_there_is_a_problem(tmp_path, models):
    assert "0 people in the window" in Shell(tmp_path / "data", models)("doctor").stdout
    found = json.loads(
        Shell(tmp_path / "data", tmp_path)("doctor", "--pack", "arcface", "--format", "json", status=1).stdout
    )
    assert [f["topic"] for f in found["findings"] if f["level"] == "problem"] == ["models", "matching"]
    assert not (tmp_path / "data").exists()
