"""Notes add up, need no mark, and stay with their person."""

from dataclasses import replace

import pytest
from correcting import hours, ids, with_a_wrong_visit
from remains import is_on_disk
from synthetic import NOON, at, face, look, seen, walk

from facestream import FacestreamError
from facestream.records import Recording
from facestream.session.session import Actor
from facestream.times import HOUR
from facestream.writer.requests import Withdraw


def texts(bench, person):
    return [note.text for note in bench.person(person).notes]


def test_two_officers_notes_add_up_whatever_the_other_does_meanwhile(open_bench, monkeypatch):
    with open_bench() as wei, open_bench() as li:
        for bench, name in ((wei, "wei"), (li, "li")):
            bench._opened = bench.opened.acting_as(Actor(name, "local"))
        wei.passes(0, *hours(0, 1))
        wei.passes(1, *hours(2))
        kept, stopped = ids(wei)
        request = wei.opened.client.request

        def overtaken(note):
            li.cases.note(stopped, "Searched", outcome="nothing-found")
            li.merge(kept, stopped)
            return request(note)

        monkeypatch.setattr(wei.opened.client, "request", overtaken)
        assert wei.cases.note(stopped, "Six phones", outcome="seized") == kept
        record = li.person(kept)
        assert [(note.by, note.text, note.outcome, f"{note.at:%F}") for note in record.notes] == [
            ("li", "Searched", "nothing-found", "2025-04-01"),
            ("wei", "Six phones", "seized", "2025-04-01"),
        ]
        # A note makes nobody's view of the mark stale.
        assert (record.mark, record.mark_history) == (None, [])
        assert "phones" not in str(wei.store.documents("audit"))

        li.undo(kept)
        assert (texts(li, kept), texts(li, stopped)) == ([], ["Searched", "Six phones"])


def test_a_mark_shows_the_newest_note_and_loses_none(sqlite_bench):
    bench = sqlite_bench
    person = with_a_wrong_visit(bench).person
    shown = []
    for step in (
        lambda: bench.mark(person, "staff", note="Cleaner"),
        lambda: bench.mark(person, "staff", note="Cleaner"),
        lambda: bench.mark(person, "confirmed"),
        lambda: bench.cases.note(person, "Search the bag"),
        lambda: bench.cases.note(person, outcome="warned"),
        lambda: bench.mark(person, "confirmed", note="Call the supervisor"),
    ):
        step()
        shown.append(bench.person(person).mark.note)
    assert shown == ["Cleaner", "Cleaner", "", "Search the bag", "Search the bag", "Call the supervisor"]
    bench.mark(person, None)
    assert texts(bench, person) == ["Cleaner", "Search the bag", "", "Call the supervisor"]


def test_a_second_look_does_not_take_a_person_from_under_their_note(sqlite_bench):
    bench = sqlite_bench
    bench.passes(0, *hours(0))
    slices = walk([look(1, like=0, cosine=0.3), *[look(1, like=0, cosine=0.7)] * 2], *hours(1))
    bench.feed(slices[0], close=False)
    bench.cases.note(stopped := ids(bench)[1], "Six phones")
    bench.feed(*slices[1:])
    bench.passes(0, *hours(2, 3))
    assert (texts(bench, stopped), texts(bench, ids(bench)[0])) == (["Six phones"], [])


def test_a_note_and_the_basis_of_a_merge_survive_a_recount(sqlite_bench):
    bench = sqlite_bench
    file = Recording("digest", "gate.mp4", "gate", at(NOON), 10 * HOUR)

    def count(recording):
        with bench.opened.client.writer() as writer:
            writer.begin(recording)
            for hour, who in enumerate((0, 0, 0, 1, 1, 2)):
                writer.add(seen(face(who, recording.start + hour * HOUR), source=recording.source))
            writer.end_input()

    count(file)
    kept, merged, stopped = ids(bench)
    bench.merge(kept, merged)
    bench.cases.note(stopped, "Six phones")
    moved = replace(file, start=file.start + 8 * HOUR)
    bench.opened.client.request(Withdraw(recordings=[moved]))
    count(moved)
    assert texts(bench, stopped) == ["Six phones"]
    assert [visit.basis.reason for visit in bench.person(kept).visits][-2:] == ["merged", "merged"]


@pytest.mark.parametrize("ending", ["erasure", "expiry"])
def test_notes_go_with_their_person_also_those_of_someone_merged_in(sqlite_bench, ending):
    bench = sqlite_bench
    bench.passes(0, *hours(0, 1))
    bench.passes(1, *hours(2))
    kept, merged = ids(bench)
    bench.cases.note(kept, "Passport E123")
    bench.cases.note(merged, "Passport G456")
    bench.merge(kept, merged)
    if ending == "erasure":
        bench.erase(kept)
    else:
        bench.wait(16)
        bench.sweep()
    assert not is_on_disk(bench, b"Passport")
    with pytest.raises(FacestreamError, match="no person"):
        bench.cases.note(kept, "Too late")


@pytest.mark.parametrize("is_expired", [False, True], ids=["split", "unheld"])
def test_they_leave_with_the_last_visit_of_whoever_was_merged_in(sqlite_bench, is_expired):
    bench = sqlite_bench
    bench.passes(0, *hours(0, 1, 2))
    bench.passes(1, *hours(3, 4))
    person, other = ids(bench)
    bench.cases.note(other, "Goods seized")
    bench.merge(person, other)
    bench.mark(person, "confirmed", until="2025-06-30")
    first, last = (visit.id for visit in bench.person(person).visits[3:])
    if is_expired:
        bench.wait(16)
        bench.sweep()
    take_off = bench.cases.unhold if is_expired else bench.split
    take_off(person, first)
    assert texts(bench, person) == ["Goods seized"]
    done = take_off(person, last)
    assert texts(bench, person) == []
    if not is_expired:
        assert texts(bench, done.other) == ["Goods seized"]
        bench.erase(done.other)
    assert not is_on_disk(bench, b"Goods seized")
