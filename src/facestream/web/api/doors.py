"""Doors, and the attempts at them."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from facestream.doors.reading import AttemptsPage, crop_of_attempt, erase_attempt, log_look, read_attempts
from facestream.doors.records import Outcome
from facestream.doors.status import DoorStatus
from facestream.errors import NotFoundError
from facestream.web.api.access import Officer, Served, Viewer

router = APIRouter(prefix="/api", tags=["doors"])


@router.get("/doors")
def list_doors(service: Served, _: Viewer) -> list[DoorStatus]:
    """The doors that this server runs, and what keeps each from opening."""
    return service.door_statuses()


@router.post("/doors/{door}/open", status_code=204)
def open_door(service: Served, caller: Officer, door: str) -> None:
    """Open it by hand, once. It is 503 if the trigger fails."""
    service.doors.door(door).open_by_hand(caller.actor)


@router.get("/door-attempts")
def list_attempts(
    service: Served,
    caller: Viewer,
    door: str | None = None,
    outcome: Outcome | None = None,
    older: Annotated[str | None, Query(description="From the page before.", max_length=64)] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 25,
) -> AttemptsPage:
    with service.sites.reading(caller.actor) as site:
        # The page asks again after every attempt.
        if service.is_new_look(caller.actor, ("doors", door, outcome, older)):
            log_look(site.session, door)
        return read_attempts(site.session, limit, door, outcome, older)


@router.get("/door-attempts/{attempt}/crop", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def get_attempts_crop(service: Served, _: Viewer, attempt: str) -> Response:
    with service.sites.reading() as site:
        if (crop := crop_of_attempt(site.session, attempt)) is None:
            raise NotFoundError("that attempt has no face, or has gone", "no_attempt")
    return Response(crop, media_type="image/jpeg")


@router.delete("/door-attempts/{attempt}", status_code=204)
def delete_attempt(service: Served, caller: Officer, attempt: str) -> None:
    """Delete it with its face, for good."""
    with service.sites.correcting(caller.actor) as site:
        erase_attempt(site.session, site.client, attempt)
