"""A worker: it runs the jobs that DBOS hands it, and takes back those of workers that have died.

DBOS allows one of itself in a program, so this always has a process of its own.
"""

import os
import signal
import threading
import time
from contextlib import closing, suppress

from facestream.delivery.troubles import Troubles
from facestream.errors import DamagedError
from facestream.inference.pool import WorkerPool
from facestream.settings import Settings
from facestream.tasks.folder import JobFolder, SupersededError
from facestream.tasks.presence import is_present, present
from facestream.tasks.queue import APPLICATION, VERSION, WORKFLOW, JobQueue, database_url, queue_names
from facestream.tasks.running import JobRun
from facestream.tasks.transitions import hand_over

WORKER = "worker"
_POLL_SECONDS = 0.25
_UPKEEP_SECONDS = 1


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
            with places, closing(WorkerPool(settings.tasks.nodes_at_once)) as pool:
                JobRun(settings, JobFolder(folder.root, home), id_, run).run(name, pool)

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
        while True:
            with troubles.surviving("taking back jobs"):
                _take_back_stranded(folder, queue)
            time.sleep(_UPKEEP_SECONDS)


def _take_back_stranded(folder: JobFolder, queue: JobQueue) -> None:
    """Queue again what a dead worker held, or a live one could not record. DBOS then forgets what is over."""
    from dbos import DBOS

    anywhere, _ = queue_names(folder)
    for workflow in DBOS.list_workflows(name=WORKFLOW, status=["PENDING", "ERROR", "SUCCESS"], load_output=False):
        if not (workflow.queue_name or "").startswith(anywhere) or workflow.input is None:
            continue
        if workflow.status == "PENDING" and is_present(folder.root, workflow.executor_id or ""):
            continue
        home, id_, run = workflow.input["args"]
        own = JobFolder(folder.root, home)
        # Nothing changes if the job has ended, or another worker was quicker.
        with suppress(SupersededError, DamagedError), own.changing(id_, run) as job:
            hand_over(own, job, queue.start)
        DBOS.delete_workflow(workflow.workflow_id)


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_POLL_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)
