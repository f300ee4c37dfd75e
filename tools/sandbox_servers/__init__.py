"""The servers of a one-machine cluster, started in private namespaces for tests and benchmarks."""

import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
CONF = CHECKOUT / "conf" / "sandbox"

# The status `env` and `timeout` use for their own failures, so it is rarely a command's.
FAILED = 125


class SandboxError(Exception):
    """A failure whose message is enough for the user."""


def say(message: str) -> None:
    sys.stderr.write(f"sandbox: {message}\n")
    sys.stderr.flush()


def shell_status(returncode: int) -> int:
    """Report death by a signal as a shell does."""
    return 128 - returncode if returncode < 0 else returncode
