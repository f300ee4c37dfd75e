"""An admin's routes for the tablets at doors."""

from fastapi import APIRouter
from pydantic import BaseModel

from facestream.doors.kiosks import pairing
from facestream.doors.kiosks.pairing import PairedKiosk, PairingCode
from facestream.web.api.access import Admin, LocalAdmin, Served
from facestream.web.kiosk import ServedKiosks

router = APIRouter(prefix="/api", tags=["doors"])


class NewCode(BaseModel, extra="forbid"):
    door: str
    label: str = ""


@router.get("/kiosks")
def list_kiosks(service: Served, _: Admin, door: str | None = None) -> list[PairedKiosk]:
    with service.sites.reading() as site:
        return pairing.list_kiosks(site.session, door)


@router.post("/kiosks/codes", status_code=201)
def make_pairing_code(service: Served, kiosks: ServedKiosks, caller: LocalAdmin, body: NewCode) -> PairingCode:
    """It pairs one tablet, within 10 minutes, and ends the door's earlier code. It cannot be read again."""
    with service.sites.reading(caller.actor) as site:
        pairing.require_kiosk_door(site.session, body.door)
        # A tablet would only say that it is out of order, so the admin is told now.
        kiosks.files()
        return pairing.make_code(site.session, body.door, body.label)


@router.delete("/kiosks/{kiosk}", status_code=204)
def unpair_kiosk(service: Served, caller: Admin, kiosk: str) -> None:
    """Its token stops at once."""
    with service.sites.reading(caller.actor) as site:
        pairing.unpair(site.session, kiosk)
