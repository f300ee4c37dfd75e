"""Jobs at the quotas of running jobs and of storage."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import pytest
from serving import Served, eventually, read

from facestream import FacestreamError, Site
from facestream.quotas import QuotaError
from facestream.quotas.gate import QuotaGate
from facestream.settings.tasks import WatchedFolder
from facestream.tasks.folder import JobFolder
from facestream.tasks.jobs import list_jobs
from facestream.tasks.saved_graphs import graph_named_or_at
from facestream.tasks.submitting import receiving, submit_upload
from facestream.tasks.turns import turn_to_run, write_limit
from facestream.tasks.watching import FolderWatch


class WaitsError(Exception):
    pass


def give_up():
    raise WaitsError


def leave_waiting(folder, job):
    job.is_queued = True


@pytest.fixture
def folder(site):
    own = JobFolder.of(site._opened.session)
    own.create()
    return own


def test_a_lowered_limit_stops_no_job_and_lets_none_start_until_there_is_a_place(folder):
    write_limit(folder, 2)
    with turn_to_run(folder, give_up), ExitStack() as second:
        second.enter_context(turn_to_run(folder, give_up))
        write_limit(folder, 1)
        second.close()
        with pytest.raises(WaitsError), turn_to_run(folder, give_up):
            pass
    # As a killed process leaves it.
    (folder.root / f"present/running-{folder.home}-dead").touch()
    with turn_to_run(folder, give_up):
        pass


def test_a_free_place_goes_to_the_job_that_has_waited_longest(folder):
    write_limit(folder, 0)

    def newcomer_comes():
        write_limit(folder, 1)
        with pytest.raises(WaitsError), turn_to_run(folder, give_up):
            pass

    with turn_to_run(folder, newcomer_comes):
        pass


def test_a_command_waits_at_the_quota_can_be_cancelled_and_runs_when_there_is_a_place(site, steps, silent_clip):
    def run(node):
        with Site(site.settings.data) as own:
            return own.tasks.run(steps.file(node, name=node), silent_clip)

    site.set_quotas(jobs=1)
    steps.tell("hold", "a")
    with ThreadPoolExecutor(3) as threads:
        try:
            first = threads.submit(run, "a")
            steps.started("a")
            second, third = (threads.submit(run, node) for node in "bc")
            eventually(lambda: site.usage().jobs_waiting == 2)
            assert (site.usage().jobs, site.usage().reached, steps.runs("b c")) == (1, ["jobs"], [0, 0])
            site.tasks.cancel(next(job.id for job in site.tasks.jobs() if "c" in job.nodes))
            assert third.result().status == "cancelled"
        finally:
            steps.free("a")
    assert (first.result().status, second.result().status, steps.runs("c")) == ("done", "done", [0])
    assert (site.usage().jobs, site.usage().jobs_waiting) == (0, 0)

    site.set_quotas(storage=1)
    assert run("a").status == "done"
    with pytest.raises(FacestreamError, match="storage quota"):
        site.tasks.retry(first.result().id, afresh=True)
    assert (first.result().folder / "a.txt").exists()


def test_a_count_job_fails_with_the_quotas_own_code(site, steps, silent_clip):
    site.set_quotas(cameras=0)
    job = site.tasks.run(steps.file({"count": {"task": "count", "camera": "gate"}}), silent_clip)
    assert (job.status, job.failure.code, list(site.export())) == ("failed", "camera_quota", [])


def test_two_uploads_cannot_both_take_the_last_room_and_the_refused_one_takes_none(site, folder, steps):
    session = site._opened.session
    graph = graph_named_or_at(session, steps.file("a"))
    site.set_quotas(storage=site.usage().storage + 1_500_000)
    with receiving(folder, "one.mp4") as one:
        one.write(b"1" * 1_000_000)
        with receiving(folder, "other.mp4") as other:
            other.write(b"2" * 1_000_000)
            assert submit_upload(session, graph, other, leave_waiting).is_started
        with pytest.raises(QuotaError, match="does not fit"):
            submit_upload(session, graph, one, leave_waiting)
    # A file that is not kept must not pause the cameras.
    assert not QuotaGate(session).storage_refusal()
    assert site.usage().storage_of_jobs > 1_000_000


def test_an_upload_that_does_not_fit_is_refused_until_a_job_is_deleted(tmp_path):
    with Site(tmp_path, tasks={"jobs_at_once": 0}) as site, Served(site) as served:
        api = served.api("officer")
        numbers = count()

        def upload():
            return api.post("/api/jobs?graph=preview", content=b"%d" % next(numbers) * 1_000_000)

        site.set_quotas(storage=site.usage().storage + 2_000_000)
        job = upload().raise_for_status().json()
        refusal = upload()
        assert (refusal.status_code, refusal.json()["code"]) == (409, "upload_over_quota")
        usage = read(api, "/api/usage")
        assert (usage["jobs_waiting"], usage["storage_of_jobs"] // 100_000) == (1, 12)

        # A count on a machine that does not see the jobs' folder goes by the same figure.
        with Site(tmp_path, tasks={"folder": tmp_path / "unmounted"}) as elsewhere:
            eventually(lambda: elsewhere.usage().storage_of_jobs == usage["storage_of_jobs"])
        site.set_quotas(storage=1)
        assert upload().json()["code"] == "storage_quota"
        eventually(lambda: JobFolder.of(site._opened.session).limit_file.exists())
        site.set_quotas(storage=usage["storage"] + 500_000)
        api.delete(f"/api/jobs/{job['id']}").raise_for_status()
        assert upload().status_code == 202


def test_a_watched_folders_files_start_their_jobs_when_there_is_room(site, tmp_path, silent_clip, monkeypatch, caplog):
    monkeypatch.setattr("facestream.sources.watching._SETTLING_SECONDS", 0)
    monkeypatch.setattr("facestream.sources.watching._LOOKING_SECONDS", 0)
    (tmp_path / "inbox").mkdir()
    shutil.copy(silent_clip, tmp_path / "inbox")
    session = site._opened.session
    watch = FolderWatch(WatchedFolder(folder=tmp_path / "inbox", graph="preview"), threading.Event())

    def jobs_after_a_look():
        watch.submit_arrivals(session, leave_waiting)
        return list_jobs(session, 9).jobs

    site.set_quotas(storage=1)
    eventually(lambda: jobs_after_a_look() or "storage quota" in caplog.text)
    assert jobs_after_a_look() == []
    site.set_quotas(storage=None)
    assert len(eventually(jobs_after_a_look)) == 1
