"""A commit can fail at any step, and batches can end anywhere, without changing the result."""

from contextlib import nullcontext
from itertools import count

import pytest
from crashing import Crash, outcome, traffic
from synthetic import NOON, Bench, face, seen

from facestream.store.contract import StaleWriterError
from facestream.store.journal import Commit


def feed_in_batches(bench, size):
    slices = traffic()
    for first in range(0, len(slices), size):
        bench.feed(*slices[first : first + size], close=False)
    bench.feed()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    with Bench(tmp_path_factory.mktemp("unbroken")) as bench:
        bench.feed(*traffic())
        assert {row[4] for row in outcome(bench)} == {"new", "match", "continued", "second look"}
        return outcome(bench)


@pytest.mark.parametrize("size", [3, 25])
def test_the_batch_size_changes_nothing(bench, unbroken, size):
    feed_in_batches(bench, size)
    assert outcome(bench) == unbroken


def test_a_new_writer_for_every_slice_changes_nothing(tmp_path, unbroken):
    for observation in traffic():
        with Bench(tmp_path) as bench:
            bench.feed(observation, close=False)
    with Bench(tmp_path) as bench:
        assert outcome(bench) == unbroken


def crash_after(monkeypatch, store, step, call):
    original, calls = getattr(store, step), count(1)

    def crashing(*arguments):
        original(*arguments)
        if next(calls) == call:
            raise Crash

    monkeypatch.setattr(store, step, crashing)


@pytest.mark.parametrize("step", ["put_evidence", "append", "apply"])
@pytest.mark.parametrize("commit", [1, 6])
def test_a_crash_after_any_step_of_a_commit_changes_nothing(open_bench, monkeypatch, unbroken, step, commit):
    with open_bench() as bench, pytest.raises(Crash):
        crash_after(monkeypatch, bench.store, step, commit)
        feed_in_batches(bench, 15)
    with open_bench() as bench:
        feed_in_batches(bench, 15)
        assert outcome(bench) == unbroken


def test_evidence_that_no_entry_names_is_never_read_and_is_deleted(bench, monkeypatch):
    lost = face(0, NOON)
    crash_after(monkeypatch, bench.store, "_write_files" if bench.settings.cluster else "put_evidence", 1)
    with pytest.raises(Crash):
        bench.feed(seen(lost))
    assert list(bench.store.all_sightings()) == []
    assert lost.crop in bench.bytes_on_disk()
    assert bench.visits() == []
    assert lost.crop not in bench.bytes_on_disk()
    assert lost.feature.tobytes() not in bench.bytes_on_disk()


def test_a_restart_finishes_an_entry_without_deciding_again(bench, monkeypatch):
    crash_after(monkeypatch, bench.store, "append", 1)
    with pytest.raises(Crash):
        bench.passes(0, NOON)
    assert bench.visits() == [1]


def test_applying_an_entry_twice_changes_nothing(bench):
    bench.feed(*traffic())
    before = outcome(bench)
    bench.store.apply(bench.store.last_commit())
    assert outcome(bench) == before


def test_a_stale_writer_cannot_commit(bench):
    bench.passes(0, NOON)
    bench.passes(1, "2025-03-04T12:00:00")
    for number in (1, 2):
        with pytest.raises(StaleWriterError):
            bench.store.append(Commit(number=number))


def test_a_writer_notices_that_another_wrote_in_between(open_bench):
    with open_bench() as one, open_bench() as other:
        one.passes(0, "2025-03-01T12:00:00")
        other.passes(1, "2025-03-02T12:00:00")
        one.passes(1, "2025-03-03T12:00:00")
        assert other.visits() == [2, 1]


def test_a_writer_that_was_taken_for_dead_cannot_commit_over_its_successor(open_bench, monkeypatch):
    with open_bench() as sleeper, open_bench() as successor:
        append = sleeper.store.append

        def after_a_long_sleep(entry):
            monkeypatch.setattr(successor.store, "writer_role", lambda: nullcontext(True))
            successor.passes(1, NOON)
            append(entry)

        monkeypatch.setattr(sleeper.store, "append", after_a_long_sleep)
        with pytest.raises(StaleWriterError):
            sleeper.passes(0, "2025-03-04T12:00:00")
        assert [(s.start.day, bool(successor.crop(s))) for s in successor.export()] == [(3, True)]


def test_each_role_has_one_holder(open_bench):
    with open_bench() as one, open_bench() as other:
        with one.store.writer_role() as first, other.store.writer_role() as second, other.store.counter_role() as third:
            assert (first, second, third) == (True, False, True)
        with other.store.writer_role() as afterwards:
            assert afterwards
