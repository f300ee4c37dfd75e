"""Ending a child process without depending on it to die."""

import subprocess
from contextlib import suppress

_DYING_SECONDS = 1


def end_process(process: subprocess.Popen[bytes]) -> None:
    """Kill a process, close its pipes, and wait a moment for it to go.

    One that is stuck in the kernel outlives its kill. It is left behind, and Python collects it when it goes.
    """
    process.kill()
    for pipe in (process.stdin, process.stdout):
        with suppress(OSError):
            if pipe:
                pipe.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_DYING_SECONDS)
