"""Worker processes.

These are not multiprocessing's: they never re-run the user's script, hold none of the parent's locks, and end by
themselves when the parent is killed.
"""

import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from facestream.errors import FacestreamError, WorkerDiedError
from facestream.inference.remote.streams import on_version
from facestream.inference.serving import Phase
from facestream.sources.reading.processes import end_process
from facestream.sources.reading.readers import end_idle_readers
from facestream.starting import usable_cores

Result = TypeVar("Result")

_COMMAND = "import sys; sys.path[:] = sys.argv[1:]; from facestream.inference.serving import serve; serve({})"
# Imported before any request, so that a library which crashes as it loads is not taken for a bad file.
_FOR_ANY_WORK = ["facestream.sources.video"]
_FOR_COUNTING = [
    *_FOR_ANY_WORK,
    "facestream.ingest.jobs",
    "facestream.inference.worker",
    "facestream.vision.observer",
    "facestream.vision.runtimes.openvino",
]
# The settings are not read yet, and may ask for fewer workers than there are cores.
_MOST_STARTED_EARLY = 2
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# Otherwise glibc hands each frame's memory back to the system, and faults it in again for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
_ATTEMPTS = 2


class WorkerStartError(FacestreamError):
    """Workers die before they come to their input, so no input can be counted."""

    def __init__(self, status: int) -> None:
        super().__init__(
            f"a worker cannot start, or cannot load its libraries and models (exit status {status}). "
            "The input is not at fault; whatever the worker printed is on standard error",
            "unavailable",
        )


class _Worker(subprocess.Popen[bytes]):
    """One worker process.

    It is reached by a socket, which unlike a pipe can be broken off while the process still holds it.
    """

    def __init__(self, modules: list[str]) -> None:
        self._socket, workers_end = socket.socketpair()
        # A program's default timeout for sockets must not apply.
        self._socket.setblocking(True)
        workers_end.setblocking(True)
        with workers_end:
            # In its own session, Ctrl-C reaches only the parent, which stops in good order.
            super().__init__(
                [sys.executable, "-c", _COMMAND.format(modules), *sys.path],
                stdin=workers_end.fileno(),
                stdout=workers_end.fileno(),
                env=_KEEP_MEMORY | os.environ | _ONE_THREAD,
                start_new_session=True,
            )
        self.has_ended = False

    def ask(self, request: object) -> object:
        """Send a request, and give the reply, or the `Phase` in which the worker died."""
        # One that could not read the whole request may still have said why.
        with suppress(OSError), self._socket.makefile("wb") as requests:
            pickle.dump(request, requests, pickle.HIGHEST_PROTOCOL)
        reply: object = Phase.LOADING
        with suppress(EOFError, OSError, pickle.UnpicklingError), self._socket.makefile("rb") as replies:
            while isinstance(reply, Phase):
                reply = pickle.load(replies)
        return reply

    def break_off(self) -> None:
        """Kill it and its readers, and have `ask` return even if it does not die. Any thread may call this."""
        # Once it has been collected, its number may be another's.
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def end(self) -> None:
        """Kill it, and release its socket and its process."""
        self.has_ended = True
        self.break_off()
        self._socket.close()
        end_process(self)


_started_early: list[_Worker] = []


@contextmanager
def workers_started_early(modules: list[str] = _FOR_COUNTING, most: int = _MOST_STARTED_EARLY) -> Iterator[None]:
    """Start workers for the block's first pool, so that they import these modules while this process starts."""
    _started_early.extend(_Worker(modules) for _ in range(min(usable_cores(), most)))
    try:
        yield
    finally:
        _end_early_workers()


def _end_early_workers(kept: int = 0) -> None:
    while len(_started_early) > kept:
        _started_early.pop().end()


def _new_worker() -> _Worker:
    try:
        return _started_early.pop()
    except IndexError:
        return _Worker(_FOR_ANY_WORK)


class WorkerPool:
    """Up to `size` worker processes, each driven by a thread and started when it is first needed. Close it."""

    def __init__(self, size: int, version_of: Callable[[str], int | None] = lambda stream: None) -> None:
        """`version_of` gives the version of the models that a stream uses, if they run on servers."""
        self.size = size
        self._version_of = version_of
        self._threads = ThreadPoolExecutor(size, thread_name_prefix="worker")
        self._processes: dict[int, _Worker] = {}
        self._starting = threading.Lock()
        self._closed = False
        _end_early_workers(kept=size)

    def submit(self, function: Callable[..., Result], *arguments: object, stream: str | None = None) -> Future[Result]:
        """Have a worker call a function. It, its arguments and its result must be picklable.

        Calls that name the same `stream` use the same version of the models, whichever workers get them.

        A worker that dies is replaced, and the call is tried once more. The future raises the function's own
        `FacestreamError`, `WorkerBugError` for any other exception, `WorkerDiedError` if the input killed the second
        worker too, and `WorkerStartError` if that one died before it came to the input.
        """
        return self._threads.submit(self._call, function, arguments, stream)

    def close(self) -> None:
        """Kill the workers, and cancel the calls that have not begun."""
        with self._starting:
            self._closed = True
            for process in self._processes.values():
                process.break_off()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes.values():
            process.end()
        end_idle_readers()

    def _call(self, function: Callable[..., Result], arguments: tuple[object, ...], stream: str | None) -> Any:
        version = None if stream is None else self._version_of(stream)
        for _ in range(_ATTEMPTS):
            process = self._process_of_this_thread()
            try:
                reply = process.ask((on_version, (version, function, *arguments)))
            except BaseException:
                process.end()
                raise
            if isinstance(reply, FacestreamError):
                raise reply
            if not isinstance(reply, Phase):
                return reply
            process.end()
        if reply is Phase.LOADING:
            raise WorkerStartError(process.returncode)
        raise WorkerDiedError(f"a worker died on it twice (exit status {process.returncode})")

    def _process_of_this_thread(self) -> _Worker:
        with self._starting:
            if self._closed:
                raise FacestreamError("the workers were stopped")
            process = self._processes.get(threading.get_ident())
            if process is None or process.has_ended:
                process = _new_worker()
                self._processes[threading.get_ident()] = process
            return process
