"""Two workers, each with a store of its own as on two machines, that share a real Postgres and a folder."""

import os
import shutil
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import psycopg
import pytest
from filming import Shell
from serving import eventually
from stepping import files_in, has_ended

from facestream import FacestreamError, Site
from facestream.provisioning import remove_site
from facestream.settings import load_settings
from facestream.tasks.folder import JobFolder
from facestream.tasks.queue import JobQueue, queue_names

pytestmark = pytest.mark.tasks


@pytest.fixture(scope="module")
def postgres():
    """It listens on a socket in its own folder, and on no port."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        pytest.skip("this needs Postgres")
    # Postgres refuses to run as root.
    user = "nobody" if os.getuid() == 0 else None
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [Path(found).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "--username", "facestream", "--no-sync", "--encoding", "UTF8", "--auth", "trust")
        call("pg_ctl", "start", "--wait", "--log", f"{folder}/log", "-o", f"-k {folder} -c listen_addresses=''")
        yield f"postgresql://facestream@/postgres?host={folder}"
        call("pg_ctl", "stop", "--mode", "immediate")


@pytest.fixture
def config(tmp_path, postgres):
    path = tmp_path / "site.toml"
    path.write_text(f'[tasks]\nfolder = "shared"\ndatabase = "{postgres}"\n')
    return path


@pytest.fixture
def start_worker(tmp_path, models, config):
    with ExitStack() as running:

        def start(machine):
            worker = running.enter_context(Shell(tmp_path / machine, models, config).start("task", "worker"))
            running.callback(worker.terminate)
            assert "Running the jobs" in worker.stderr.readline()
            return worker

        yield start


def test_a_job_is_finished_by_the_other_worker_after_a_kill(
    tmp_path, config, postgres, start_worker, steps, silent_clip
):
    workers = {worker.pid: worker for worker in map(start_worker, ("one", "other"))}
    steps.tell("hold", "middle")
    nodes = {"first": {}, "mp4": {"task": "transcode"}, "middle": {}, "last": {}}
    graph = steps.file(nodes, "first middle done", "mp4 middle done", "middle last done")
    with Site(tmp_path / "one", config=config) as site:
        job = site.tasks.submit(graph, silent_clip, out=tmp_path / "out")
        assert site.tasks.submit(graph, silent_clip, out=tmp_path / "out").id == job.id
        node = steps.started("middle")
        (holder,) = (parent.pid for parent in psutil.Process(node).parents() if parent.pid in workers)
        workers.pop(holder).kill()
        again = steps.started("middle", times=2)
        assert workers.keys() <= {parent.pid for parent in psutil.Process(again).parents()}
        eventually(lambda: has_ended(node))
        steps.free("middle")
        job = eventually(lambda: (found := site.tasks.job(job.id)).ended and found)
    assert (job.status, job.attempt) == ("done", 1)
    assert {name: state.runs for name, state in job.nodes.items()} == {"first": 1, "mp4": 1, "middle": 2, "last": 1}
    assert steps.runs("first middle last") == [1, 2, 1]
    assert files_in(job.folder) == ["first.txt", "last.txt", "middle.txt", "mp4.mp4"]
    with psycopg.connect(postgres, autocommit=True) as database:
        eventually(lambda: database.execute("SELECT count(*) FROM dbos.workflow_status").fetchone() == (0,))


def test_a_job_that_uses_the_site_waits_for_a_worker_with_its_store(
    tmp_path, config, models, start_worker, steps, hall
):
    clip = min(hall.glob("*/*"))
    start_worker("elsewhere")
    with Site(tmp_path / "home", config=config, models=models) as site:
        counting = site.tasks.submit(steps.file({"count": {"task": "count"}}), clip)
        plain = site.tasks.submit(steps.file("a"), clip)
        eventually(lambda: site.tasks.job(plain.id).status == "done")
        assert site.tasks.job(counting.id).status == "waiting"
        start_worker("home")
        assert eventually(lambda: (found := site.tasks.job(counting.id)).ended and found).status == "done"
        assert [person.visits for person in site.report().people] == [1]


def test_a_database_that_is_away_is_named_without_its_password_and_no_job_is_left(tmp_path, steps, silent_clip):
    database = f"postgresql://facestream:hunter2@/postgres?host={tmp_path}"
    with Site(tmp_path / "data", tasks={"database": database}) as site:
        with pytest.raises(FacestreamError, match="the queue's database cannot be used") as refusal:
            site.tasks.submit(steps.file("a"), silent_clip)
        assert "hunter2" not in str(refusal.value)
        assert site.tasks.jobs() == []


def test_a_quota_holds_across_workers_and_one_sites_flood_holds_up_no_other(
    tmp_path, config, start_worker, steps, silent_clip, monkeypatch
):
    # Neither worker has the store in which the quota lies.
    start_worker("one")
    start_worker("other")
    monkeypatch.setenv("FACESTREAM_SITE", "quiet")
    start_worker("one")
    flood = [f"n{number}" for number in range(6)]
    steps.tell("hold", *flood)
    with (
        Site(tmp_path / "home", config=config, site="default") as busy,
        Site(tmp_path / "home", config=config) as quiet,
    ):
        busy.set_quotas(jobs=1)
        jobs = [busy.tasks.submit(steps.file(node), silent_clip).id for node in flood]
        eventually(lambda: any(steps.runs(" ".join(flood))))
        eventually(lambda: list((tmp_path / "shared/default/present").glob("waiting-*")))
        job = quiet.tasks.submit(steps.file("small"), silent_clip)
        eventually(lambda: quiet.tasks.job(job.id).status == "done")
        assert [own.id for own in quiet.tasks.jobs()] == [job.id]
        assert (busy.usage().jobs, busy.usage().jobs_waiting, sum(steps.runs(" ".join(flood)))) == (1, 5, 1)
        busy.set_quotas(jobs=2)
        eventually(lambda: busy.usage().jobs == 2)
        for id_ in jobs:
            busy.tasks.cancel(id_)


def test_removing_a_site_takes_its_jobs_and_queues_out_of_postgres_and_no_others(
    tmp_path, config, postgres, steps, silent_clip
):
    def rows_naming(identity):
        tables = ("workflow_status", "queues")
        with psycopg.connect(postgres) as database:
            rows = [[str(row) for row in database.execute(f"SELECT * FROM dbos.{table}")] for table in tables]
        return [sum(identity in row for row in own) for own in rows]

    identities = {}
    for name in ("hall", "hall_2"):
        with Site(tmp_path / "data", config=config, site=name) as site, closing(JobQueue(site.settings)) as queue:
            site.tasks.submit(steps.file("a"), silent_clip)
            site.tasks.submit(steps.file({"count": {"task": "count"}}), silent_clip)
            # As a worker does when it starts.
            for own in queue_names(JobFolder.of(site._opened.session)):
                queue._client.register_queue(own)
        identities[name] = (tmp_path / "shared" / name / "identity").read_text()
    assert [rows_naming(own) for own in identities.values()] == [[2, 2], [2, 2]]
    away = {"database": f"postgresql://facestream@/postgres?host={tmp_path}"}
    with pytest.raises(FacestreamError, match="the queue's database cannot be used"):
        remove_site(load_settings(config, data=tmp_path / "data", tasks=away), "hall", pytest.fail)
    assert remove_site(load_settings(config, data=tmp_path / "data"), "hall", lambda plan: None) == []
    assert [rows_naming(own) for own in identities.values()] == [[0, 0], [2, 2]]
    assert [path.name for path in tmp_path.glob("*/hall*")] == ["hall_2", "hall_2"]
