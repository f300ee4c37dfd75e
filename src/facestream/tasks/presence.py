"""Knowing whether a process that runs jobs is still there.

Each holds a lock on a file of its own. The system frees it when the process dies, and a file server when its machine
does. Unlike a heartbeat, this needs no clock, and a busy worker is never taken for dead.
"""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from facestream.store.sqlite.crop_files import open_private

PRESENT = "present"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for the lock, and hold it for the block."""
    with open(path, "ab", opener=open_private) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def present(root: Path, kind: str) -> Iterator[str]:
    """Be present for the block, under a new name that begins with `kind`."""
    path = root / PRESENT / f"{kind}-{secrets.token_hex(8)}"
    with locked(path):
        try:
            yield path.name
        finally:
            path.unlink(missing_ok=True)


def is_present(root: Path, name: str) -> bool:
    with suppress(FileNotFoundError), (root / PRESENT / name).open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
