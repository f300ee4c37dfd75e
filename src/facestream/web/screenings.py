"""Screenings of uploaded videos, one at a time. A video goes when it has been screened, and its result soon after."""

import os
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from facestream.errors import FacestreamError, NotFoundError, ServiceError
from facestream.ingest.plan import Progress
from facestream.screening.screen import Screening, screen_files
from facestream.session.session import Actor
from facestream.session.sites import OpenSites
from facestream.times import HOUR, Clock, Time

MOST_VIDEO_BYTES = 8_000_000_000
_MOST_UNFINISHED = 3
_KEPT = HOUR


@dataclass
class Job(Progress):
    """One uploaded video on its way through screening. `finished` is when it ended, however it ended."""

    owner: Actor
    watchlist: str
    name: str
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    # It has no name on disk, so not even a crash leaves it behind.
    video: IO[bytes] = field(default_factory=TemporaryFile)
    stopping: threading.Event = field(default_factory=threading.Event)
    share_done: float = 0
    finished: Time | None = None
    result: Screening | None = None
    failure: FacestreamError | None = None

    def counting(self, seconds_counted: float, seconds: float) -> None:
        self.share_done = min(seconds_counted / seconds, 1) if seconds else 0


class Screenings:
    """The server's screening jobs, held in memory, and the one thread that runs them in turn."""

    def __init__(self, sites: OpenSites, clock: Clock) -> None:
        self._sites = sites
        self._clock = clock
        self._jobs: dict[str, Job] = {}
        self._thread = ThreadPoolExecutor(1)

    def close(self) -> None:
        """Stop every job, and wait for the thread to end."""
        for job in list(self._jobs.values()):
            self.drop(job)
        self._thread.shutdown()

    def open(self, owner: Actor, watchlist: str, name: str) -> Job:
        """Make a job. The caller fills its video, and then must `start` or `drop` it.

        Raises ServiceError if too many are unfinished already.
        """
        if sum(job.finished is None for job in list(self._jobs.values())) >= _MOST_UNFINISHED:
            raise ServiceError(f"{_MOST_UNFINISHED} videos are being screened already; try again later", "busy")
        job = Job(owner, watchlist, name)
        self._jobs[job.id] = job
        return job

    def start(self, job: Job) -> None:
        """Queue a job whose video is complete, and return at once."""
        self._thread.submit(self._screen, job)

    def find(self, id_: str, account: str) -> Job:
        """Return the account's job of this id. Raises NotFoundError if it is gone, or is another account's."""
        self.forget_old()
        job = self._jobs.get(id_)
        if job is None or job.owner.name != account:
            raise NotFoundError("there is no such screening of yours; a result is kept for an hour", "no_screening")
        return job

    def of(self, account: str) -> list[Job]:
        """An account's jobs, the newest first."""
        self.forget_old()
        return [job for job in reversed(list(self._jobs.values())) if job.owner.name == account]

    def drop(self, job: Job) -> None:
        """Tell a job to stop, and forget it and its result."""
        job.stopping.set()
        self._jobs.pop(job.id, None)

    def forget_old(self) -> None:
        """Drop the jobs that finished over an hour ago."""
        for job in list(self._jobs.values()):
            if job.finished is not None and self._clock() - job.finished > _KEPT:
                self.drop(job)

    def _screen(self, job: Job) -> None:
        try:
            with job.video, closing(self._sites.open_another(job.stopping)) as site:
                job.video.flush()
                # Other processes read the video, and this is the only path that they can open it by.
                path = Path(f"/proc/{os.getpid()}/fd/{job.video.fileno()}")
                job.result = screen_files(site.acting_as(job.owner), {path: job.name}, job.watchlist, job)
        except FacestreamError as error:
            job.failure = error
        finally:
            job.finished = self._clock()
