"""What `serve` and `task worker` do for jobs: queue them, keep a worker, watch folders and announce endings."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from facestream.delivery.troubles import Troubles
from facestream.inference.pool import WorkerPool
from facestream.session.feature import Feature
from facestream.session.sites import OpenSites
from facestream.settings import Settings
from facestream.tasks.folder import JobFolder
from facestream.tasks.node_process import score_node
from facestream.tasks.places import queue_file, tasks_folder
from facestream.tasks.records import Job
from facestream.tasks.upkeep import announce_endings
from facestream.tasks.usage import note_size, tell_workers
from facestream.tasks.watching import FolderWatch
from facestream.times import wall_clock
from facestream.writer.requests import Request

if TYPE_CHECKING:
    from facestream.tasks.queue import JobQueue

_ROUND_SECONDS = 0.5
_RESTART_SECONDS = 5
_QUOTA_SECONDS = 1.0
_REST_FOR_EACH_SECOND = 20
_SWEEPING_SECONDS = 30


class TaskService:
    """It loads and starts nothing at a site that has never queued a job. Call `begin`, and close it."""

    def __init__(self, settings: Settings, sites: OpenSites, troubles: Troubles) -> None:
        self._settings = settings
        self._sites = sites
        self._troubles = troubles
        self._lock = threading.Lock()
        self._queue: JobQueue | None = None
        self._process = WorkerPool(1)
        self._scoring = WorkerPool(1)
        self._working: Future[None] | None = None
        self._watches = [FolderWatch(watched, sites.stopping) for watched in settings.tasks.watch]
        self._threads: list[threading.Thread] = []

    def begin(self) -> None:
        loops = (self._keep_worker, self._announce, self._watch, self._keep_to_quotas)
        self._threads = [threading.Thread(target=loop, daemon=True) for loop in loops]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        """The jobs in hand go on when any worker next runs."""
        self._sites.stopping.set()
        for thread in self._threads:
            thread.join()
        self._process.close()
        self._scoring.close()
        if self._queue:
            self._queue.close()

    def queue(self) -> JobQueue:
        """Raises if the extra is not installed, or the database does not answer."""
        from facestream.tasks.queue import JobQueue

        with self._lock:
            self._queue = self._queue or JobQueue(self._settings)
            return self._queue

    def start(self, folder: JobFolder, job: Job) -> None:
        """A `Starter`."""
        self.queue().start(folder, job)

    def score(self, job: Job, node: str, outputs: Sequence[Path]) -> float | None:
        """How like its input a finished node's outputs look. It decodes them, so it is done in another process."""
        return self._scoring.submit(score_node, self._folder(), job, node, outputs).result()

    def _folder(self) -> JobFolder:
        with self._sites.reading() as site:
            return JobFolder.of(site.session)

    def _has_queue(self) -> bool:
        return bool(self._settings.tasks.database) or queue_file(self._settings).exists()

    def _keep_worker(self) -> None:
        task = "running jobs"
        while not self._sites.stopping.wait(_RESTART_SECONDS if task in self._troubles else _ROUND_SECONDS):
            if self._working is None and self._settings.tasks.jobs_at_once and self._has_queue():
                with self._troubles.surviving(task):
                    self.queue()
                    folder = self._folder()
                    folder.create()
                    self._working = self._process.submit(_work, self._settings, folder, os.getpid())
            elif self._working and self._working.done():
                ended = self._working
                self._working = None
                self._process.close()
                self._process = WorkerPool(1)
                with self._troubles.surviving(task):
                    ended.result()

    def _announce(self) -> None:
        def ask_writer(request: Request) -> None:
            with self._sites.reading() as site:
                site.client.request(request, serve=self._sites.serve_requests)

        while not self._sites.stopping.wait(_ROUND_SECONDS):
            with self._troubles.surviving("announcing jobs"):
                if tasks_folder(self._settings).is_dir():
                    announce_endings(self._folder(), ask_writer)

    def _keep_to_quotas(self) -> None:
        pause = _QUOTA_SECONDS
        while not self._sites.stopping.wait(pause):
            began = time.monotonic()
            with self._troubles.surviving("keeping jobs to the quotas"):
                if tasks_folder(self._settings).is_dir():
                    with self._sites.reading() as site:
                        folder = JobFolder.of(site.session)
                        note_size(site.session, folder)
                        tell_workers(site.session, folder)
            # Measuring a large site's storage must not take all of the time.
            pause = min(max(_QUOTA_SECONDS, _REST_FOR_EACH_SECOND * (time.monotonic() - began)), _SWEEPING_SECONDS)

    def _watch(self) -> None:
        while self._watches and not self._sites.stopping.wait(_ROUND_SECONDS):
            for watch in self._watches:
                with self._troubles.surviving(watch.name), self._sites.reading() as site:
                    watch.submit_arrivals(site.session, self.start)


def serve_jobs(settings: Settings, features: Sequence[Feature], on_start: Callable[[], None]) -> None:
    """Do all this with no server, until an interrupt. Raises at once if the queue cannot be used."""
    troubles = Troubles()
    with (
        closing(OpenSites(settings, wall_clock, features)) as sites,
        closing(TaskService(settings, sites, troubles)) as service,
    ):
        service.queue()
        service.begin()
        on_start()
        while True:
            with troubles.surviving("sweeping"), sites.correcting() as site:
                site.client.sweep()
            time.sleep(_SWEEPING_SECONDS)


def _work(settings: Settings, folder: JobFolder, parent: int) -> None:
    """Only the worker's own process imports this."""
    from facestream.tasks.worker import work

    work(settings, folder, parent)
