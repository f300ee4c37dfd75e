"""Jobs and their site's quotas: what they use, and telling the workers what is allowed."""

from facestream.quotas.limits import read_quotas
from facestream.quotas.storage import JOB_FILES, JobFiles, room_left, storage_used
from facestream.saving import size_of_files
from facestream.session.session import Session
from facestream.tasks.folder import JobFolder
from facestream.tasks.records import Status
from facestream.tasks.turns import write_limit
from facestream.times import MINUTE

# Running jobs' files grow. Any other change shows in the folder's `version`.
_MEASURED_EVERY = MINUTE


def usage_of_jobs(session: Session) -> dict[str, int]:
    """The jobs that run, those that wait, and their storage, as `Usage` names them. It writes nothing."""
    folder = JobFolder.if_begun(session)
    if folder is None:
        return {}
    running = 0
    waiting = 0
    for job in folder.unended():
        is_abandoned = folder.is_abandoned(job)
        if job.status is Status.RUNNING and not is_abandoned:
            running += 1
        elif job.is_queued or not is_abandoned:
            waiting += 1
    files = _measure_if_outdated(session, folder)
    return {"jobs": running, "jobs_waiting": waiting} | ({"storage_of_jobs": files.size} if files else {})


def note_size(session: Session, folder: JobFolder, *, afresh: bool = False) -> None:
    """Keep the store's figure for the jobs' files up to date."""
    if files := _measure_if_outdated(session, folder, afresh=afresh):
        JOB_FILES.put(session.store, files)


def _measure_if_outdated(session: Session, folder: JobFolder, *, afresh: bool = False) -> JobFiles | None:
    """None if the store's figure still holds, or this machine does not see the folder."""
    version = folder.version()
    noted = JOB_FILES.get(session.store)
    now = session.clock()
    holds = noted and noted.version == version and abs(now - noted.measured) < _MEASURED_EVERY
    if version is None or (holds and not afresh):
        return None
    # Not the uploads on their way: one that is refused or broken off must not pause the count.
    return JobFiles(size_of_files(folder.jobs), now, version)


def require_room(session: Session, folder: JobFolder, *, afresh: bool = False) -> int | None:
    """Return the bytes up to the site's storage quota, if it has one. Raises QuotaError if there is no room."""
    if read_quotas(session.store).storage is not None:
        note_size(session, folder, afresh=afresh)
    return room_left(session.store)


def tell_workers(session: Session, folder: JobFolder) -> None:
    """Put into the jobs' folder how many may run. While the site's storage is full, none may start."""
    if folder.version() is None:
        return
    quotas = read_quotas(session.store)
    is_full = False
    if quotas.storage is not None:
        note_size(session, folder)
        is_full = storage_used(session.store) >= quotas.storage
    write_limit(folder, 0 if is_full else quotas.jobs)
