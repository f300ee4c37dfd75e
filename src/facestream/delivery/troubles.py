"""Keeping background tasks alive through errors."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from facestream.errors import FacestreamError

log = logging.getLogger("facestream.web")


class Troubles:
    """The last error of each task whose last round failed."""

    def __init__(self) -> None:
        self._errors: dict[str, str] = {}

    def __contains__(self, task: str) -> bool:
        return task in self._errors

    @contextmanager
    def surviving(self, task: str) -> Iterator[None]:
        """Run one round of a background task as the block, and log its error rather than raise it.

        An error that repeats is logged once, and a round that succeeds clears it.
        """
        try:
            yield
            self._errors.pop(task, None)
        except Exception as error:
            if self._errors.get(task) != str(error):
                self._errors[task] = str(error)
                log.error("%s: %s; trying again", task, error, exc_info=not isinstance(error, FacestreamError))
