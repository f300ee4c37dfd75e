"""The library's task graphs, as `Site.tasks`."""

import logging
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from facestream.errors import FacestreamError
from facestream.session.opening import OpenSite
from facestream.sources.discovery import PathLike
from facestream.tasks.attending import attend
from facestream.tasks.checking import require_sound_graph
from facestream.tasks.folder import JobFolder
from facestream.tasks.jobs import cancel_job, delete_job, find_job, list_jobs, retry_job
from facestream.tasks.reading import LocalJobRecord, describe_locally
from facestream.tasks.records import Job
from facestream.tasks.saved_graphs import graph_named_or_at, save_graph
from facestream.tasks.submitting import submit_file
from facestream.tasks.transitions import Starter
from facestream.tasks.upkeep import announce_endings
from facestream.tasks.usage import tell_workers

log = logging.getLogger("facestream")

Watcher = Callable[[LocalJobRecord], None]


class Tasks:
    """A site's jobs. A graph is given as a TOML file's path, or as the name of a saved or ready one."""

    def __init__(self, swept: Callable[[], OpenSite]) -> None:
        self._swept = swept

    def run(
        self,
        graph: PathLike,
        file: PathLike,
        *,
        out: PathLike | None = None,
        afresh: bool = False,
        progress: Watcher | None = None,
    ) -> LocalJobRecord:
        """Run a job here, and return it when it has ended, also if it failed. What is done already is not redone."""
        site = self._swept()
        named = graph_named_or_at(site.session, graph)
        folder = None if out is None else Path(out)

        def submit(start: Starter) -> Job:
            return submit_file(site.session, named, Path(file), folder, start, afresh=afresh).job

        return _attend(site, submit, progress)

    def submit(self, graph: PathLike, file: PathLike, *, out: PathLike | None = None) -> LocalJobRecord:
        """Leave a job for the workers, and return at once."""
        from facestream.tasks.queue import JobQueue

        session = self._swept().session
        named = graph_named_or_at(session, graph)
        with closing(JobQueue(session.settings)) as queue:
            submitted = submit_file(session, named, Path(file), None if out is None else Path(out), queue.start)
        return describe_locally(session, submitted.job)

    def job(self, job: str) -> LocalJobRecord:
        session = self._swept().session
        return describe_locally(session, find_job(session, job))

    def jobs(self, limit: int = 50) -> list[LocalJobRecord]:
        """The latest, the newest first."""
        session = self._swept().session
        return [describe_locally(session, job) for job in list_jobs(session, max(limit, 1)).jobs]

    def cancel(self, job: str) -> LocalJobRecord:
        site = self._swept()
        cancelled = cancel_job(site.session, job)
        _announce(site)
        return describe_locally(site.session, cancelled)

    def retry(self, job: str, *, afresh: bool = False, progress: Watcher | None = None) -> LocalJobRecord:
        """Run here the nodes that are not done, or with `afresh` all of them, and wait as `run` does."""
        site = self._swept()
        return _attend(site, lambda start: retry_job(site.session, job, start, afresh=afresh), progress)

    def delete(self, job: str) -> None:
        """Stop and delete a job, with its upload and outputs. Those in a folder that you chose stay."""
        delete_job(self._swept().session, job)

    def check(self, graph: PathLike) -> None:
        """Raise FacestreamError, naming every fault, unless the graph can be run."""
        require_sound_graph(graph_named_or_at(self._swept().session, graph).graph)

    def save(self, name: str, graph: PathLike, *, replace: bool = False) -> int:
        """Save a graph under a name, for the console and watched folders. Returns its version."""
        session = self._swept().session
        return save_graph(session, name, graph_named_or_at(session, graph).graph, None if replace else 0).version


def _attend(site: OpenSite, begin: Callable[[Starter], Job], progress: Watcher | None) -> LocalJobRecord:
    def watch(job: Job) -> None:
        if progress:
            progress(describe_locally(site.session, job))

    job = attend(site.session, begin, watch)
    # Its outputs count towards the site's storage.
    tell_workers(site.session, JobFolder.of(site.session))
    _announce(site)
    return describe_locally(site.session, job)


def _announce(site: OpenSite) -> None:
    try:
        announce_endings(JobFolder.of(site.session), site.client.request)
    except FacestreamError as error:
        log.warning("the job's end is not announced yet, which a server will do: %s", error)
