"""The tasks that a graph can name: facestream's own, and those of installed packages."""

import logging
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name

from facestream.tasks.contract import Task

log = logging.getLogger("facestream")

ENTRY_POINT = "facestream.tasks"
STOCK = (
    "probe",
    "transcode",
    "snapshots",
    "sprites",
    "gif",
    "cover",
    "audio",
    "subtitles",
    "screen",
    "count",
    "blur",
)
# A node has these beside its task's parameters.
_RESERVED = {"task", "optional", "position"}


def find_task(name: str) -> type[Task] | None:
    """No package can stand in for one of facestream's own, such as `blur`."""
    if name in STOCK:
        task: type[Task] = resolve_name(f"facestream.tasks.stock.{name}:{name.title()}")
        return task
    return _of_packages().get(name)


def all_tasks() -> dict[str, type[Task]]:
    return {name: task for name in (*STOCK, *_of_packages()) if (task := find_task(name))}


@cache
def _of_packages() -> dict[str, type[Task]]:
    """A package's task that cannot be used is named and left out, so that it stops no other graph."""
    tasks: dict[str, type[Task]] = {}
    for entry in entry_points(group=ENTRY_POINT):
        try:
            task = entry.load()
            if not issubclass(task, Task):
                raise TypeError("it is not a subclass of Task")
            if task.name in (*STOCK, *tasks):
                raise ValueError(f"there is already a task named {task.name!r}")
            if taken := _RESERVED & task.model_fields.keys():
                raise ValueError(f"a parameter cannot be named {min(taken)!r}")
            tasks[task.name] = task
        except Exception as error:
            log.warning("the task %s is left out: %s", entry.value, error)
    return tasks
