"""The life of a gate's records: importing, following corrections, holds, expiry and erasure."""

import json
from dataclasses import replace

import pytest
from gate_records import AHEAD, CAMERAS, STAY, Traveller, film, line, person_at, queue, record_of
from remains import stored_kinds
from synthetic import NOON, Bench, at, face, look, seen

from facestream.errors import NotFoundError, RefusedError, UsageError
from facestream.gates import importing
from facestream.gates.lookup import documents_of, people_with_document, records_of
from facestream.gates.reading import page_of_checks
from facestream.records import Recording
from facestream.times import DAY, HOUR, MINUTE, SECOND
from facestream.writer.requests import Withdraw

FILE = Recording("digest", "gate.mp4", "gate", at(NOON), HOUR)


def outcomes(result):
    [tally] = result.gates
    return tally.outcomes


def tied(bench):
    """Each tied document's person, as the next command finds them."""
    return {record.document: record.person for record in bench.gates.records("7") if record.person}


def truth(bench, travellers):
    return {own.document: person_at(bench, own) for own in travellers}


def is_stored(bench, traveller):
    on_disk = bench.bytes_on_disk()
    return traveller.document.encode() in on_disk or f"Traveller {traveller.who} ".encode() in on_disk


def count(bench, recording, travellers):
    with bench.opened.client.writer() as writer:
        writer.begin(recording)
        for own in travellers:
            writer.add(seen(face(own.who, own.arrives, STAY), source=recording.source))
        writer.finish(recording)
        writer.end_input()


def test_from_an_import_through_a_merge_and_a_hold_to_erasure(bench):
    session = bench.opened.session
    queued = queue(12)
    film(bench, queued[:9])
    bench.gates.add(map(line, queued))
    film(bench, queued[9:])
    assert tied(bench) == truth(bench, queued)
    again = bench.gates.add(map(line, queued))
    assert (again.added, again.repeated, outcomes(again)) == (0, 12, {"tied": 12})
    assert abs(again.gates[0].offset_seconds - AHEAD / SECOND) <= 1

    held, other = (person_at(bench, own) for own in queued[:2])
    bench.merge(held, other)
    assert documents_of(session, [held, other]) == {held: [own.document for own in queued[:2]]}
    bench.mark(held, "confirmed", until="2025-06-30")
    bench.wait(16)
    bench.sweep()
    assert tied(bench) == {own.document: held for own in queued[:2]}
    assert people_with_document(session, queued[1].document.lower()) == [held]

    bench.erase(held)
    assert not any(is_stored(bench, own) for own in queued)
    assert bench.store.documents("gate document") == {}


def test_records_that_come_before_their_footage_are_tied_by_a_later_command(tmp_path):
    queued = queue()
    with Bench(tmp_path, cameras=CAMERAS) as bench:
        assert outcomes(bench.gates.add(map(line, queued))) == {"no_face": 30}
    with Bench(tmp_path, cameras=CAMERAS) as bench, bench.opened.client.counting():
        film(bench, queued)
    with Bench(tmp_path) as bench:
        bench.report()
        people = truth(bench, queued)
        assert documents_of(bench.opened.session, people.values()) == {people[own]: [own] for own in people}


def test_live_records_are_tied_once_the_offset_is_established(sqlite_bench):
    queued = queue(14)
    answers = []
    for traveller in queued:
        film(sqlite_bench, [traveller])
        answers += outcomes(sqlite_bench.gates.add(line(traveller)))
    assert (answers[0], answers[-1]) == ("no_offset", "tied")
    assert tied(sqlite_bench) == truth(sqlite_bench, queued)


def test_live_footage_is_judged_in_rounds_and_not_before_every_request(sqlite_bench):
    queued = queue()
    sqlite_bench.gates.add(map(line, queued))
    film(sqlite_bench, queued, live=True)
    assert tied(sqlite_bench) == {}
    sqlite_bench.now += MINUTE // 2
    assert tied(sqlite_bench) == truth(sqlite_bench, queued)


def test_things_to_check_come_in_pages_and_each_once(sqlite_bench, travellers, monkeypatch):
    monkeypatch.setattr("facestream.gates.checks._AT_ONCE", 2)
    borrowers = queue(5, "2025-03-03T13:00:00", first=50)
    film(sqlite_bench, borrowers)
    sqlite_bench.gates.add(line(own, lender.document) for own, lender in zip(borrowers, travellers, strict=False))
    pages = [page_of_checks(sqlite_bench.opened.session, skip, 3) for skip in (0, 3)]
    assert [page.more for page in pages] == [True, False]
    documents = [check.records[0].document for page in pages for check in page.checks]
    assert documents == [own.document for own in reversed(travellers[:5])]


def test_the_writer_ties_what_is_only_stored_and_what_an_import_left_undone(sqlite_bench, monkeypatch):
    queued = queue()
    film(sqlite_bench, queued)
    assert outcomes(sqlite_bench.gates.add(map(line, queued[:15]), wait=False)) == {"waiting": 15}
    sqlite_bench.now += MINUTE
    assert tied(sqlite_bench) == truth(sqlite_bench, queued[:15])

    monkeypatch.setattr(importing, "_tie", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        sqlite_bench.gates.add(map(line, queued))
    sqlite_bench.wait(1)
    sqlite_bench.sweep()
    assert tied(sqlite_bench) == truth(sqlite_bench, queued)


def test_a_long_log_is_tied_in_pieces(sqlite_bench, monkeypatch):
    monkeypatch.setattr("facestream.gates.judging._AT_ONCE", 7)
    monkeypatch.setattr("facestream.gates.importing._SENT_AT_ONCE", 11)
    queued = queue(40, "2025-03-03T11:45:00")
    film(sqlite_bench, queued)
    assert sqlite_bench.gates.add(map(line, reversed(queued * 2))).added == 40
    assert tied(sqlite_bench) == truth(sqlite_bench, queued)


def test_a_second_face_that_is_counted_later_undoes_the_tie(sqlite_bench, travellers):
    sqlite_bench.feed(seen(face(99, travellers[5].arrives, STAY), source="another file"))
    assert record_of(sqlite_bench, travellers[5]).outcome == "ambiguous"


def test_a_gate_number_serves_a_lane_each_way(tmp_path):
    with Bench(tmp_path, cameras=[*CAMERAS, {"name": "exit", "gate": "007", "direction": "out"}]) as bench:
        entering = queue(12)
        leaving = [Traveller(own.who + 50, own.arrives + 1) for own in entering]
        film(bench, entering)
        film(bench, leaving, camera="exit")
        bench.gates.add([*map(line, entering), *(replace(line(own), direction="出境") for own in leaving)])
        assert tied(bench) == truth(bench, entering + leaving)


def test_a_far_clock_needs_its_offset_and_an_unnamed_gate_its_camera(tmp_path):
    queued = queue()
    with Bench(tmp_path) as bench:
        film(bench, queued)
        assert outcomes(bench.gates.add(line(own, ahead=8 * HOUR) for own in queued)) == {"no_camera": 30}
    with Bench(tmp_path, cameras=CAMERAS) as bench:
        assert bench.gates.match()[0].outcomes == {"no_face": 30}
        for wrong in ({"offset": float("nan")}, {"offset": 1e9}, {"risk": 2}, {}):
            with pytest.raises(UsageError):
                bench.gates.set("7", **wrong)
        assert bench.gates.set("7", offset=8 * 3600)[0].outcomes == {"tied": 30}
    with Bench(tmp_path) as bench:
        bench.gates.match()
        assert tied(bench) == truth(bench, queued)


def test_ties_follow_a_merge_a_split_and_their_undoing(sqlite_bench, travellers):
    before = tied(sqlite_bench)
    one, other = (person_at(sqlite_bench, own) for own in travellers[:2])
    sqlite_bench.merge(one, other)
    assert [(check.kind, len(check.records)) for check in sqlite_bench.gates.checks()] == [("two_documents", 2)]
    split_off = sqlite_bench.split(one, record_of(sqlite_bench, travellers[1]).sighting).other
    assert record_of(sqlite_bench, travellers[1]).person == split_off
    assert sqlite_bench.gates.checks() == []
    sqlite_bench.undo(one)
    assert record_of(sqlite_bench, travellers[1]).person == one
    sqlite_bench.undo(one)
    assert tied(sqlite_bench) == before


def test_a_tie_follows_a_second_look(sqlite_bench, travellers):
    known = person_at(sqlite_bench, travellers[0])
    returning = Traveller(0, travellers[-1].arrives + MINUTE)
    sqlite_bench.feed(seen(face(look(99, like=0, cosine=0.3), returning.arrives, STAY)), close=False)
    sqlite_bench.gates.add(line(returning))
    assert [check.kind for check in sqlite_bench.gates.checks()] == ["two_faces"]
    clearer = look(99, like=0, cosine=0.9)
    sqlite_bench.feed(*(seen(face(clearer, returning.arrives + 2 * step * SECOND, STAY)) for step in (1, 2)))
    assert [record.person for record in sqlite_bench.gates.find(returning.document).records] == [known, known]
    assert sqlite_bench.gates.checks() == []


def test_one_document_with_two_faces_is_to_check_until_they_are_merged(sqlite_bench, travellers):
    stranger = Traveller(99, travellers[-1].arrives + MINUTE)
    film(sqlite_bench, [stranger])
    sqlite_bench.gates.add(line(stranger, "e 4800-0000"))
    [check] = sqlite_bench.gates.checks()
    people = [person_at(sqlite_bench, own) for own in (travellers[0], stranger)]
    assert (check.kind, [record.person for record in check.records]) == ("two_faces", people)
    assert sqlite_bench.gates.of(people[0]).checks == [check]
    sqlite_bench.merge(*people)
    assert sqlite_bench.gates.checks() == []


def test_what_an_officer_has_decided_stands(sqlite_bench, travellers):
    gates = sqlite_bench.gates
    first, second, third = (record_of(sqlite_bench, own) for own in travellers[:3])
    with pytest.raises(RefusedError, match="untie it first"):
        gates.tie(second.id, third.person)
    gates.untie(first.id)
    gates.untie(second.id, version=second.version)
    with pytest.raises(RefusedError, match="since you looked"):
        gates.tie(second.id, second.person, version=second.version)
    with pytest.raises(RefusedError, match="no retained sighting"):
        gates.tie(second.id, third.person, first.sighting)
    assert gates.tie(second.id, third.person).sighting == third.sighting

    gates.add(map(line, travellers))
    gates.set("7", offset=20)
    first, second, third = (record_of(sqlite_bench, own) for own in travellers[:3])
    officer = sqlite_bench.opened.session.actor.name
    assert (first.outcome, first.untied_by, second.tied_by) == ("untied", officer, officer)
    assert third.outcome == "ambiguous"


def test_a_tie_by_hand_needs_a_visit_if_the_person_was_not_near(sqlite_bench, travellers):
    sqlite_bench.passes(99, travellers[0].arrives + DAY)
    far = person_at(sqlite_bench, Traveller(99, travellers[0].arrives + DAY))
    record = sqlite_bench.gates.untie(record_of(sqlite_bench, travellers[0]).id)
    with pytest.raises(RefusedError, match="within an hour"):
        sqlite_bench.gates.tie(record.id, far)
    assert sqlite_bench.gates.tie(record.id, far, sqlite_bench.person(far).visits[0].id).person == far


@pytest.mark.parametrize("shift", [0, 2 * MINUTE])
def test_ties_come_back_after_a_recount_and_an_officers_stay(tmp_path, shift):
    queued = queue()
    with Bench(tmp_path, cameras=CAMERAS) as bench:
        count(bench, FILE, queued)
        bench.gates.add(map(line, queued))
        untied, by_hand = (bench.gates.untie(record_of(bench, own).id) for own in queued[:2])
        bench.gates.tie(by_hand.id, person := person_at(bench, queued[0]))
        moved = replace(FILE, start=FILE.start + shift)
        bench.opened.client.request(Withdraw(recordings=[moved]))
        assert tied(bench) == {by_hand.document: person}
    with Bench(tmp_path, cameras=CAMERAS) as bench:
        later = [own._replace(arrives=own.arrives + shift) for own in queued]
        count(bench, moved, later)
        assert tied(bench) == truth(bench, later[2:]) | {by_hand.document: person}
        assert record_of(bench, queued[1]).sighting == bench.person(person).visits[0].id
        assert record_of(bench, queued[0]) == untied


def test_an_erased_persons_records_go_and_stay_away(sqlite_bench, travellers):
    erased = travellers[3]
    unseen = erased._replace(arrives=travellers[-1].arrives + MINUTE)
    sqlite_bench.gates.add(line(unseen))
    sqlite_bench.erase(person_at(sqlite_bench, erased))
    assert not is_stored(sqlite_bench, erased)

    again = sqlite_bench.gates.add(map(line, [*travellers, unseen]))
    assert (again.added, again.erased, outcomes(again)) == (0, 2, {"tied": 29})
    assert not is_stored(sqlite_bench, erased)


def test_an_erasure_does_not_leave_the_face_beside_them_to_take_their_record(sqlite_bench):
    queued = queue()
    film(sqlite_bench, queued)
    sqlite_bench.feed(seen(face(99, queued[3].arrives + 1, STAY), source="another file"))
    sqlite_bench.erase(person_at(sqlite_bench, queued[3]))
    sqlite_bench.gates.add(map(line, queued))
    assert record_of(sqlite_bench, queued[3]).outcome == "ambiguous"


def test_a_record_erased_by_its_document_leaves_its_face_to_no_other(sqlite_bench, travellers):
    child = travellers[3]._replace(who=99, arrives=travellers[3].arrives + SECOND)
    sqlite_bench.gates.add(line(child))
    assert sqlite_bench.gates.erase(travellers[3].document) == 1
    assert not is_stored(sqlite_bench, travellers[3])
    assert sqlite_bench.gates.add(map(line, travellers)).erased == 1
    assert record_of(sqlite_bench, child).outcome == "ambiguous"
    with pytest.raises(NotFoundError):
        sqlite_bench.gates.erase(travellers[3].document)


def test_records_expire_whether_tied_or_not(sqlite_bench, travellers):
    unseen = Traveller(99, travellers[-1].arrives + MINUTE)
    sqlite_bench.gates.add(line(unseen))
    sqlite_bench.wait(15.01)
    assert records_of(sqlite_bench.opened.session, "nobody") == sqlite_bench.gates.records("7") == []
    sqlite_bench.sweep()
    assert not any(is_stored(sqlite_bench, own) for own in (*travellers, unseen))
    assert {kind for kind in stored_kinds(sqlite_bench.store) if "gate" in kind} == {"gate"}


@pytest.mark.parametrize("ending", ["by its date", "by release"])
def test_a_hold_keeps_the_records_for_as_long_as_it_lasts(sqlite_bench, travellers, ending):
    held = person_at(sqlite_bench, travellers[0])
    sqlite_bench.mark(held, "confirmed", until="2025-04-30")
    with pytest.raises(RefusedError, match="held"):
        sqlite_bench.gates.erase(travellers[0].document)
    sqlite_bench.wait(16)
    assert tied(sqlite_bench) == {travellers[0].document: held}
    sqlite_bench.sweep()
    sqlite_bench.gates.match()
    assert tied(sqlite_bench) == {travellers[0].document: held}

    if ending == "by release":
        sqlite_bench.mark(held, None, release=True)
    else:
        sqlite_bench.wait(15)
        assert tied(sqlite_bench) == {}
        sqlite_bench.sweep()
    assert not is_stored(sqlite_bench, travellers[0])
    assert sqlite_bench.store.documents("gate document") == {}


def test_the_audit_log_and_the_journal_hold_no_document_and_no_name(sqlite_bench, travellers):
    gates = sqlite_bench.gates
    record = record_of(sqlite_bench, travellers[0])
    gates.untie(record.id)
    gates.faces_near(record.id)
    gates.tie(record.id, record.person)
    gates.of(record.person)
    gates.records("7")
    gates.erase(record.document)
    with pytest.raises(NotFoundError):
        gates.erase(record.document)

    audit = sqlite_bench.store.documents("audit")
    actions = {entry["action"] for entry in audit.values()}
    assert actions >= {"import gate log", "find document", "tie", "untie", "view documents", "erase document"}
    logged = json.dumps(audit) + repr(sqlite_bench.store.commits_after(0))
    assert "E480000" not in logged
    assert "Traveller" not in logged
