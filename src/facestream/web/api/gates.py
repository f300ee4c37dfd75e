"""The passport gates' records. They hold names and document numbers, so viewers see none of this."""

from fastapi import APIRouter
from pydantic import BaseModel

from facestream.gates.lookup import GateRecordView, records_of
from facestream.people.lookup import known_person
from facestream.session.audit import audit
from facestream.web.api.access import Officer, Served

router = APIRouter(prefix="/api", tags=["gates"])


class PersonsRecords(BaseModel):
    records: list[GateRecordView]


@router.get("/people/{person}/gate-records")
def persons_records(service: Served, caller: Officer, person: str) -> PersonsRecords:
    with service.sites.reading(caller.actor) as site:
        person = known_person(site.session, person)
        audit(site.session, "view documents", person)
        return PersonsRecords(records=records_of(site.session, person))
