"""A request that fails is answered with its error, and the count goes on."""

import sys

import pytest
from correcting import hours, ids, with_a_wrong_visit
from remains import is_on_disk
from synthetic import NOON, Bench, at, face, seen

from facestream import FacestreamError
from facestream.times import HOUR
from facestream.writer.requests import Request


def test_a_user_whose_name_is_not_utf8_can_merge(tmp_path, monkeypatch):
    monkeypatch.setenv("LOGNAME", "jos\udce9")
    with Bench(tmp_path) as bench:
        bench.passes(0, NOON)
        bench.passes(1, *hours(1))
        merged = bench.merge(*ids(bench))
        assert bench.person(merged.person).corrections[0].by == "jos\\xe9"


@pytest.mark.parametrize(
    ("action", "subject"), [("teleport", {}), ("merge", {"colour": "red"}), ("refit", {"fit": {"space": "secret"}})]
)
def test_a_request_that_makes_no_sense_is_answered(bench, action, subject):
    class Nonsense(Request, extra="allow"):
        pass

    Nonsense.action = action
    bench.passes(0, NOON)
    with pytest.raises(FacestreamError, match="that failed, and nothing was changed") as failure:
        bench.opened.client.request(Nonsense(**subject))
    bench.passes(0, *hours(1))
    assert (bench.visits(), "secret" in str(failure.value)) == ([2], False)


def test_a_request_that_fails_half_way_changes_nothing(bench, monkeypatch):
    person = with_a_wrong_visit(bench).person
    bench.passes(5, *hours(6))
    # Each is used last, when the batch already holds the other changes.
    monkeypatch.setattr("facestream.people.history.record", None)
    monkeypatch.setattr("facestream.people.marking.Revision", None)
    with pytest.raises(FacestreamError, match="nothing was changed"):
        bench.merge(*ids(bench))
    with pytest.raises(FacestreamError, match="nothing was changed"):
        bench.mark(person, "staff", note="Cleaner")
    bench.passes(5, *hours(7))
    assert (bench.visits(), bench.person(person).mark, is_on_disk(bench, b"Cleaner")) == ([5, 2], None, False)


def test_a_running_count_outlives_a_request_that_another_left(bench):
    with bench.opened.client.writer() as writer:
        writer.add(seen(face(0, NOON)))
        bench.store.put_document("request", "1", {"action": "teleport", "subject": None})
        writer.run_housekeeping()
        writer.add(seen(face(0, *hours(1))))
        writer.end_input()
    assert (bench.visits(), bench.store.documents("request")) == ([2], {})


def test_a_long_chain_of_merges_can_be_erased(sqlite_bench):
    bench = sqlite_bench
    bench.feed(*(seen(face(who, at(NOON) + who * HOUR)) for who in range(100)))
    person, *others = ids(bench)
    for other in others:
        person = bench.merge(other, person).person
    # With Python's usual limit, it takes some 500 merges to run out of stack.
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(200)
    try:
        assert bench.erase(person) == 100
    finally:
        sys.setrecursionlimit(usual)
    assert bench.store.documents("history") == {}


def test_a_file_of_crops_that_cannot_be_opened_stops_neither_requests_nor_the_count(sqlite_bench, monkeypatch):
    monkeypatch.setattr("facestream.people.corrections._PURGING_SECONDS", 0)
    bench = sqlite_bench
    bench.passes(7, *hours(-1))
    bench.passes(0, *hours(0, 1, 2, 3, 4))
    courier, erased = ids(bench)
    (path,) = bench.settings.data.glob("*/crops/*")
    # Permissions would not stop root.
    aside = path.rename(path.parent.parent / "aside")
    path.mkdir()
    bench.wait(1)
    with pytest.raises(FacestreamError, match=r"\.crops cannot be read"):
        bench.mark(courier, "confirmed", until="2025-06-30")
    with pytest.raises(FacestreamError, match="yet to wipe"):
        bench.erase(erased)
    bench.passes(0, *hours(5))
    assert (bench.visits(), "cannot be written" in str(bench.store.faults())) == ([6], True)

    path.rmdir()
    aside.rename(path)
    assert all(bench.crop(sighting) for sighting in bench.export())
    assert (is_on_disk(bench, face(7, 0).crop), bench.store.faults()) == (False, [])
