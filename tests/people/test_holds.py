"""A hold as it goes on: later and merged visits, faults, and what is left after the retention."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
from correcting import ALIKE, hours, ids, with_a_wrong_visit
from fetch_test_models import CACHE
from remains import is_on_disk
from synthetic import Bench, face, look, walk

from facestream import FacestreamError
from facestream.cases.feature import CASES
from facestream.errors import DamagedError, ServiceError
from facestream.people.history import HISTORIES
from facestream.times import MINUTE, wall_clock

UNTIL = "2025-12-31"


def expire(bench):
    bench.wait(16)
    bench.sweep()


def held_alone(bench):
    """Somebody with one visit, who is not flagged."""
    bench.passes(0, *hours(0))
    (person,) = ids(bench)
    bench.mark(person, "confirmed", until=UNTIL)
    bench.now += MINUTE
    return person


def test_later_and_merged_visits_are_held_and_the_case_keeps_its_counts(open_bench):
    with open_bench() as bench:
        person = held_alone(bench)
        assert not bench.person(person).flagged
    with open_bench(now=bench.now) as bench:
        bench.passes(0, *hours(1, 2))
        bench.passes(1, *hours(24, 25))
        merged = ids(bench)[1]
        bench.merge(merged, person)
        visits = bench.person(person).visits
        assert [(visit.in_hold, visit.held) for visit in visits] == [(True, False)] * 5
        assert [visit.since_confirmed for visit in visits] == [False, True, True, False, False]

        expire(bench)
        record = bench.person(person)
        assert [bench.crop(visit.best) for visit in record.visits] == [face(who, 0).crop for who in (0, 0, 0, 1, 1)]
        assert (record.flagged, record.flags, record.crossings_in_window) == (False, [], [])
        assert [(flag.rule, f"{flag.at:%F %H}") for flag in record.rules_met] == [("frequent", "2025-03-04 13")]
        for find in (None, person, f" {merged.upper()}"):
            (case,) = bench.cases.holds(find)
            totals = case.totals
            assert (case.person, totals.crossings, totals.first_seen.day, totals.last_seen.day) == (person, 5, 3, 4)
        assert bench.cases.holds("nobody") == []
        bench.wait(300)
        assert bench.cases.holds() == []


def test_a_long_hold_does_not_pass_for_one_window(sqlite_bench):
    person = held_alone(sqlite_bench)
    sqlite_bench.passes(0, *hours(*(24 * day for day in (5, 10, 15, 20, 25))))
    record = sqlite_bench.person(person)
    assert (record.totals.crossings, record.rules_met) == (6, [])


def test_somebody_exempt_can_be_held(sqlite_bench):
    bench = sqlite_bench
    bench.enlist("commuters", "Zhao", 0, exempt=True)
    assert bench.person(held_alone(bench)).mark.kind == "confirmed"


def test_a_later_visit_that_a_second_look_takes_away_leaves_the_hold(bench):
    person = held_alone(bench)
    slices = walk([look(1, like=0, cosine=0.45), 1, 1, 1], *hours(4))
    bench.feed(slices[0], close=False)
    assert [visit.in_hold for visit in bench.person(person).visits] == [True, True]
    bench.feed(*slices[1:])
    assert len(bench.store.documents("held crop")) == 1
    expire(bench)
    assert len(bench.person(person).visits) == 1


def test_a_held_visit_keeps_its_last_score_and_its_whole_length(sqlite_bench):
    bench = sqlite_bench
    person = held_alone(bench)
    for piece in walk([look(1, like=0, cosine=0.5), *[look(1, like=0, cosine=0.9)] * 7], *hours(4)):
        bench.feed(piece, close=False)
    before = bench.person(person).visits[-1]
    expire(bench)
    after = bench.person(person).visits[-1]
    assert (after.held, after.basis, after.end) == (True, before.basis, before.end)


@pytest.mark.parametrize("fault", [ServiceError("HDFS is away"), DamagedError("a crop is lost")])
def test_crops_that_cannot_be_read_stop_neither_the_count_nor_the_hold(sqlite_bench, monkeypatch, fault):
    bench = sqlite_bench
    person = held_alone(bench)
    bench.passes(1, *hours(1, 2, 3))
    tries = []

    def failing(sighting):
        tries.append(sighting)
        raise fault

    is_passing = isinstance(fault, ServiceError)
    with monkeypatch.context() as patch:
        patch.setattr(bench.store, "crop", failing)
        bench.merge(person, ids(bench)[0])
        bench.passes(1, *hours(4))
        bench.passes(1, *hours(5))
    assert (bench.visits(), len(tries)) == ([6], 1 if is_passing else 3)
    assert sum(visit.in_hold for visit in bench.person(person).visits) == (3 if is_passing else 6)
    assert len(list(CASES.checks[0](bench.opened.session))) == is_passing

    # The retry waits until the clock's jump is believed.
    for _ in range(2):
        bench.sweep()
    assert list(CASES.checks[0](bench.opened.session)) == []
    expire(bench)
    crops = [bench.crop(visit.best) for visit in bench.person(person).visits]
    assert (len(crops), crops.count(None)) == (6, 0 if is_passing else 3)


def test_a_return_after_the_retention_is_merged_into_the_case_and_parted_again(sqlite_bench):
    bench = sqlite_bench
    person = held_alone(bench)
    expire(bench)
    bench.passes(0, *hours(500))
    (returned,) = ids(bench)
    assert bench.merge(returned, person).person == person
    visit = bench.person(person).visits[-1]
    assert (visit.in_hold, visit.basis.reason, visit.basis.score) == (True, "merged", None)

    bench.now += MINUTE
    bench.passes(0, *hours(501))
    bench.undo(person)
    assert [len(bench.person(own).visits) for own in (person, returned)] == [1, 2]
    assert len(bench.store.documents("held crop")) == 1


def test_a_wrong_later_visit_can_be_taken_out_at_any_age(sqlite_bench):
    bench = sqlite_bench
    person = held_alone(bench)
    bench.wait(10)
    bench.passes(ALIKE, *hours(1))
    own, wrong = bench.person(person).visits
    with pytest.raises(FacestreamError, match="split it off instead"):
        bench.cases.unhold(person, wrong.id)

    # It is the only one that is still retained.
    bench.wait(6)
    bench.sweep()
    bench.split(person, wrong.id)
    assert [visit.id for visit in bench.person(person).visits] == [own.id]
    bench.undo(person)

    expire(bench)
    with pytest.raises(FacestreamError, match="release the hold instead"):
        bench.cases.unhold(person, [own.id, wrong.id])
    with pytest.raises(FacestreamError, match="no held sighting"):
        bench.cases.unhold(person, "0" * 16)
    assert bench.cases.unhold(person, wrong.id) == 1
    assert [visit.id for visit in bench.person(person).visits] == [own.id]
    assert not is_on_disk(bench, face(ALIKE, 0).crop)


def bases(bench, person):
    return [
        (visit.basis.reason, visit.basis.score and round(visit.basis.score, 2)) for visit in bench.person(person).visits
    ]


def test_no_visit_that_an_officer_moved_shows_its_old_score(sqlite_bench):
    bench = sqlite_bench
    bench.passes(0, *hours(0, 1, 2))
    bench.passes(look(1, like=0, cosine=0.2), *hours(3, 4))
    person, other = ids(bench)
    before = bases(bench, other)
    assert before == [("new", None), ("match", 1)]
    bench.merge(person, other)
    assert bases(bench, person)[3:] == [("merged", 0.2)] * 2
    assert bench.person(person).visits[-1].basis.by == bench.opened.session.actor.name
    bench.undo(person)
    assert bases(bench, other) == before

    split_off = bench.split(person, [visit.id for visit in bench.person(person).visits[1:]]).other
    assert bases(bench, split_off) == [("split", None)] * 2


def test_a_merge_of_format_3_shows_no_score_where_it_left_the_old_one(sqlite_bench):
    bench = sqlite_bench
    record = with_a_wrong_visit(bench)
    moved = [int(record.visits[-1].id, 16)]
    merge = {"kind": "merge", "person": record.person, "other": "p0", "by": "wei", "at": 1, "visits": 1, "moved": moved}
    bench.store.put_document(HISTORIES.name, record.person, [merge])
    assert (bases(bench, record.person)[-1], record.visits[-1].basis.reason) == (("merged", None), "match")


HELD_AND_THEN_SEEN_AGAIN = """
import datetime, pathlib, sys
from facestream import Site

first, *later = sorted(pathlib.Path(sys.argv[1]).glob("*/*"))[:2]
with Site(flag_visits=1, workers=1) as site:
    site.run(first)
    person = site.report().people[0].person
    site.mark(person, "confirmed", until=datetime.date.today() + datetime.timedelta(days=60), note="Case 17")
    site.run(later)
    print(person)
"""


def test_a_hold_of_the_release_takes_in_its_later_visits_and_does_not_guess_their_times(tmp_path, models, hall):
    if not (released := CACHE / "released").exists():
        pytest.skip("this needs the release, which 'make .cache/released' installs")
    site = {"PYTHONPATH": str(released), "FACESTREAM_DATA": str(tmp_path), "FACESTREAM_MODELS": str(models)}
    command = [sys.executable, "-c", HELD_AND_THEN_SEEN_AGAIN, hall]
    person = subprocess.check_output(command, env=os.environ | site, text=True).strip()
    with Bench(tmp_path, now=wall_clock(), models=models) as bench:
        assert [visit.in_hold for visit in bench.person(person).visits] == [True, True]
        expire(bench)
        assert [note.text for note in bench.person(person).notes] == ["Case 17"]
        made = bench.cases.save(person, tmp_path / "case.zip")
    sources = json.loads(zipfile.ZipFile(tmp_path / "case.zip").read("case.json"))["sources"]
    assert (made.frames, [source["time_from"].startswith("not known") for source in sources]) == (2, [True, True])


def test_an_old_visit_that_the_matcher_adds_later_is_not_covered_by_the_confirmation(sqlite_bench):
    bench = sqlite_bench
    bench.passes(0, *hours(0))
    (person,) = ids(bench)
    bench.passes(look(1, like=0, cosine=0.3), *hours(5))
    bench.wait(0.1)
    bench.mark(person, "confirmed", until="2025-12-01")
    bench.wait(0.1)
    # It is like both, and so joins them.
    bench.passes(0.75 * look(0) + 0.5 * look(1) + 0.43 * look(2), *hours(29))
    visits = bench.person(person).visits
    assert [(visit.basis.reason, visit.since_confirmed) for visit in visits] == [
        ("new", False),
        ("second look", True),
        ("match", True),
    ]
    bench.mark(person, "confirmed")
    assert not any(visit.since_confirmed for visit in bench.person(person).visits)
