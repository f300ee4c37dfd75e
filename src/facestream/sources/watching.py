"""Noticing the files that have finished arriving in folders."""

import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from facestream.errors import UnreadableError, UsageError
from facestream.sources.discovery import NO_MEDIA, find_files
from facestream.sources.reading import reader_process, readers
from facestream.sources.reading.files import is_folder
from facestream.sources.reading.readers import StalledError, call_on, while_reading

_SETTLING_SECONDS = 3
_LOOKING_SECONDS = 1
# In a large tree, looking takes no more than a tenth of the time.
_REST_FOR_EACH_SECOND = 9
_CHECKING_SECONDS = 2
_RETRY_SECONDS = 600


class Watch:
    """Looks through folders for new and changed files. Call `arrived` again and again.

    Raises UsageError if it is given no folder, or something that is not one.
    """

    def __init__(self, folders: Sequence[str | os.PathLike[str]]) -> None:
        if not folders:
            raise UsageError("--watch needs a folder")
        for folder in folders:
            if _is_no_folder(Path(folder)):
                raise UsageError(f"--watch takes folders, and {os.fspath(folder).partition('://')[0]} is not one")
        self._folders = folders
        self._due = 0.0
        self.problems: dict[Path, str] = {}
        """The folders that could not be listed at the last look."""
        self._since: dict[tuple[Path, int, int], float | None] = {}
        """By path, size and modification time: since when a file has been so, or None once it has been handed on."""

    def arrived(self) -> list[Path]:
        """Return the files that have been the same for some seconds, and that no program is writing.

        Each comes once, and again if it changes; an empty file does not come. A call too soon after the last look
        returns nothing.
        """
        began = time.monotonic()
        if began < self._due:
            return []
        known = self._since
        self._since = {}
        found = find_files(self._folders)
        self.problems = {path: cause for path, cause in found.problems if cause != NO_MEDIA}
        for state in self._states(found.files):
            self._since[state] = known.get(state, began)
        settled = [state for state, since in self._since.items() if since and began - since >= _SETTLING_SECONDS]
        ready = [(path, size, modified) for path, size, modified in settled if size and not _is_being_written(path)]
        self._since |= dict.fromkeys(ready)
        rest = _REST_FOR_EACH_SECOND * (time.monotonic() - began)
        # Time spent on a stalled mount was no work, and needs no rest.
        has_stalled = time.monotonic() - began > readers.PATIENCE_SECONDS and self.problems
        self._due = time.monotonic() + max(_LOOKING_SECONDS, 0 if has_stalled else rest)
        return [path for path, *_ in ready]

    def try_again_later(self, files: Collection[Path], *, soon: bool = False) -> None:
        """Have these files arrive once more, even if they do not change: after a long pause, unless `soon`."""
        if files:
            since = time.monotonic() + (0 if soon else _RETRY_SECONDS)
            self._since |= {state: since for state in self._since if state[0] in files}

    def _states(self, files: Sequence[Path]) -> Iterator[tuple[Path, int, int]]:
        """Yield each file with its size and modification time, asking once for each folder."""
        names = defaultdict(list)
        for path in files:
            names[path.parent].append(path.name)
        for folder in names:
            try:
                for name, size, modified in call_on(folder, reader_process.versions, names[folder]):
                    yield folder / name, size, modified
            except UnreadableError as error:
                self.problems[folder] = str(error)


def _is_no_folder(path: Path) -> bool:
    """Whether the path is known not to be a folder.

    One that is slow to say is left to the first look, so that it keeps no camera waiting.
    """
    deadline = time.monotonic() + _CHECKING_SECONDS

    def give_up_when_late() -> None:
        if time.monotonic() > deadline:
            raise StalledError("it is slow to answer")

    with suppress(StalledError), while_reading(give_up_when_late):
        return not is_folder(path)
    return False


def _is_being_written(path: Path) -> bool:
    """Whether a program has the file open for writing.

    One that does not answer is taken to be finished, so that it is handed on and named as failed.
    """
    with suppress(StalledError):
        return call_on(path, reader_process.is_being_written)[0]
    return False
