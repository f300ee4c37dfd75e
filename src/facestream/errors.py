"""Errors whose message is written for the user."""

from collections.abc import Iterator
from contextlib import contextmanager


class FacestreamError(Exception):
    """Something failed; the message names the cause. So does `code`, for programs and for other languages."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


class UsageError(FacestreamError):
    """An argument or a setting is wrong."""


class UnreadableError(FacestreamError):
    """One input cannot be counted; the others still can."""


class WorkerDiedError(UnreadableError):
    """The same input has killed two workers."""


class NotFoundError(FacestreamError):
    """What was named does not exist, or no longer does."""


class RefusedError(FacestreamError):
    """A change goes against a rule, and nothing was changed."""


class DamagedError(FacestreamError):
    """A file of the store does not hold what was written to it."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "damaged")


class DiskFullError(FacestreamError):
    def __init__(self, place: object) -> None:
        super().__init__(
            f"the disk of {place} is full. What was stored is whole; make room, and the same command goes on",
            "unavailable",
        )


class StoppedError(FacestreamError):
    def __init__(self) -> None:
        super().__init__("it was stopped before the end", "stopped")


class ServiceError(FacestreamError):
    """A server cannot be reached, or refused; it may work later."""


class RepackedError(ServiceError):
    """What was begun under one pack has met the features of another."""

    def __init__(self) -> None:
        super().__init__("the site has just moved to another pack; try again", "repacked")


_GENERAL_CODES = {
    UsageError: "invalid",
    UnreadableError: "unreadable",
    NotFoundError: "not_found",
    RefusedError: "refused",
    ServiceError: "unavailable",
}
UNEXPLAINED = "unexplained"


def code_of(error: FacestreamError) -> str:
    """The error's own code, or else that of its kind. Each has words under `error.CODE`."""
    return error.code or next((code for kind, code in _GENERAL_CODES.items() if isinstance(error, kind)), UNEXPLAINED)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps the import of anything that uses an optional dependency."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise FacestreamError(f"{error.name} is missing; install the extra: pip install '.[{extra}]'") from None
