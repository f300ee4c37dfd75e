"""Calls on users' files that can be given up.

A call into a stalled mount may never return, and may not let its process die. So each is made by a reader: a small
process that holds no lock and no face, and that nobody has to wait for.
"""

import atexit
import os
import pickle
import select
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from facestream.errors import FacestreamError, UnreadableError
from facestream.sources.reading import reader_process
from facestream.sources.reading.processes import end_process

Result = TypeVar("Result")

PATIENCE_SECONDS = 60.0
"""How long one system call may take. A file or a folder may take any time, as long as its calls return."""
_TICK_SECONDS = 0.1
# Of the patience, for a mount to show that it is alive after one of its files has hung.
_SHARE_FOR_MOUNT = 0.1
_ATTEMPTS = 2
_COMMAND = [sys.executable, "-I", "-S", reader_process.__file__]

_meanwhile: ContextVar[tuple[Callable[[], object], ...]] = ContextVar("meanwhile", default=())
_idle: list["_Process"] = []
_stalled: dict[Path, "_Process"] = {}
"""Folders whose mount does not answer, each with the process that is still waiting to hear from it."""


class StalledError(UnreadableError):
    """A read hung, and was given up."""

    def __init__(self, message: str, code: str | None = "stalled") -> None:
        super().__init__(message, code)


@contextmanager
def while_reading(action: Callable[[], object]) -> Iterator[None]:
    """Have this thread do `action` several times a second while it waits on a file. Raising ends the wait."""
    before = _meanwhile.set((*_meanwhile.get(), action))
    try:
        yield
    finally:
        _meanwhile.reset(before)


class _Process:
    """One running `reader_process`, and the pipes to it."""

    def __init__(self) -> None:
        # A stuck one must not keep open a pipe that somebody reads our messages from.
        self._process = subprocess.Popen(
            _COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert self._process.stdin and self._process.stdout
        self._requests = self._process.stdin
        self._replies = self._process.stdout
        self._poll = select.poll()
        self._poll.register(self._replies, select.POLLIN)

    def ask(self, call: Callable[..., object], arguments: tuple[object, ...], patience: float) -> Any:
        """Send a call and return its reply. Raises TimeoutError if it hangs, and EOFError if the process has died."""
        try:
            pickle.dump((call.__name__, arguments), self._requests)
            self._requests.flush()
            while self._next_byte(patience) == reader_process.MOVING:
                pass
            return pickle.load(self._replies)
        except (BrokenPipeError, pickle.UnpicklingError):
            raise EOFError from None

    def has_answered(self, seconds: float = 0) -> bool:
        return bool(self._poll.poll(seconds * 1000))

    def end(self) -> None:
        end_process(self._process)

    def _next_byte(self, patience: float) -> bytes:
        # Counted in ticks and not by the clock, so that time spent suspended is not taken for a hang.
        for _ in range(round(patience / _TICK_SECONDS)):
            for action in _meanwhile.get():
                action()
            if self.has_answered(_TICK_SECONDS):
                return os.read(self._replies.fileno(), 1)
        raise TimeoutError


class Reader:
    """Makes the calls of `reader_process` on one file or folder. Close it, so that its process can be used again."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._process: _Process | None = None
        self._holds_file = False

    def call(self, call: Callable[..., Iterator[Result]], *arguments: object) -> list[Result]:
        """Run a function of `reader_process` on the path and `arguments`, and return all that it yields.

        Raises UnreadableError if it fails, and StalledError if it hangs.
        """
        _refuse_if_stalled(self._path)
        if call is reader_process.read:
            self._holds_file = True
        try:
            reply: list[Result] | OSError = self._ask(call, (str(self._path), *arguments))
        except TimeoutError:
            _find_stalled_folder(self._path)
            raise StalledError(
                f"reading it hung for {PATIENCE_SECONDS:g} s; check the disk or mount that holds it"
            ) from None
        if isinstance(reply, OSError):
            raise UnreadableError(reply.strerror or "cannot be read")
        return reply

    def close(self) -> None:
        """Close the file if it was read, and leave the process idle for the next reader."""
        with suppress(TimeoutError):
            if self._process and self._holds_file:
                self._ask(reader_process.close_file, ())
        if self._process:
            _idle.append(self._process)
            self._process = None

    def _ask(self, call: Callable[..., object], arguments: tuple[object, ...]) -> Any:
        """Ask this reader's process, or another if it has died. One that fails in any way is ended."""
        for _ in range(_ATTEMPTS):
            process = self._process or _spare_process()
            self._process = None
            try:
                reply = process.ask(call, arguments, PATIENCE_SECONDS)
            except BaseException as error:
                process.end()
                if not isinstance(error, EOFError):
                    raise
                # Whatever killed this one may have killed the idle ones too.
                end_idle_readers()
            else:
                self._process = process
                return reply
        raise FacestreamError(f"the process that reads files keeps dying; it is run as {' '.join(_COMMAND)}")


def call_on(path: Path, call: Callable[..., Iterator[Result]], *arguments: object) -> list[Result]:
    """Make one `Reader.call` on a path, with a reader that is closed afterwards."""
    with closing(Reader(path)) as reader:
        return reader.call(call, *arguments)


def end_idle_readers() -> None:
    """End the processes that are waiting to be used again. New ones start when they are needed."""
    with suppress(IndexError):
        while True:
            _idle.pop().end()


def _spare_process() -> _Process:
    try:
        return _idle.pop()
    except IndexError:
        return _Process()


def _find_stalled_folder(path: Path) -> None:
    """After a hang, find the outermost folder of `path` that does not answer, and note it in `_stalled`.

    That way a dead mount costs one wait, and not one for each of its files.
    """
    process = _Process()
    for folder in [*reversed(path.parents), path]:
        # The first call has the full patience, as it includes the start of the process.
        is_root = folder == folder.parent
        patience = PATIENCE_SECONDS if is_root else PATIENCE_SECONDS * _SHARE_FOR_MOUNT
        try:
            process.ask(reader_process.ask_file_system, (str(folder),), patience)
        except TimeoutError:
            if _stalled.setdefault(folder, process) is process:
                return
            break
        except EOFError:
            break
        except BaseException:
            process.end()
            raise
    process.end()


def _refuse_if_stalled(path: Path) -> None:
    """Raise StalledError if `path` is under a stalled folder. Those that have since answered are forgotten."""
    for folder, process in list(_stalled.items()):
        if process.has_answered():
            _stalled.pop(folder, process).end()
        elif path.is_relative_to(folder):
            raise StalledError(f"reading {folder} hung, and it still does not answer; check its disk or mount")


def _forget_processes() -> None:
    """A forked child must not share its parent's readers."""
    _idle.clear()
    _stalled.clear()


@atexit.register
def _end_processes() -> None:
    end_idle_readers()
    for process in _stalled.values():
        process.end()


os.register_at_fork(after_in_child=_forget_processes)
