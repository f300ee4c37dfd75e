"""What doors register. This much is loaded at every site, so that any writer erases and expires their records."""

from collections.abc import Iterator, Sequence

from facestream.doors.keeper import DoorKeeper
from facestream.doors.reading import AttemptRecord, describe_attempts
from facestream.doors.records import ATTEMPTED, PAUSED
from facestream.session.feature import Event, Feature, Finding, Level
from facestream.session.session import Session
from facestream.store.journal import Commit
from facestream.watchlists.listings import ListKind, all_watchlists, folded


def _door_events(session: Session, commits: Sequence[Commit]) -> Iterator[list[Event | None]]:
    notices = [[(kind, id_) for kind in (ATTEMPTED, PAUSED) for id_ in own.notices.get(kind, ())] for own in commits]
    attempts = describe_attempts(session, {id_ for of_commit in notices for _, id_ in of_commit})
    for of_commit in notices:
        yield [_event(kind, attempts[id_]) if id_ in attempts else None for kind, id_ in of_commit]


def _event(kind: str, attempt: AttemptRecord) -> Event:
    return {
        "type": kind,
        "person": None,
        "attempt": attempt.id,
        "door": attempt.door,
        "time": attempt.time.isoformat(timespec="microseconds"),
        "outcome": str(attempt.outcome),
        "cause": attempt.cause and str(attempt.cause),
        "entry": attempt.entry,
        "name": attempt.name,
        "by": attempt.by,
        "paused_until": attempt.paused_until and attempt.paused_until.isoformat(timespec="microseconds"),
    }


def _check_doors(session: Session) -> Iterator[Finding]:
    doors = session.settings.doors
    lists = {folded(watchlist.name): watchlist for watchlist in all_watchlists(session.store)} if doors else {}
    for door in doors:
        for name in door.lists:
            if folded(name) not in lists:
                yield Finding("doors", Level.PROBLEM, f"The door {door.name} names the list {name}, and there is none.")
            elif lists[folded(name)].kind is ListKind.WATCH:
                yield Finding("doors", Level.ADVICE, f"The door {door.name} opens for {name}, which raises alerts.")
        if not door.liveness:
            yield Finding("doors", Level.ADVICE, f"The door {door.name} tests no liveness, so a photo opens it.")


DOORS = Feature(
    "doors",
    part=DoorKeeper,
    events=_door_events,
    checks=[_check_doors],
    routes=["facestream.web.api.doors:router", "facestream.web.api.kiosks:router"],
    commands=["facestream.cli.doors:doors", "facestream.cli.kiosks:kiosk"],
)
