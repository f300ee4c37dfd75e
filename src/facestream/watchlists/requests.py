"""What an officer asks of the writer about watchlists and alerts."""

from collections.abc import Sequence

from pydantic import BaseModel

from facestream.records import FIRST_MODEL, ModelId, PersonId
from facestream.times import Time
from facestream.watchlists.alerts import AlertStatus
from facestream.watchlists.listings import Listing, Origin, Watchlist
from facestream.writer.requests import Request


class CreateList(Request, frozen=True):
    action = "create_list"
    watchlist: Watchlist


class DeleteList(Request, frozen=True):
    """Refused unless the list is empty."""

    action = "delete_list"
    watchlist: str


class Enrolment(BaseModel, frozen=True):
    """A new listing, or what is to be added to one."""

    entry: Listing
    """Of one that is not new, the writer uses only the id, since a colleague may have changed the rest."""
    is_new: bool
    reason: str | None = None
    expires: Time | None = None
    card: int | None = None
    """New terms for a listing that is not new. What is not given stays."""
    features: dict[str, str] = {}
    crops: dict[str, str] = {}
    """Both by photo, in base64."""
    origins: list[Origin] = []


class Enrol(Request, frozen=True):
    """It is answered with an `EnrolAnswer`."""

    action = "enrol"
    watchlist: str
    enrolments: list[Enrolment]
    people: list[PersonId]
    """Those already seen who may be among them."""
    by: str = ""
    probes: Sequence[list[str]] = ()
    """For each candidate, the features of their photos. The writer compares them, since it has the lists in memory."""
    model: ModelId = FIRST_MODEL
    """That which made all of its features."""


class EnrolAnswer(BaseModel, frozen=True):
    matches: list[dict[str, float]]
    """The listings that each of the probes matches, and their scores. Access lists are left out."""
    over_quota: list[str]
    """The new listings that the site had no place for. The others were made."""


class ChangeListing(Request, frozen=True):
    action = "change_entry"
    listing: str
    reason: str | None
    expires: Time | None
    by: str
    version: int | None
    """That of the listing as the officer saw it."""
    name: str | None = None
    card: int | None = None
    clear_card: bool = False


class DropPhoto(Request, frozen=True):
    """Refused if it is the listing's only one."""

    action = "drop_photo"
    listing: str
    photo: str
    by: str
    version: int | None


class RemoveListings(Request, frozen=True):
    action = "remove_entries"
    entries: list[str]
    version: int | None = None
    """That of a single listing, as the officer saw it."""


class Review(Request, frozen=True):
    action = "review"
    alert: str
    status: AlertStatus
    by: str
    version: int | None = None
    """That of the alert as the officer saw it."""
