"""Choosing the tasks of a bolt to which a tuple goes."""

import json
import zlib
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

from facestream.errors import UsageError
from facestream.storm.testing.task import Task


class Subscription:
    """One bolt's input from one stream. A shuffle goes round its tasks in turn, so that a test is repeatable."""

    def __init__(self, grouping: Any, tasks: Sequence[Task]) -> None:
        if grouping.direct or grouping.custom_object or grouping.custom_serialized:
            raise UsageError(f"{tasks[0].spec.name} has a direct or custom grouping, which only Java can follow")
        self._grouping = grouping
        self._tasks = tasks
        self._turns = cycle(tasks)

    def tasks_for(self, values: Mapping[str, Any]) -> Sequence[Task]:
        if self._grouping.all is not None:
            return self._tasks
        if self._grouping.fields is None:
            return [next(self._turns)]
        if not self._grouping.fields:
            # This is how the global grouping is written.
            return self._tasks[:1]
        # As on Storm, equal values meet at one task, and 5 is not "5". Which task that is, differs.
        key = json.dumps([values[name] for name in self._grouping.fields])
        return [self._tasks[zlib.crc32(key.encode()) % len(self._tasks)]]
