"""A site's jobs: their folder, and their queue.

Several stores can share a folder of jobs, each with a home in it. Another store's jobs are left.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from facestream.provisioning.contents import Belongings
from facestream.provisioning.files import delete_if_empty, delete_named, with_logs
from facestream.provisioning.place import InUseError
from facestream.settings import Settings
from facestream.tasks.folder import JobFolder
from facestream.tasks.places import default_tasks_folder, queue_file, tasks_folder
from facestream.tasks.presence import PRESENT, is_present
from facestream.texts import counted

if TYPE_CHECKING:
    from facestream.provisioning.job_queue import SharedQueue

_HOME = re.compile("[0-9a-f]{8}")
_IDENTITY = "identity"
# The last shows that the folder is one of jobs, to a removal that is run again.
_BESIDE_THE_HOMES = (_IDENTITY, "identity.lock", PRESENT)


class SiteJobs:
    def __init__(self, settings: Settings, belongings: Belongings) -> None:
        self._settings = settings
        self._home = belongings.home_of_jobs or ""
        self._is_damaged = belongings.is_damaged
        # Jobs from before the settings named a folder are the site's too.
        roots = {tasks_folder(settings), default_tasks_folder(settings)}
        self._roots = sorted(root for root in roots if (root / PRESENT).is_dir())

    def parts(self) -> list[str]:
        """Describe what will go. Raises ServiceError if the queue's database is away."""
        parts = [f"{counted(_count_jobs(root, self._own_homes(root)), 'job')}, in {root}" for root in self._roots]
        if any(map(self._is_queued_in_postgres, self._roots)):
            self._shared_queue().close()
            parts.append("its queue in Postgres")
        return parts

    def warnings(self) -> list[str]:
        """Describe the jobs that will stay."""
        return [
            f"{counted(number, 'job')} in {root} will stay, with any faces, since another store may keep jobs there."
            for root in self._roots
            if (number := self._count_other_jobs(root))
        ]

    def refuse_if_in_use(self) -> None:
        if any(is_present(root, path.name) for root in self._roots for path in (root / PRESENT).iterdir()):
            raise InUseError(
                self._settings.site, cause="stop its serve and its task workers, and let any 'task run' end"
            )

    def delete(self) -> list[str]:
        """Returns the paths that were left in the folder."""
        left = []
        for root in self._roots:
            is_shared = bool(self._count_other_jobs(root))
            # First, since only the folder knows the queue's name.
            if self._is_queued_in_postgres(root):
                with closing(self._shared_queue()) as queue:
                    queue.forget(JobFolder(root, self._home), every_home=not is_shared)
            delete_named(root, self._own_homes(root))
            if is_shared:
                left.append(str(root))
            else:
                delete_named(root, [*_homes_in(root), *_BESIDE_THE_HOMES])
                left += delete_if_empty(root)
        # A site on a cluster and one on SQLite can have the same name, and then share this folder and this queue.
        if not self._count_other_jobs(default_tasks_folder(self._settings)):
            queue_path = queue_file(self._settings)
            delete_named(queue_path.parent, with_logs(queue_path.name))
        return left

    def _own_homes(self, root: Path) -> list[str]:
        # A damaged store cannot name its home, but the jobs within its own folder must not outlast it.
        if self._is_damaged and root == default_tasks_folder(self._settings):
            return _homes_in(root)
        return [self._home] if self._home else []

    def _count_other_jobs(self, root: Path) -> int:
        return _count_jobs(root, set(_homes_in(root)) - set(self._own_homes(root)))

    def _is_queued_in_postgres(self, root: Path) -> bool:
        return bool(self._settings.tasks.database) and (root / _IDENTITY).exists()

    def _shared_queue(self) -> SharedQueue:
        """Only a site with such a queue needs the extra."""
        from facestream.provisioning.job_queue import SharedQueue

        return SharedQueue(self._settings)


def _homes_in(root: Path) -> list[str]:
    return [index.parent.name for index in root.glob("*/index") if _HOME.fullmatch(index.parent.name)]


def _count_jobs(root: Path, homes: Iterable[str]) -> int:
    return sum(1 for home in homes for _ in (root / home).glob("jobs/*"))
