"""The site's time zone. The store keeps it, so that a command run without the settings file agrees."""

import logging
from zoneinfo import ZoneInfo, available_timezones

from facestream.documents.collection import SiteValue
from facestream.session.audit import audit
from facestream.session.session import Session
from facestream.store.contract import Store
from facestream.words import phrase

log = logging.getLogger("facestream")

_ZONE = SiteValue("timezone", str)


def remembered_zone(store: Store) -> ZoneInfo | None:
    """Return the zone that the store keeps, or None if it keeps none yet."""
    name = _ZONE.get(store)
    return ZoneInfo(name) if name else None


def remember_zone(session: Session) -> None:
    """Save the session's zone in the store. A change of zone is audited, and logged as a warning.

    Call it before counting: files' names are about to be read in this zone, so later commands must use it too.
    """
    remembered = _ZONE.get(session.store)
    zone = session.settings.timezone.key
    # A machine's own zone can be a file with no name.
    if remembered == zone or zone not in available_timezones():
        return
    if remembered:
        audit(session, "change time zone", details=[phrase("detail.fromTo", before=str(remembered), after=str(zone))])
        log.warning(f"The site's time zone changes from {remembered} to {zone}.")
    _ZONE.put(session.store, zone)
