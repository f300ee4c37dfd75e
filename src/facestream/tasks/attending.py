"""Running a job in the caller's own process, and waiting for it. This needs no queue and no worker."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from facestream.session.session import Session
from facestream.tasks.folder import JobFolder, SupersededError, no_job
from facestream.tasks.presence import present
from facestream.tasks.records import Job, Status
from facestream.tasks.running import JobRun
from facestream.tasks.transitions import Starter, end, hand_over
from facestream.tasks.usage import tell_workers

log = logging.getLogger("facestream")

_POLL_SECONDS = 0.2


def attend(session: Session, begin: Callable[[Starter], Job], watch: Callable[[Job], None]) -> Job:
    """Call `begin`, which submits or retries a job, and return that job when it has ended.

    While another process runs it, this waits, and takes over if that one dies. An interrupt cancels what this one runs.
    """
    folder = JobFolder.of(session)
    folder.create()
    with present(folder.root, "command") as runner:

        def start(_: JobFolder, job: Job) -> None:
            job.is_queued = False
            job.runner = runner

        job = begin(start)
        while not job.status.has_ended:
            if job.runner == runner:
                _run(session, folder, job, runner, watch)
            elif job.runner is None or folder.is_abandoned(job):
                with suppress(SupersededError), folder.changing(job.id, job.run) as current:
                    if current.runner == job.runner:
                        hand_over(folder, current, start)
            else:
                watch(job)
                time.sleep(_POLL_SECONDS)
            if (current_or_none := folder.read(job.id)) is None:
                raise no_job(job.id)
            job = current_or_none
        return job


def _run(session: Session, folder: JobFolder, job: Job, runner: str, watch: Callable[[Job], None]) -> None:
    has_waited = False

    def watch_or_wait(current: Job) -> None:
        nonlocal has_waited
        watch(current)
        if current.status is Status.WAITING:
            if not has_waited:
                log.warning("The site is at a quota, so the job waits its turn.")
                has_waited = True
            # There may be no server to pass on that the quota was raised.
            tell_workers(session, folder)
            time.sleep(_POLL_SECONDS)

    try:
        JobRun(session.settings, folder, job.id, job.run, watch_or_wait).run(runner)
    except KeyboardInterrupt:
        with suppress(SupersededError), folder.changing(job.id, job.run) as current:
            end(folder, current, Status.CANCELLED)
        raise
