"""Correcting people. Each call returns when the writer has stored the change."""

from datetime import date

from fastapi import APIRouter
from pydantic import BaseModel, Field

from facestream.people import corrections
from facestream.people.corrections import Corrected
from facestream.people.marks import MarkKind
from facestream.web.api.access import Officer, PersonVersion, PersonVersionField, Served

router = APIRouter(prefix="/api/people/{person}", tags=["corrections"])


class Merging(BaseModel, extra="forbid"):
    other: str
    version: PersonVersionField = None
    other_version: PersonVersionField = None


class Undoing(Merging):
    release: bool = Field(False, description="Even if that deletes held crops of which there is no other copy.")


class Visits(BaseModel, extra="forbid"):
    visits: list[str] = Field(description="Each is the id of a visit, or of any sighting in it.")


class Splitting(Visits):
    version: PersonVersionField = None


class NewMark(BaseModel, extra="forbid"):
    kind: MarkKind
    until: date | None = Field(None, description="The last day of a dismissal, or of holding the evidence.")
    note: str | None = Field(
        None, description="It is added to the notes. Without it, the note of an earlier mark of this kind stays."
    )
    version: PersonVersionField = None


class Erased(BaseModel):
    sightings: int


@router.post("/merge")
def merge(service: Served, caller: Officer, person: str, body: Merging) -> Corrected:
    """This person keeps their id, unless only the other is marked."""
    with service.sites.correcting(caller.actor) as site:
        return corrections.merge_people(
            site.session, site.client, person, body.other, version=body.version, other_version=body.other_version
        )


@router.post("/split")
def split(service: Served, caller: Officer, person: str, body: Splitting) -> Corrected:
    """The visits become one new person."""
    with service.sites.correcting(caller.actor) as site:
        return corrections.split_person(site.session, site.client, person, body.visits, version=body.version)


@router.post("/undo")
def undo(service: Served, caller: Officer, person: str, body: Undoing) -> Corrected:
    """Undo the person's last merge or split, if it was with this other."""
    with service.sites.correcting(caller.actor) as site:
        return corrections.undo_correction(
            site.session,
            site.client,
            person,
            body.other,
            release=body.release,
            version=body.version,
            other_version=body.other_version,
        )


@router.put("/mark", status_code=204)
def mark(service: Served, caller: Officer, person: str, body: NewMark) -> None:
    """It replaces the person's mark. A hold stays, and until it is released the mark can only be 'confirmed'."""
    with service.sites.correcting(caller.actor) as site:
        corrections.mark_person(
            site.session, site.client, person, body.kind, body.until, body.note, version=body.version
        )


@router.delete("/mark", status_code=204)
def clear_mark(
    service: Served, caller: Officer, person: str, version: PersonVersion = None, release: bool = False
) -> None:
    """If evidence is held, this is refused without `release`, which deletes that for good."""
    with service.sites.correcting(caller.actor) as site:
        corrections.mark_person(site.session, site.client, person, None, None, "", version=version, release=release)


@router.delete("")
def erase(service: Served, caller: Officer, person: str, version: PersonVersion = None) -> Erased:
    """Delete the person's sightings, crops, features, codes, notes and held evidence, for good."""
    with service.sites.correcting(caller.actor) as site:
        return Erased(sightings=corrections.erase_person(site.session, site.client, person, version=version))
