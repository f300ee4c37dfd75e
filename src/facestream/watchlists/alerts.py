"""Alerts: a sighting that matched a listing, or a flagged person's return. Each goes with its sighting or listing."""

import hashlib
from collections.abc import Iterable
from enum import StrEnum

from pydantic import BaseModel

from facestream.documents.collection import Collection
from facestream.documents.declarations import Owner, with_its
from facestream.documents.draft import Draft
from facestream.documents.revisions import Revision
from facestream.records import SightingId
from facestream.store.contract import Store
from facestream.times import END_OF_TIME, Time

# The kinds of notice in a commit, and of the events that are made of them.
RAISED = "alert"
REVIEWED = "reviewed"


class AlertStatus(StrEnum):
    OPEN = "open"
    CONFIRMED = "confirmed"
    DISMISSED = "dismissed"


class Alert(BaseModel, frozen=True):
    entry: str | None
    """The listing. A flagged person's return has none."""
    sighting: SightingId
    score: float
    threshold: float
    raised: Time
    rules: list[str] = []
    """For a return: those that they had met. With none, an officer had confirmed them."""
    status: AlertStatus = AlertStatus.OPEN
    history: list[Revision] = []
    """Every verdict, the oldest first."""

    @property
    def id(self) -> str:
        return "a" + hashlib.blake2b(f"{self.entry} {self.sighting}".encode(), digest_size=6).hexdigest()

    @property
    def status_key(self) -> str:
        """Keys sort with the newest first."""
        return f"{self.status}/{END_OF_TIME - self.raised:019}/{self.id}"


class _Pointer(BaseModel, frozen=True):
    """Its key holds the alert's id. It has the alert's owners, so that it goes when the alert does."""

    entry: str | None
    sighting: SightingId


_OWNERS = {Owner.LISTING: "entry", Owner.SIGHTING: "sighting"}
_WITH_EITHER = with_its(Owner.LISTING, Owner.SIGHTING)
ALERTS = Collection("alert", Alert, owners=_OWNERS, expiry=_WITH_EITHER)
BY_STATUS = Collection("alert by status", _Pointer, owners=_OWNERS, expiry=_WITH_EITHER)


def times_raised(store: Store, status: AlertStatus, most: int | None = None) -> dict[str, Time]:
    """By the alerts' ids, the newest first: all of them, or the `most` newest."""
    keys = (key.split("/") for key in store.documents(BY_STATUS.name, f"{status}/", limit=most))
    return {id_: END_OF_TIME - int(countdown) for _, countdown, id_ in keys}


def alerts_on(draft: Draft, sightings: Iterable[SightingId]) -> list[Alert]:
    return list(ALERTS.owned_by(draft, Owner.SIGHTING, sightings).values())


def put_alert(draft: Draft, alert: Alert) -> None:
    if earlier := ALERTS.get(draft, alert.id):
        BY_STATUS.put(draft, earlier.status_key, None)
    ALERTS.put(draft, alert.id, alert)
    BY_STATUS.put(draft, alert.status_key, _Pointer(entry=alert.entry, sighting=alert.sighting))


def delete_alerts(draft: Draft, alerts: Iterable[Alert]) -> None:
    for alert in alerts:
        ALERTS.put(draft, alert.id, None)
        BY_STATUS.put(draft, alert.status_key, None)
