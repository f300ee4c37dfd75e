"""Noticing the files that have finished arriving in folders."""

import fcntl
import os
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from facestream.errors import UsageError
from facestream.sources.discovery import NO_MEDIA, find_files

_SETTLING_SECONDS, _LOOKING_SECONDS = 3, 1
# In a large tree, looking takes no more than a tenth of the time.
_REST_FOR_EACH_SECOND = 9


class Watch:
    def __init__(self, folders: Sequence[str | os.PathLike[str]]) -> None:
        if not folders:
            raise UsageError("--watch needs a folder")
        for folder in folders:
            if not Path(folder).is_dir():
                raise UsageError(f"--watch takes folders, and {os.fspath(folder).partition('://')[0]} is not one")
        self._folders, self._due = folders, 0.0
        self.problems: dict[Path, str] = {}
        """The folders that could not be listed at the last look."""
        self._since: dict[tuple[Path, int, int], float | None] = {}

    def arrived(self) -> list[Path]:
        """Each once, and again if it changes. It has been the same for some seconds, and no program is writing it."""
        if (began := time.monotonic()) < self._due:
            return []
        known, self._since = self._since, {}
        found = find_files(self._folders)
        self.problems = {path: cause for path, cause in found.problems if cause != NO_MEDIA}
        for path in found.files:
            with suppress(OSError):
                status = path.stat()
                state = path, status.st_size, status.st_mtime_ns
                self._since[state] = known.get(state, began)
        settled = [state for state, since in self._since.items() if since and began - since >= _SETTLING_SECONDS]
        ready = [state for state in settled if state[1] and not _is_being_written(state[0])]
        self._since |= dict.fromkeys(ready)
        self._due = time.monotonic() + max(_LOOKING_SECONDS, _REST_FOR_EACH_SECOND * (time.monotonic() - began))
        return [path for path, *_ in ready]


def _is_being_written(path: Path) -> bool:
    """Linux gives no read lease on such a file. For another user's, or one on another machine, it does not say."""
    try:
        with path.open("rb", buffering=0) as file:
            # Otherwise a writer who came just now would have this process killed by SIGIO.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False
