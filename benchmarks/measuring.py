"""Timing a command and watching the memory of all its processes."""

import gc
import os
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

_SAMPLE_SECONDS = 0.1


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float
    """Resident memory, summed over the command and its children, so shared libraries count several times."""
    processor_seconds: float
    """Of the command, and of the children that it waited for."""


def processor_seconds(call: Callable[[], object], times: int = 1) -> float:
    """The median of this process's processor time for a call, which a busy machine changes little."""
    return median(timeit.repeat(call, timer=time.process_time, setup=gc.enable, repeat=times, number=1))


def measure(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> Cost:
    began, peak, used = time.perf_counter(), 0, _used_by_children()
    process = psutil.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=os.environ | dict(environment or {})
    )
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(member.memory_info().rss for member in [process, *process.children(recursive=True)]))
        time.sleep(_SAMPLE_SECONDS)
    if process.returncode:
        sys.exit(f"exit status {process.returncode} from {command}")
    return Cost(time.perf_counter() - began, peak / 1e6, _used_by_children() - used)


def _used_by_children() -> float:
    times = os.times()
    return times.children_user + times.children_system
