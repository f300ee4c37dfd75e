"""What reports register: their index, routes and commands, and the events that tell of people's counts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from facestream.matching.vouching import Confirmed
from facestream.people.marks import CONFIRMATIONS, Confirmation
from facestream.records import PersonId, Sighting, SightingId
from facestream.reports.flag_index import FlagIndexer
from facestream.reports.flags import CheckRecord, FlagRecord, flag_fields
from facestream.reports.standing import Standing, standings
from facestream.reports.weighing import NOTHING_MET
from facestream.rules import Count
from facestream.session.feature import Event, Feature
from facestream.session.session import Session
from facestream.store.contract import Presence
from facestream.store.journal import Commit
from facestream.times import Time
from facestream.writer.attached import fields_of


def _people_events(session: Session, commits: Sequence[Commit]) -> list[list[Event | None]]:
    """Each event's person and counts are those of this moment, not of its commit."""
    arrived = {id_ for commit in commits for id_ in commit.arrived}
    sightings = {sighting.id: sighting for sighting in session.store.sightings(arrived)}
    people = {sighting.person for sighting in sightings.values()}.union(*(commit.corrected for commit in commits))
    now = standings(session, people)
    events = [list(_events_of(session, commit, sightings, now)) for commit in commits]
    _add_attached_fields(session, [event for own in events for event in own if event and event["type"] == "sighting"])
    return events


def _add_attached_fields(session: Session, events: Sequence[Event]) -> None:
    ids = [int(event["sighting"], 16) for event in events]
    attached = fields_of(session.store, ids)
    for id_, event in zip(ids, events, strict=True):
        if id_ in attached:
            event["fields"] = attached[id_]


def _events_of(
    session: Session, commit: Commit, sightings: Mapping[SightingId, Sighting], now: Mapping[PersonId, Standing]
) -> Iterator[Event | None]:
    """None keeps the place of a sighting that has gone, and of a confirmation that flagged nobody."""
    for id_ in commit.arrived:
        if (seen := sightings.get(id_)) is None or (standing := now.get(seen.person)) is None:
            yield None
            continue
        yield _sighting_event(session, seen, standing, bool(standing.grounds and standing.grounds.is_brought_by(seen)))
    for person in commit.erased:
        yield {"type": "erased", "person": person}
    for person in commit.corrected:
        standing = now.get(person)
        mark = standing and standing.mark and str(standing.mark.kind)
        yield {"type": "corrected", "person": person, **_counts(session, standing), "mark": mark}
    for person, earlier in map(Confirmation.parse, commit.notices.get(CONFIRMATIONS, ())):
        yield _flag_by_confirmation(session, now.get(person), earlier)


def _flag_by_confirmation(session: Session, standing: Standing | None, earlier: Confirmed | None) -> Event | None:
    """The sighting that met the rule comes again, so that programs hear of this flag as of any other."""
    if standing and (grounds := standing.grounds) and grounds.is_by_confirmation(earlier) and grounds.flagging:
        return _sighting_event(session, grounds.flagging, standing, True)
    return None


def _sighting_event(session: Session, seen: Sighting, standing: Standing, newly_flagged: bool) -> Event:
    direction = standing.crossing_at(seen.start).direction
    return {
        "type": "sighting",
        "sighting": f"{seen.id:016x}",
        "person": seen.person,
        "camera": seen.camera,
        "direction": direction and str(direction),
        "start": _time(session, seen.start),
        "end": _time(session, seen.end),
        **_counts(session, standing),
        "newly_flagged": newly_flagged,
    }


def _counts(session: Session, standing: Standing | None) -> Event:
    count = standing.count if standing else Count[Presence]([], [], [])
    flags = flag_fields(session, standing.weighed if standing else NOTHING_MET)
    return {
        "visits": len(count.visits),
        "crossings": len(count.crossings),
        "entries": len(count.entries),
        "exits": len(count.exits),
        **{name: _plain(value) for name, value in flags.items()},
    }


def _plain(value: Any) -> Any:
    """An event holds only what JSON does."""
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, FlagRecord | CheckRecord):
        return {name: _plain(own) for name, own in asdict(value).items()}
    return value.isoformat(timespec="microseconds") if isinstance(value, datetime) else value


def _time(session: Session, moment: Time) -> str:
    return str(_plain(session.local(moment)))


REPORTS = Feature(
    "reports",
    part=FlagIndexer,
    events=_people_events,
    routes=["facestream.web.api.people:router"],
    commands=[
        "facestream.cli.report:report",
        "facestream.cli.people:person",
        "facestream.cli.report:export",
        "facestream.cli.people:search",
    ],
)
