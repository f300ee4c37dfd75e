"""Confirming, dismissing and exempting, and the evidence that a confirmed flag holds."""

import pytest
from correcting import ALIKE, hours, ids, with_a_wrong_visit
from remains import is_on_disk
from synthetic import NOON, at, look, walk

from facestream import FacestreamError


def flags(bench):
    return [(row.visits, row.flagged, row.mark) for row in bench.report().people]


@pytest.mark.parametrize("kind", ["staff", "poster"])
def test_the_exempt_are_matched_and_never_flagged(sqlite_bench, kind):
    bench = sqlite_bench
    bench.passes(0, NOON)
    bench.mark(*ids(bench), kind)
    bench.passes(0, *hours(1, 2, 3, 4, 5))
    assert flags(bench) == [(6, False, kind)]
    bench.mark(*ids(bench), None)
    assert flags(bench) == [(6, True, None)]


def test_a_dismissal_lasts_to_the_end_of_its_day(bench):
    person = with_a_wrong_visit(bench).person
    bench.mark(person, "dismissed", until="2025-04-03", note="Commutes.")
    bench.now = at("2025-04-03T23:59:59")
    assert (flags(bench), bench.person(person).mark.note) == ([(5, False, "dismissed")], "Commutes.")
    bench.now = at("2025-04-04T00:00:00")
    assert flags(bench) == [(5, True, None)]
    bench.sweep()
    record = bench.person(person)
    assert (record.mark, bench.store.documents("note"), record.mark_history[0].values["note"]) == (
        None,
        {},
        "Commutes.",
    )
    bench.wait(15)
    bench.sweep()
    assert b"Commutes." not in bench.bytes_on_disk()


def test_a_marked_person_keeps_their_id(sqlite_bench):
    bench = sqlite_bench
    bench.passes(0, *hours(0))
    slices = walk([look(1, like=0, cosine=0.3), *[look(1, like=0, cosine=0.7)] * 2], *hours(1))
    bench.feed(slices[0], close=False)
    bench.mark(ids(bench)[1], "staff")
    bench.feed(*slices[1:])
    bench.passes(0, *hours(2, 3))
    assert flags(bench) == [(3, False, None), (1, False, "staff")]
    one, marked = ids(bench)
    assert bench.merge(one, marked).person == marked


def test_a_hold_keeps_the_evidence_to_its_date_and_matches_nobody(bench):
    person = with_a_wrong_visit(bench).person
    sightings = list(bench.export())
    crops = [bench.crop(sighting) for sighting in sightings]
    bench.mark(person, "confirmed", until="2025-06-30", note="Case 17")
    assert flags(bench) == [(5, True, "confirmed")]

    bench.wait(days=60)
    held = bench.person(person)
    assert [(visit.held, visit.in_window) for visit in held.visits] == [(True, False)] * 5
    assert [bench.crop(visit.best) for visit in held.visits] == crops
    assert (held.mark.note, bench.visits(), list(bench.export())) == ("Case 17", [], [])
    bench.passes(0, "2025-05-31T00:00:00")
    assert ids(bench) != [person]

    bench.mark(person, "confirmed", until="2025-07-31", note="Case 17")
    bench.now = at("2025-07-31T23:00:00")
    assert len(bench.person(person).visits) == 5
    bench.now = at("2025-08-01T00:00:00")
    assert bench.crop(sightings[-1]) is None
    with pytest.raises(FacestreamError, match="no person"):
        bench.person(person)
    bench.sweep()
    assert not any(is_on_disk(bench, crop) for crop in crops)


@pytest.mark.parametrize("days", [0, 20])
def test_only_clearing_the_mark_ends_a_hold_early(bench, days):
    record = with_a_wrong_visit(bench)
    person, crop = record.person, bench.crop(record.visits[0].best)
    bench.mark(person, "confirmed", until="2025-06-30", note="Case 17")
    bench.wait(days)
    bench.sweep()
    bench.mark(person, "confirmed", note="Case 18")
    assert f"{bench.person(person).mark.until:%F}" == "2025-06-30"
    for other in ({"kind": "dismissed", "until": "2025-05-30"}, {"kind": "staff"}):
        with pytest.raises(FacestreamError, match="evidence is held"):
            bench.mark(person, **other)
    bench.mark(person, "confirmed", until="2025-07-31")

    bench.wait(20)
    bench.sweep()
    held = bench.person(person)
    assert (len(held.visits), held.mark.note, bench.crop(held.visits[0].best)) == (5, "Case 18", crop)
    bench.mark(person, None, release=True)
    assert not is_on_disk(bench, crop)


def test_a_note_stays_with_its_kind_of_mark_until_it_is_emptied(sqlite_bench):
    bench = sqlite_bench
    person = with_a_wrong_visit(bench).person
    notes = []
    for kind, note in (("staff", "Cleaner"), ("staff", None), ("poster", None), ("poster", "Perfume"), ("poster", "")):
        bench.mark(person, kind, note=note)
        notes.append(bench.person(person).mark.note)
    assert notes == ["Cleaner", "Cleaner", "", "Perfume", ""]


def test_a_confirmed_flag_with_no_date_expires_as_usual(sqlite_bench):
    bench = sqlite_bench
    bench.mark(with_a_wrong_visit(bench).person, "confirmed", note="Case 17")
    bench.wait(days=15)
    assert bench.visits() == []
    bench.sweep()
    assert b"Case 17" not in bench.bytes_on_disk()


def test_a_visit_that_is_split_off_leaves_the_hold(sqlite_bench):
    bench = sqlite_bench
    record = with_a_wrong_visit(bench)
    innocent = bench.crop(record.visits[-1].best)
    bench.mark(record.person, "confirmed", until="2025-06-30")
    bench.split(record.person, record.visits[-1].id)
    bench.wait(days=16)
    assert len(bench.person(record.person).visits) == 4
    bench.sweep()
    assert not is_on_disk(bench, innocent)


def test_undoing_a_split_holds_the_visit_again(sqlite_bench):
    bench = sqlite_bench
    record = with_a_wrong_visit(bench)
    bench.mark(record.person, "confirmed", until="2025-06-30")
    bench.split(record.person, record.visits[-1].id)
    bench.undo(record.person)
    bench.wait(days=16)
    assert len(bench.person(record.person).visits) == 5


@pytest.mark.parametrize("days", [0, 20])
def test_erasure_takes_the_note_and_the_held_evidence(bench, days):
    record = with_a_wrong_visit(bench)
    crop = bench.crop(record.visits[0].best)
    bench.mark(record.person, "confirmed", until="2025-06-30", note="Passport E1234567")
    bench.wait(days)
    assert bench.erase(record.person) == 5
    assert not is_on_disk(bench, crop)
    assert b"E1234567" not in bench.bytes_on_disk()


def test_a_mark_that_cannot_be_right_is_refused(sqlite_bench):
    bench = sqlite_bench
    bench.passes(0, *hours(0, 1))
    bench.passes(-ALIKE, *hours(2))
    one, other = ids(bench)
    for choices, cause in (
        ({"kind": "dismissed"}, "until a date"),
        ({"kind": "dismissed", "until": "2025-03-31"}, "within the next 366 days"),
        ({"kind": "dismissed", "until": "2205-04-01"}, "within the next 366 days"),
        ({"kind": "staff", "until": "2025-04-02"}, "only a confirmed or dismissed"),
        ({"kind": "staff", "note": "x" * 2001}, "at most 2,000"),
        ({"kind": "courier"}, "one of confirmed"),
    ):
        with pytest.raises(FacestreamError, match=cause):
            bench.mark(one, **choices)
    assert [row.mark for row in bench.report().people] == [None, None]
    bench.mark(one, "staff")
    bench.mark(other, "poster")
    with pytest.raises(FacestreamError, match="both marked"):
        bench.merge(one, other)


def test_a_visit_that_a_second_look_takes_away_leaves_the_hold(sqlite_bench):
    bench, slices = sqlite_bench, walk([look(1, like=0, cosine=0.45), 1, 1, 1], *hours(4))
    bench.passes(0, *hours(0, 1, 2, 3))
    bench.feed(slices[0], close=False)
    bench.mark(person := ids(bench)[0], "confirmed", until="2025-06-30")
    bench.feed(*slices[1:])
    assert len(bench.person(person).visits) == 4
    bench.erase(ids(bench)[1])
    assert not is_on_disk(bench, slices[0].faces[0].crop)


def test_undoing_a_merge_takes_the_others_expired_visits_out_of_the_hold(sqlite_bench):
    bench = sqlite_bench
    bench.passes(1, *hours(0))
    bench.wait(days=10)
    bench.passes(0, *hours(1, 2, 3))
    bench.passes(1, *hours(4))
    one, other = ids(bench)
    bench.merge(one, other)
    bench.mark(one, "confirmed", until="2025-06-30")
    bench.wait(days=6)
    bench.undo(one)
    assert len(bench.person(one).visits) == 3
