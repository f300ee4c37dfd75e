"""Several workers on one machine: `unshare ... python -m facestream.training.private_network N COMMAND...`.

TensorFlow's server listens on every interface, and runs whatever it is sent with no login. So these workers get a
network namespace of their own, which nothing else can reach. Start this in a process group of its own: if one of
them fails, it ends the group.
"""

import fcntl
import os
import signal
import socket
import struct
import subprocess
import sys

from facestream.training.machines import VARIABLE, Config, Task

UNSHARE = ["unshare", "--user", "--map-root-user", "--net"]
_FIRST_PORT = 2222
# Linux's SIOCSIFFLAGS and IFF_UP.
_SET_FLAGS = 0x8914
_UP = 1


def _bring_up_loopback() -> None:
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _environment(worker: int, workers: int) -> dict[str, str]:
    addresses = [f"127.0.0.1:{_FIRST_PORT + number}" for number in range(workers)]
    config = Config(cluster={"worker": addresses}, task=Task(type="worker", index=worker))
    return os.environ | {VARIABLE: config.model_dump_json()}


def main() -> None:
    workers = int(sys.argv[1])
    _bring_up_loopback()
    started = [subprocess.Popen(sys.argv[2:], env=_environment(worker, workers)) for worker in range(workers)]
    for _ in started:
        _, status = os.wait()
        if status:
            # The others would take ten seconds to notice.
            os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main()
