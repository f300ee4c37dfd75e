"""Merges and splits, and undoing them."""

import threading

import pytest
from correcting import ALIKE, hours, ids, with_a_wrong_visit
from synthetic import NOON, at, face, look, seen, walk

from facestream import FacestreamError
from facestream.times import HOUR, SECOND


def test_a_split_recounts_at_once_and_undoing_it_restores_every_link(bench):
    record, before = with_a_wrong_visit(bench), list(bench.export())
    assert record.flagged
    assert [visit.least_certain for visit in record.visits] == [False] * 4 + [True]

    parted = bench.split(record.person, record.visits[-1].id)
    assert [(row.person, row.visits, row.flagged) for row in bench.report().people] == [
        (record.person, 4, False),
        (parted.other, 1, False),
    ]
    assert [bench.crop(s) is not None for s in bench.export()] == [True] * 5

    bench.undo(parted.other)
    assert list(bench.export()) == before
    assert [done.undone for done in bench.person(record.person).corrections] == [True]


def test_a_merge_recounts_at_once_and_undoing_it_restores_every_link(bench):
    bench.passes(0, *hours(0, 2, 4))
    bench.passes(1, *hours(1, 3))
    (one, other), before = ids(bench), list(bench.export())
    bench.merge(one, other)
    assert [(row.person, row.visits, row.flagged) for row in bench.report().people] == [(one, 5, True)]
    with pytest.raises(FacestreamError, match=f"merged into {one}"):
        bench.person(other)
    bench.undo(one)
    assert list(bench.export()) == before


def test_the_matcher_never_reverses_a_split(bench):
    record = with_a_wrong_visit(bench)
    other = bench.split(record.person, record.visits[-1].id).other
    # A return would reclaim a single visit that scores this well.
    bench.passes(0, *hours(5, 6))
    bench.passes(ALIKE, *hours(7))
    assert [(row.person, row.visits) for row in bench.report().people] == [(record.person, 6), (other, 2)]


def test_the_one_visit_left_by_a_split_is_not_reclaimed_either(sqlite_bench):
    bench = sqlite_bench
    bench.passes(0, *hours(0))
    bench.passes(ALIKE, *hours(1))
    record = bench.person(*ids(bench))
    bench.split(record.person, record.visits[1].id)
    bench.passes(ALIKE, *hours(2, 3))
    assert bench.visits() == [3, 1]


def test_a_face_still_in_view_stays_split_even_after_a_restart(open_bench):
    slices = walk([ALIKE] * 3, *hours(1))
    with open_bench() as bench:
        bench.passes(0, *hours(0))
        bench.feed(slices[0], close=False)
        record = bench.person(*ids(bench))
        bench.feed(slices[1], close=False)
        bench.split(record.person, record.visits[1].id)
    with open_bench() as bench:
        bench.feed(slices[2])
        assert [(row.visits, row.sightings) for row in bench.report().people] == [(1, 1), (1, 3)]
        bench.passes(ALIKE, *hours(2))
        assert [row.sightings for row in bench.report().people] == [4, 1]


def test_a_face_still_in_view_stays_merged(bench):
    slices = walk([1] * 3, *hours(1))
    bench.passes(0, *hours(0))
    bench.feed(slices[0], close=False)
    bench.merge(*ids(bench))
    bench.feed(*slices[1:])
    assert [(row.visits, row.sightings) for row in bench.report().people] == [(2, 4)]


def test_a_visit_with_no_code_of_its_own_is_found_after_a_split(sqlite_bench):
    bench = sqlite_bench
    record = with_a_wrong_visit(bench)
    (wrong,) = bench.store.sightings([int(record.visits[-1].id, 16)])
    assert not wrong.indexed
    bench.split(record.person, record.visits[-1].id)
    bench.passes(ALIKE, *hours(9))
    assert bench.visits() == [4, 2]


def test_visits_made_after_a_wrong_merge_go_back_to_their_own_person(bench):
    bench.passes(0, *hours(0, 1))
    bench.passes(1, *hours(2))
    one, other = ids(bench)
    bench.merge(one, other)
    bench.wait(days=0.1)
    bench.passes(1, *hours(3, 4, 5))
    bench.passes(0, *hours(6))
    assert bench.visits() == [7]
    bench.undo(one)
    assert [(row.person, row.visits) for row in bench.report().people] == [(other, 4), (one, 3)]


def test_corrections_are_undone_in_order(sqlite_bench):
    bench = sqlite_bench
    record = with_a_wrong_visit(bench)
    bench.passes(2, *hours(8))
    before, third = list(bench.export()), ids(bench)[1]
    parted = bench.split(record.person, record.visits[-1].id)
    bench.merge(parted.other, third)
    with pytest.raises(FacestreamError, match="undo that first"):
        bench.undo(record.person)
    bench.undo(parted.other)
    bench.undo(record.person)
    assert list(bench.export()) == before
    with pytest.raises(FacestreamError, match="no merge or split to undo"):
        bench.undo(record.person)


def test_undoing_brings_back_nobody_who_was_erased(sqlite_bench):
    bench = sqlite_bench
    record = with_a_wrong_visit(bench)
    bench.erase(bench.split(record.person, record.visits[-1].id).other)
    with pytest.raises(FacestreamError, match="was erased, or has expired"):
        bench.undo(record.person)
    assert bench.visits() == [4]


def test_what_cannot_be_right_is_refused_and_changes_nothing(sqlite_bench):
    bench = sqlite_bench
    bench.feed(seen(face(0, NOON), face(1, NOON, lane=1)))
    (one, other), before = map(bench.person, ids(bench)), list(bench.export())
    for correct, cause in (
        (lambda: bench.merge(one.person, other.person), "in one frame together"),
        (lambda: bench.merge(one.person, one.person.upper()), "two different people"),
        (lambda: bench.merge(one.person, "p0"), "no person 'p0'"),
        (lambda: bench.split(one.person, one.visits[0].id), "at least one visit must stay"),
        (lambda: bench.split(one.person, other.visits[0].id), "has no retained sighting"),
        (lambda: bench.split(one.person, "3"), "not the id of a visit"),
        (lambda: bench.split(one.person, []), "at least one visit"),
    ):
        with pytest.raises(FacestreamError, match=cause):
            correct()
    assert list(bench.export()) == before


def test_corrections_while_another_writer_counts_lose_no_sighting(open_bench):
    with open_bench() as counting, open_bench() as officer:
        record, stop, fed = with_a_wrong_visit(counting), threading.Event(), []

        def count():
            with counting.opened.client.writer() as writer:
                while not stop.is_set():
                    fed.append(at(NOON) + 5 * HOUR + len(fed) * 20 * SECOND)
                    writer.add(seen(face(2 + len(fed) % 50 if len(fed) % 3 else 0, fed[-1])))
                    writer.run_housekeeping()
                writer.end_input()

        (thread := threading.Thread(target=count)).start()
        try:
            for _ in range(2):
                parted = officer.split(record.person, record.visits[-1].id)
                officer.merge(record.person, parted.other)
            parted = officer.split(record.person, record.visits[-1].id)
        finally:
            stop.set()
            thread.join()
        assert len(fed) > 3
        assert len(list(officer.export())) == 5 + len(fed)
        assert len(officer.person(parted.other).visits) == 1
        assert len(officer.person(record.person).visits) == 4 + len(fed) // 3


def test_what_was_noted_of_a_correction_goes_with_its_people(sqlite_bench):
    bench = sqlite_bench
    for who in range(3):
        bench.passes(who, *hours(who))
    one, other, third = ids(bench)
    bench.merge(other, third)
    bench.merge(one, other)
    bench.wait(days=16)
    bench.sweep()
    assert (bench.visits(), bench.store.documents("history")) == ([], {})


@pytest.mark.parametrize("close", [True, False])
def test_undoing_a_merge_leaves_whole_a_visit_that_was_under_way(sqlite_bench, close):
    bench, slices = sqlite_bench, walk([0, *[look(0, like=1, cosine=0.8)] * 2], *hours(1))
    bench.passes(1, *hours(0))
    bench.feed(slices[0], close=False)
    earlier, in_view = ids(bench)
    bench.merge(in_view, earlier)
    bench.now += SECOND
    bench.feed(*slices[1:], close=close)
    bench.undo(in_view)
    assert [(row.person, row.sightings) for row in bench.report().people] == [(earlier, 1), (in_view, 3)]
