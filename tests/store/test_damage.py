"""A damaged store gives the right result or a clear error, and never another person's face."""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import product

import pytest
from correcting import hours, ids
from filming import Shell
from remains import is_on_disk
from synthetic import NOON, Bench, at, face, seen

from facestream import FacestreamError, Site
from facestream.times import HOUR, MINUTE

PEOPLE = 40
BLOCK = 4096


def passing(people, hour):
    return [seen(face(who, at(NOON) + hour * HOUR + who * MINUTE)) for who in people]


def whose(sighting):
    return sighting.start.minute


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Two days of storing, with a note and a watchlist."""
    with Bench(folder := tmp_path_factory.mktemp("whole")) as bench:
        bench.enlist("couriers", "Wang", 3)
        bench.feed(*passing(range(PEOPLE // 2), 0))
        bench.wait(1)
        bench.feed(*passing(range(PEOPLE), 1))
        bench.mark(ids(bench)[1], "staff", note="Cleaner")
    return folder


def cut(path, draw):
    os.truncate(path, draw.randrange(path.stat().st_size or 1))


def emptied(path, draw):
    os.truncate(path, 0)


def zeroed(path, draw):
    path.write_bytes(bytes(path.stat().st_size))


def zeroed_in_part(path, draw):
    """A disk loses whole blocks."""
    size = path.stat().st_size
    with path.open("r+b") as file:
        start = file.seek(draw.randrange(size or 1) // BLOCK * BLOCK)
        file.write(bytes(min(BLOCK, size - start)))


def missing(path, draw):
    path.unlink()


def go_on_using(folder):
    """Count newcomers and returns, erase someone, and read it all. Returns the counts and how many crops are lost."""
    with Bench(folder, now=at("2025-04-02T06:00:00")) as bench:
        bench.feed(*passing(reversed(range(PEOPLE + 10)), 2))
        bench.erase(next(s.person for s in bench.export() if whose(s) == PEOPLE - 1))
        lost = 0
        for sighting in list(bench.export()):
            try:
                assert bench.crop(sighting) == face(whose(sighting), 0).crop
            except FacestreamError as error:
                assert (".crops has lost the crop" in str(error), sighting.start.hour < 14) == (True, True)
                lost += 1
        assert bool(lost) == any(".crops is damaged" in fault for fault in bench.store.faults())
        notes = [bench.person(row.person).mark.note for row in bench.report().people if row.mark]
        return bench.visits(), notes, len(bench.watchlists.alerts())


@pytest.mark.parametrize("harm", [cut, emptied, zeroed, zeroed_in_part, missing])
def test_damage_to_each_file_in_turn_gives_the_right_result_or_a_clear_error(whole, tmp_path, harm):
    right = go_on_using(shutil.copytree(whole, tmp_path / "undamaged"))
    assert right == ([3] * 20 + [2] * 19 + [1] * 10, ["Cleaner"], 3)
    names = sorted(path.relative_to(whole) for path in whole.rglob("*") if path.is_file())
    assert {name.suffix for name in names} == {".sqlite", ".crops", ".codes", ".lock"}
    seeds = range(int(os.environ.get("DAMAGE_SEEDS", 3)) if harm in (cut, zeroed_in_part) else 1)
    for name, seed in product(names, seeds):
        folder = shutil.copytree(whole, tmp_path / f"{name.name}-{seed}")
        harm(folder / name, random.Random(seed))
        try:
            assert go_on_using(folder) == right, (name, seed)
        except FacestreamError as error:
            assert (name.suffix, "records.sqlite is damaged" in str(error)) == (".sqlite", True), error
            assert len(list(folder.glob("*/crops/*"))) == 2
        shutil.rmtree(folder)


@pytest.mark.parametrize("harm", [emptied, missing])
def test_a_store_that_has_lost_its_records_does_not_pass_for_a_new_site(whole, tmp_path, harm):
    folder = shutil.copytree(whole, tmp_path / "data")
    harm(folder / "default/records.sqlite", None)
    for create in (False, True):
        with pytest.raises(FacestreamError, match=r"Restore .* from a backup"):
            Site(folder, create=create)


def test_doctor_and_the_page_name_lost_crops_and_the_rest_can_be_held(tmp_path, models):
    with Bench(tmp_path, models=models) as bench:
        bench.passes(0, *hours(0, 1, 2, 3, 4))
        (path,) = tmp_path.glob("*/crops/*")
        os.truncate(path, path.stat().st_size - 1)
        (problem,) = bench.doctor().problems
        assert problem.text.startswith(f"{path} is damaged or cannot be read: 1 of the 5 crops")
        assert bench.report_html().count("The picture is lost") == 1
        bench.mark(person := ids(bench)[0], "confirmed", until="2025-06-30")
        bench.wait(20)
        assert [bool(bench.crop(visit.best)) for visit in bench.person(person).visits] == [True] * 4 + [False]


def as_released(folder, *statements):
    """Take away what the first release did not write."""
    with closing(sqlite3.connect(folder / "default/records.sqlite", isolation_level=None)) as database:
        dropped = ("ALTER TABLE sightings DROP COLUMN crop_check", "DROP TABLE code_sums", "DROP TABLE owed_scrubs")
        for statement in (*dropped, "DELETE FROM documents WHERE kind = 'site' AND key = 'clock'", *statements):
            database.execute(statement)


def test_a_store_with_no_checksums_opens_whole(whole, tmp_path):
    as_released(older := shutil.copytree(whole, tmp_path / "older"))
    assert go_on_using(older) == go_on_using(shutil.copytree(whole, tmp_path / "newer"))


def test_a_crop_that_an_earlier_release_wrote_over_is_neither_shown_nor_wiped(tmp_path):
    with Bench(tmp_path) as bench:
        bench.feed(*passing(range(3), 0))
    (path,) = tmp_path.glob("*/crops/*")
    size = path.stat().st_size // 3
    path.write_bytes(face(0, 0).crop + face(2, 0).crop)
    as_released(tmp_path, f"UPDATE sightings SET crop_offset = {size} WHERE crop_offset > {size}")
    with Bench(tmp_path) as bench:
        first, overwritten, last = bench.export()
        with pytest.raises(FacestreamError, match="has lost the crop"):
            bench.crop(overwritten)
        bench.erase(overwritten.person)
        assert [bench.crop(first), bench.crop(last)] == [face(0, 0).crop, face(2, 0).crop]
        bench.erase(last.person)
        assert not is_on_disk(bench, face(2, 0).crop)


SIGNALLED = """
import os, sys
from facestream.cli.main import main
from facestream.store.sqlite.crop_files import CropFiles

def copy_to(crops, folder, copy_to=CropFiles.copy_to, number=int(sys.argv.pop(1))):
    copy_to(crops, folder)
    os.kill(os.getpid(), number)

CropFiles.copy_to = copy_to
main()
"""


def interrupt_backup(data, target, number):
    done = subprocess.run([sys.executable, "-c", SIGNALLED, str(number), "backup", target, "--data", data])
    assert done.returncode


def test_a_backup_that_is_told_to_stop_leaves_nothing(whole, tmp_path):
    interrupt_backup(shutil.copytree(whole, tmp_path / "data"), tmp_path / "copy", signal.SIGTERM.value)
    assert list((tmp_path / "copy").iterdir()) == []


def test_what_a_killed_backup_leaves_is_named_and_goes_with_the_next(whole, tmp_path, models):
    shell = Shell(shutil.copytree(whole, tmp_path / "data"), models)
    interrupt_backup(tmp_path / "data", tmp_path / "monday", signal.SIGKILL.value)
    (left,) = (tmp_path / "monday").iterdir()
    assert left.name.startswith("unfinished-backup-")
    assert f"{left} holds faces" in shell("doctor", "--format", "json", status=1).stdout
    shell("backup", tmp_path / "tuesday")
    assert not left.exists()
