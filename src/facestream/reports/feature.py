"""What reports register: their index, routes and commands, and the events that tell of people's counts."""

from collections.abc import Iterator, Mapping, Sequence

from facestream.records import PersonId, Reason, Sighting, SightingId
from facestream.reports.flag_index import FlagIndexer
from facestream.reports.flags import rule_names
from facestream.reports.standing import Standing, meet_a_rule, standings
from facestream.rules import Count
from facestream.session.feature import Event, Feature
from facestream.session.session import Session
from facestream.store.contract import Presence
from facestream.store.journal import Commit
from facestream.times import Time


def _people_events(session: Session, commits: Sequence[Commit]) -> Iterator[Iterator[Event | None]]:
    """Each event's person and counts are those of this moment, not of its commit."""
    arrived = {id_ for commit in commits for id_ in commit.arrived}
    sightings = {sighting.id: sighting for sighting in session.store.sightings(arrived)}
    people = {sighting.person for sighting in sightings.values()}.union(*(commit.corrected for commit in commits))
    now = standings(session, people)
    return (_events_of(session, commit, sightings, now) for commit in commits)


def _events_of(
    session: Session, commit: Commit, sightings: Mapping[SightingId, Sighting], now: Mapping[PersonId, Standing]
) -> Iterator[Event | None]:
    """None keeps the place of a sighting that has gone."""
    for id_ in commit.arrived:
        if (seen := sightings.get(id_)) is None or (standing := now.get(seen.person)) is None:
            yield None
            continue
        direction = standing.crossing_at(seen.start).direction
        yield {
            "type": "sighting",
            "sighting": f"{id_:016x}",
            "person": seen.person,
            "camera": seen.camera,
            "direction": direction and str(direction),
            "start": _time(session, seen.start),
            "end": _time(session, seen.end),
            **_counts(session, standing),
            "newly_flagged": _brings_flag(session, seen, standing),
        }
    for person in commit.erased:
        yield {"type": "erased", "person": person}
    for person in commit.corrected:
        standing = now.get(person)
        mark = standing and standing.mark and str(standing.mark.kind)
        yield {"type": "corrected", "person": person, **_counts(session, standing), "mark": mark}


def _brings_flag(session: Session, seen: Sighting, standing: Standing) -> bool:
    """Whether this sighting flagged its person. A second look can, with a visit that was stored long ago."""
    if standing.flagged_at is None or seen.link.reason is not Reason.SECOND_LOOK:
        return standing.flagged_at == seen.start
    others = [visit for visit in standing.count.visits if visit.start != seen.start]
    return standing.flagged_at == seen.start or not meet_a_rule(session, others)


def _counts(session: Session, standing: Standing | None) -> Event:
    count = standing.count if standing else Count[Presence]([], [], [])
    flags = standing.flags if standing else ()
    return {
        "visits": len(count.visits),
        "crossings": len(count.crossings),
        "entries": len(count.entries),
        "exits": len(count.exits),
        "flagged": bool(flags),
        "rules": rule_names(flags),
        "flags": [{"rule": flag.rule.name, "at": _time(session, flag.at)} for flag in flags],
    }


def _time(session: Session, moment: Time) -> str:
    return session.local(moment).isoformat(timespec="microseconds")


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
