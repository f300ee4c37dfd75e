"""The audit log answers "who looked at this person?", and has a retention of its own."""

import pytest
from correcting import hours, ids, with_a_wrong_visit
from remains import is_on_disk
from synthetic import NOON, look, walk

from facestream import FacestreamError
from facestream.session.audit import AUDIT_LOG, SavedEntry, audit, audit_list, key_prefix
from facestream.session.audit_reading import read_audit
from facestream.times import HOUR, MINUTE


def trail(bench, person):
    """The oldest first, without the reports by which these tests learn ids."""
    entries = read_audit(bench.opened.session, 100, person=person).entries
    return [entry.detail or entry.action for entry in reversed(entries) if entry.action != "report"]


def note(bench, detail, *people, action="look"):
    bench.now += HOUR
    audit(bench.opened.session, action, *people, details=[detail])


def test_a_long_list_and_an_export_that_showed_them(bench, monkeypatch):
    monkeypatch.setattr("facestream.session.audit.MOST_NAMED", 3000)
    list(bench.export())
    bench.now += HOUR
    bench.passes(0, NOON)
    (person,) = ids(bench)
    others = [f"p{n:012}" for n in range(2000)]
    for detail, people in (("without", others), ("last", [*others, person]), ("too long", others * 2)):
        audit_list(bench.opened.session, "list", people, detail)
    list(bench.export())
    shown = ["last; and 1,001 more people", "too long; and 3,000 more people", "every sighting"]
    assert trail(bench, person) == shown

    bench.erase(person)
    bench.now += HOUR
    list(bench.export())
    assert trail(bench, person)[-4:] == [*shown, "sightings: 1"]


def test_the_live_page_that_was_watched_as_they_passed(sqlite_bench):
    bench = sqlite_bench
    note(bench, "too early", action="watch")
    note(bench, "in time", action="watch")
    bench.now += 5 * MINUTE
    bench.passes(0, NOON)
    note(bench, "too late", action="watch")
    assert trail(bench, ids(bench)[0]) == ["in time"]


def test_what_was_done_under_an_id_since_merged_into_theirs_even_after_erasure(bench):
    for who in range(4):
        bench.passes(who, *hours(who))
    person, second, third, mistaken = ids(bench)
    for id_, detail in ((third, "third"), (second, "second"), (mistaken, "mistaken")):
        note(bench, detail, id_)
    bench.merge(second, third)
    bench.merge(person, second)
    bench.merge(person, mistaken)
    bench.undo(person)
    expected = ["third", "second", *["merge"] * 4]
    assert trail(bench, person) == expected
    bench.erase(person)
    assert trail(bench, person) == [*expected, "sightings: 3"]


def test_a_look_at_someone_whom_the_matcher_has_since_taken_over(sqlite_bench):
    bench = sqlite_bench
    bench.passes(look(0, like=1, cosine=0.35), *hours(0))
    bench.passes(1, *hours(1))
    first, second = ids(bench)
    note(bench, "first", first)
    note(bench, "second", second)
    bench.passes(look(0, like=1, cosine=0.8), *hours(2))
    (person,) = ids(bench)
    assert trail(bench, person) == ["first", "second"]
    with pytest.raises(FacestreamError, match=f"merged into {person}"):
        bench.person(first if person == second else second)


def test_whoever_is_split_off_was_seen_under_the_other_id(sqlite_bench):
    record = with_a_wrong_visit(sqlite_bench)
    other = sqlite_bench.split(record.person, record.visits[-1].id).other
    note(sqlite_bench, "afterwards", record.person)
    assert trail(sqlite_bench, other) == ["look", record.visits[-1].id]


def test_entries_that_lie_far_back_are_found(bench):
    note(bench, "long ago", "p0")
    entry = SavedEntry(account="busy", via="local", action="look", people=["p1"], detail="", failure=None)
    AUDIT_LOG.put_many(bench.store, {f"{key_prefix(bench.now + n)}-0": entry for n in range(1, 10_500)})
    session = bench.opened.session
    for page in (read_audit(session, 50, person=" P0 "), read_audit(session, 50, account=session.actor.name)):
        assert ([found.detail for found in page.entries], page.older) == (["long ago"], None)
    first = read_audit(session, 300, person="p1")
    assert read_audit(session, 300, first.older, person="p1").entries[0].time < first.entries[-1].time


def test_the_log_is_kept_for_ten_years_or_as_long_as_the_site_says(bench):
    note(bench, "the oldest", "p0")
    bench.wait(3000)
    note(bench, "the next", "p0")
    bench.wait(650)
    bench.sweep()
    assert trail(bench, "p0") == ["the oldest", "the next"]
    bench.wait(10)
    bench.sweep()
    assert (trail(bench, "p0"), is_on_disk(bench, b"the oldest")) == (["the next"], False)

    preview = bench.set_audit_retention(30, dry_run=True)
    assert (preview.former_days, preview.entries, trail(bench, "p0")) == (3660, 1, ["the next"])
    bench.set_audit_retention(30)
    bench.sweep()
    assert not is_on_disk(bench, b"the next")
    assert is_on_disk(bench, b"of the audit log, from 3660 to 30 days; entries that expire: 1")


def test_a_moment_of_a_wrong_clock_deletes_no_entry(sqlite_bench):
    note(sqlite_bench, "kept", "p0")
    sqlite_bench.wait(5000)
    sqlite_bench.report()
    sqlite_bench.wait(-5000)
    assert trail(sqlite_bench, "p0") == ["kept"]


def test_what_is_logged_while_the_clock_is_behind_is_kept(sqlite_bench):
    sqlite_bench.wait(-9000)
    note(sqlite_bench, "kept", "p0")
    sqlite_bench.wait(9000)
    sqlite_bench.sweep()
    assert trail(sqlite_bench, "p0") == ["kept"]


def test_a_look_at_a_newcomer_whom_a_second_look_gives_to_another_even_after_erasure(bench):
    bench.passes(0, *hours(0))
    first, *rest = walk([look(1, like=0, cosine=0.3), *[look(1, like=0, cosine=0.7)] * 2], *hours(1))
    bench.feed(first, close=False)
    person, newcomer = ids(bench)
    note(bench, "in view", newcomer)
    bench.feed(*rest)
    assert trail(bench, person) == ["in view"]
    # The id follows the face that was shown under it.
    other = bench.split(person, bench.person(person).visits[1].id).other
    with pytest.raises(FacestreamError, match=f"merged into {other}"):
        bench.person(newcomer)
    bench.erase(other)
    assert "in view" in trail(bench, other)
