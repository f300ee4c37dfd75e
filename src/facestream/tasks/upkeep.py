"""What the home of some jobs does for them: it announces their endings, expires them, and checks them for `doctor`."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from facestream.documents.retention import Cutoff
from facestream.errors import FacestreamError
from facestream.session.feature import Finding, Level
from facestream.session.session import Session
from facestream.tasks.endings import AnnounceEnding, Ending
from facestream.tasks.folder import JobFolder
from facestream.tasks.jobs import discard, list_jobs
from facestream.tasks.places import tasks_folder
from facestream.tasks.presence import PRESENT, is_present
from facestream.tasks.usage import tell_workers
from facestream.tasks.watching import check_watched
from facestream.texts import counted
from facestream.writer.requests import Request

_ABANDONED_SECONDS = 3600
_CHECKED_JOBS = 200


def announce_endings(folder: JobFolder, ask_writer: Callable[[Request], object]) -> None:
    """Have an event made of each ending, the earliest first."""
    for path, ending in sorted(_endings(folder), key=lambda found: found[1].ended):
        with folder.lock(ending.job):
            if not _took_effect(folder, ending):
                path.unlink(missing_ok=True)
                continue
        ask_writer(AnnounceEnding(ending=ending))
        path.unlink(missing_ok=True)


def sweep_jobs(session: Session, root: Path, cutoff: Cutoff) -> None:
    """Delete the jobs that have outlasted the site's retention, and what killed processes have left behind.

    The workers then hear of the site's quotas as they are now.
    """
    folder = replace(JobFolder.of(session), root=root)
    for stored, id_ in folder.index():
        if cutoff.is_due(stored):
            with folder.lock(id_):
                if not _was_replaced(folder, id_, stored):
                    discard(folder, id_)
                folder.unindex(stored, id_)
    for path in folder.deleted.glob("*"):
        shutil.rmtree(path, ignore_errors=True)
    for path, ending in _endings(folder):
        if cutoff.is_due(ending.stored):
            path.unlink(missing_ok=True)
    for path in (*folder.incoming.glob("*"), *folder.endings.glob("unfinished-*"), *folder.root.glob(f"{PRESENT}/*")):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS and not is_present(folder.root, path.name):
                path.unlink()
    if root == tasks_folder(session.settings):
        tell_workers(session, folder)


def check_jobs(session: Session) -> Iterator[Finding]:
    for watched in session.settings.tasks.watch:
        try:
            check_watched(session, watched)
        except FacestreamError as error:
            yield Finding("tasks", Level.PROBLEM, f"The watched folder {watched.folder} can start no job: {error}")
    root = JobFolder.of(session).root
    waiting = [job for job in list_jobs(session, _CHECKED_JOBS).jobs if job.is_queued and not job.status.has_ended]
    if waiting and not any(is_present(root, path.name) for path in root.glob(f"{PRESENT}/worker-*")):
        problem = f"No worker is running, with {counted(len(waiting), 'job')} to do."
        yield Finding("tasks", Level.PROBLEM, f"{problem} Start 'facestream serve' or 'facestream task worker'.")


def _endings(folder: JobFolder) -> Iterator[tuple[Path, Ending]]:
    for path in folder.endings.glob("*.json"):
        # Another process may have just announced it.
        with suppress(FileNotFoundError):
            yield path, Ending.model_validate_json(path.read_bytes())


def _took_effect(folder: JobFolder, ending: Ending) -> bool:
    """A process that is killed between leaving an ending and saving its job has ended nothing."""
    job = folder.read_unless_damaged(ending.job)
    if job is None or (job.stored, job.attempt) != (ending.stored, ending.attempt):
        return True
    return (job.run, job.status) == (ending.run, ending.status)


def _was_replaced(folder: JobFolder, id_: str, stored: int) -> bool:
    """Whether the same file and graph were submitted again after this job had been deleted."""
    job = folder.read_unless_damaged(id_)
    return job is not None and job.stored != stored
