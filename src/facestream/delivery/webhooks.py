"""Sending events to another system, signed, in order, and again until it takes them."""

import hashlib
import hmac
import json
import threading
import time

import httpx2

from facestream.delivery.cursors import WEBHOOK_CURSORS
from facestream.delivery.event_source import EventSource
from facestream.delivery.troubles import Troubles
from facestream.errors import ServiceError
from facestream.events.events import Cursor, EventBatch
from facestream.session.feature import Event
from facestream.session.sites import OpenSites
from facestream.settings.web import Webhook

_POLL_SECONDS = 0.2
_FIRST_RETRY_SECONDS = 1
_LAST_RETRY_SECONDS = 60
_TIMEOUT_SECONDS = 10
_SAVING_SECONDS = 60
_EVENTS_A_REQUEST = 500


class Sender:
    """Posts events to one webhook. A webhook that is new begins with the events that are still to come.

    It keeps its place in the store, so after a restart events come again rather than not at all.
    """

    def __init__(self, sites: OpenSites, events: EventSource, troubles: Troubles, hook: Webhook, number: int) -> None:
        # The address can hold a secret, so it is in no log and no record.
        self.name = f"webhook {number} ({hook.url.host})"
        self._sites = sites
        self._events = events
        self._troubles = troubles
        self._hook = hook
        self._key = hashlib.sha256(str(hook.url).encode()).hexdigest()
        with sites.reading() as site:
            saved = WEBHOOK_CURSORS.get(site.session.store, self._key)
            self._site_name = site.session.settings.site
        self._cursor = saved or events.newest()
        self._saved = 0.0
        self._save(self._cursor)

    def run(self, stopping: threading.Event) -> None:
        """Send events until `stopping` is set. After a failure the same ones are sent again, at longer pauses."""
        failures = 0
        # No proxy from the environment, and no redirect: events go where the settings say, and nowhere else.
        with httpx2.Client(timeout=_TIMEOUT_SECONDS, trust_env=False) as client:
            while not stopping.wait(_pause(failures)):
                with self._troubles.surviving(self.name):
                    self._send_next(client)
                failures = failures + 1 if self.name in self._troubles else 0

    def _send_next(self, client: httpx2.Client) -> None:
        """Post the next events that the webhook wants, if there are any, and move the cursor past them."""
        batch = self._events.after(self._cursor)
        events = list(filter(self._is_wanted, batch.events))
        if len(events) > _EVENTS_A_REQUEST:
            del events[_EVENTS_A_REQUEST:]
            batch = batch._replace(cursor=Cursor.parse(events[-1]["id"]))
        has_news = bool(events or batch.missed)
        if has_news:
            self._post(client, batch._replace(events=events))
        # A cursor that has only passed unwanted events is saved now and then, to spare the store.
        if has_news or (batch.cursor != self._cursor and time.monotonic() - self._saved > _SAVING_SECONDS):
            self._save(batch.cursor)
        self._cursor = batch.cursor

    def _is_wanted(self, event: Event) -> bool:
        return self._hook.every_sighting or event["type"] != "sighting" or bool(event["newly_flagged"])

    def _post(self, client: httpx2.Client, batch: EventBatch) -> None:
        """Post a batch, signed together with the time. Raises ServiceError unless the answer is a success."""
        body = json.dumps({"site": self._site_name, **batch.as_json()})
        now = int(time.time())
        signature = hmac.new(self._hook.secret.get_secret_value().encode(), f"{now}.{body}".encode(), "sha256")
        headers = {
            "Content-Type": "application/json",
            "Facestream-Timestamp": str(now),
            "Facestream-Signature": signature.hexdigest(),
        }
        try:
            with client.stream("POST", str(self._hook.url), content=body, headers=headers) as reply:
                if not reply.is_success:
                    raise ServiceError(f"it answered {reply.status_code}")
        except httpx2.HTTPError as error:
            raise ServiceError(f"it cannot be reached: {str(error) or type(error).__name__}") from None

    def _save(self, cursor: Cursor) -> None:
        with self._sites.reading() as site:
            WEBHOOK_CURSORS.put(site.session.store, self._key, cursor)
        self._cursor = cursor
        self._saved = time.monotonic()


def _pause(failures: int) -> float:
    """Return the seconds to wait before the next round. They double with each failure in a row, up to a limit."""
    if not failures:
        return _POLL_SECONDS
    doublings = min(failures - 1, 10)
    return min(_FIRST_RETRY_SECONDS << doublings, _LAST_RETRY_SECONDS)
