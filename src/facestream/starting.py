"""What a process needs as it starts, before any library is imported."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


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


def collect_garbage_rarely() -> None:
    """For a process that lists or identifies people. Their many small objects set off collections, which stall it."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
