"""Finding, cancelling, retrying and deleting jobs."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from facestream.errors import DamagedError, NotFoundError, RefusedError
from facestream.session.audit import audited
from facestream.session.session import Session
from facestream.tasks.folder import JobFolder, SupersededError, no_job
from facestream.tasks.records import Cause, Job, Status
from facestream.tasks.transitions import Starter, begin_attempt, end
from facestream.tasks.usage import require_room, tell_workers

log = logging.getLogger("facestream")


class JobsPage(NamedTuple):
    jobs: list[Job]
    older: str | None
    """What asks for the next page, if there is one."""


def find_job(session: Session, id_: str) -> Job:
    """Raises NotFoundError if it is gone, or has expired."""
    folder = JobFolder.of(session)
    return _noticing_loss(folder, _unexpired(session, folder, id_))


def list_jobs(session: Session, limit: int, older: str | None = None) -> JobsPage:
    """The newest first."""
    folder = JobFolder.of(session)
    horizon = session.store.horizon()
    jobs: list[Job] = []
    for stored, id_ in folder.index():
        if stored <= horizon or (older and _place(stored, id_) >= older):
            continue
        try:
            job = folder.read(id_)
        except DamagedError as error:
            log.warning("%s", error)
            continue
        if job is None or job.stored != stored:
            continue
        if len(jobs) == limit:
            return JobsPage(jobs, _place(jobs[-1].stored, jobs[-1].id))
        jobs.append(_noticing_loss(folder, job))
    return JobsPage(jobs, None)


def cancel_job(session: Session, id_: str) -> Job:
    """Its running nodes are killed within a moment. Those that are done keep their outputs."""
    find_job(session, id_)
    folder = JobFolder.of(session)
    with audited(session, "cancel job", details=[id_]), folder.lock(id_):
        job = _unexpired(session, folder, id_)
        if job.status.has_ended:
            raise RefusedError(f"that job has ended already: it is {job.status}", "job_ended")
        end(folder, job, Status.CANCELLED)
        folder.save(job)
        return job


def retry_job(session: Session, id_: str, start: Starter, *, afresh: bool = False) -> Job:
    """Run the nodes that are not done; with `afresh`, all of them."""
    find_job(session, id_)
    folder = JobFolder.of(session)
    with audited(session, "retry job", details=[id_]), folder.lock(id_):
        job = _unexpired(session, folder, id_)
        if not job.status.has_ended:
            raise RefusedError("that job is under way", "job_running")
        # Before any output is given up that could not be made again.
        folder.unchanged_source_of(job)
        require_room(session, folder)
        tell_workers(session, folder)
        begin_attempt(folder, job, start, afresh=afresh)
        folder.save(job)
        return job


def delete_job(session: Session, id_: str) -> None:
    """Stop it, and delete it with its upload and outputs. Outputs in a folder that somebody chose stay there."""
    folder = JobFolder.of(session)
    if not folder.folder_of(id_).is_dir():
        raise no_job(id_)
    with audited(session, "delete job", details=[id_]), folder.lock(id_):
        discard(folder, id_)
    tell_workers(session, folder)


def discard(folder: JobFolder, id_: str) -> None:
    """The caller holds the job's lock."""
    job = folder.read_unless_damaged(id_)
    # Before anything is written, since it may be deleted to make room.
    folder.remove(id_)
    if job and not job.status.has_ended:
        end(folder, job, Status.CANCELLED)


def output_files(session: Session, job: Job, paths: Iterable[str]) -> dict[str, Path]:
    """Where some of a job's outputs lie. Only what its record lists can be asked for."""
    folder = JobFolder.of(session).outputs_of(job)
    real_folder = folder.parent.resolve() / folder.name
    listed = {output.path for state in job.nodes.values() for output in state.outputs}
    files = {path: folder / path for path in paths}
    for path, file in files.items():
        # Whoever can write in a chosen folder could put a link in an output's place.
        if path not in listed or not file.is_file() or file.resolve() != real_folder / path:
            raise NotFoundError("that job has no such output, or the file has been moved", "no_output")
    return files


def _unexpired(session: Session, folder: JobFolder, id_: str) -> Job:
    job = folder.read(id_)
    if job is None or job.stored <= session.store.horizon():
        raise no_job(id_)
    return job


def _place(stored: int, id_: str) -> str:
    return f"{stored:020}-{id_}"


def _noticing_loss(folder: JobFolder, job: Job) -> Job:
    """No worker takes over a job that a command was running by itself. It has failed, and can be retried."""
    if job.is_queued or not folder.is_abandoned(job):
        return job
    try:
        with folder.changing(job.id, job.run) as current:
            cause = Cause(detail="the program that was running it has ended", code="interrupted")
            end(folder, current, Status.FAILED, cause)
            return current
    except SupersededError:
        return folder.read(job.id) or job
