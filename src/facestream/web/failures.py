"""Errors as the API gives them."""

from collections.abc import Mapping

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from facestream.delivery.troubles import log
from facestream.errors import FacestreamError, NotFoundError, RefusedError, ServiceError, UnreadableError, UsageError
from facestream.inference.bugs import WorkerBugError
from facestream.people.lookup import UnknownPersonError
from facestream.session.revisions import RevisionRecord, StaleViewError
from facestream.texts import valid_text
from facestream.web.attempts import TooManyAttemptsError
from facestream.web.screenings import MOST_VIDEO_BYTES

MOST_UPLOADED = 40_000_000
MOST_SENT = 100_000


class ForbiddenError(FacestreamError):
    """The caller's role, or password, does not allow it."""


class Failure(BaseModel):
    detail: str
    code: str | None = None
    merged_into: str | None = None
    changes: list[RevisionRecord] | None = Field(None, description="With the code 'stale': what you had not seen.")


_STATUSES = {
    ForbiddenError: 403,
    NotFoundError: 404,
    RefusedError: 409,
    UsageError: 422,
    UnreadableError: 422,
    TooManyAttemptsError: 429,
    ServiceError: 503,
}


def failure(
    status: int,
    detail: str,
    code: str | None,
    headers: Mapping[str, str] | None = None,
    merged_into: str | None = None,
    changes: list[RevisionRecord] | None = None,
) -> JSONResponse:
    body = Failure(detail=valid_text(detail), code=code, merged_into=merged_into, changes=changes)
    return JSONResponse(body.model_dump(mode="json", exclude_none=True), status, headers)


def too_large() -> JSONResponse:
    sizes = MOST_UPLOADED // 10**6, MOST_VIDEO_BYTES // 10**9, MOST_SENT // 1000
    limits = "a request carries at most {} MB of photos, a video of {} GB, or {} kB of anything else".format(*sizes)
    return failure(413, limits, "too_large")


def explain_failures(app: FastAPI) -> None:
    @app.exception_handler(FacestreamError)
    async def _ours(_: Request, error: FacestreamError) -> JSONResponse:
        if isinstance(error, WorkerBugError):
            # The traceback is for whoever runs the server.
            log.error("%s", error)
            return failure(500, "a bug in facestream; the server's log has its traceback", "failed")
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
        merged_into = error.merged_into if isinstance(error, UnknownPersonError) else None
        changes = error.changes if isinstance(error, StaleViewError) else None
        return failure(status, str(error), error.code, merged_into=merged_into, changes=changes)

    @app.exception_handler(RequestValidationError)
    async def _invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        # FastAPI's own reply repeats the input, which can be a password.
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        return failure(422, "; ".join(faults), "invalid")

    @app.exception_handler(HTTPException)
    async def _http(_: Request, error: HTTPException) -> JSONResponse:
        return failure(error.status_code, error.detail, None, error.headers)
