"""Handing pixels to a server on this host through memory that both have mapped, which is an extension of Triton's."""

import mmap
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakValueDictionary

REGION_BYTES = 4 << 20
_FOLDER = Path("/dev/shm")
_in_use = WeakValueDictionary[str, mmap.mmap]()


@contextmanager
def new_region() -> Iterator[tuple[str, mmap.mmap]]:
    """Give a region's name and its memory. Raises OSError if the host has none to give.

    A server must map it within the block. After that it has no file, so a killed worker leaves no face in one.
    """
    name = f"{_prefix()}{os.getpid()}-{secrets.token_hex(8)}"
    path = _FOLDER / name
    path.touch(0o600, exist_ok=False)
    try:
        with path.open("r+b") as file:
            # Taken now, since writing to a region that the host then has no room for kills the process.
            os.posix_fallocate(file.fileno(), 0, REGION_BYTES)
            memory = mmap.mmap(file.fileno(), REGION_BYTES)
        _in_use[name] = memory
        yield name, memory
    finally:
        path.unlink()


def abandoned(names: Iterable[str]) -> list[str]:
    """Pick from a server's regions those of this process's lost connections, and of processes that have ended.

    Workers are killed, and so cannot free their own.
    """
    prefix = _prefix()
    owners = {name: name.removeprefix(prefix).partition("-")[0] for name in names if name.startswith(prefix)}
    return [
        name
        for name, process in owners.items()
        if (name not in _in_use if process == str(os.getpid()) else not Path("/proc", process).exists())
    ]


def _prefix() -> str:
    # A process's number means nothing in another container.
    return f"facestream-{Path('/proc/self/ns/pid').stat().st_ino}-"
