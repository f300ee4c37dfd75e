"""The process that makes the system calls on users' files, so that one which never returns holds up nothing else.

It is run as a script, with only the standard library. A request is a pickled call's name and arguments. The reply is
`MOVING` now and then, and then `DONE` and a pickle: the list of what the call yielded, or its OSError.
"""

import errno
import fcntl
import hashlib
import os
import pickle
import signal
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from io import FileIO
from pathlib import Path
from typing import Any

MOVING = b"."
DONE = b"="
READ_AT_ONCE = 1 << 18
_SIGN_OF_LIFE_SECONDS = 0.1


def _open(path: str) -> FileIO:
    # Opening a FIFO would wait for a writer.
    if not stat.S_ISREG(Path(path).stat().st_mode):
        raise OSError(errno.EINVAL, "not an ordinary file")
    return FileIO(path)


# It stays open between reads, so a file can be renamed or replaced meanwhile.
_kept_open = lru_cache(maxsize=1)(_open)


def file_status(path: str) -> Iterator[os.stat_result]:
    with _open(path) as file:
        yield os.fstat(file.fileno())


def size_and_content(path: str) -> Iterator[tuple[int, bytes | None]]:
    """Yield a file's size, and its content if it is small. Such a file then costs one request in all."""
    with _open(path) as file:
        size = os.fstat(file.fileno()).st_size
        yield size, file.readall() if size <= READ_AT_ONCE else None


def read(path: str, offset: int, size: int) -> Iterator[bytes]:
    """Yield up to `size` bytes from `offset`. The file stays open until `close_file`."""
    yield os.pread(_kept_open(path).fileno(), size, offset)


def close_file() -> Iterator[None]:
    """Close the file that `read` has kept open."""
    _kept_open.cache_clear()
    yield None


def digests(path: str) -> Iterator[str]:
    """Yield a file's SHA-256 last, after an empty string for each block to show that the reading goes on."""
    digest = hashlib.sha256()
    with _open(path) as file:
        while block := file.read(READ_AT_ONCE):
            digest.update(block)
            yield ""
    yield digest.hexdigest()


def is_folder(path: str) -> Iterator[bool]:
    yield os.path.isdir(path)  # noqa: PTH112 (this one never raises)


def real_path(path: str) -> Iterator[str]:
    yield os.path.realpath(path)


def entries(folder: str) -> Iterator[tuple[str, bool, bool]]:
    """Yield each name in a folder, whether it is a folder, and whether it is a link.

    No link is followed, as it may lead to a stall.
    """
    with os.scandir(folder) as listing:
        for entry in listing:
            yield entry.name, entry.is_dir(follow_symlinks=False), entry.is_symlink()


def versions(folder: str, names: list[str]) -> Iterator[tuple[str, int, int]]:
    """Yield the name, size and modification time of each of a folder's `names` that is still there."""
    for name in names:
        with suppress(OSError):
            status = Path(folder, name).stat()
            yield name, status.st_size, status.st_mtime_ns


def is_being_written(path: str) -> Iterator[bool]:
    """Yield whether a program has the file open for writing, in which case Linux gives no read lease.

    For another user's file, or one on another machine, Linux does not say, and the answer is False.
    """
    try:
        with FileIO(os.open(path, os.O_RDONLY | os.O_NONBLOCK)) as file:
            # Otherwise a writer who came just now would have this process killed by SIGIO.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        yield isinstance(error, BlockingIOError)
    else:
        yield False


def ask_file_system(path: str) -> Iterator[None]:
    """Ask the path's file system about itself. No cache answers, so this returns only if the mount is alive."""
    with suppress(OSError):
        os.statvfs(path)
    yield None


def _answer(call: Callable[..., Iterator[Any]], arguments: tuple[object, ...]) -> list[Any] | OSError:
    """Return all that a call yields, or its OSError. Meanwhile, send MOVING now and then."""
    results = []
    last_sign = time.monotonic()
    try:
        for result in call(*arguments):
            results.append(result)
            if time.monotonic() - last_sign > _SIGN_OF_LIFE_SECONDS:
                os.write(sys.stdout.fileno(), MOVING)
                last_sign = time.monotonic()
    except OSError as error:
        return error
    except ValueError:
        return OSError(errno.EINVAL, "no file can have that name")
    return results


def serve() -> None:
    """Answer the requests on standard input, until the parent closes it."""
    # Ctrl-C is for the parent, which stops in good order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, BrokenPipeError):
        while True:
            name, arguments = pickle.load(sys.stdin.buffer)
            reply = _answer(globals()[name], arguments)
            sys.stdout.buffer.write(DONE + pickle.dumps(reply))
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
