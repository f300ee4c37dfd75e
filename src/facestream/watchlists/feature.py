"""What watchlists register: their part in the writer, their events, and their check for `doctor`."""

from collections.abc import Iterator, Sequence

from facestream.documents.retention import FAR_AHEAD
from facestream.session.feature import Event, Feature, Finding, Level
from facestream.session.session import Session
from facestream.store.journal import Commit
from facestream.texts import counted
from facestream.watchlists.alerts import RAISED, REVIEWED
from facestream.watchlists.list_keeper import ListKeeper
from facestream.watchlists.listings import LISTINGS, all_watchlists, expired_listings
from facestream.watchlists.returns import ReturnWatcher
from facestream.watchlists.reviewing import AlertRecord, describe_alerts
from facestream.watchlists.upgrade import to_format_4


def _alert_events(session: Session, commits: Sequence[Commit]) -> Iterator[list[Event | None]]:
    notices = [
        [(kind, id_) for kind in (RAISED, REVIEWED) for id_ in commit.notices.get(kind, ())] for commit in commits
    ]
    alerts = describe_alerts(session, [id_ for of_commit in notices for _, id_ in of_commit])
    for of_commit in notices:
        yield [_event(kind, alerts[id_]) if id_ in alerts else None for kind, id_ in of_commit]


def _event(kind: str, alert: AlertRecord) -> Event:
    return {
        "type": kind,
        "alert": alert.id,
        "status": str(alert.status),
        "reviewed_by": alert.reviewed_by,
        "watchlist": alert.entry and alert.entry.watchlist,
        "entry": alert.entry and alert.entry.id,
        "name": alert.entry and alert.entry.name,
        "rules": alert.rules,
        "person": alert.person,
        "sighting": alert.sighting,
        "camera": alert.camera,
        "start": alert.start.isoformat(timespec="microseconds"),
        "score": round(alert.score, 3),
        "threshold": round(alert.threshold, 3),
    }


def _check_dates(session: Session) -> Iterator[Finding]:
    far_ahead = session.clock() + FAR_AHEAD
    dated_ahead = sum(listing.at > far_ahead for page in LISTINGS.pages(session.store) for listing in page.values())
    if dated_ahead:
        added = f"Added to watchlists under a clock that was ahead: {counted(dated_ahead, 'entry', 'entries')}."
        yield Finding("retention", Level.PROBLEM, f"{added} Check when they expire.")


def _usage(session: Session) -> dict[str, int]:
    listings = sum(watchlist.entries for watchlist in all_watchlists(session.store))
    return {"listings": listings - sum(1 for _ in expired_listings(session.store, session.clock()))}


WATCHLISTS = Feature(
    "watchlists",
    part=ListKeeper,
    events=_alert_events,
    checks=[_check_dates],
    usage=_usage,
    routes=["facestream.web.api.watchlists:router"],
    commands=["facestream.cli.watchlists:watchlist"],
    upgrades={4: to_format_4},
)
RETURNS = Feature("returns", part=ReturnWatcher, commands=["facestream.cli.watchlists:alerts"])
