"""Run a function in new network, PID, mount and host-name namespaces.

There are three processes. The caller stays outside and relays signals down a pipe. Its child is the namespace's
init, which reaps orphans and ends whatever is left. Init's child runs the function; it is separate so that init's
wait() cannot take the exit statuses of the servers.
"""

import contextlib
import ctypes
import fcntl
import os
import signal
import socket
import struct
import threading
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from . import FAILED, SandboxError, say, shell_status

CLONE_NEWNS, CLONE_NEWUTS, CLONE_NEWUSER = 0x20000, 0x4000000, 0x10000000
CLONE_NEWPID, CLONE_NEWNET = 0x20000000, 0x40000000
MS_NOSUID_NODEV_NOEXEC, MS_REC, MS_SLAVE = 0xE, 0x4000, 0x80000
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
SI_KERNEL = 0x80

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}


class Received(NamedTuple):
    """A signal that the outer process got. One from the terminal has reached its whole process group."""

    number: int
    from_terminal: bool


def run(function: Callable[[Iterator[Received]], int], clean_up: Callable[[], None]) -> int:
    """Return the function's exit status once all its descendants are gone.

    The function's iterator ends if the calling process dies. `clean_up` runs last, even then.
    """
    _unshare()
    watched = STOP_SIGNALS | {signal.SIGCHLD}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, watched)
    reader, writer = os.pipe()

    def work() -> int:
        # Unlike SIG_IGN, a handler is not inherited by the programs started from here.
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return function(_received(reader))

    def init() -> int:
        os.close(writer)
        try:
            return _init(work)
        finally:
            clean_up()

    child = _fork(init)
    while True:
        info = signal.sigwaitinfo(watched)
        if info.si_signo != signal.SIGCHLD:
            os.write(writer, bytes([info.si_signo, info.si_code == SI_KERNEL]))
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return shell_status(os.waitstatus_to_exitcode(status))


def end_at_a_signal(signals: Iterator[Received]) -> None:
    """For a function with nothing to wind up: end it, and so the namespaces, when the caller is signalled or dies."""

    def watch() -> None:
        received = next(signals, None)
        os._exit(128 + (received.number if received else signal.SIGKILL))

    threading.Thread(target=watch, daemon=True).start()


def _received(pipe: int) -> Iterator[Received]:
    while message := os.read(pipe, 2):
        yield Received(message[0], bool(message[1]))


def _unshare() -> None:
    flags = CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWUTS
    user, group = os.geteuid(), os.getegid()
    if user == 0:
        _libc("unshare", flags)
    else:
        _libc("unshare", flags | CLONE_NEWUSER)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    # The Java servers look up their own host name, and there is no DNS in here.
    socket.sethostname("localhost")


def _init(work: Callable[[], int]) -> int:
    assert os.getpid() == 1, "kill(-1) below is only safe in a PID namespace of our own"
    _libc("mount", None, b"/", None, ctypes.c_ulong(MS_REC | MS_SLAVE), None)
    _libc("mount", b"proc", b"/proc", b"proc", ctypes.c_ulong(MS_NOSUID_NODEV_NOEXEC), None)
    worker = _fork(work)
    # Leave the caller's process group, so as to clean up even if all of it is killed.
    os.setpgid(0, 0)
    while (ended := os.wait())[0] != worker:
        pass
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        os.kill(-1, signal.SIGKILL)
        while True:
            os.wait()
    return shell_status(os.waitstatus_to_exitcode(ended[1]))


def _fork(function: Callable[[], int]) -> int:
    if child := os.fork():
        return child
    status = FAILED
    try:
        status = function()
    except (SandboxError, OSError) as error:
        say(str(error))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def _libc(name: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        reason = os.strerror(ctypes.get_errno())
        raise SandboxError(f"cannot set up namespaces ({name}: {reason}); run as root or allow user namespaces")
