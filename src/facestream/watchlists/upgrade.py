"""Bringing watchlists, alerts and exemptions forward from an earlier format."""

from collections import Counter
from functools import partial
from typing import Any

from facestream.documents.collection import stored_pages
from facestream.documents.converting import add, convert, delete_all
from facestream.documents.draft import Draft
from facestream.documents.ownership import current_id
from facestream.people.holds import HELD_CROPS
from facestream.people.marks import EXEMPTIONS
from facestream.records import PersonId
from facestream.session.session import Session
from facestream.store.contract import Store
from facestream.times import END_OF_TIME
from facestream.watchlists.alerts import ALERTS, BY_STATUS
from facestream.watchlists.listings import BY_NAME, CROPS, FEATURES, LISTINGS, ORIGINS, WATCHLISTS
from facestream.writer.requests import REQUESTS


def to_format_4(session: Session) -> None:
    store = session.store
    for collection in (LISTINGS, BY_NAME, FEATURES, CROPS):
        convert(store, collection)
    # An enrolment that was cut off had written its listings, but had yet to count them.
    sizes = Counter(listing.watchlist for page in LISTINGS.pages(store) for listing in page.values())
    convert(store, WATCHLISTS, lambda id_, body: body | {"entries": sizes[id_]})
    convert(store, REQUESTS, _request)
    convert(store, EXEMPTIONS, partial(_exemption, store))
    convert(store, ALERTS, lambda id_, body: alert_of_format_3(body))
    convert(store, BY_STATUS, lambda key, body: store.document(ALERTS.name, key.rpartition("/")[2]))
    for page in stored_pages(store, "entry origin"):
        draft = Draft(store)
        for listing, origins in page.items():
            for origin in origins:
                add(draft, ORIGINS, f"{listing}/{origin['photo']}", origin | {"person": _person_of(store, origin)})
        draft.save()
    for name in ("entry origin", "entry by expiry", "alert by sighting"):
        delete_all(store, name)


def _person_of(store: Store, origin: dict[str, Any]) -> PersonId:
    """Format 3 kept the id under which a photo was enrolled, even after its sighting had gone to somebody else."""
    sighting = origin["sighting"]
    with store.at_horizon(-END_OF_TIME):
        owner = store.owners([sighting]).get(sighting)
    held = HELD_CROPS.get(store, str(sighting))
    owner = owner or (held.person if held else None)
    enrolled: PersonId = origin["person"]
    return enrolled if owner is None or owner == current_id(store, enrolled) else owner


def alert_of_format_3(body: dict[str, Any]) -> dict[str, Any]:
    """Its last verdict becomes the first of its history."""
    if not body.get("by"):
        return body
    return body | {"history": [{"by": body["by"], "at": body["reviewed"], "values": {"status": body["status"]}}]}


def _exemption(store: Store, person: str, body: Any) -> Any:
    if isinstance(body, dict):
        return body
    id_, until = body
    listing = LISTINGS.get(store, id_)
    return listing and {"listing": id_, "name": listing.name, "by": listing.by, "at": listing.at, "until": until}


def _request(key: str, body: dict[str, Any]) -> dict[str, Any]:
    """An enrolment gave a listing's new terms only inside the listing."""
    if body["action"] == "enrol":
        for enrolment in body["subject"]["enrolments"]:
            enrolment.setdefault("reason", enrolment["entry"]["reason"])
            enrolment.setdefault("expires", enrolment["entry"]["expires"])
    return body
