"""What a server's routes and background tasks share."""

import secrets
import threading
import time
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from facestream.accounts.accounts import list_accounts
from facestream.delivery.event_source import EventSource
from facestream.delivery.troubles import Troubles
from facestream.doors.status import DoorStatus
from facestream.errors import NotFoundError, needs_extra
from facestream.features import FEATURES
from facestream.reports.arrivals import Arrival, latest_arrivals
from facestream.reports.people_lists import ListedPerson, last_unreviewed
from facestream.reports.roster import Roster
from facestream.session.audit import WATCH, WATCHING_LOGGED_EVERY, audit
from facestream.session.session import Actor, Session
from facestream.session.sites import OpenSites
from facestream.settings import Settings
from facestream.tasks.service import TaskService
from facestream.times import Clock, Time
from facestream.watchlists.alerts import AlertStatus
from facestream.watchlists.reviewing import AlertRecord, describe_alerts, shown_alert_ids
from facestream.web.attempts import Attempts
from facestream.web.screenings import Screenings

if TYPE_CHECKING:
    from facestream.doors.running import RunningDoors
    from facestream.web.single_sign_on import SingleSignOn

MOST_ALERTS_COUNTED = 1000
"""Every page asks for the open alerts, and a large hall can leave far more than these unreviewed."""
_LIVE_SECONDS = 2
_UNREVIEWED_SHOWN = 5
_ALERTS_SHOWN = 4


@dataclass(frozen=True)
class Live:
    arrivals: list[Arrival]
    alerts: list[AlertRecord]
    unreviewed: list[ListedPerson]
    """The flagged and unconfirmed who were seen last."""
    total_unreviewed: int
    total_to_check: int


class _CachedLive(NamedTuple):
    position: int
    """The last commit before it was made."""
    made: float
    live: Live


class Service:
    """A server's open sites, and everything that it keeps in memory between requests."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self.settings = settings
        self.clock = clock
        self.sites = OpenSites(settings, clock, FEATURES)
        self.roster = Roster()
        self.attempts = Attempts()
        # A browser sends a cookie to every port of a host.
        self.cookie = f"facestream_{settings.site}"
        self.changing_accounts = threading.Lock()
        self.events = EventSource(self.sites)
        self.screenings = Screenings(self.sites, clock)
        self._live: _CachedLive | None = None
        self._live_lock = threading.Lock()
        self._looks: dict[tuple[Actor, Hashable], Time] = {}
        self.troubles = Troubles()
        with self.sites.reading() as site:
            self.setup_secret = None if list_accounts(site.session) else secrets.token_urlsafe(24)
        self._doors: RunningDoors | None = None
        self.tasks = TaskService(settings, self.sites, self.troubles)
        self.sso: SingleSignOn | None = None

    def start_sso(self) -> None:
        """Take logins from the settings' provider, if there is one. It need not be up."""
        if sso := self.settings.web.sso:
            with needs_extra("sso"):
                from facestream.web.single_sign_on import SingleSignOn
                from facestream.web.sso_cookies import SsoCookies

            cookies = SsoCookies(self.cookie, sso.console_url, self.clock)
            self.sso = SingleSignOn(sso, cookies, self.sites, self.troubles)

    def start_doors(self) -> None:
        """Run the settings' doors, if there are any, until the service is closed."""
        if self.settings.doors:
            from facestream.doors.running import RunningDoors

            self._doors = RunningDoors(self.settings, self.sites, self.clock)

    @property
    def doors(self) -> "RunningDoors":
        if self._doors is None:
            raise NotFoundError("this server runs no door", "no_door")
        return self._doors

    def door_statuses(self) -> list[DoorStatus]:
        return self._doors.statuses() if self._doors else []

    def close(self) -> None:
        if self._doors:
            self._doors.close()
        if self.sso:
            self.sso.close()
        self.tasks.close()
        self.screenings.close()
        self.sites.close()
        self.events.close()

    def live(self, session: Session) -> Live:
        """Return the latest arrivals, open alerts and unreviewed people.

        Every open console asks after each commit, so all get one answer, until the next commit or for a few seconds.
        """
        with self._live_lock:
            position = session.store.position()
            cached = self._live
            if cached and cached.position >= position and time.monotonic() - cached.made <= _LIVE_SECONDS:
                return cached.live
            newest = shown_alert_ids(session, AlertStatus.OPEN, MOST_ALERTS_COUNTED)[:_ALERTS_SHOWN]
            alerts = [alert for alert in describe_alerts(session, newest).values() if not alert.lapsed]
            arrivals = latest_arrivals(session)
            live = Live(arrivals, alerts, *last_unreviewed(session, self.roster, _UNREVIEWED_SHOWN))
            self._live = _CachedLive(position, time.monotonic(), live)
            return live

    def note_watching(self, session: Session) -> None:
        """Write to the audit log that the session's actor is watching, unless that was done recently."""
        if self.is_new_look(session.actor, WATCH):
            audit(session, WATCH)

    def is_new_look(self, actor: Actor, subject: Hashable) -> bool:
        """Whether to log a look at something that is watched for long. It is so once in a while for each subject."""
        now = self.clock()
        self._looks = {key: time for key, time in list(self._looks.items()) if abs(now - time) < WATCHING_LOGGED_EVERY}
        is_new = (actor, subject) not in self._looks
        self._looks.setdefault((actor, subject), now)
        return is_new
