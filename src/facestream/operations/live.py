"""What is happening now: the latest arrivals, and how each camera is doing."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from facestream.identity.cameras import Heard, cameras_heard
from facestream.identity.marks import MarkKind
from facestream.operations.context import Context
from facestream.operations.standing import standings
from facestream.records import PersonId, Sighting
from facestream.times import SECOND, Time

ARRIVALS_SHOWN = 36
_SIGHTINGS_READ = 8 * ARRIVALS_SHOWN
_LONGEST_SILENCE, _LONGEST_LAG = 30 * SECOND, 10 * SECOND


@dataclass(frozen=True)
class Arrival:
    person: str
    start: datetime
    camera: str
    crop: str
    """The id of the sighting whose crop to show."""
    visits: int
    flagged: bool
    newly_flagged: bool
    """Whether this is the visit that flagged them."""
    mark: MarkKind | None


class CameraState(StrEnum):
    LIVE = "live"
    BEHIND = "behind"
    AHEAD = "ahead"
    SILENT = "silent"
    COUNTING = "counting"
    COUNTED = "counted"


@dataclass(frozen=True)
class Camera:
    name: str
    state: CameraState
    last_frame: datetime
    silence_seconds: float
    """Since its last slice was stored."""
    lag_seconds: float | None
    """From the end of that slice to its storing. Recordings have none."""


def latest_arrivals(context: Context) -> list[Arrival]:
    """The visits whose first sightings were stored last, the newest first. So each keeps its place while it grows."""
    sightings = context.store.last_stored(_SIGHTINGS_READ)
    now = standings(context, {sighting.person for sighting in sightings})
    visits: dict[tuple[Time, Time, PersonId], list[Sighting]] = {}
    for sighting in sightings:
        if standing := now.get(sighting.person):
            first = standing.visit_at(sighting.start).sightings[0]
            visits.setdefault((first.stored, first.start, sighting.person), []).append(sighting)
    return [
        Arrival(
            person=person,
            start=context.local(start),
            camera=own[0].camera,
            crop=f"{max(own, key=lambda sighting: sighting.quality).id:016x}",
            visits=len((standing := now[person]).visits),
            flagged=standing.flagged_at is not None,
            newly_flagged=standing.flagged_at == start,
            mark=standing.mark.kind if standing.mark else None,
        )
        for (_, start, person), own in sorted(visits.items(), reverse=True)[:ARRIVALS_SHOWN]
    ]


def camera_health(context: Context) -> list[Camera]:
    now = context.clock()
    return [
        Camera(
            name,
            _state(heard, now),
            context.local(heard.captured),
            max(now - heard.stored, 0) / SECOND,
            (heard.stored - heard.captured) / SECOND if heard.live else None,
        )
        for name, heard in cameras_heard(context.store).items()
    ]


def _state(heard: Heard, now: Time) -> CameraState:
    if now - heard.stored > _LONGEST_SILENCE:
        return CameraState.SILENT if heard.live else CameraState.COUNTED
    if not heard.live:
        return CameraState.COUNTING
    lag = heard.stored - heard.captured
    return CameraState.BEHIND if lag > _LONGEST_LAG else CameraState.AHEAD if lag < -_LONGEST_LAG else CameraState.LIVE
