"""`facestream site` on a data folder. tests/cluster has the same on a cluster's servers."""

import json
import os
import pty
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from correcting import with_a_wrong_visit
from filming import Shell, command_line
from serving import Served
from synthetic import Bench

from facestream import FacestreamError, Site
from facestream.accounts import accounts
from facestream.admin.backup import UNFINISHED_BACKUPS
from facestream.cli.sites import _read_quotas
from facestream.errors import UsageError
from facestream.provisioning import add_site, change_quotas, files, list_sites, remove_site
from facestream.quotas import Quotas
from facestream.settings import load_settings
from facestream.tasks.folder import JobFolder
from facestream.tasks.presence import present
from facestream.times import wall_clock

HALL = """
site = "hall"
timezone = "Asia/Shanghai"
retention_days = 40
cameras = [{name = "gate", direction = "in"}]
rules = [{name = "often", entries = 3}]
"""


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def given(data):
    return load_settings(data=data)


@pytest.fixture
def shell(data, tmp_path):
    return Shell(data, tmp_path / "no models")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def remove(given, name):
    return remove_site(given, name, lambda plan: None)


def leave_a_job(site):
    folder = JobFolder.of(site._opened.session)
    folder.create()
    folder.folder_of("0" * 16).mkdir()
    return folder


def test_sites_are_added_given_quotas_and_listed_with_their_usage(shell, data):
    assert "FACESTREAM_SITE=hall" in shell("site", "add", "hall", "--cameras", "1", "--storage", "500GB").stderr
    assert "already" in shell("site", "add", "hall", "--cameras", "9", status=1).stderr
    shell("site", "add", "hall_2", "--exist-ok", "--listings", "none")
    with Bench(data, site="hall", now=wall_clock()) as bench:
        with_a_wrong_visit(bench)
        bench.enlist("police", "Listed", 0)
    shown = shell("site", "quota", "hall", "--storage", "none", "--listings", "3").stdout
    assert " ".join(shown.split()).endswith("KB 1 of 3 0 0 cameras")
    hall, other = json.loads(shell("site", "list", "--format", "json").stdout)
    assert hall["usage"]["quotas"] == {"cameras": 1, "storage": None, "listings": 3, "jobs": None}
    assert (hall["site"], hall["usage"]["camera_names"], hall["problem"]) == ("hall", ["gate"], None)
    assert (other["site"], other["usage"]["listings"]) == ("hall_2", 0)


@pytest.mark.parametrize("name", ["", "..", "../hall", "Hall", "hall-a", "hall\n", "hall.b", "2", "h" * 33])
def test_a_wrong_name_is_refused_and_makes_nothing(given, data, name):
    for command in (lambda: add_site(given, name, {}), lambda: remove(given, name)):
        with pytest.raises(UsageError, match="a site's name"):
            command()
    assert not data.exists()


def test_a_mistyped_quota_or_site_changes_nothing(given, data):
    for cameras, storage in (("-1", None), ("two", None), ("1.5", None), (None, "500"), (None, "much")):
        with pytest.raises(UsageError):
            _read_quotas(cameras, storage, None, None)
    assert _read_quotas("0", "0", "NONE", None) == {"cameras": 0, "storage": 0, "listings": None}
    for command in (lambda: change_quotas(given, "hall", {"jobs": 1}), lambda: remove(given, "hall")):
        with pytest.raises(FacestreamError, match="there is no site hall in"):
            command()
    assert (list_sites(given), data.exists()) == ([], False)


def test_one_sites_settings_reach_no_other(tmp_path, data, monkeypatch):
    monkeypatch.delenv("FACESTREAM_TIMEZONE")
    (tmp_path / "hall.toml").write_text(HALL)
    halls = load_settings(tmp_path / "hall.toml", data=data)
    for name in ("hall", "hall_b"):
        add_site(halls, name, {})
    add_site(halls, "hall_b", {"jobs": 1}, exist_ok=True)
    change_quotas(halls, "hall_b", {"cameras": 2})
    with Site(data, site="hall") as hall, Site(data, site="hall_b") as other:
        assert (hall.settings.timezone.key, hall.settings.retention_days) == ("Asia/Shanghai", 40)
        assert other._opened.session.store.document("site", "timezone") is None
        assert (other.settings.retention_days, other.settings.cameras, other.settings.rules) == (15, [], [])
        assert (hall.usage().quotas, other.usage().quotas) == (Quotas(), Quotas(cameras=2, jobs=1))


def test_several_can_add_one_site_at_once_and_beside_its_writer(given, data):
    with ThreadPoolExecutor(4) as threads:
        added = list(threads.map(lambda _: add_site(given, "hall", {"jobs": 2}, exist_ok=True), range(4)))
    assert sum(own.is_new for own in added) == 1
    with Site(data, site="hall") as site, site._opened.client.counting(), site._opened.client.writer():
        add_site(given, "hall", {"cameras": 3}, exist_ok=True)
        assert site.usage().quotas == Quotas(cameras=3, jobs=2)


def test_listing_changes_no_site_and_names_those_that_it_cannot_read(given, data, shell):
    for name in ("broken", "earlier", "later"):
        add_site(given, name, {})
    with Bench(data, site="expired") as bench:
        with_a_wrong_visit(bench)
        leave_a_job(bench)
    (data / "broken/records.sqlite").write_bytes(b"not a database" * 1000)
    for name, version in (("earlier", 3), ("later", 99)):
        with closing(sqlite3.connect(data / name / "records.sqlite")) as database:
            database.execute(f"PRAGMA user_version = {version}")
    for name in ("lost+found", ".cache", "photos/crops"):
        (data / name).mkdir(parents=True)
    before = contents(data)

    done = shell("site", "list", status=1)
    assert done.stdout.split()[-7] == "expired"
    broken, earlier, later = done.stderr.splitlines()
    assert "broken cannot be read" in broken
    assert "in an earlier format" in earlier
    assert "upgrade facestream" in later
    with pytest.raises(FacestreamError, match="earlier format"):
        change_quotas(given, "earlier", {"jobs": 1})
    assert contents(data) == before
    assert [remove(given, name) for name in ("broken", "earlier", "later")] == [[], [], []]
    assert [own.site for own in list_sites(given)] == ["expired"]


def test_removal_says_what_will_go_and_needs_the_name_typed_at_a_terminal(given, data, shell):
    for name in ("hall_2", "hall_b"):
        add_site(given, name, {})
    others = contents(data)
    with Bench(data, site="hall", now=wall_clock()) as bench:
        bench.mark(with_a_wrong_visit(bench).person, "confirmed", until=datetime.now(UTC).date() + timedelta(days=30))
        bench.enlist("police", "Listed", 0)
        accounts.add_account(bench.opened.session, "admin", accounts.Role.ADMIN, "a long password")
        leave_a_job(bench)
    before = contents(data)

    def typing(text):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, text)
        command = command_line("site", "remove", "hall", *shell.site)
        done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=240)
        os.close(keyboard)
        os.close(terminal)
        return done

    said = shell("site", "remove", "hall", typed="hall\n", status=2).stderr
    for told in ("1 person,", "1 held case", "1 listing", "1 account", "audit log", "1 job", "backups", "no terminal"):
        assert told in said
    assert typing(b"y\n").returncode == 1
    assert contents(data) == before
    assert typing(b"hall\n").returncode == 0
    assert contents(data) == others


def test_a_site_that_is_in_use_is_not_removed(given, data):
    with Bench(data, site="hall") as bench, Served(bench):
        with pytest.raises(FacestreamError, match="in use"):
            remove_site(given, "hall", pytest.fail)
        folder = leave_a_job(bench)
    # A worker on another machine has only the jobs' folder.
    with present(folder.root, "worker"), pytest.raises(FacestreamError, match="task workers"):
        remove_site(given, "hall", pytest.fail)
    opened = []
    with pytest.raises(FacestreamError, match="in use"):
        remove_site(given, "hall", lambda plan: opened.append(Site(data, site="hall")))
    opened[0].close()
    assert folder.folder_of("0" * 16).exists()
    assert remove(given, "hall") == []


@pytest.mark.parametrize("cut_off_at", ["present", "records.sqlite", "records.sqlite-wal", "crops", "being-removed"])
def test_a_removal_that_was_cut_off_is_finished_by_the_next(given, data, monkeypatch, cut_off_at):
    with Bench(data, site="hall") as bench:
        with_a_wrong_visit(bench)
        leave_a_job(bench)

    def delete_some(folder, names):
        for name in names:
            if name == cut_off_at:
                raise KeyboardInterrupt
            files.delete_named(folder, [name])

    with monkeypatch.context() as patch:
        for module in ("in_a_folder", "jobs"):
            patch.setattr(f"facestream.provisioning.{module}.delete_named", delete_some)
        with pytest.raises(KeyboardInterrupt):
            remove(given, "hall")
    assert [own.site for own in list_sites(given)] == ["hall"]
    assert (remove(given, "hall"), contents(data)) == ([], {})


def test_nothing_is_deleted_that_is_not_the_sites(given, data):
    for path in ("photos/crops/a.jpg", "hall/recordings/a.mp4", "hall/tasks/list.txt", "other/crops/a.jpg"):
        (data / path).parent.mkdir(parents=True, exist_ok=True)
        (data / path).write_text("the user's")
    with closing(sqlite3.connect(data / "other/records.sqlite")) as database:
        database.execute("PRAGMA application_id = 7")
    before = contents(data)
    with Bench(data, site="hall") as bench:
        leave_a_job(bench)
    for name in ("photos", "other"):
        with pytest.raises(FacestreamError, match="there is no site"):
            remove(given, name)
    assert remove(given, "hall") == [str(data / "hall/recordings"), str(data / "hall/tasks/list.txt")]
    assert contents(data) == before


def test_removal_reaches_shared_jobs_and_killed_backups_but_not_another_stores_jobs(tmp_path):
    tasks = {"folder": tmp_path / "jobs"}
    (copy := tmp_path / "unfinished-backup-1").mkdir()
    with (
        Site(tmp_path / "one", site="hall", tasks=tasks) as one,
        Site(tmp_path / "two", site="hall", tasks=tasks) as two,
    ):
        ours, theirs = leave_a_job(one), leave_a_job(two)
        UNFINISHED_BACKUPS.put(one._opened.session.store, copy.name, str(tmp_path))
    assert remove(load_settings(data=tmp_path / "one", tasks=tasks), "hall") == [str(ours.root)]
    assert [path.exists() for path in (copy, ours.endings, theirs.endings)] == [False, False, True]
    assert remove(load_settings(data=tmp_path / "two", tasks=tasks), "hall") == []
    assert sorted(path.name for path in contents(tmp_path)) == ["jobs", "one", "two"]


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(b"not a database" * 1000), Path.unlink])
def test_a_damaged_site_goes_with_its_crops_and_its_jobs(given, data, damage):
    with Bench(data, site="hall") as bench:
        with_a_wrong_visit(bench)
        leave_a_job(bench)
    damage(data / "hall/records.sqlite")
    (listed,) = list_sites(given)
    assert "records.sqlite" in listed.problem
    plans = []
    assert (remove_site(given, "hall", plans.append), contents(data)) == ([], {})
    assert f"1 job, in {data / 'hall/tasks'}" in plans[0].parts


def test_a_damaged_site_cannot_tell_its_jobs_in_a_shared_folder_and_says_so(data, tmp_path):
    tasks = {"folder": tmp_path / "jobs"}
    with Site(data, site="hall", tasks=tasks) as site:
        folder = leave_a_job(site)
    (data / "hall/records.sqlite").write_bytes(b"not a database" * 1000)
    plans = []
    assert remove_site(load_settings(data=data, tasks=tasks), "hall", plans.append) == [str(folder.root)]
    assert f"1 job in {folder.root} will stay" in " ".join(plans[0].warnings)
