"""The durable queue of jobs: DBOS, on SQLite or Postgres. It is given only ids."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from facestream.errors import ServiceError, needs_extra
from facestream.saving import save_privately
from facestream.settings import Settings
from facestream.tasks.folder import JobFolder
from facestream.tasks.places import queue_file
from facestream.tasks.presence import locked
from facestream.tasks.records import Job

# With this set, DBOS would report to its makers' cloud.
os.environ.pop("DBOS__CLOUD", None)
with needs_extra("tasks"):
    from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
    from sqlalchemy import URL
    from sqlalchemy.exc import SQLAlchemyError

APPLICATION = "facestream"
VERSION = "1"
"""DBOS runs a workflow only on the version that it names. It is fixed, so that jobs go on after an upgrade."""
WORKFLOW = "job"


def database_url(settings: Settings) -> str:
    if settings.tasks.database:
        return settings.tasks.database.get_secret_value().replace("postgres://", "postgresql://", 1)
    path = queue_file(settings)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Only a new file is opened here, since closing it would drop the locks that SQLite holds in this process.
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    return URL.create("sqlite", database=str(path)).render_as_string()


def queue_names(folder: JobFolder) -> tuple[str, str]:
    """The queue for any worker that sees this folder, and the one for those that also have the home's store.

    So a worker with another folder, or another site's, is never given a job that it could not find.
    """
    identity = _identity_of(folder.root)
    return identity, f"{identity}-{folder.home}"


class JobQueue:
    """Leaves jobs for the workers. Close it. Raises ServiceError whenever the database does not answer."""

    def __init__(self, settings: Settings) -> None:
        url = database_url(settings)
        with reaching_database():
            DBOS.migrate(url)
            self._client = DBOSClient(
                system_database_url=url,
                serializer=DBOSPortableJSONSerializer(),
                application_name=APPLICATION,
                retry_connection_errors=False,
            )

    def close(self) -> None:
        self._client.destroy()

    def start(self, folder: JobFolder, job: Job) -> None:
        """A `Starter`. If the caller dies before it has saved the job, the worker finds no such run and drops it."""
        job.is_queued = True
        anywhere, at_home = queue_names(folder)
        queue = at_home if job.graph.uses_site() else anywhere
        with reaching_database():
            self._client.enqueue(
                {"workflow_name": WORKFLOW, "queue_name": queue, "workflow_id": job.run, "app_version": VERSION},
                folder.home,
                job.id,
                job.run,
            )


@contextmanager
def reaching_database() -> Iterator[None]:
    try:
        yield
    except (SQLAlchemyError, ValueError) as error:
        # The driver's own message names the host and the user, and never the password. SQLAlchemy's can.
        cause = str(getattr(error, "orig", None) or "its address cannot be read").splitlines()[0]
        raise ServiceError(f"the queue's database cannot be used: {cause}", "queue_away") from None


def _identity_of(root: Path) -> str:
    path = root / "identity"
    with suppress(FileNotFoundError):
        return path.read_text()
    with locked(root / "identity.lock"):
        if not path.exists():
            save_privately(secrets.token_hex(8).encode(), path, kind="identity", overwrite=True)
    return path.read_text()
