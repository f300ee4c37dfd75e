"""What a repack keeps, what it leaves behind, and what a kill does to it."""

import base64
from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from correcting import hours, ids
from crashing import Crash, outcome
from door_records import attempt_by
from manifests import write_manifest
from other_model import feature_in, translated
from remains import check_templates, stored_kinds, traces
from synthetic import SPACE, Bench, face, look, odd_population, recalibrate, seen

from facestream import FacestreamError, Progress
from facestream.documents.per_model import REPACK
from facestream.matching.fits import SPACES
from facestream.matching.thresholds import threshold
from facestream.records import Recording, encoded
from facestream.session.audit_reading import read_audit
from facestream.times import MINUTE, SECOND
from facestream.vision.pack import load_pack
from facestream.watchlists.listings import saved_features
from facestream.writer.reconciling import WEAK_RECORDS
from facestream.writer.requests import Withdraw


def forms_of(feature):
    """As a row holds it, and as a document does."""
    return [feature.tobytes()[:60], base64.b64encode(feature.tobytes()[:60])]


def on_disk(bench, features):
    found = bench.bytes_on_disk()
    return [form in found for feature in features for form in forms_of(feature)].count(True)


def list_id(bench):
    (watchlist,) = bench.store.documents("watchlist")
    return watchlist


def are_new(bench):
    return {
        not np.array_equal(own.feature, feature_in(bench.store.crop(own.id))) for own in bench.store.all_sightings()
    }


def test_a_site_keeps_its_history_and_none_of_the_old_features(bench, other):
    kind = encoded(np.append(look(90), -1).astype(np.float32))
    recalibrate(bench, kinds=(kind,))
    bench.enlist("police", "Zhao Lei", 0)
    passing = [seen(face(who, time)) for who, time in zip([0] * 5 + [1, 2, 3], hours(*range(8)), strict=True)]
    bench.feed(*passing)
    courier, merged, absorbed, staff = ids(bench)
    bench.mark(courier, "confirmed", until="2025-06-30", note="Case 17")
    bench.merge(merged, absorbed)
    bench.mark(staff, "staff")
    bench.watchlists.review(bench.watchlists.alerts()[-1].id, "confirmed")
    attempt_by(bench, 3)
    with bench.opened.client.writer() as writer:
        WEAK_RECORDS.put(writer._batch, courier, 0.4)
        writer.commit()
    old = [trace for trace in traces(bench, passing) if not trace.startswith(b"\xff\xd8")]
    old += [kind.encode(), *(form for who in range(4) for form in forms_of(face(who, 0).feature))]

    def history():
        people = [bench.person(person) for person in (courier, merged, staff)]
        kept = [(own.mark, own.corrections, own.visits) for own in people]
        return outcome(bench), kept, bench.alerts(), bench.watchlists.entries("police"), bench.doors.attempts()

    before = history()
    result = bench.repack(other.manifest)

    assert (result.status, result.sightings, result.people, result.entries, result.embedded) == (
        "switched",
        8,
        3,
        1,
        10,
    )
    assert history() == before
    left = bench.bytes_on_disk()
    assert [trace for trace in old if trace in left] == []
    assert not stored_kinds(bench.store) & {"entry features", "door feature", "weak record"}
    assert (REPACK.get(bench.store), SPACES.keys(bench.store)) == (None, [bench.opened.pinned.fit.space])
    check_templates(bench.store)
    assert "repack" in [entry.action for entry in read_audit(bench.opened.session, 20).entries]

    other.passes(bench, 0, *hours(20))
    assert (len(bench.person(courier).visits), len(bench.watchlists.alerts())) == (6, 5)
    bench.undo(merged)
    assert len(bench.person(absorbed).visits) == 1
    bench.erase(staff)
    assert bench.doors.attempts() == []
    assert bench.repack(other.manifest).status == "unchanged"


def test_a_large_store_is_left_with_no_old_feature_without_being_written_afresh(sqlite_bench, other, monkeypatch):
    monkeypatch.setattr("facestream.store.sqlite.remnants.MOST_BYTES_REWRITTEN", 0)
    monkeypatch.setattr("facestream.repacking.clearing._A_COMMIT", 50)
    monkeypatch.setattr("facestream.writer.rehashing._CODES_A_COMMIT", 50)
    vectors = np.random.default_rng(0).standard_normal((300, 128)).astype(np.float32)
    passing = [seen(face(vector, hours(0)[0] + n * MINUTE)) for n, vector in enumerate(vectors)]
    for first in range(0, 300, 20):
        sqlite_bench.feed(*passing[first : first + 20])
        sqlite_bench.now += SECOND
    old = [trace for trace in traces(sqlite_bench, passing) if not trace.startswith(b"\xff\xd8")]
    sqlite_bench.repack(other.manifest)
    left = sqlite_bench.bytes_on_disk()
    assert [len(trace) for trace in old if trace in left] == []


def test_a_kill_at_any_commit_leaves_one_pack_and_the_next_try_goes_on(open_bench, other, monkeypatch):
    """Each try dies one commit further on, between the claim and its applying."""
    monkeypatch.setattr("facestream.repacking.embedding._CROPS_A_JOB", 2)
    monkeypatch.setattr("facestream.repacking.embedding._CROPS_A_REQUEST", 2)
    monkeypatch.setattr("facestream.repacking.embedding._JOBS_AHEAD", 0)
    with open_bench() as bench:
        bench.enlist("police", "Zhao Lei", 0)
        bench.passes(0, *hours(0, 1))
        bench.passes(1, *hours(2, 3))
        before = outcome(bench)

    packs = []
    while not packs or packs[-1] != "done":
        with open_bench() as dying:
            apply = dying.store.apply
            # A try begins with a commit that changes nothing, for as long as the site has the old pack.
            commits = count(0 if dying.opened.pinned.pack.name == "sface" else 1)

            def apply_or_die(commit, apply=apply, commits=commits):
                if next(commits):
                    raise Crash
                apply(commit)

            dying.store.apply = apply_or_die
            with suppress(Crash):
                packs += ["done"] if dying.repack(other.manifest).status == "unchanged" else []
        with open_bench() as reader:
            reader.store.recover()
            reader.store.catch_up()
            is_new = reader.opened.pinned.pack.name == "other"
            packs += [] if "done" in packs else [reader.opened.pinned.pack.name]
            assert are_new(reader) == {is_new}
            (listed,) = next(saved_features(reader.store, list_id(reader))).values()
            feature = face(0, 0).feature
            assert list(listed.by_photo.values()) == [encoded(translated(feature) if is_new else feature)]

    assert (packs.count("sface"), other.crops_read) == (2, 5)
    assert packs.count("other") > 3
    with open_bench() as bench:
        assert outcome(bench) == before
        assert on_disk(bench, [face(0, 0).feature, face(1, 0).feature]) == 0
        other.passes(bench, 1, *hours(9))
        assert bench.visits() == [3, 2]


def test_the_next_command_finishes_deleting_the_old_features(bench, other):
    class KilledWhileDeleting(Progress):
        def repacking(self, stage, done, total):
            if stage.startswith("Deleting"):
                raise Crash

    bench.passes(0, *hours(0, 1))
    with pytest.raises(Crash):
        bench.repack(other.manifest, progress=KilledWhileDeleting())
    assert REPACK.get(bench.store).is_clearing
    assert bench.visits() == [2]
    assert (REPACK.get(bench.store), on_disk(bench, [face(0, 0).feature])) == (None, 0)


def test_what_comes_and_goes_before_the_switch_is_caught_up(officers, other):
    bench, colleague = officers
    bench.enlist("police", "Zhao Lei", 0)
    bench.passes(0, *hours(0))
    bench.passes(1, *hours(1))
    _, leaving = ids(bench)

    def meanwhile(preview):
        colleague.erase(leaving)
        colleague.enlist("police", "Zhao Lei", look(5, like=0, cosine=0.9))
        colleague.enlist("police", "Li Na", 2)
        attempt_by(colleague, 3, colleague.watchlists.entries("police")[0].id)
        colleague.feed(seen(face(3, hours(2)[0])), close=False)
        return True

    bench.repack(other.manifest, confirm=meanwhile)
    assert are_new(bench) == {True}
    assert on_disk(bench, [translated(face(1, 0).feature), *(face(who, 0).feature for who in range(4))]) == 0
    assert [len(own.by_photo) for own in next(saved_features(bench.store, list_id(bench))).values()] in ([1, 2], [2, 1])
    # The open track goes on, in a site that was opened under the old pack.
    other.passes(colleague, 3, hours(2)[0] + SECOND // 2)
    assert [sighting.reason for sighting in colleague.export()] == ["new", "new", "continued"]
    other.passes(colleague, 2, *hours(3))
    assert "Li Na" in [alert.entry.name for alert in colleague.watchlists.alerts()]
    colleague.erase(ids(colleague)[1])
    assert colleague.doors.attempts() == []


def test_a_journal_that_has_moved_on_is_made_up_for(sqlite_bench, other):
    bench = sqlite_bench
    bench.passes(0, *hours(0))

    def meanwhile(preview):
        bench.passes(1, *hours(1))
        bench.passes(2, *hours(2))
        bench.store.forget_commits(range(bench.store.position()))
        return True

    assert bench.repack(other.manifest, confirm=meanwhile).embedded == 3
    assert are_new(bench) == {True}


def test_erasure_expiry_and_abandoning_reach_the_staged_features(bench, other):
    new = [translated(face(who, 0).feature) for who in range(4)]
    bench.passes(0, *hours(0))
    bench.wait(10)
    for who in (1, 2):
        bench.passes(who, *hours(who))
    _, erased, _ = ids(bench)
    bench.enlist("police", "Zhao Lei", look(5, like=1, cosine=0.9))
    bench.watchlists.add("police", "Zhao Lei", person=erased)
    attempt_by(bench, 1)
    assert bench.repack(other.manifest, dry_run=True).status == "ready"
    assert [bool(on_disk(bench, [own])) for own in new] == [True, True, True, False]
    assert are_new(bench) == {False}
    assert "A repack to other is under way" in str(bench.doctor().findings)

    bench.erase(erased)
    bench.wait(6)
    bench.sweep()
    assert [bool(on_disk(bench, [own])) for own in new[:3]] == [False, False, True]
    assert bench.abandon_repack() == "other"
    assert (on_disk(bench, new), REPACK.get(bench.store), are_new(bench)) == (0, None, {False})
    with pytest.raises(FacestreamError, match="none to abandon"):
        bench.abandon_repack()


def test_a_backup_goes_on_from_where_the_repack_was(sqlite_bench, other, tmp_path):
    sqlite_bench.passes(0, *hours(0, 1))
    sqlite_bench.repack(other.manifest, dry_run=True)
    with Bench(sqlite_bench.backup(tmp_path / "copy").data) as copy:
        assert copy.repack(other.manifest).embedded == 0
        assert are_new(copy) == {True}


def test_what_a_wrong_clock_hides_is_repacked_too(sqlite_bench, other):
    bench = sqlite_bench
    bench.passes(0, *hours(0, 1))
    bench.wait(400)
    bench.repack(other.manifest)
    bench.wait(-400)
    other.passes(bench, 0, *hours(2))
    assert bench.visits() == [3]


def test_a_site_can_move_back(sqlite_bench, other):
    bench = sqlite_bench
    bench.enlist("police", "Zhao Lei", 0)
    bench.passes(0, *hours(0))
    bench.repack(other.manifest)
    bench.repack("sface")
    assert (are_new(bench), on_disk(bench, [translated(face(0, 0).feature)])) == ({False}, 0)
    bench.passes(0, *hours(1))
    assert (bench.visits(), len(bench.watchlists.alerts())) == ([2], 2)


def test_only_one_repack_is_under_way_and_only_on_a_site_that_has_counted(sqlite_bench, other, tmp_path):
    bench = sqlite_bench
    with pytest.raises(FacestreamError, match="nothing has been counted"):
        bench.repack(other.manifest)
    bench.passes(0, *hours(0))
    bench.repack(other.manifest, dry_run=True)
    with pytest.raises(FacestreamError, match="a repack to other is under way"):
        bench.repack(write_manifest(tmp_path, "third"))
    with pytest.raises(FacestreamError, match="finished or abandoned"):
        bench.repack(other.manifest, confirm=lambda preview: bench.abandon_repack())
    assert are_new(bench) == {False}


def test_the_switch_waits_for_a_recount_that_holds_an_officers_work(sqlite_bench, other):
    bench = sqlite_bench
    (start,) = hours(0)
    recording = Recording("file", "/in/gate.mp4", "gate", start, 2 * SECOND)

    def count_file(*who):
        with bench.opened.client.writer() as writer:
            writer.begin(recording)
            writer.add(seen(*(face(own, start, 1.8, lane=own) for own in who), source="file"))
            writer.finish(recording)
            writer.end_input()

    count_file(0, 1)
    for person in ids(bench):
        bench.mark(person, "staff")
    bench.opened.client.request(Withdraw(recordings=[recording]))
    with pytest.raises(FacestreamError, match=r"/in/gate\.mp4 is being counted afresh"):
        bench.repack(other.manifest)
    count_file(0)
    assert bench.repack(other.manifest).status == "switched"
    assert on_disk(bench, [face(0, 0).feature, face(1, 0).feature]) == 0


def test_a_pack_with_no_calibration_is_fitted_on_the_crops_or_refused(sqlite_bench, other, tmp_path, small_fits):
    bench = sqlite_bench
    manifest = write_manifest(tmp_path, "bare", calibrated=False)
    vectors = np.random.default_rng(0).standard_normal((150, 128)).astype(np.float32)
    passing = [seen(face(vector, hours(0)[0] + n * MINUTE)) for n, vector in enumerate(vectors)]
    bench.feed(*passing[:50])
    with pytest.raises(FacestreamError, match=r"needs 100 visits, and there are 50\. Add --photos"):
        bench.repack(manifest)
    assert (other.crops_read, REPACK.get(bench.store)) == (0, None)

    bench.feed(*passing[50:])
    first = ids(bench)[0]
    assert bench.repack(manifest).basis == "crops"
    bench.feed(seen(replace(other.face(vectors[0], hours(9)[0]), model=bench.store.model)))
    assert (ids(bench)[0], bench.visits()[0]) == (first, 2)


def test_a_small_site_fits_the_new_pack_on_photos(sqlite_bench, other, tmp_path, small_fits):
    bench = sqlite_bench
    (tmp_path / "photos").mkdir()
    for number, vector in enumerate(np.random.default_rng(0).standard_normal((150, 128), np.float32)):
        vector.tofile(tmp_path / f"photos/{number}.jpg")
    bench.passes(0, *hours(0))
    result = bench.repack(write_manifest(tmp_path, "bare", calibrated=False), photos=tmp_path / "photos")
    assert (result.status, result.basis) == ("switched", "photos")
    bench.feed(seen(replace(other.face(0, hours(1)[0]), model=bench.store.model)))
    assert bench.visits() == [2]


def test_the_new_packs_calibration_is_tightened_for_the_sites_faces(sqlite_bench, other, small_fits):
    recalibrate(sqlite_bench, floor=0.8)
    draw = odd_population(200, seed=1, dimensions=60)
    sqlite_bench.feed(*(seen(face(SPACE.vectors(draw(n)), hours(0)[0] + n * MINUTE)) for n in range(200)))
    result = sqlite_bench.repack(other.manifest)
    default = threshold(load_pack().calibration, result.people, sqlite_bench.settings.false_match_rate)
    assert (result.basis, result.after.threshold > default + 0.05) == ("tightened", True)
