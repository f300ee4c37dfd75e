"""What tools/check_image, tools/check_kubernetes and the tests of deploy/ share."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from sandbox_servers import CHECKOUT, SandboxError

DEPLOY = CHECKOUT / "deploy"
CHART = DEPLOY / "chart"
PATIENCE_S = 300
POLL_S = 0.2

T = TypeVar("T")


class CheckError(SandboxError):
    """Something that was checked does not hold."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise CheckError(otherwise)


def passed(what: str) -> None:
    print(f"ok: {what}", flush=True)


def attempt(*command: str | Path, **options: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, **options)


def output_of(*command: str | Path, **options: Any) -> str:
    """Run a command that must succeed."""
    done = attempt(*command, **options)
    require(done.returncode == 0, f"{' '.join(map(str, command))} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


def wait_for(what: str, answer: Callable[[], T]) -> T:
    """Ask until the answer is true, and return it."""
    deadline = time.monotonic() + PATIENCE_S
    while not (found := answer()):
        require(time.monotonic() < deadline, f"waited {PATIENCE_S} s for {what}")
        time.sleep(POLL_S)
    return found
