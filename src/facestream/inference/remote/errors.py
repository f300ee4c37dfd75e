"""How a pool can fail its callers, and telling the user so. Importing this needs no extra."""

import logging
import time

from facestream.errors import FacestreamError, ServiceError

_REMINDER_SECONDS = 60
_log = logging.getLogger(__name__)


class PoolAwayError(ServiceError):
    """No server of the pool can be used now. The input is not at fault, and can be tried again."""


class WrongPoolError(FacestreamError):
    """Every server answers, and none has had the pack. Waiting would not help."""


class PoolOutage:
    """Warns when the pool has gone, each minute while it stays away, and when it is back."""

    def __init__(self, meanwhile: str) -> None:
        """`meanwhile` says what becomes of the work, as in "files wait"."""
        self._meanwhile = meanwhile
        self._warned: float | None = None

    def note_failure(self, cause: PoolAwayError) -> None:
        if self._warned is None or time.monotonic() - self._warned > _REMINDER_SECONDS:
            _log.warning("%s; %s until one answers", cause, self._meanwhile)
            self._warned = time.monotonic()

    def note_answer(self) -> None:
        if self._warned is not None:
            _log.warning("the pool answers again")
            self._warned = None
