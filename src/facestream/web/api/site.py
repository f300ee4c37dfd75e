"""The site as a whole: its rules, arrivals, cameras, totals and events."""

from datetime import date
from importlib.util import find_spec
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from facestream.accounts.accounts import Account
from facestream.cameras.states import Camera, camera_health
from facestream.crossings import Direction
from facestream.doors.records import ATTEMPTS
from facestream.events.events import Cursor, EventBatch
from facestream.people.corrections import LONGEST_DAYS, LONGEST_NOTE
from facestream.people.marks import MarkKind
from facestream.quotas.limits import read_quotas
from facestream.records import MOST_PIXELS
from facestream.reports.totals import Totals, make_totals
from facestream.rules import Rule
from facestream.times import MINUTE
from facestream.watchlists.alerts import AlertStatus
from facestream.watchlists.editing import MOST_DAYS
from facestream.watchlists.reviewing import shown_alert_ids
from facestream.web.api.access import Served, Viewer
from facestream.web.failures import MOST_UPLOADED
from facestream.web.screenings import MOST_VIDEO_BYTES
from facestream.web.service import MOST_ALERTS_COUNTED, Live

router = APIRouter(prefix="/api", tags=["site"])


class Limits(BaseModel):
    upload_bytes: int = MOST_UPLOADED
    video_bytes: int = MOST_VIDEO_BYTES
    entry_days: int = MOST_DAYS
    pixels: int = MOST_PIXELS
    note_length: int = LONGEST_NOTE
    mark_days: dict[MarkKind, int] = LONGEST_DAYS


class SiteFacts(BaseModel):
    site: str
    account: Account
    timezone: str
    today: date
    window_days: float
    flag_visits: int
    flag_confidence: float
    flag_spacing_minutes: float
    rules: list[Rule]
    directions: dict[str, Direction]
    """By camera."""
    crossing_gap_minutes: float
    """The time out of sight that ends a crossing here."""
    open_alerts: int = Field(description=f"Counted up to {MOST_ALERTS_COUNTED:,}. `/alerts` gives the whole number.")
    has_doors: bool
    """Whether this server runs any, or attempts at one are kept."""
    has_tasks: bool
    """Whether the extra `tasks` is installed."""
    has_storage_quota: bool
    limits: Limits = Limits()


class Events(BaseModel):
    events: list[dict[str, Any]]
    cursor: str
    missed: bool


@router.get("/site")
def describe_site(service: Served, caller: Viewer) -> SiteFacts:
    """Its rules and limits, and who is asking."""
    with service.sites.reading() as site:
        settings = site.session.settings
        rulebook = site.session.rulebook
        today = site.session.local(site.session.clock()).date()
        open_alerts = len(shown_alert_ids(site.session, AlertStatus.OPEN, MOST_ALERTS_COUNTED))
        has_doors = bool(service.settings.doors or ATTEMPTS.scan(site.session.store, limit=1))
        has_storage_quota = read_quotas(site.session.store).storage is not None
    return SiteFacts(
        has_storage_quota=has_storage_quota,
        has_doors=has_doors,
        has_tasks=find_spec("dbos") is not None,
        site=settings.site,
        account=caller.account,
        timezone=str(settings.timezone),
        today=today,
        open_alerts=open_alerts,
        window_days=settings.window_days,
        flag_visits=settings.flag_visits,
        flag_confidence=settings.flag_confidence,
        flag_spacing_minutes=settings.flag_spacing_minutes,
        rules=list(rulebook.rules),
        directions=rulebook.directions,
        crossing_gap_minutes=rulebook.crossing_gap / MINUTE,
    )


@router.get("/live")
def watch_live(service: Served, caller: Viewer) -> Live:
    """The latest arrivals and open alerts, and the flagged people who were seen last and await review."""
    with service.sites.reading(caller.actor) as site:
        service.note_watching(site.session)
        return service.live(site.session)


@router.get("/cameras")
def list_cameras(service: Served, _: Viewer) -> list[Camera]:
    with service.sites.reading() as site:
        return camera_health(site.session)


@router.get("/totals")
def get_totals(service: Served, _: Viewer, camera: str | None = None) -> Totals:
    """Visits by day and hour."""
    with service.sites.reading() as site:
        return make_totals(site.session, service.roster, camera)


@router.get("/events")
def read_events(
    service: Served,
    caller: Viewer,
    after: Annotated[
        str | None, Query(description="A cursor or an event's id. Leave it out to start from now.")
    ] = None,
) -> Events:
    """The next few events, as Socket.IO and the webhooks send them."""
    with service.sites.reading(caller.actor) as site:
        service.note_watching(site.session)
    batch = EventBatch([], service.events.newest()) if after is None else service.events.after(Cursor.parse(after))
    return Events(**batch.as_json())
