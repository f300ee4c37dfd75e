"""Kubernetes, Helm and Compose, from conda-forge."""

import fcntl
import functools
import shutil
from pathlib import Path

from sandbox_servers import CHECKOUT

from . import output_of, require

PREFIX = CHECKOUT / ".cache" / "deploy"
PACKAGES = (
    "kubernetes-server=1.34",
    "kubernetes-client=1.34",
    "kubernetes-helm=4",
    "etcd",
    "docker-compose",
)


@functools.cache
def fetch() -> Path:
    """Install the programs unless they are there, and give their folder."""
    PREFIX.parent.mkdir(exist_ok=True)
    installed = PREFIX / "installed"
    wanted = "\n".join(PACKAGES)
    # Checks that run side by side take turns.
    with PREFIX.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_text() != wanted:
            require(shutil.which("micromamba"), "micromamba is not on PATH; it fetches Kubernetes's programs")
            channel = ["--override-channels", "--channel", "conda-forge"]
            output_of("micromamba", "create", "--yes", "--prefix", PREFIX, *channel, *PACKAGES)
            installed.write_text(wanted)
    return PREFIX / "bin"


def program(name: str) -> str:
    return str(fetch() / name)
