"""Keeping a site to its quota of running jobs, across all of its workers and commands.

A job that waits or runs is `present`, so one whose process has died holds up nobody. The limit is a file too, since a
worker may not have the site's store.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from facestream.saving import save_privately
from facestream.tasks.folder import JobFolder
from facestream.tasks.presence import PRESENT, is_present, locked, present

_POLL_SECONDS = 0.1


def read_limit(folder: JobFolder) -> int | None:
    """How many jobs may run at once, or None for any number."""
    with suppress(FileNotFoundError):
        return int(folder.limit_file.read_text())
    return None


def write_limit(folder: JobFolder, limit: int | None) -> None:
    if limit is None:
        folder.limit_file.unlink(missing_ok=True)
    elif limit != read_limit(folder):
        save_privately(str(limit).encode(), folder.limit_file, kind="limit", overwrite=True)


@contextmanager
def turn_to_run(folder: JobFolder, meanwhile: Callable[[], None]) -> Iterator[None]:
    """Wait for a place among the running jobs, in order of asking, and hold it for the block.

    `meanwhile` is called several times a second, and may raise to give up.
    """
    waiting = f"waiting-{folder.home}"
    running = f"running-{folder.home}"
    with ExitStack() as place:
        with present(folder.root, f"{waiting}-{time.time_ns():020}") as ticket:
            while True:
                with locked(folder.locks / "turns"):
                    limit = read_limit(folder)
                    ahead = [name for name in _present(folder, waiting) if name < ticket]
                    if limit is None or len(_present(folder, running)) + len(ahead) < limit:
                        place.enter_context(present(folder.root, running))
                        break
                meanwhile()
                time.sleep(_POLL_SECONDS)
        yield


def _present(folder: JobFolder, kind: str) -> list[str]:
    names = (path.name for path in folder.root.glob(f"{PRESENT}/{kind}-*"))
    return [name for name in names if is_present(folder.root, name)]
