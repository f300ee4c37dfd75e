"""Ways in which a record could come to lie on the wrong face, and bad input that could outlast its records."""

from dataclasses import replace

import pytest
from filming import Shell
from gate_records import CAMERAS, STAY, Traveller, film, line, person_at, queue, record_of
from synthetic import Bench, face, seen

from facestream.errors import UsageError
from facestream.gates.follower import Follower
from facestream.gates.passages import LogLine, document_number
from facestream.times import MINUTE, SECOND

BOTH_WAYS = [*CAMERAS, {"name": "exit", "gate": "7", "direction": "out"}]
ELSEWHERE = [{"name": "gate", "gate": "8", "direction": "in"}]


def outcomes(bench, gate="7"):
    return {record.outcome for record in bench.gates.records(gate)}


def child_of(parent):
    """Unseen, in their arms."""
    return Traveller(99, parent.arrives + SECOND)


def stand_beside(bench, traveller):
    bench.feed(seen(face(99, traveller.arrives + 1, STAY), source="another file"))


def test_a_corrected_gate_holds_for_later_commands_and_for_a_running_server(tmp_path, monkeypatch):
    queued = queue()
    wrong = [*ELSEWHERE, {"name": "other", "gate": "7", "direction": "in"}]
    with Bench(tmp_path, cameras=wrong) as running:
        with running.opened.client.counting():
            film(running, queued[:20])
        running.gates.add(map(line, queued))
        with Bench(tmp_path, cameras=CAMERAS) as corrected:
            corrected.gates.match()
        film(running, queued[20:])
        assert outcomes(running) == {"tied"}
        assert [gate.cameras for gate in running.gates.all()] == [["gate"]]
    with Bench(tmp_path) as later:
        assert later.gates.match()[0].outcomes == {"tied": 30}


def test_a_match_unties_a_gate_that_has_lost_its_camera(tmp_path):
    queued = queue()
    with Bench(tmp_path, cameras=CAMERAS) as bench:
        film(bench, queued)
        bench.gates.add(map(line, queued))
        record = record_of(bench, queued[0])
        bench.gates.tie(record.id, record.person)
    with Bench(tmp_path, cameras=ELSEWHERE) as bench:
        assert bench.gates.match()[0].outcomes == {"no_camera": 29, "tied": 1}


def test_a_move_is_judged_again_only_if_it_joins_or_parts_faces_at_a_gate(sqlite_bench, travellers, monkeypatch):
    bench = sqlite_bench
    stand_beside(bench, travellers[3])
    assert record_of(bench, travellers[3]).outcome == "ambiguous"
    person = person_at(bench, travellers[3])
    bench.merge(person, person_at(bench, Traveller(99, travellers[3].arrives + 1)))
    assert record_of(bench, travellers[3]).person == person
    bench.undo(person)
    assert record_of(bench, travellers[3]).outcome == "ambiguous"

    monkeypatch.setattr(Follower, "_judge_again", lambda *_: pytest.fail("judged again"))
    bench.merge(*(person_at(bench, own) for own in (travellers[10], travellers[20])))
    bench.report()


def test_the_writer_leaves_what_is_too_much_for_the_next_round(sqlite_bench, monkeypatch):
    monkeypatch.setattr("facestream.gates.judging._AT_ONCE", 16)
    monkeypatch.setattr("facestream.gates.follower._WORK_A_ROUND", 1)
    queued = queue()
    sqlite_bench.gates.add(map(line, queued))
    sqlite_bench.now += MINUTE
    film(sqlite_bench, queued)
    assert outcomes(sqlite_bench) == {"tied", "no_face"}
    sqlite_bench.now += MINUTE
    assert outcomes(sqlite_bench) == {"tied"}


@pytest.mark.parametrize("document", ["4.40301E+17", "N/A", "E12****78"])
def test_a_refused_row_leaves_its_face_to_no_other(bench, document):
    queued = queue()
    film(bench, queued)
    child = child_of(queued[3])
    bench.gates.add([*(line(own, document if own is queued[3] else None) for own in queued), line(child)])
    assert record_of(bench, child).outcome == "ambiguous"


def test_a_refused_row_of_a_sheet_has_a_claim_even_in_anothers_second(sqlite_bench, travellers, tmp_path):
    time = line(travellers[3]).time.isoformat()
    (sheet := tmp_path / "log.csv").write_text(f"time,gate,document\n{time},7,N/A\n{time},7,{travellers[3].document}")
    sqlite_bench.gates.import_log(sheet)
    assert record_of(sqlite_bench, travellers[3]).outcome == "ambiguous"


def test_a_refused_row_is_no_rival_to_its_own_correction(sqlite_bench):
    queued = queue()
    film(sqlite_bench, queued)
    spoilt = [line(own, "4.40301E+17") for own in queued]
    for lines in (spoilt, map(line, queued), spoilt):
        sqlite_bench.gates.add(lines)
    assert outcomes(sqlite_bench) == {"tied"}


@pytest.mark.parametrize("number", ["E1****278", "E12XXXX78", "E12...78", "E12?4", "999999999", "111-111", "-1"])
def test_a_masked_number_or_a_filler_is_refused(number):
    with pytest.raises(UsageError, match=r"masked|missing"):
        document_number(number)


@pytest.mark.parametrize("number", ["XX1234567", "11010519491231002X", "E11111111", "#1234", "12-345.678"])
def test_a_number_that_only_resembles_them_is_taken(number):
    assert document_number(number) == number


def test_an_erasure_before_the_site_has_gates_leaves_the_record_to_no_bystander(tmp_path):
    queued = queue()
    with Bench(tmp_path) as bench:
        film(bench, queued)
        stand_beside(bench, queued[3])
        bench.erase(person_at(bench, queued[3]))
    with Bench(tmp_path, cameras=CAMERAS) as bench:
        bench.gates.add(map(line, queued))
        assert record_of(bench, queued[3]).outcome == "ambiguous"


def test_an_erased_record_neither_blocks_nor_rivals_one_that_goes_the_other_way(tmp_path):
    entering = queue()
    leaving = [Traveller(own.who + 50, own.arrives) for own in entering]
    with Bench(tmp_path, cameras=BOTH_WAYS) as bench:
        film(bench, entering)
        film(bench, leaving, camera="exit")
        bench.gates.add(map(line, entering))
        bench.gates.erase(entering[3].document)
        assert bench.gates.add(replace(line(own), direction="out") for own in leaving).gates[0].outcomes == {"tied": 30}
        assert bench.gates.add(replace(line(entering[3]), direction=None)).erased == 1


@pytest.mark.parametrize("rival", ["face", "record"])
def test_the_expiry_of_a_rival_settles_nothing(sqlite_bench, rival):
    bench = sqlite_bench
    queued = queue()
    if rival == "face":
        stand_beside(bench, queued[3])
    else:
        bench.gates.add(line(child_of(queued[3])))
    bench.wait(3)
    film(bench, queued)
    bench.gates.add(map(line, queued))
    bench.wait(12.2)
    for _ in range(2):
        assert bench.gates.match()[0].outcomes["tied"] == 29
        bench.sweep()


def test_a_match_unties_no_held_record_whose_face_is_hidden_but_not_yet_deleted(sqlite_bench, travellers):
    held = person_at(sqlite_bench, travellers[0])
    sqlite_bench.mark(held, "confirmed", until="2025-06-30")
    sqlite_bench.wait(16)
    sqlite_bench.gates.match()
    assert record_of(sqlite_bench, travellers[0]).person == held


def test_a_late_log_is_not_tied_to_faces_that_are_about_to_expire(sqlite_bench):
    queued = queue()
    stand_beside(sqlite_bench, queued[3])
    sqlite_bench.now += 2 * SECOND
    film(sqlite_bench, queued)
    sqlite_bench.wait(15)
    sqlite_bench.now -= SECOND
    assert sqlite_bench.gates.add(map(line, queued)).gates[0].outcomes == {"ambiguous": 30}


def test_a_time_needs_its_offset_until_the_site_has_a_zone(tmp_path, monkeypatch):
    monkeypatch.delenv("FACESTREAM_TIMEZONE")
    (sheet := tmp_path / "log.csv").write_text("time,gate,document\n2025-03-03 08:04:09,7,E123")
    with Bench(tmp_path / "data") as bench:
        with pytest.raises(UsageError, match="no time zone"):
            bench.gates.import_log(sheet)
        result = bench.gates.add(LogLine(f"2025-03-03T08:04:09{offset}", "7", "E123") for offset in ("", "+08:00"))
        assert (result.added, len(result.refused)) == (1, 1)
        Bench(tmp_path / "data", timezone="Asia/Shanghai").close()
        assert bench.gates.import_log(sheet).repeated == 1
        sheet.write_text("time (UTC+9),gate,document\n2025-03-03 09:04:09,7,E123")
        assert bench.gates.import_log(sheet).repeated == 1


def test_a_mistyped_data_folder_is_not_made(tmp_path):
    (sheet := tmp_path / "log.csv").write_text("time,gate,document\n2025-03-03 08:04:09,7,E123")
    shell = Shell(tmp_path / "typo", tmp_path)
    for arguments in (("import", sheet), ("set", "7", "--offset", "1")):
        assert "there is no site" in shell("gates", *arguments, status=2).stderr
    assert not (tmp_path / "typo").exists()
    (config := tmp_path / "site.toml").write_text('timezone = "UTC"')
    assert "Added 1 record" in shell("gates", "import", sheet, "--config", config).stdout


def test_a_bad_row_changes_no_gate_for_good(sqlite_bench, travellers):
    gates = sqlite_bench.gates
    [before] = gates.all()
    assert "future" in gates.add(LogLine("2052-03-03T08:00:01", "7", "X12")).refused[0].cause
    gates.add(LogLine("2025-03-03T08:00:01", gate, f"K{gate}") for gate in ("E55512345", "E66612345", "9"))
    gates.set("9", offset=5)
    gates.erase("KE55512345")
    assert [gate.name for gate in gates.all()] == ["7", "9", "E66612345"]
    sqlite_bench.wait(16)
    sqlite_bench.sweep()
    assert [gate.name for gate in gates.all()] == ["7", "9"]
    assert gates.all()[0] == before
    assert b"E66612345" not in sqlite_bench.bytes_on_disk()
