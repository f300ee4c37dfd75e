"""Watchlists and alerts."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, File, Form, Query, Response, UploadFile
from pydantic import BaseModel, Field, StrictInt

from facestream.errors import NotFoundError, UsageError
from facestream.ingest.plan import Progress
from facestream.session.audit import audit_list
from facestream.sources.dates import DateOrder
from facestream.watchlists import editing as watchlists
from facestream.watchlists.alerts import AlertStatus
from facestream.watchlists.candidates import Candidate, Candidates, candidates_among
from facestream.watchlists.cards import optional_card
from facestream.watchlists.editing import EntryPage, EntryRecord, ListRecord
from facestream.watchlists.enrolment import enrol, with_defaults
from facestream.watchlists.listings import ListKind
from facestream.watchlists.outcomes import EnrolmentResult
from facestream.watchlists.reviewing import AlertPage, AlertRecord, page_of_alerts, review_alert
from facestream.web.api.access import Officer, Reviewer, Served, Version, VersionField, Viewer, uploaded
from facestream.web.failures import MOST_UPLOADED
from facestream.web.guard import Caller
from facestream.web.service import Service
from facestream.words import phrase

router = APIRouter(prefix="/api", tags=["watchlists"])

Text = Annotated[str | None, Form()]
Expiry = Annotated[date | None, Form(description="The last day on the list. For a new entry, else in a year.")]
ReplaceTerms = Annotated[bool, Form(description="Whoever is on the list already takes the terms given.")]


class NewList(BaseModel, extra="forbid"):
    name: str
    kind: ListKind = ListKind.WATCH


class Terms(BaseModel, extra="forbid"):
    name: str | None = None
    reason: str | None = None
    expires: date | None = None
    card: StrictInt | str | None = Field(None, description="Null clears it. Left out, it stays.")
    version: VersionField = None


class Verdict(BaseModel, extra="forbid"):
    status: AlertStatus
    version: VersionField = None


@router.get("/watchlists")
def list_watchlists(service: Served, _: Officer) -> list[ListRecord]:
    """Elsewhere, a list is given by its id or its name."""
    with service.sites.reading() as site:
        return watchlists.list_watchlists(site.session, site.pinned)


@router.post("/watchlists", status_code=201)
def create_watchlist(service: Served, caller: Officer, body: NewList) -> ListRecord:
    with service.sites.correcting(caller.actor) as site:
        return watchlists.describe_list(
            site.session,
            site.pinned,
            watchlists.create_list(site.session, site.client, body.name, body.kind),
        )


@router.delete("/watchlists/{watchlist}", status_code=204)
def delete_watchlist(service: Served, caller: Officer, watchlist: str) -> None:
    with service.sites.correcting(caller.actor) as site:
        watchlists.delete_list(site.session, site.client, watchlist)


@router.get("/watchlists/{watchlist}/entries")
def list_entries(
    service: Served,
    caller: Officer,
    watchlist: str,
    name: Annotated[str, Query(description="Only names that begin so.")] = "",
    after: Annotated[str, Query(description="The `next` of the page before.")] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 25,
) -> EntryPage:
    with service.sites.reading(caller.actor) as site:
        return watchlists.page_of_listings(site.session, watchlist, name, after, limit)


@router.post("/watchlists/{watchlist}/entries", max_body_size=MOST_UPLOADED)
def add_entry(
    service: Served,
    caller: Officer,
    watchlist: str,
    name: Annotated[str, Form()],
    photos: Annotated[list[UploadFile] | None, File()] = None,
    person: Annotated[str | None, Form(description="Someone already seen, in place of photos.")] = None,
    version: Annotated[str | None, Form(description="That person's version, as you saw them.")] = None,
    reason: Text = None,
    expires: Expiry = None,
    card: Annotated[str | None, Form(description="The card number that a door reports to its panel.")] = None,
    replace_terms: ReplaceTerms = False,
) -> EnrolmentResult:
    """Photos that will not do are listed in `refused`; the answer is 200 even if that is all of them."""
    if not photos and not person:
        raise UsageError("give at least one photo, or the id of a person already seen")
    uploads = list(map(uploaded, photos or ()))
    candidate = Candidate(name, uploads, person=person, version=version, card=optional_card(card))
    return _enrol(service, caller, watchlist, Candidates([candidate]), reason, expires, replace_terms)


@router.post("/watchlists/{watchlist}/import", max_body_size=MOST_UPLOADED)
def import_entries(
    service: Served,
    caller: Officer,
    watchlist: str,
    files: list[UploadFile],
    reason: Text = None,
    expires: Expiry = None,
    encoding: Annotated[str, Form()] = "utf-8",
    dates: Annotated[DateOrder | None, Form()] = None,
    replace_terms: ReplaceTerms = False,
) -> EnrolmentResult:
    """A spreadsheet with its photos; or photos whose file names are PERSON/PHOTO, or the person's name.

    `lines` says what became of each person. The answer is 200 even if all were refused.
    """
    candidates = candidates_among(list(map(uploaded, files)), encoding, dates)
    return _enrol(service, caller, watchlist, candidates, reason, expires, replace_terms)


@router.patch("/watchlists/{watchlist}/entries/{entry}")
def change_entry(service: Served, caller: Officer, watchlist: str, entry: str, body: Terms) -> EntryRecord:
    with service.sites.correcting(caller.actor) as site:
        return watchlists.change_entry(
            site.session,
            site.client,
            watchlist,
            entry,
            body.reason,
            body.expires,
            body.version,
            body.name,
            card=body.card,
            clear_card=body.card is None and "card" in body.model_fields_set,
        )


@router.delete("/watchlists/{watchlist}/entries/{entry}/photos/{photo}")
def drop_entry_photo(
    service: Served, caller: Officer, watchlist: str, entry: str, photo: str, version: Version = None
) -> EntryRecord:
    """An entry's only photo cannot be dropped."""
    with service.sites.correcting(caller.actor) as site:
        return watchlists.drop_photo(site.session, site.client, watchlist, entry, photo, version)


@router.delete("/watchlists/{watchlist}/entries/{entry}", status_code=204)
def remove_entry(service: Served, caller: Officer, watchlist: str, entry: str, version: Version = None) -> None:
    with service.sites.correcting(caller.actor) as site:
        watchlists.remove_entry(site.session, site.client, watchlist, entry, version)


@router.get(
    "/entries/{entry}/photos/{photo}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}
)
def get_entry_photo(service: Served, _: Viewer, entry: str, photo: str) -> Response:
    with service.sites.reading() as site:
        if (crop := watchlists.listing_photo(site.session, entry, photo)) is None:
            raise NotFoundError("that entry has expired, or was removed", "no_entry")
    return Response(crop, media_type="image/jpeg")


@router.get("/alerts")
def list_alerts(
    service: Served,
    caller: Viewer,
    status: AlertStatus = AlertStatus.OPEN,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 25,
) -> AlertPage:
    with service.sites.reading(caller.actor) as site:
        page = page_of_alerts(site.session, status, offset, limit)
        audit_list(site.session, "list", [alert.person for alert in page.alerts], phrase(f"detail.alerts.{status}"))
        return page


@router.put("/alerts/{alert}")
def set_alert_status(service: Served, caller: Reviewer, alert: str, body: Verdict) -> AlertRecord:
    with service.sites.correcting(caller.actor) as site:
        return review_alert(site.session, site.client, alert, body.status, body.version)


def _enrol(
    service: Service,
    caller: Caller,
    watchlist: str,
    candidates: Candidates,
    reason: str | None,
    expires: date | None,
    replace_terms: bool,
) -> EnrolmentResult:
    with service.sites.searching(caller.actor) as site:
        listed = watchlists.find_list(site.session, watchlist)
        candidates = with_defaults(site.session, candidates, reason, expires)
        return enrol(site, listed, candidates, Progress(), replace_terms=replace_terms)
