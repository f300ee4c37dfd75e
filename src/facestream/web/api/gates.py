"""The passport gates' records. They hold names and document numbers, so viewers see none of this.

A document number is never part of an address, which proxies and browsers keep.
"""

from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, UploadFile
from pydantic import BaseModel, Field

from facestream.errors import UsageError
from facestream.gates import deciding, importing, reading
from facestream.gates.deciding import NearbyFace
from facestream.gates.importing import Ask, GateTally, ImportResult
from facestream.gates.lookup import GateRecordView
from facestream.gates.passages import LogLine
from facestream.gates.reading import CheckPage, Dossier, GateDay, GateView
from facestream.gates.records import TieOutcome
from facestream.sources.dates import DateOrder
from facestream.web.api.access import Officer, Served, uploaded
from facestream.web.failures import MOST_UPLOADED
from facestream.web.service import Service
from facestream.writer.requests import Request

router = APIRouter(prefix="/api", tags=["gates"])

Skip = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=1, le=1000)]
_SEEN = "The record's version as you saw it. If it has changed since, the answer is 409."


class NewRecord(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """A null counts as an empty cell does in a sheet, so it refuses at most its own record."""

    time: str | None = Field(description="ISO 8601, to the second. Without an offset, it is in the site's zone.")
    gate: str | None
    document: str | None
    name: str | None = None
    direction: str | None = None


class Document(BaseModel, extra="forbid"):
    document: str


class GateChange(BaseModel, extra="forbid"):
    gate: str
    offset: float | Literal["auto"] | None = Field(None, description="Seconds by which its clock is ahead.")
    risk: float | None = Field(None, description="The share of its ties that may be to a passer-by.")


class Tie(BaseModel, extra="forbid"):
    person: str
    visit: str | None = Field(None, description="A visit or sighting of theirs. Otherwise their nearest crossing.")
    version: int | None = Field(None, description=_SEEN)


class ErasedRecords(BaseModel):
    records: int


@router.get("/gates")
def gates(service: Served, caller: Officer) -> list[GateView]:
    with service.sites.reading(caller.actor) as site:
        return reading.list_gates(site.session)


@router.patch("/gates")
def set_gate(service: Served, caller: Officer, body: GateChange) -> list[GateTally]:
    """Change what is given, and match the gate's records again."""
    with service.sites.reading(caller.actor) as site:
        return importing.set_gate(site.session, _in_turns(service), body.gate, body.offset, body.risk)


@router.post("/gates/import", max_body_size=MOST_UPLOADED)
def import_log(
    service: Served,
    caller: Officer,
    file: UploadFile,
    encoding: Annotated[str, Form()] = "utf-8",
    dates: Annotated[DateOrder | None, Form()] = None,
) -> ImportResult:
    """A CSV or xlsx file. Rows that will not do are listed in `refused`; the answer is 200 even if that is all."""
    sheet = uploaded(file)
    with service.sites.reading(caller.actor) as site:
        log = importing.log_in(site.session, sheet.content, sheet.name, encoding, dates)
        return importing.import_log(site.session, _in_turns(service), log)


@router.post("/gates/records")
def add_records(service: Served, caller: Officer, body: NewRecord | list[NewRecord], wait: bool = True) -> ImportResult:
    """One record, or a list. With `wait=false` they are only stored, and are tied within two minutes.

    A list's records that will not do are named in `refused`. For a single one, the answer is 422.
    """
    given = body if isinstance(body, list) else [body]
    lines = [LogLine(**{name: value or "" for name, value in record}) for record in given]
    with service.sites.reading(caller.actor) as site:
        log = importing.log_of(site.session, lines)
        # Even a refused record is imported, for its claim on a face.
        result = importing.import_log(site.session, _in_turns(service), log, wait=wait)
    if result.refused and not isinstance(body, list):
        raise UsageError(result.refused[0].cause, "invalid")
    return result


@router.get("/gates/records")
def records(
    service: Served,
    caller: Officer,
    gate: str,
    day: date,
    outcome: TieOutcome | None = None,
    offset: Skip = 0,
    limit: Limit = 100,
) -> GateDay:
    with service.sites.reading(caller.actor) as site:
        return reading.gate_day(site.session, gate, day, outcome, offset, limit)


@router.get("/gates/records/{record}/faces")
def faces_near(service: Served, caller: Officer, record: str) -> list[NearbyFace]:
    """The faces at the record's gate within a minute of it."""
    with service.sites.reading(caller.actor) as site:
        return deciding.faces_near(site.session, record)


@router.put("/gates/records/{record}/tie")
def tie(service: Served, caller: Officer, record: str, body: Tie) -> GateRecordView:
    """A record that is tied to somebody else must be untied first."""
    with service.sites.correcting(caller.actor) as site:
        return deciding.tie_record(site.session, site.client, record, body.person, body.visit, body.version)


@router.delete("/gates/records/{record}/tie")
def untie(
    service: Served, caller: Officer, record: str, version: Annotated[int | None, Query(description=_SEEN)] = None
) -> GateRecordView:
    """It stays untied until an officer ties it."""
    with service.sites.correcting(caller.actor) as site:
        return deciding.untie_record(site.session, site.client, record, version)


@router.get("/gates/checks")
def checks(service: Served, caller: Officer, offset: Skip = 0, limit: Limit = 100) -> CheckPage:
    """Faces with two documents and documents with two faces, the latest first."""
    with service.sites.reading(caller.actor) as site:
        return reading.page_of_checks(site.session, offset, limit)


@router.post("/gates/find")
def find_document(service: Served, caller: Officer, body: Document) -> Dossier:
    with service.sites.reading(caller.actor) as site:
        return reading.find_document(site.session, body.document)


@router.post("/gates/erase")
def erase_document(service: Served, caller: Officer, body: Document) -> ErasedRecords:
    """Delete every record of a document, for good. The faces stay."""
    with service.sites.correcting(caller.actor) as site:
        return ErasedRecords(records=deciding.erase_document(site.session, site.client, body.document))


@router.get("/people/{person}/gate-records")
def persons_records(service: Served, caller: Officer, person: str) -> Dossier:
    with service.sites.reading(caller.actor) as site:
        return reading.dossier_of(site.session, person)


def _in_turns(service: Service) -> Ask:
    """Ask the writer in a turn for each request, so that a long import keeps no officer's correction waiting."""

    def ask(request: Request) -> Any:
        with service.sites.correcting() as site:
            return site.client.request(request)

    return ask
