"""What a setting may do to the retention, and what a user is told when it or the clock is not heeded."""

import logging

from facestream.documents.expiry import dated_up_to
from facestream.documents.retention import RETENTION_DAYS, SiteClock, put_retention_days
from facestream.session.audit import audit
from facestream.session.session import Session
from facestream.store.clock_record import DOUBTED_FOR, ClockRecord
from facestream.times import DAY
from facestream.words import phrase

log = logging.getLogger("facestream")

# A site that a daily command keeps clean jumps by less, and should not be warned each day.
_SURPRISING_JUMP = 2 * DAY


def adopt_retention(session: Session, *, may_shorten: bool) -> None:
    """When a site is opened: give the store the settings' retention, unless that would delete something."""
    store = session.store
    days = session.settings.retention_days
    remembered = RETENTION_DAYS.get(store)
    if remembered is None:
        SiteClock(store, session.clock).begin()
        put_retention_days(store, days)
    elif session.settings.given("retention_days") and days != remembered:
        if days > remembered or (may_shorten and not store.position()):
            audit(
                session,
                "change retention",
                details=[phrase("detail.retentionBySettings", before=f"{remembered:g}", after=f"{days:g}")],
            )
            put_retention_days(store, days)
        else:
            log.warning(describe_unheeded_setting(days, remembered))


def describe_unheeded_setting(days: float, remembered: float) -> str:
    return (
        f"retention_days = {days:g} only hides what is older: the store still keeps sightings for {remembered:g} days. "
        f"'facestream retention {days:g}' says what a shorter retention deletes, and puts it in force."
    )


def describe_jump(session: Session, record: ClockRecord) -> str | None:
    """None unless the clock is far from the time that is believed, and that matters."""
    jump = record.last - record.believed
    if abs(jump) <= _SURPRISING_JUMP:
        return None
    shown = f"This machine's clock shows {session.local(record.last):%Y-%m-%d %H:%M}"
    if jump < 0:
        return f"{shown}, {-jump / DAY:,.0f} days before the site was last used. Check it."
    store = session.store
    if not store.expired(1) and not any(due.is_the_writers for due in dated_up_to(store, record.last)):
        return None
    # A store that has never kept a reading believes that it is 1970.
    since = f", {jump / DAY:,.0f} days after the site was last used" if record.believed > DAY else ""
    believed_from = session.local(max(record.doubted, key=lambda own: own.size).to + DOUBTED_FOR)
    return (
        f"{shown}{since}. What has expired by that is hidden, and any use of the site from "
        f"{believed_from:%Y-%m-%d %H:%M} deletes it. If the clock is wrong, put it right before then."
    )
