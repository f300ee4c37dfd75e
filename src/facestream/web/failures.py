"""Errors as the API gives them."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from facestream.delivery.troubles import log
from facestream.errors import (
    UNEXPLAINED,
    FacestreamError,
    NotFoundError,
    RefusedError,
    ServiceError,
    UnreadableError,
    UsageError,
    code_of,
)
from facestream.inference.bugs import WorkerBugError
from facestream.people.lookup import UnknownPersonError
from facestream.session.revisions import RevisionRecord, StaleViewError
from facestream.settings import Settings
from facestream.tasks.checking import GraphError
from facestream.texts import valid_text
from facestream.web.attempts import TooManyAttemptsError
from facestream.web.screenings import MOST_VIDEO_BYTES
from facestream.words import Language, Phrase, phrase, words_in

MOST_UPLOADED = 40_000_000
MOST_SENT = 100_000


class ForbiddenError(FacestreamError):
    """The caller's role, or password, does not allow it."""


class Failure(BaseModel):
    detail: str
    code: str | None = None
    merged_into: str | None = None
    changes: list[RevisionRecord] | None = Field(None, description="With the code 'stale': what you had not seen.")
    faults: list[Phrase] | None = Field(None, description="With 'invalid' or 'bad_graph': each fault.")


_STATUSES = {
    ForbiddenError: 403,
    NotFoundError: 404,
    RefusedError: 409,
    UsageError: 422,
    UnreadableError: 422,
    TooManyAttemptsError: 429,
    ServiceError: 503,
}


def failure(status: int, detail: str, code: str, headers: Mapping[str, str] | None = None, **more: Any) -> JSONResponse:
    """`more` are the other fields of `Failure`."""
    body = Failure(detail=valid_text(detail), code=code, **more)
    return JSONResponse(body.model_dump(mode="json", exclude_none=True), status, headers)


def too_large() -> JSONResponse:
    sizes = MOST_UPLOADED // 10**6, MOST_VIDEO_BYTES // 10**9, MOST_SENT // 1000
    limits = "a request carries at most {} MB of photos, a video of {} GB, or {} kB of anything else".format(*sizes)
    return failure(413, limits, "too_large")


def explain_failures(app: FastAPI, settings: Settings) -> None:
    @app.exception_handler(FacestreamError)
    async def _ours(_: Request, error: FacestreamError) -> JSONResponse:
        if isinstance(error, WorkerBugError):
            # The traceback is for whoever runs the server.
            log.error("%s", error)
            return failure(500, "a bug in facestream; the server's log has its traceback", "failed")
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
        if code_of(error) == UNEXPLAINED:
            # The console has no words for the cause.
            log.error("%s", error)
        merged_into = error.merged_into if isinstance(error, UnknownPersonError) else None
        changes = error.changes if isinstance(error, StaleViewError) else None
        faults = error.faults if isinstance(error, GraphError) else None
        # Where the store lies is for whoever runs the server, and not for a site's users.
        detail = str(error).replace(settings.place, f"site {settings.site}")
        return failure(status, detail, code_of(error), merged_into=merged_into, changes=changes, faults=faults)

    @app.exception_handler(RequestValidationError)
    async def _invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        # FastAPI's own reply repeats the input, which can be a password.
        faults = error.errors()
        texts = (f"{'.'.join(map(str, own['loc']))}: {own['msg'].removeprefix('Value error, ')}" for own in faults)
        return failure(422, "; ".join(texts), "invalid", faults=list(map(_as_phrase, faults)))

    @app.exception_handler(ClientDisconnect)
    async def _given_up(_: Request, __: ClientDisconnect) -> JSONResponse:
        # Nobody reads this. It keeps an upload that was cancelled from being logged as a bug.
        return failure(400, "the request was cut off", "invalid")

    @app.exception_handler(HTTPException)
    async def _http(_: Request, error: HTTPException) -> JSONResponse:
        code = "not_found" if error.status_code == 404 else "invalid"
        return failure(error.status_code, error.detail, code, error.headers)


def _as_phrase(fault: Mapping[str, Any]) -> Phrase:
    """One of pydantic's faults, with its field by the name that the console's forms give it."""
    label = f"field.{fault['loc'][-1]}"
    field = phrase(label if label in words_in(Language.EN).texts else "field.other")
    kind = fault["type"]
    if kind == "missing":
        return phrase("invalid.missing", field=field)
    if kind.endswith("too_long"):
        return phrase("invalid.tooLong", field=field, n=fault["ctx"]["max_length"])
    if kind.startswith("date"):
        return phrase("invalid.date", field=field)
    if kind.startswith(("greater_than", "less_than")):
        return phrase("invalid.range", field=field)
    return phrase("invalid.other", field=field)
