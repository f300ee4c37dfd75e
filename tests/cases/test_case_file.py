"""What a case file says, and how it is written."""

import errno
import hashlib
import json
import os
import zipfile
from dataclasses import replace

import pytest
from correcting import hours, ids, with_a_wrong_visit
from remains import is_on_disk
from synthetic import Bench, face, look, seen
from typer.testing import CliRunner

from facestream import FacestreamError
from facestream.cases import case
from facestream.cli.main import make_app
from facestream.errors import DamagedError, ServiceError
from facestream.gates.passages import LogLine
from facestream.records import Recording
from facestream.session.audit_reading import read_audit
from facestream.times import SECOND, wall_clock

CAMERAS = [{"name": "in", "direction": "in"}, {"name": "out", "direction": "out"}]


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def saved(bench, person, folder, **choices):
    bench.cases.save(person, folder / "case.zip", overwrite=True, **choices)
    files = members(folder / "case.zip")
    return json.loads(files["case.json"]), files["record.html"].decode(), files


def count(bench, who, hour, camera, time_from):
    (start,) = hours(hour)
    recording = Recording(f"{hour:032}", f"/in/<b>{hour}.mp4", camera, start - 5 * SECOND, 9 * SECOND)
    with bench.opened.client.writer() as writer:
        writer.begin(replace(recording, time_from=time_from))
        writer.add(seen(face(who, start, 1.8), camera=camera, source=recording.source))
        writer.end_input()


def test_a_case_tells_everything_after_the_store_has_forgotten_it(open_bench, tmp_path):
    with open_bench(cameras=CAMERAS, timezone="Asia/Shanghai") as bench:
        count(bench, 0, 0, "in", "name")
        count(bench, 0, 1, "out", "modification time")
        count(bench, look(1, like=0, cosine=0.2), 2, "in", "")
        person, merged = ids(bench)
        bench.merge(person, merged)
        bench.mark(person, "confirmed", until="2025-12-31")
        bench.cases.note(person, "<script>alert(1)</script>", outcome="seized")
        bench.wait(20)
        bench.sweep()
        facts, page, files = saved(bench, person, tmp_path, frames=False)
        logged = read_audit(bench.opened.session, 1).entries[0]

    assert [(own["direction"], own["start"][:19], own["start"][-6:]) for own in facts["crossings"]] == [
        (direction, f"2025-03-03T{hour}:00:00", "+08:00") for direction, hour in (("in", 20), ("out", 21), ("in", 22))
    ]
    assert [(source["name"], source["digest"], source["time_is_guessed"]) for source in facts["sources"]] == [
        (f"<b>{hour}.mp4", f"{hour:032}", hour == 1) for hour in range(3)
    ]
    (visit,) = facts["crossings"][-1]["visits"]
    assert (visit["basis"]["reason"], round(visit["basis"]["score"], 2)) == ("merged", 0.2)
    assert (visit["sightings"][0]["offset"], visit["frame_missing"]) == (5, "frames were not asked for")
    assert files[facts["crossings"][0]["visits"][0]["sightings"][0]["crop"]] == face(0, 0).crop
    assert [line["action"] for line in facts["audit"] if line["action"] != "report"] == ["merge", "mark", "note"]
    for text in (
        "3 crossings (2 entries, 1 exit) on 2025-03-03",
        "same-day (2 entries in one day), first on <time>2025-03-03 22:00:00 +08:00",
        "Times are in Asia/Shanghai",
        "did not note it",
        "&lt;script&gt;",
        facts["method"]["embedder_sha256"],
        f"facestream {facts['method']['version']}",
    ):
        assert text in page
    assert "<script" not in page and "<b>" not in page

    manifest = [line.split("  ") for line in files.pop("SHA256SUMS").decode().splitlines()]
    assert manifest == [[hashlib.sha256(content).hexdigest(), name] for name, content in files.items()]
    whole = hashlib.sha256((tmp_path / "case.zip").read_bytes()).hexdigest()
    assert (logged.action, logged.people, logged.detail) == ("case file", [person], f"SHA-256 {whole}")


def test_a_held_case_is_found_by_its_document_and_a_wrong_visit_takes_its_document_along(open_bench, tmp_path):
    with open_bench(cameras=[{"name": "gate", "gate": "7"}]) as bench:
        record = with_a_wrong_visit(bench)
        person = record.person
        for visit, document, name in ((record.visits[0], "E1234567", "<i>Zhao"), (record.visits[-1], "G7654321", "Li")):
            bench.gates.add(LogLine(visit.start, "7", document, name))
            bench.gates.tie(bench.gates.find(document).records[0].id, person, visit.id)
        bench.mark(person, "confirmed", until="2025-12-31")
        bench.wait(20)
        bench.sweep()
        assert [(own.person, own.documents) for own in bench.cases.holds("e 1234567")] == [
            (person, ["E1234567", "G7654321"])
        ]

        bench.cases.unhold(person, record.visits[-1].id)
        facts, page, _ = saved(bench, person, tmp_path)
        assert [own["document"] for own in facts["gate_records"]] == ["E1234567"]
        assert ("&lt;i&gt;Zhao" in page, bench.cases.holds("G7654321")) == (True, [])
        assert not is_on_disk(bench, b"G7654321")
        assert "1234567" not in str(bench.store.documents("audit"))


def test_it_names_nobody_else(sqlite_bench, tmp_path):
    bench = sqlite_bench
    record = with_a_wrong_visit(bench)
    bench.passes(5, *hours(9))
    courier, passer_by = ids(bench)
    bench.mark(courier, "confirmed", until="2025-12-31", note="Six phones")
    bench.mark(passer_by, "staff")
    with pytest.raises(FacestreamError, match="both marked"):
        bench.merge(courier, passer_by)
    innocent = bench.split(courier, record.visits[-1].id).other
    bench.report()

    for person, secrets in ((courier, [passer_by, innocent]), (innocent, [courier, "phones", "2025-12-31"])):
        facts, page, files = saved(bench, person, tmp_path)
        assert [secret for secret in secrets if secret in page + files["case.json"].decode()] == []
        assert len(facts["corrections"]) == 1
    assert "No officer's confirmation" in page


def test_it_is_private_whole_and_replaces_nothing_unasked(sqlite_bench, tmp_path, monkeypatch):
    bench = sqlite_bench
    person = with_a_wrong_visit(bench).person
    (folder := tmp_path / "out").mkdir()
    out = folder / "zhao-lei.zip"
    for target, cause in ((folder, "not a file"), (folder / "no/case.zip", "no folder")):
        with pytest.raises(FacestreamError, match=cause):
            bench.cases.save(person, target, overwrite=True)

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(FacestreamError, match="No space left"):
        patch.setattr("facestream.saving.os.fsync", full)
        bench.cases.save(person, out)
    assert list(folder.iterdir()) == []

    with monkeypatch.context() as patch, pytest.raises(FacestreamError, match="appeared meanwhile"):
        patch.setattr("facestream.saving.os.fsync", lambda descriptor: out.write_text("A colleague's"))
        bench.cases.save(person, out)
    with pytest.raises(FacestreamError, match="already there"):
        bench.cases.save(person, out)
    assert out.read_text() == "A colleague's"

    bench.cases.save(person, out, overwrite=True)
    assert (list(folder.iterdir()), out.stat().st_mode & 0o777, zipfile.is_zipfile(out)) == ([out], 0o600, True)
    assert "zhao" not in str(bench.store.documents("audit"))


def test_a_lost_crop_is_named_and_an_outage_gives_no_file(sqlite_bench, tmp_path, monkeypatch):
    bench = sqlite_bench
    count(bench, 0, 0, "in", "name")
    (person,) = ids(bench)
    faults = [DamagedError("lost"), ServiceError("HDFS is away")]

    def failing(sighting):
        raise faults.pop()

    monkeypatch.setattr(bench.store, "crop", failing)
    with pytest.raises(FacestreamError, match="HDFS is away"):
        bench.cases.save(person, tmp_path / "case.zip")
    made = bench.cases.save(person, tmp_path / "case.zip")
    assert (made.crops, made.lost_crops, "crop is lost" in str(made.missing_frames)) == (0, 1, True)


def test_a_visit_that_is_split_off_meanwhile_does_not_leave_as_theirs(sqlite_bench, tmp_path, monkeypatch):
    bench = sqlite_bench
    record = with_a_wrong_visit(bench)
    gather = case.gather_evidence

    def gather_and_split(*given, **options):
        evidence = gather(*given, **options)
        bench.split(record.person, record.visits[-1].id)
        return evidence

    monkeypatch.setattr(case, "gather_evidence", gather_and_split)
    with pytest.raises(FacestreamError, match="corrected while"):
        bench.cases.save(record.person, tmp_path / "case.zip")
    assert not (tmp_path / "case.zip").exists()


def test_the_commands_from_a_mark_to_a_file(tmp_path):
    with Bench(tmp_path, now=wall_clock()) as bench:
        bench.passes(0, *hours(0))
        (person,) = ids(bench)
        year = bench.opened.session.local(bench.now).year
    out = tmp_path / "case.zip"

    def command(*arguments, typed=""):
        done = CliRunner().invoke(make_app(), [*map(str, arguments), "--data", str(tmp_path)], input=typed)
        assert (done.exit_code == 0) == (typed != "n\n"), done.exception
        return done.output

    assert "evidence held until" in command("mark", person, "confirmed", "--until", f"{year + 2}-01-01")
    command("note", person, "Six phones", "--outcome", "seized")
    (held,) = json.loads(command("holds", person, "--format", "json"))
    assert (held["note"], held["outcome"], held["totals"]["crossings"]) == ("Six phones", "seized", 1)
    assert "No frame for 1 visit: it came from a live stream" in command("case", person, "--out", out)
    assert "Replace it?" in command("case", person, "--out", out, typed="n\n")
    assert "End the hold earlier" in command("mark", person, "confirmed", "--until", f"{year + 1}-06-01", typed="n\n")
    assert "Release the hold?" in command("mark", person, "none", typed="y\n")
    assert "No evidence is held" in command("holds")
