"""Running one job: a probe, and then its nodes in the graph's order, as many at once as are ready and allowed.

Each node's result is in the job's record as soon as it ends. So a job that is retried, or taken over from a worker that
died, is simply run again: what is done is passed over.
"""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any

from facestream.inference.pool import WorkerPool
from facestream.settings import Settings
from facestream.tasks.checking import require_sound_graph
from facestream.tasks.deciding import check_before_work, check_edges, first_failure
from facestream.tasks.folder import JobFolder, SupersededError
from facestream.tasks.node_process import JobInHand, as_failure, probe_source, run_nodes
from facestream.tasks.outputs import remove_drafts
from facestream.tasks.records import Cause, Job, Status
from facestream.tasks.transitions import end
from facestream.tasks.turns import turn_to_run

_POLL_SECONDS = 0.05


class JobRun:
    """Files are decoded only in the pool's processes, so one that crashes a decoder fails nothing but its own nodes."""

    def __init__(
        self, settings: Settings, folder: JobFolder, id_: str, run: str, watch: Callable[[Job], None] | None = None
    ) -> None:
        """`watch` is given the job's record now and then."""
        self._in_hand = JobInHand(settings, folder, id_, run)
        self._limit = settings.tasks.nodes_at_once
        self._watch = watch or (lambda job: None)
        self._passes: dict[Future[None], list[str]] = {}

    def run(self, runner: str) -> None:
        """Return when the job has ended, or is no longer this run's. Whatever still runs then is killed.

        It first waits for a place under the site's quota.
        """
        with (
            suppress(SupersededError),
            turn_to_run(self._in_hand.folder, lambda: self._watch(self._in_hand.read())),
        ):
            job = self._in_hand.read()
            pool = WorkerPool(self._limit)
            try:
                with self._in_hand.changing() as job:
                    job.status = Status.RUNNING
                    job.runner = runner
                failure = self._run_graph(job, pool)
            except SupersededError:
                raise
            except Exception as error:
                failure = as_failure(error)
            finally:
                pool.close()
                self._clean_up(job)
            with self._in_hand.changing() as job:
                end(self._in_hand.folder, job, Status.FAILED if failure else Status.DONE, failure)

    def _run_graph(self, job: Job, pool: WorkerPool) -> Cause | None:
        # This machine may lack a package's task.
        require_sound_graph(job.graph)
        probing = pool.submit(probe_source, self._in_hand)
        while not probing.done():
            self._wait([probing])
        with self._in_hand.changing() as job:
            job.media = probing.result()
            check_before_work(job, job.media)
        # A node that failed under an earlier worker has let the other branches go on.
        if any(state.failure and not state.runs for state in job.nodes.values()):
            return first_failure(job)
        order = job.graph.sorter()
        order.prepare()
        released: list[str] = []
        while order.is_active():
            released += order.get_ready()
            if self._has_to_start(job, released):
                job = self._start(released, pool)
            if ended := [node for node in released if job.nodes[node].status.has_ended]:
                order.done(*ended)
                released = [node for node in released if node not in ended]
            else:
                job = self._wait_for_nodes()
        return first_failure(job)

    def _room(self, job: Job) -> int:
        return self._limit - sum(state.status is Status.RUNNING for state in job.nodes.values())

    def _has_to_start(self, job: Job, released: list[str]) -> bool:
        return self._room(job) > 0 and any(job.nodes[node].status is Status.WAITING for node in released)

    def _start(self, released: list[str], pool: WorkerPool) -> Job:
        """Start those whose conditions hold. Those that take the pictures of one input make one pass."""
        passes = defaultdict(list)
        with self._in_hand.changing() as job:
            for node in released:
                check_edges(job, node)
            ready = [node for node in released if job.nodes[node].status is Status.WAITING]
            for node in ready[: self._room(job)]:
                job.nodes[node].status = Status.RUNNING
                job.nodes[node].runs += 1
                alone = None if job.graph.task_of(node).shares_pictures else node
                passes[job.graph.feeder_of(node), alone].append(node)
        for nodes in passes.values():
            self._passes[pool.submit(run_nodes, self._in_hand, nodes)] = nodes
        return job

    def _wait_for_nodes(self) -> Job:
        job = self._wait(list(self._passes))
        for future in [future for future in self._passes if future.done()]:
            nodes = self._passes.pop(future)
            if error := future.exception():
                self._fail_unfinished(nodes, as_failure(error))
            job = self._in_hand.read()
        return job

    def _fail_unfinished(self, nodes: list[str], failure: Cause) -> None:
        with self._in_hand.changing() as job:
            for state in (job.nodes[node] for node in nodes):
                if not state.status.has_ended:
                    state.status = Status.FAILED
                    state.failure = failure

    def _wait(self, futures: list[Future[Any]]) -> Job:
        """Wait for a moment, or until one is done, and read the record. That is how a cancellation is noticed."""
        wait(futures, _POLL_SECONDS, FIRST_COMPLETED)
        job = self._in_hand.read()
        self._watch(job)
        return job

    def _clean_up(self, job: Job) -> None:
        folder = self._in_hand.folder
        with folder.lock(job.id):
            remove_drafts(folder.outputs_of(job), job.run)
