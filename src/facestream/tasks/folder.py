"""The files in which jobs are kept. Every worker reads and writes them, also one that does not have the site's store.

ROOT/present/NAME            a lock for each process that runs jobs, and each job that runs or is next
ROOT/HOME/jobs/ID/           job.json, upload/NAME and outputs/
ROOT/HOME/index/STORED-ID    an empty file for each job, to list and expire them by
ROOT/HOME/endings/           the endings that are yet to be announced
ROOT/HOME/incoming/          uploads on their way
ROOT/HOME/deleted/           jobs on their way out
ROOT/HOME/limit              how many jobs may run at once, if a quota says
ROOT/HOME/locks/

HOME stands for the store at which a job was submitted. Only that lists, announces and expires it.
"""

import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from facestream.documents.collection import SITE
from facestream.errors import DamagedError, FacestreamError, NotFoundError, UnreadableError
from facestream.saving import save_privately
from facestream.session.session import Session
from facestream.sources.reading.files import status_of
from facestream.tasks.places import UPLOAD_FOLDER, tasks_folder
from facestream.tasks.presence import PRESENT, is_present, locked
from facestream.tasks.records import Job
from facestream.times import Time

_HOME = "home of jobs"
_ID = re.compile("[0-9a-f]{16}")
_RECORD = "job.json"
_RESERVE = "reserve"
_RESERVED_BYTES = 250_000


class SupersededError(FacestreamError):
    """The job was cancelled, deleted or given to another process."""

    def __init__(self) -> None:
        super().__init__("the job is no longer this process's", "stopped")


def no_job(id_: str) -> NotFoundError:
    return NotFoundError(f"there is no job {id_[:40]!r}; it may have been deleted, or have expired", "no_job")


@dataclass(frozen=True)
class JobFolder:
    root: Path
    home: str

    @classmethod
    def of(cls, session: Session) -> Self:
        store = session.store
        home = SITE.get(store, _HOME) or SITE.update(store, _HOME, lambda other: other or secrets.token_hex(4))
        return cls(tasks_folder(session.settings), home)

    @classmethod
    def if_begun(cls, session: Session) -> Self | None:
        """The same, but it writes nothing. None if the site has never had a job."""
        home = SITE.get(session.store, _HOME)
        return cls(tasks_folder(session.settings), home) if home else None

    @property
    def jobs(self) -> Path:
        return self.root / self.home / "jobs"

    @property
    def endings(self) -> Path:
        return self.root / self.home / "endings"

    @property
    def incoming(self) -> Path:
        return self.root / self.home / "incoming"

    @property
    def deleted(self) -> Path:
        return self.root / self.home / "deleted"

    @property
    def locks(self) -> Path:
        return self.root / self.home / "locks"

    @property
    def limit_file(self) -> Path:
        return self.root / self.home / "limit"

    def version(self) -> int | None:
        """It changes whenever a job is added, ends or is deleted. None if this machine has no such folder."""
        with suppress(FileNotFoundError):
            return sum(path.stat().st_mtime_ns for path in (self.jobs, self.endings))
        return None

    def create(self) -> None:
        parts = (self.root / self.home / name for name in ("jobs", "index", "locks", "deleted"))
        for folder in (self.root, self.root / PRESENT, self.root / self.home, self.endings, self.incoming, *parts):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def folder_of(self, id_: str) -> Path:
        if not _ID.fullmatch(id_):
            raise no_job(id_)
        return self.jobs / id_

    def source_of(self, job: Job) -> Path:
        return self.folder_of(job.id) / UPLOAD_FOLDER / job.source.path if job.source.is_upload else job.source.path

    def unchanged_source_of(self, job: Job) -> Path:
        """A job stands for its file's content, so its nodes must not read another. Raises UnreadableError."""
        path = self.source_of(job)
        try:
            status = status_of(path)
        except UnreadableError as error:
            raise UnreadableError(f"the job's file cannot be read here: {error}", "file_gone") from None
        if (status.st_size, status.st_mtime_ns) != (job.source.bytes, job.source.modified):
            raise UnreadableError("the file has changed since it was submitted; submit it again", "file_changed")
        return path

    def outputs_of(self, job: Job) -> Path:
        return job.out or self.folder_of(job.id) / "outputs"

    def is_abandoned(self, job: Job) -> bool:
        """Whether the process that took it up has died."""
        return not job.status.has_ended and job.runner is not None and not is_present(self.root, job.runner)

    def read(self, id_: str) -> Job | None:
        try:
            return Job.model_validate_json((self.folder_of(id_) / _RECORD).read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            raise DamagedError(f"the record of the job {id_} cannot be read; delete the job") from None

    def read_unless_damaged(self, id_: str) -> Job | None:
        """For whoever can treat a damaged record as one that is gone."""
        with suppress(DamagedError):
            return self.read(id_)
        return None

    def read_own(self, id_: str, run: str) -> Job:
        """Raises SupersededError unless the job is still in this run."""
        job = self.read(id_)
        if job is None or job.run != run or job.status.has_ended:
            raise SupersededError
        return job

    def lock(self, id_: str) -> AbstractContextManager[None]:
        """Whoever saves or removes a job holds this. Jobs share some locks, so that none has to be deleted."""
        return locked(self.locks / self.folder_of(id_).name[:2])

    def add(self, job: Job) -> None:
        """Make a new job's place. The index comes first, so that whatever a crash leaves behind still expires."""
        self._indexed(job.stored, job.id).touch(0o600)
        self.folder_of(job.id).mkdir(mode=0o700, exist_ok=True)

    def save(self, job: Job) -> None:
        save_privately(job.model_dump_json().encode(), self.folder_of(job.id) / _RECORD, kind="job", overwrite=True)

    @contextmanager
    def changing(self, id_: str, run: str) -> Iterator[Job]:
        """For the process that runs a job: save what the block makes of it. Raises SupersededError."""
        with self.lock(id_):
            job = self.read_own(id_, run)
            yield job
            self.save(job)

    def reserve_room(self, id_: str) -> None:
        """Take up some of the disk until a job ends, so that its end can be recorded if the rest has filled."""
        # Zeros would take no room on a disk that compresses.
        (self.folder_of(id_) / _RESERVE).write_bytes(secrets.token_bytes(_RESERVED_BYTES))

    def release_room(self, id_: str) -> None:
        (self.folder_of(id_) / _RESERVE).unlink(missing_ok=True)

    def remove(self, id_: str) -> None:
        """Delete a job's record, its upload, and the outputs that lie with them."""
        folder = self.folder_of(id_)
        # First, so that a process that still runs it writes nothing more.
        (folder / _RECORD).unlink(missing_ok=True)
        # A node may still be adding files to it, and cannot once it has another name.
        if folder.exists():
            shutil.rmtree(folder.rename(self.deleted / secrets.token_hex(8)), ignore_errors=True)

    def index(self) -> list[tuple[Time, str]]:
        """When each job was stored, and its id, the newest first. Some may have been deleted, or replaced."""
        names = (path.name.partition("-") for path in (self.root / self.home).glob("index/[0-9]*"))
        return sorted(((int(stored), id_) for stored, _, id_ in names), reverse=True)

    def unended(self) -> list[Job]:
        """The jobs that wait or run. Only they have room reserved, so the other records need not be read."""
        reserves = (self.root / self.home).glob(f"jobs/*/{_RESERVE}")
        jobs = (self.read_unless_damaged(path.parent.name) for path in reserves)
        return [job for job in jobs if job and not job.status.has_ended]

    def unindex(self, stored: Time, id_: str) -> None:
        self._indexed(stored, id_).unlink(missing_ok=True)

    def _indexed(self, stored: Time, id_: str) -> Path:
        return self.root / self.home / "index" / f"{stored}-{id_}"
