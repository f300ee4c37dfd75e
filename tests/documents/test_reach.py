"""Erasure and retention reach everything that is kept about a person."""

import base64
import json
import pkgutil
from dataclasses import replace
from importlib import import_module

import pytest
from correcting import hours, ids, with_a_wrong_visit
from door_records import attempt_by
from gate_records import fill_gate_collections
from kiosk_records import fill_kiosk_collections
from remains import INDEXES, is_on_disk, stored_kinds, traces
from sso_records import fill_sso_collections
from synthetic import NOON, at, face, look, seen

import facestream
from facestream import FacestreamError
from facestream.accounts import accounts
from facestream.admin.backup import UNFINISHED_BACKUPS
from facestream.delivery.cursors import WEBHOOK_CURSORS
from facestream.documents.collection import Collection
from facestream.documents.draft import BY_OWNER, saved_declarations
from facestream.events.events import Cursor
from facestream.ingest.openings import Openings, note_openings
from facestream.people.holds import OWED_CROPS, OwedCrops
from facestream.people.requests import Merge
from facestream.quotas.pauses import PauseLog
from facestream.records import Fingerprint, Flaw, Recording
from facestream.sources.prefixes import Opening
from facestream.tasks.endings import AnnounceEnding, Ending
from facestream.tasks.watching import WATCHED_FILES
from facestream.times import HOUR, SECOND
from facestream.watchlists.enrolment import _Enroller
from facestream.writer import cameras, ledger
from facestream.writer.attached import attach_fields
from facestream.writer.reconciled import Change, note_reconciled
from facestream.writer.reconciling import WEAK_RECORDS
from facestream.writer.requests import Erase, Withdraw, make_request


def declared_in_the_source():
    names = set()
    for module in pkgutil.walk_packages(facestream.__path__, "facestream."):
        # These run the program, or load a runtime that keeps no document.
        if not module.name.startswith(("facestream.__main__", "facestream.vision.runtimes", "facestream.index")):
            values = vars(import_module(module.name)).values()
            names.update(value.name for value in values if isinstance(value, Collection))
    return names


def kinds_naming(bench, texts):
    documents = {kind: json.dumps(bench.store.documents(kind)) for kind in stored_kinds(bench.store)}
    return {kind for kind, saved in documents.items() if any(text in saved for text in texts)}


def count(bench, path, hour, *who):
    """A file that shows these people together. Returns its recording and its slice."""
    (start,) = hours(hour)
    recording = Recording(f"file{hour}", path, "gate", start, 2 * SECOND, f"grown{hour}", Fingerprint(9, "ab" * 16))
    faces = [face(person, start, 1.8, lane) for lane, person in enumerate(who)]
    observation = replace(seen(*faces, source=recording.source), turned_away=(Flaw.SMALL,))
    with bench.opened.client.writer() as writer:
        writer.begin(recording)
        writer.add(observation)
        writer.finish(recording)
        writer.end_input()
    return recording, observation


def fill_what_is_nobodys(bench):
    session = bench.opened.session
    accounts.add_account(session, "admin", accounts.Role.ADMIN, "correct horse battery")
    accounts.add_token(session, "admin", "monitoring")
    accounts.begin_login(session, "admin")
    Openings(bench.store)
    note_openings(bench.store, [("file0", Fingerprint(9, "ab" * 16), Opening(9, ("a",), "marks"))])
    ledger.note_lost_frames(bench.store, 0, 0, 5, bench.now)
    cameras.note_states(bench.store, {"gate": cameras.Followed("", 0, bench.now)})
    WEBHOOK_CURSORS.put(bench.store, "address", Cursor(1))
    UNFINISHED_BACKUPS.put(bench.store, "unfinished-backup-1", "/nowhere")
    bench.tasks.save("mine", "preview")
    WATCHED_FILES.put(bench.store, "digest", True)
    times = {"stored": bench.now, "ended": bench.now}
    names = {"job": "a", "run": "b", "file": "clip.mp4", "graph": "mine", "status": "done"}
    ending = Ending(**times, **names, attempt=1, cause=None, detail=None, nodes={}, answers={})
    bench.opened.client.request(AnnounceEnding(ending=ending))


def test_every_collection_is_filled_and_an_erasure_leaves_nothing_of_the_person(bench):
    bench.enlist("police", "From a photo", 0)
    files = [count(bench, f"/in/zhao-{hour}.mp4", hour, 0) for hour in range(6)]
    files += [count(bench, "/in/zhao-in-a-hat.mp4", 6, 1), count(bench, "/in/split-off.mp4", 7, look(2, 0, 0.6))]
    count(bench, "/in/passer-by.mp4", 8, 3)
    person, in_a_hat, passer_by = ids(bench)
    fill_what_is_nobodys(bench)
    gate_texts = fill_gate_collections(bench, person)
    fill_kiosk_collections(bench)
    fill_sso_collections(bench)
    PauseLog(bench.opened.session).note("east", bench.now - HOUR, bench.now)
    attempt_by(bench, 0)
    attempt_by(bench, 0, bench.watchlists.entries("police")[0].id)
    bench.erase(passer_by)
    count(bench, "/in/commuter.mp4", 9, 4)
    bench.mark(ids(bench)[-1], "dismissed", until="2025-04-10")
    bench.watchlists.add("couriers", "Zhao Lei", person=in_a_hat, reason="Seen with phones")
    bench.watchlists.add("staff", "Zhao the cleaner", person=in_a_hat, exempt=True)
    bench.watchlists.review(bench.watchlists.alerts()[-1].id, "confirmed")
    bench.mark(person, "dismissed", until="2025-04-20", note="First thoughts")
    bench.mark(person, "confirmed", until="2025-06-30", note="Case 17")
    stranger = bench.split(person, bench.person(person).visits[-1].id).other
    bench.watchlists.add("staff", "Zhao again", person=person, exempt=True)
    with bench.opened.client.writer() as writer:
        OWED_CROPS.put(writer._batch, person, OwedCrops(sightings=[], retry=bench.now + HOUR))
        WEAK_RECORDS.put(writer._batch, person, 0.4)
        first = bench.store.sightings_of([person])[-1]
        note_reconciled(writer._batch, first.id, Change.JOINED, first.link, bench.now)
        attach_fields(writer._batch, first.id, {"badge": "Badge 4711"})
        writer.commit()
    # Its caller has gone, and will not collect the answer.
    make_request(bench.store, Merge(person=person, other=in_a_hat, by="officer", gap=10 * SECOND))
    observations = [observation for _, observation in files[:-1]]
    marks = traces(bench, observations)
    sightings = [sighting.id for sighting in bench.store.sightings_of([person, in_a_hat])]
    bench.opened.client.request(Withdraw(recordings=[replace(files[0][0], camera="west")]))
    make_request(bench.store, Erase(person="p0"))

    declared = declared_in_the_source()
    assert stored_kinds(bench.store) - INDEXES == declared
    assert {name for name, declaration in saved_declarations(bench.store).items() if declaration.owners} == declared
    texts = [b"zhao-1", b"zhao-in-a-hat", b"Zhao Lei", b"zhao lei", b"Seen with phones", b"First thoughts", b"Case 17"]
    texts += [*gate_texts, b"Badge 4711"]
    faces = [observation.faces[0] for observation in observations]
    marks += [base64.b64encode(data)[:80] for shown in faces[1:] for data in (shown.crop, shown.feature.tobytes())]
    assert [text for text in texts if text not in bench.bytes_on_disk()] == []

    assert bench.erase(person) == 7
    # The photo's listing came from outside the store. Its feature is that of person 0, as are six of the sightings'.
    bench.watchlists.delete("police")
    left = bench.bytes_on_disk()
    assert [trace for trace in (*marks, *texts) if trace in left] == []
    their_ids = [person, in_a_hat, *map(str, sightings)]
    assert kinds_naming(bench, their_ids) == {"audit", "answer"}
    assert not any(commit.links or commit.private for commit in bench.store.commits_after(0))
    assert [(done.person, done.other) for done in bench.person(stranger).corrections] == [("", stranger)]

    # The bare ids stay in the answer, the journal and the audit log, each for its own time.
    bench.wait(1)
    bench.sweep()
    assert kinds_naming(bench, their_ids) == {"audit"}
    bench.set_audit_retention(10)
    for _ in range(2):
        bench.wait(16)
        bench.sweep()
    left = bench.bytes_on_disk()
    assert [id_ for id_ in (*their_ids, stranger, "/in/") if id_.encode() in left] == []


def expire(bench):
    bench.wait(16)
    bench.sweep()
    assert bench.visits() == []


def assert_unlisted(bench, who):
    shown = face(who, 0)
    assert (bench.watchlists.entries("couriers"), bench.watchlists.all()[0].entries) == ([], 0)
    assert not any(is_on_disk(bench, trace) for trace in (b"Zhao Lei", shown.crop, shown.feature.tobytes()))
    assert bench.store.documents(BY_OWNER) == {}


def test_erasing_someone_held_reaches_the_listing_of_whoever_was_merged_into_them(bench):
    bench.passes(0, *hours(0, 1, 2, 3, 4))
    bench.passes(1, *hours(5))
    kept, merged = ids(bench)
    bench.watchlists.add("couriers", "Zhao Lei", person=merged)
    bench.merge(kept, merged)
    bench.mark(kept, "confirmed", until="2025-06-30")
    expire(bench)
    assert len(bench.person(kept).corrections) == 1
    assert bench.erase(kept) == 6
    assert_unlisted(bench, 1)


@pytest.mark.parametrize("merged", [False, True])
def test_a_listing_is_erased_by_the_id_of_someone_whose_sightings_have_expired(bench, merged):
    bench.passes(0, *hours(0, 1))
    bench.passes(1, *hours(5))
    other, person = ids(bench)
    bench.watchlists.add("couriers", "Zhao Lei", person=person)
    if merged:
        bench.merge(other, person)
    expire(bench)
    if merged:
        with pytest.raises(FacestreamError, match=f"merged into {other}"):
            bench.erase(person)
    assert bench.erase(other if merged else person) == 0
    assert_unlisted(bench, 1)


def test_a_listings_photo_goes_with_the_visit_that_is_split_off(bench):
    record = with_a_wrong_visit(bench)
    bench.watchlists.add("couriers", "Zhao Lei", person=record.person)
    other = bench.split(record.person, record.visits[-1].id).other
    (before,) = bench.watchlists.entries("couriers")
    expire(bench)
    bench.erase(other)
    (after,) = bench.watchlists.entries("couriers")
    assert (len(before.photos), len(after.photos)) == (2, 1)


def test_a_former_id_goes_with_the_last_thing_that_it_leads_to(bench):
    bench.passes(0, *hours(0, 1))
    bench.passes(1, *hours(5))
    kept, merged = ids(bench)
    bench.watchlists.add("couriers", "Zhao Lei", person=merged, expires="2025-04-25")
    bench.merge(kept, merged)
    expire(bench)
    expire(bench)
    assert kinds_naming(bench, [kept, merged]) == {"audit"}


def test_an_erasure_during_an_enrolment_enrols_nobody(open_bench, monkeypatch):
    send = _Enroller.send
    with open_bench() as officer, open_bench() as colleague:
        officer.passes(0, NOON)
        (person,) = ids(officer)
        monkeypatch.setattr(_Enroller, "send", lambda enroller: (colleague.erase(person), send(enroller)))
        with pytest.raises(FacestreamError, match="nobody was enrolled"):
            officer.watchlists.add("couriers", "Zhao Lei", person=person)
        assert_unlisted(officer, 0)


@pytest.mark.parametrize("side", ["person", "other"])
def test_the_other_side_of_a_split_keeps_no_id_or_score_of_the_erased(bench, side):
    record = with_a_wrong_visit(bench)
    split = bench.split(record.person, record.visits[-1].id)
    erased = getattr(split, side)
    bench.erase(erased)
    ((correction,),) = bench.store.documents("history").values()
    assert (kinds_naming(bench, [erased]), correction["replaced"], correction["moved"]) == ({"audit"}, {}, [])


def test_a_path_goes_with_the_files_sightings_unless_evidence_is_held(bench):
    for hour in range(5):
        count(bench, f"/in/held-{hour}.mp4", hour, 0)
    count(bench, "/in/zhao-lei.mp4", 6, 1, 2)
    held, one, _ = ids(bench)
    bench.mark(held, "confirmed", until="2025-06-30")
    bench.erase(one)
    bench.now += 15 * 24 * HOUR - SECOND
    assert [sighting.file for sighting in bench.export()][-1] == "/in/zhao-lei.mp4"
    expire(bench)
    assert not is_on_disk(bench, b"zhao-lei")
    assert bench.person(held).visits[0].best.file == "/in/held-0.mp4"
    bench.now = at("2025-07-01T00:00:00")
    bench.sweep()
    assert not is_on_disk(bench, b"/in/")


def test_a_listings_photo_goes_back_with_an_undone_merge_though_its_sighting_has_expired(bench):
    earlier = look(1, like=0, cosine=0.33)
    bench.passes(earlier, *hours(0), quality=0.9)
    (other,) = ids(bench)
    bench.wait(10)
    bench.passes(earlier + 0.3 * look(5), *hours(1))
    bench.passes(0, *hours(2))
    (person,) = set(ids(bench)) - {other}
    bench.merge(person, other)
    bench.watchlists.add("couriers", "Zhao Lei", person=person)
    bench.wait(6)
    bench.sweep()
    bench.undo(person)
    assert is_on_disk(bench, face(earlier, 0).crop)
    bench.erase(other)
    assert not is_on_disk(bench, face(earlier, 0).crop)


def test_someone_with_hidden_sightings_stays_a_person_when_their_last_visit_is_taken_over(bench):
    alike = look(1, like=0, cosine=0.45)
    bench.passes(alike, *hours(0, 1, 2, 3))
    (person,) = ids(bench)
    bench.wait(10)
    bench.sweep()
    bench.passes(alike, *hours(4))
    bench.passes(look(2, like=0, cosine=0.6), *hours(5))
    bench.wait(6)
    bench.passes(0, *hours(6))
    bench.passes(0, *hours(7))
    bench.wait(-6)
    assert bench.visits() == [4, 4]
    bench.erase(next(other for other in ids(bench) if other != person))
    assert (ids(bench), bench.visits()) == ([person], [4])


def test_no_history_along_a_chain_of_splits_lists_an_erased_sighting(sqlite_bench):
    bench = sqlite_bench
    bench.passes(0, *hours(0, 1, 2))
    _, second, third = bench.person(*ids(bench)).visits
    middle = bench.split(*ids(bench), [second.id, third.id]).other
    bench.erase(bench.split(middle, third.id).other)
    assert kinds_naming(bench, [str(int(third.id, 16))]) == set()


def test_a_hold_whose_evidence_was_split_off_keeps_its_note_until_its_date(sqlite_bench):
    bench = sqlite_bench
    record = with_a_wrong_visit(bench)
    bench.mark(record.person, "confirmed", until="2025-04-25", note="Case 17")
    bench.passes(0, *hours(6))
    bench.split(record.person, [visit.id for visit in record.visits])
    for is_kept in (True, False):
        expire(bench)
        assert is_on_disk(bench, b"Case 17") == is_kept


def test_a_path_from_a_clock_far_ahead_lasts_as_long_as_later_sightings(sqlite_bench):
    bench = sqlite_bench
    recording = Recording("file", "/in/gate.mp4", "gate", at(NOON), HOUR)

    def count_on(who):
        with bench.opened.client.writer() as writer:
            writer.begin(recording)
            writer.add(seen(face(who, recording.start + who * 60 * SECOND), source="file"))
            writer.end_input()

    bench.wait(400)
    count_on(0)
    bench.wait(-400)
    for day in range(19):
        bench.report()
        if day == 10:
            count_on(1)
        bench.wait(1)
    assert [sighting.file for sighting in bench.export()] == ["/in/gate.mp4"]
