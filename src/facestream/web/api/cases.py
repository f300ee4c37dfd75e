"""Notes, held cases and case files."""

import threading
from contextlib import closing
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from facestream.cases.case_file import make_case_file
from facestream.cases.listing import CasesPage, held_cases
from facestream.errors import ServiceError
from facestream.people import corrections
from facestream.people.notes import Outcome
from facestream.web.api.access import Officer, Served
from facestream.web.api.corrections import Visits
from facestream.words import Language

router = APIRouter(prefix="/api", tags=["cases"])

# Each takes a worker process and a core, which the count needs too.
_MAKING = threading.Semaphore(2)
_MOST_FOUND = 200


class Sought(BaseModel, extra="forbid"):
    find: str = Field(min_length=1, max_length=200, description="A document's number, or a person's id.")


class NewNote(BaseModel, extra="forbid"):
    text: str = ""
    outcome: Outcome | None = None


class Noted(BaseModel):
    person: str = Field(description="Another id than the one asked for, if that person has been merged.")


class Unheld(BaseModel):
    visits: int


@router.get("/cases")
def list_cases(
    service: Served,
    caller: Officer,
    offset: Annotated[int, Query(ge=0, le=1_000_000)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 25,
) -> CasesPage:
    """The holds in force, the last confirmed first."""
    with service.sites.reading(caller.actor) as site:
        return held_cases(site.session, None, offset, limit)


@router.post("/cases/find")
def find_cases(service: Served, caller: Officer, body: Sought) -> CasesPage:
    """The held cases with a document or an id. It is a POST so that no document's number gets into a proxy's log."""
    with service.sites.reading(caller.actor) as site:
        return held_cases(site.session, body.find, limit=_MOST_FOUND)


@router.post("/people/{person}/notes", status_code=201)
def add_note(service: Served, caller: Officer, person: str, body: NewNote) -> Noted:
    """Notes add up, so this takes no version, and needs no mark."""
    with service.sites.correcting(caller.actor) as site:
        return Noted(person=corrections.add_note(site.session, site.client, person, body.text, body.outcome))


@router.post("/people/{person}/unhold")
def unhold(service: Served, caller: Officer, person: str, body: Visits) -> Unheld:
    """Delete held visits that are past the retention, for good. One that is still retained is split off instead."""
    with service.sites.correcting(caller.actor) as site:
        return Unheld(visits=corrections.unhold_visits(site.session, site.client, person, body.visits))


@router.get("/people/{person}/case.zip", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def get_case_file(
    service: Served,
    caller: Officer,
    person: str,
    frames: bool = True,
    sharp: bool = False,
    language: Language = Language.EN,
) -> Response:
    """The case file. The header `Missing-Frames` says how many visits have no frame; the record says why."""
    if not _MAKING.acquire(blocking=False):
        raise ServiceError("two other case files are being made; try again", "busy")
    try:
        # A site of its own, so that searches need not wait, and its worker ends with it.
        with closing(service.sites.open_another()) as site:
            made = make_case_file(site.acting_as(caller.actor), person, frames=frames, sharp=sharp, language=language)
    finally:
        _MAKING.release()
    headers = {
        "Content-Disposition": f'attachment; filename="case-{made.person}.zip"',
        "Missing-Frames": str(len(made.missing_frames)),
    }
    return Response(made.content, media_type="application/zip", headers=headers)
