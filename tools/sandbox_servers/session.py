"""What happens inside the namespaces: start the servers, run the command and obey signals."""

import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from . import control, say, servers, shell_status, state
from .cluster import Cluster
from .namespaces import Received

GRACE_S = 10
NOT_FOUND = 127


def run(command: list[str], folder: Path, libraries: dict[str, Path], signals: Iterator[Received]) -> int:
    process: subprocess.Popen[bytes] | None = None

    def obey_signals() -> None:
        for received in signals:
            status = 128 + received.number
            if process is None:
                os._exit(status)
            if not received.from_terminal:
                process.send_signal(received.number)
            threading.Timer(GRACE_S, os._exit, [status]).start()
        os._exit(128 + signal.SIGKILL)

    threading.Thread(target=obey_signals, daemon=True).start()
    environment = state.prepare(folder, libraries)
    if not shutil.which(command[0], path=environment.get("PATH")):
        say(f"{command[0]}: command not found")
        return NOT_FOUND

    say(f"starting the servers; logs are in {folder / 'logs'}")
    began = time.monotonic()
    cluster = Cluster(servers.describe(folder, libraries), folder, environment)
    cluster.start_all()
    control.serve(cluster)
    say(f"ready in {time.monotonic() - began:.0f} s")

    process = subprocess.Popen(command, env=environment)
    return shell_status(process.wait())
