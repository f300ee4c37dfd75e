"""A worker: it runs the jobs that DBOS hands it, and takes back those of workers that have died.

DBOS allows one of itself in a program, so this always has a process of its own.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from facestream.delivery.troubles import Troubles
from facestream.errors import DamagedError
from facestream.inference.serving import end_if_orphaned
from facestream.settings import Settings
from facestream.tasks.folder import JobFolder, SupersededError
from facestream.tasks.presence import is_present, present
from facestream.tasks.queue import APPLICATION, VERSION, WORKFLOW, JobQueue, database_url, queue_names
from facestream.tasks.running import JobRun
from facestream.tasks.transitions import hand_over

WORKER = "worker"
_POLL_SECONDS = 0.25
_UPKEEP_SECONDS = 1


class _Run(NamedTuple):
    folder: JobFolder
    id: str
    run: str
    """Also the id of its workflow."""


def work(settings: Settings, folder: JobFolder, parent: int) -> None:
    """Run jobs until this process is killed, or its parent dies. Either way, other workers go on with them."""
    from dbos import DBOS, DBOSPortableJSONSerializer

    threading.Thread(target=_end_with_parent, args=(parent,), daemon=True).start()
    queue = JobQueue(settings)
    queues = queue_names(folder)
    places = threading.Semaphore(settings.tasks.jobs_at_once)
    with present(folder.root, WORKER) as name:

        @DBOS.step()
        def run_nodes(home: str, id_: str, run: str) -> None:
            # Each of the two queues fills this worker by itself.
            with places:
                JobRun(settings, JobFolder(folder.root, home), id_, run).run(name)

        @DBOS.workflow(name=WORKFLOW)
        def run_job(home: str, id_: str, run: str) -> None:
            run_nodes(home, id_, run)

        DBOS(
            config={
                "name": APPLICATION,
                "system_database_url": database_url(settings),
                "application_version": VERSION,
                "executor_id": name,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "enable_otlp": False,
                "log_level": "WARNING",
            }
        )
        DBOS.listen_queues(queues)
        DBOS.launch()
        for own in queues:
            DBOS.register_queue(own, worker_concurrency=settings.tasks.jobs_at_once, polling_interval_sec=_POLL_SECONDS)
        troubles = Troubles()
        with troubles.surviving("queueing forgotten jobs"):
            _queue_forgotten(folder, queue)
        while True:
            with troubles.surviving("taking back jobs"):
                for stranded in _stranded(folder):
                    with troubles.surviving(f"taking back the job {stranded.id}"):
                        _queue_again(stranded, queue)
                        DBOS.delete_workflow(stranded.run)
            time.sleep(_UPKEEP_SECONDS)


def _stranded(folder: JobFolder) -> Iterator[_Run]:
    """The runs that no live worker holds any more. Most have simply ended, and DBOS can forget them."""
    from dbos import DBOS

    # Only this folder's queues are read, since other sites may have many jobs in the same database.
    homes = {folder.home, *(path.parent.name for path in folder.root.glob("*/index"))}
    queues = {queue for home in homes for queue in queue_names(JobFolder(folder.root, home))}
    statuses = ["PENDING", "ERROR", "SUCCESS"]
    for workflow in DBOS.list_workflows(name=WORKFLOW, queue_name=list(queues), status=statuses, load_output=False):
        is_held = workflow.status == "PENDING" and is_present(folder.root, workflow.executor_id or "")
        if workflow.input and not is_held:
            home, id_, run = workflow.input["args"]
            yield _Run(JobFolder(folder.root, home), id_, run)


def _queue_forgotten(folder: JobFolder, queue: JobQueue) -> None:
    """The queue may be a new one, as after a move to Postgres."""
    from dbos import DBOS

    for _, id_ in folder.index():
        job = folder.read_unless_damaged(id_)
        if job and job.is_queued and not job.status.has_ended and not DBOS.get_workflow_status(job.run):
            _queue_again(_Run(folder, id_, job.run), queue)


def _queue_again(run: _Run, queue: JobQueue) -> None:
    """Nothing changes if the job has ended, or another worker was quicker."""
    with suppress(SupersededError, DamagedError), run.folder.changing(run.id, run.run) as job:
        # On a full disk this fails, before the queue has grown by a run that could not be recorded.
        run.folder.save(job)
        hand_over(run.folder, job, queue.start)


def _end_with_parent(parent: int) -> None:
    while True:
        end_if_orphaned(parent)
        time.sleep(_POLL_SECONDS)
