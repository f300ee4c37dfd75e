"""An action applies only to the person as the officer saw them."""

import pytest
from correcting import hours, ids
from synthetic import NOON, walk

from facestream import FacestreamError
from facestream.errors import UsageError
from facestream.times import DAY, MINUTE


@pytest.fixture
def two(officers):
    """Two officers, and the ids of somebody with five visits and of somebody with three."""
    wei, li = officers
    wei.passes(0, *hours(0, 1, 2, 3, 4))
    wei.passes(1, *hours(5, 6, 7))
    return wei, li, *ids(wei)


def first_visit(bench, person):
    return bench.person(person).visits[0].id


CHANGES = {
    "merge": lambda li, person, other: li.merge(person, other),
    "split": lambda li, person, other: li.split(person, li.person(person).visits[-1].id),
    "note": lambda li, person, other: li.cases.note(person, "Has a twin"),
    "hold": lambda li, person, other: li.mark(person, "confirmed", until="2025-06-30"),
    "visit": lambda li, person, other: li.passes(0, *hours(9)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_no_action_goes_ahead_on_somebody_who_has_changed(two, change):
    wei, li, person, other = two
    wei.passes(2, *hours(8))
    third = wei.person(ids(wei)[2])
    seen = wei.person(person)
    CHANGES[change](li, person, other)
    changed = li.person(person)
    for action in (
        lambda: wei.erase(person, version=seen.version),
        lambda: wei.mark(person, "confirmed", version=seen.version),
        lambda: wei.mark(person, None, version=seen.version, release=True),
        lambda: wei.split(person, seen.visits[0].id, version=seen.version),
        lambda: wei.merge(person, third.person, version=seen.version),
        lambda: wei.merge(third.person, person, version=third.version, other_version=seen.version),
    ):
        with pytest.raises(FacestreamError, match="changed since you looked") as refusal:
            action()
        assert refusal.value.code == "stale"
    assert li.person(person) == changed
    assert wei.erase(person, version=changed.version) == len(changed.visits)


def test_a_visit_that_only_goes_on_is_the_same_visit(bench):
    first, *rest = walk([0, 0, 0], NOON)
    bench.feed(first, close=False)
    seen = bench.person(ids(bench)[0])
    bench.feed(*rest)
    assert bench.erase(seen.person, version=seen.version) == 3


def test_what_is_hidden_from_the_officer_makes_no_view_stale(open_bench):
    with open_bench() as bench:
        bench.passes(0, *hours(0))
        bench.wait(3)
        bench.passes(0, *hours(1))
        now = bench.now
    with open_bench(now=now + MINUTE, retention_days=2, window_days=2) as brief:
        seen = brief.person(ids(brief)[0])
        assert len(seen.visits) == 1
        brief.mark(seen.person, "confirmed", until="2025-06-30", version=seen.version)
    with open_bench(now=now + 60 * DAY) as later:
        held = later.person(seen.person)
        later.mark(seen.person, "confirmed", until="2025-07-31", version=held.version)
        assert f"{later.person(seen.person).held_until:%F}" == "2025-07-31"


@pytest.mark.parametrize("version", [0, "", "x", "0-12"])
def test_a_version_that_is_none_is_refused(sqlite_bench, version):
    sqlite_bench.passes(0, NOON)
    with pytest.raises(UsageError, match="is not the version of a person"):
        sqlite_bench.erase(ids(sqlite_bench)[0], version=version)


def test_changing_a_hold_leaves_who_confirmed_and_vouches_for_no_later_visit(two):
    wei, li, person, _ = two
    wei.mark(person, "confirmed", note="Case 17")
    confirmed = wei.person(person).mark
    for bench in (wei, li):
        bench.wait(1)
    wei.passes(0, *hours(9))
    for until in ("2025-06-30", "2025-07-31"):
        li.mark(person, "confirmed", until=until, note=f"To {until}")
        record = li.person(person)
        assert (record.mark.by, record.mark.at, f"{record.held_until:%F}") == ("wei", confirmed.at, until)
        assert [visit.since_confirmed for visit in record.visits] == [False] * 5 + [True]
    assert [change.by for change in record.mark_history] == [note.by for note in record.notes] == ["wei", "li", "li"]

    li.mark(person, "confirmed")
    wei.mark(person, "confirmed", note="Nothing new")
    record = li.person(person)
    assert (record.mark.by, f"{record.held_until:%F}") == ("li", "2025-07-31")
    assert not any(visit.since_confirmed for visit in record.visits)


@pytest.mark.parametrize("later", [{"kind": "dismissed", "until": "2025-05-01"}, {"kind": "staff"}, {"kind": None}])
def test_another_mark_deletes_no_note(two, later):
    wei, li, person, _ = two
    wei.mark(person, "confirmed", note="Case 17")
    li.mark(person, **later)
    assert [(note.by, note.text) for note in li.person(person).notes] == [("wei", "Case 17")]


@pytest.mark.parametrize("whose", [0, -1], ids=["their own visit", "a merged visit"])
def test_erasing_somebody_who_was_split_off_blocks_no_earlier_undo(two, whose):
    wei, _, person, other = two
    wei.merge(person, other)
    visit = wei.person(person).visits[whose].id
    wei.erase(wei.split(person, visit).other)
    assert str(int(visit, 16)) not in str(wei.store.documents("history"))
    assert wei.undo(person).other == other
    assert [len(wei.person(id_).visits) for id_ in (person, other)] == ([4, 3] if whose == 0 else [5, 2])
    with pytest.raises(FacestreamError, match="was erased, or has expired"):
        wei.undo(person)


def test_an_undo_is_of_the_correction_that_was_named(two):
    wei, li, person, other = two
    wei.merge(person, other)
    li.split(person, first_visit(li, person))
    with pytest.raises(FacestreamError, match="is not the one with"):
        wei.undo(person, other=other)


def test_a_comparison_gives_the_score_and_the_flag_that_a_merge_would_remove(served, sqlite_bench):
    sqlite_bench.passes(0, *hours(0, 1, 2, 3, 4))
    sqlite_bench.passes(1, *hours(5))
    flagged, staff = ids(sqlite_bench)
    sqlite_bench.mark(staff, "staff")
    officer = served.api("officer")
    for person, other in ((flagged, staff), (staff, flagged)):
        compared = officer.get(f"/api/people/{person}/comparison", params={"other": other}).json()
        assert compared["other"]["person"] == other
        assert compared["score"] == pytest.approx(0, abs=0.01)
        assert (compared["gain"]["would_lose"], compared["gain"]["would_flag"]) == (["frequent"], [])
    assert officer.get(f"/api/people/{staff}/comparison", params={"other": staff}).json()["code"] == "same_person"


def test_a_stranger_who_was_merged_in_meanwhile_is_not_put_on_a_list(served, sqlite_bench):
    sqlite_bench.passes(0, *hours(0, 1))
    sqlite_bench.passes(1, *hours(5))
    person, other = ids(sqlite_bench)
    seen = sqlite_bench.person(person)
    sqlite_bench.merge(person, other)
    officer = served.api("officer")
    path = f"/api/watchlists/{officer.post('/api/watchlists', json={'name': 'couriers'}).json()['id']}/entries"
    assert (
        officer.post(path, data={"name": "Zhao", "person": person, "version": seen.version}).json()["code"] == "stale"
    )
    assert sqlite_bench.watchlists.entries("couriers") == []
