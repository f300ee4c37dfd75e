from fastapi import APIRouter

from facestream.web.api.access import Officer, Served
from parcels import NoteParcel

router = APIRouter(prefix="/api")


@router.post("/parcels", status_code=204)
def note_parcel(service: Served, caller: Officer, body: NoteParcel) -> None:
    with service.sites.correcting(caller.actor) as site:
        site.client.request(body)
