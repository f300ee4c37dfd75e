"""Changing how long sightings and the audit log are kept. Only this explicit act shortens either."""

from dataclasses import dataclass
from datetime import datetime

from facestream.documents.retention import AUDIT_RETENTION_DAYS, audit_retention_of, put_retention_days, retention_of
from facestream.errors import RefusedError, UsageError
from facestream.reports.timelines import timelines_of
from facestream.session.audit import AUDIT_LOG, audited, key_prefix
from facestream.session.horizon import Horizon
from facestream.session.session import Session
from facestream.session.writer_client import WriterClient
from facestream.settings import MOST_DAYS
from facestream.times import DAY, END_OF_TIME
from facestream.words import phrase

MOST_AUDIT_DAYS = 36_600
# If so many sightings expire, the preview reads everyone rather than hold them all in memory.
_MOST_LOOKED_UP = 100_000


@dataclass(frozen=True)
class RetentionChange:
    days: float
    former_days: float
    stored_by: datetime
    """What was stored at or before this time has expired under `days`."""
    sightings: int
    people: int
    """Those who have no other sighting. Their marks and notes go too, unless they hold evidence."""


def change_retention(
    session: Session, client: WriterClient, horizon: Horizon, days: float, stated: float | None, *, dry_run: bool
) -> RetentionChange:
    """`stated` is the retention in the settings, if they give one. It must not contradict `days`."""
    _check_days(days, MOST_DAYS)
    if stated not in (None, days):
        raise RefusedError(f"the settings say retention_days = {stated:g}; change that to {days:g}, or remove it")
    change = _preview(session, days)
    if not dry_run and days != change.former_days:
        session.store.check_retention(round(days * DAY))
        detail = phrase("detail.retention", before=f"{change.former_days:g}", after=f"{days:g}", n=change.sightings)
        with audited(session, "change retention", details=[detail]):
            put_retention_days(session.store, days)
        horizon.reread()
        client.sweep()
    return change


@dataclass(frozen=True)
class AuditRetentionChange:
    days: float
    former_days: float
    made_by: datetime
    """Entries made at or before this time have expired under `days`."""
    entries: int


def change_audit_retention(
    session: Session, client: WriterClient, days: float, *, dry_run: bool
) -> AuditRetentionChange:
    """Keep the audit log's entries for so many days. The change is itself the newest entry."""
    _check_days(days, MOST_AUDIT_DAYS)
    horizon = session.clock() - round(days * DAY)
    older = AUDIT_LOG.pages(session.store, after=key_prefix(horizon))
    expired = sum((entry.at or horizon) <= horizon for page in older for entry in page.values())
    change = AuditRetentionChange(days, audit_retention_of(session.store) / DAY, session.local(horizon), expired)
    if not dry_run and days != change.former_days:
        detail = phrase("detail.auditRetention", before=f"{change.former_days:g}", after=f"{days:g}", n=expired)
        with audited(session, "change retention", details=[detail]):
            AUDIT_RETENTION_DAYS.put(session.store, days)
        client.sweep()
    return change


def _check_days(days: float, most: int) -> None:
    if isinstance(days, bool) or not isinstance(days, int | float) or not 0 < days <= most:
        raise UsageError(f"the retention is a number of days above 0 and up to {most:,}, not {days!r}")


def _preview(session: Session, days: float) -> RetentionChange:
    horizon = session.clock() - round(days * DAY)
    sightings = 0
    people = 0
    with session.store.at_horizon(horizon):
        due = session.store.expired(_MOST_LOOKED_UP)
    with session.store.at_horizon(-END_OF_TIME):
        concerned = timelines_of(session.store, sorted({sighting.person for sighting in due}))
        for timeline in concerned if len(due) < _MOST_LOOKED_UP else session.store.timelines():
            expired = sum(presence.stored <= horizon for presence in timeline.presences)
            sightings += expired
            people += expired == len(timeline.presences)
    former_days = retention_of(session.store) / DAY
    return RetentionChange(days, former_days, session.local(horizon), sightings, people)
