"""What a process needs as it starts, before any library is imported."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager


def usable_cores() -> int:
    """Count the cores that this process may run on, or the machine's where the system does not say."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def lasting_objects() -> Iterator[None]:
    """Keep the garbage collector off what the block makes, now and later. It is for a process's first imports."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
