"""Commands that are forked from a process which has imported what every command imports first.

Those imports are most of a short command's time. The rest is as for `python -m facestream`: a process of its own,
which imports what else it needs, and ends as Python does.
"""

import json
import os
import runpy
import socket
import subprocess
import sys
import threading
import weakref
from functools import lru_cache
from tempfile import TemporaryFile

LONGEST_MESSAGE = 100_000


def run_command(arguments, typed=""):
    """As `subprocess.run` with captured text."""
    environment = frozenset(item for item in os.environ.items() if item[0] != "PYTEST_CURRENT_TEST")
    parent = _parent_for(environment, os.path.realpath("."), threading.get_ident())
    with TemporaryFile("w+") as stdin, TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        stdin.write(typed)
        stdin.seek(0)
        status = parent.run(arguments, [stdin, stdout, stderr])
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(arguments, status, stdout.read(), stderr.read())


@lru_cache(maxsize=2)
def _parent_for(environment, folder, _thread):
    """Imports may read the environment, so each has a parent of its own. A parent runs one command at a time."""
    return _Parent(dict(environment), folder)


class _Parent:
    def __init__(self, environment, folder):
        self._channel, its_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with its_end:
            command = [sys.executable, __file__]
            self._process = subprocess.Popen(
                command, stdin=its_end, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment, cwd=folder
            )
        weakref.finalize(self, _end, self._process, self._channel)

    def run(self, arguments, files):
        socket.send_fds(self._channel, [json.dumps(arguments).encode()], [file.fileno() for file in files])
        try:
            return int(self._channel.recv(LONGEST_MESSAGE))
        except (ConnectionError, ValueError):
            raise AssertionError(self._process.stderr.read().decode()) from None


def _end(process, channel):
    channel.close()
    process.kill()
    process.communicate()


def _serve():
    """Returns only in a child, with its arguments."""
    # Here, since the tests' own process imports this file too.
    from facestream.starting import lasting_objects

    with lasting_objects():
        import facestream.cli.main
        import facestream.features  # noqa: F401

    channel = socket.socket(fileno=os.dup(0))
    while True:
        request, files, _, _ = socket.recv_fds(channel, LONGEST_MESSAGE, 3)
        if not request:
            sys.exit()
        if not (child := os.fork()):
            channel.close()
            for standard, file in enumerate(files):
                os.dup2(file, standard)
                os.close(file)
            return json.loads(request)
        for file in files:
            os.close(file)
        channel.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


if __name__ == "__main__":
    sys.path[0] = os.path.realpath(".")
    sys.argv[1:] = _serve()
    runpy.run_module("facestream", run_name="__main__", alter_sys=True)
