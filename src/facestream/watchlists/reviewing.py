"""Reading and reviewing alerts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from facestream.documents.revisions import Revision
from facestream.errors import NotFoundError
from facestream.people.lookup import as_id
from facestream.session.audit import audited
from facestream.session.revisions import RevisionRecord, describe_revisions, explaining_staleness
from facestream.session.session import Session
from facestream.session.writer_client import WriterClient
from facestream.watchlists.alerts import ALERTS, AlertStatus, alert_ids
from facestream.watchlists.editing import EntryRecord, describe_listing
from facestream.watchlists.listings import all_watchlists, expired_listings, listings_at
from facestream.watchlists.requests import Review


@dataclass(frozen=True)
class AlertRecord:
    id: str
    entry: EntryRecord
    person: str
    sighting: str
    """Its crop is the live picture."""
    camera: str
    start: datetime
    score: float
    threshold: float
    status: AlertStatus
    reviewed_by: str | None
    reviewed: datetime | None
    version: int
    history: list[RevisionRecord]
    """Every verdict, the oldest first."""


@dataclass(frozen=True)
class AlertPage:
    alerts: list[AlertRecord]
    """The newest first."""
    total: int


def shown_alert_ids(session: Session, status: AlertStatus) -> list[str]:
    """The newest first, without those whose sighting or listing has expired and waits for the sweep."""
    store = session.store
    ids = alert_ids(store, status)
    if ids and (store.expired(1) or any(expired_listings(store, session.clock()))):
        return list(describe_alerts(session, ids))
    return ids


def page_of_alerts(session: Session, status: AlertStatus, offset: int = 0, limit: int | None = None) -> AlertPage:
    ids = shown_alert_ids(session, status)
    return AlertPage(list(describe_alerts(session, ids[offset:][:limit]).values()), len(ids))


def describe_alerts(session: Session, ids: Sequence[str]) -> dict[str, AlertRecord]:
    """Those whose sighting and listing have not expired, in the order given."""
    if not (alerts := ALERTS.get_many(session.store, ids)):
        return {}
    sightings = {s.id: s for s in session.store.sightings({alert.sighting for alert in alerts.values()})}
    listings = listings_at(session.store, {alert.entry for alert in alerts.values()}, session.clock())
    lists = {watchlist.id: watchlist for watchlist in all_watchlists(session.store)}
    return {
        alert.id: AlertRecord(
            id=alert.id,
            entry=describe_listing(session, listing, lists[listing.watchlist]),
            person=seen.person,
            sighting=f"{seen.id:016x}",
            camera=seen.camera,
            start=session.local(seen.start),
            score=alert.score,
            threshold=alert.threshold,
            status=alert.status,
            reviewed_by=alert.history[-1].by if alert.history else None,
            reviewed=session.local(alert.history[-1].at) if alert.history else None,
            version=len(alert.history),
            history=describe_revisions(session, alert.history),
        )
        for alert in filter(None, map(alerts.get, ids))
        if (seen := sightings.get(alert.sighting))
        and (listing := listings.get(alert.entry))
        and listing.watchlist in lists
    }


def review_alert(
    session: Session, client: WriterClient, given: str, status: AlertStatus, version: int | None = None
) -> AlertRecord:
    """Give an alert a verdict, or open it again.

    Raises StaleViewError if it is no longer at `version`, or if with no version this contradicts a colleague.
    """
    alert = _find(session, given)

    def history() -> list[Revision]:
        saved = ALERTS.get(session.store, alert.id)
        return saved.history if saved else []

    detail = f"{alert.id} of {alert.entry.id}: {status}"
    with audited(session, "review alert", alert.person, detail=detail), explaining_staleness(session, version, history):
        client.request(Review(alert=alert.id, status=status, by=session.actor.name, version=version))
    return _find(session, given)


def _find(session: Session, given: str) -> AlertRecord:
    for alert in describe_alerts(session, [as_id(given)]).values():
        return alert
    raise NotFoundError(f"there is no alert {as_id(given)!r}; 'facestream watchlist alerts' lists them", "no_alert")
