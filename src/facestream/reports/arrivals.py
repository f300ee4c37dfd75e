"""What is happening now: the latest arrivals, and how each camera is doing."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from facestream.people.marks import MarkKind
from facestream.records import PersonId, Sighting
from facestream.reports.standing import standings
from facestream.session.session import Session
from facestream.times import SECOND, Time
from facestream.writer.cameras import Heard, cameras_followed, cameras_heard

ARRIVALS_SHOWN = 36
_SIGHTINGS_READ = 8 * ARRIVALS_SHOWN
_LONGEST_SILENCE = 30 * SECOND
_LONGEST_LAG = 10 * SECOND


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
    DOWN = "down"
    COUNTING = "counting"
    COUNTED = "counted"
    """This and COUNTING are for a camera whose frames come from files."""


@dataclass(frozen=True)
class Camera:
    name: str
    state: CameraState
    last_frame: datetime | None
    silence_seconds: float
    """Since its last slice was stored."""
    lag_seconds: float | None
    """From the end of that slice to its storing. Recordings have none."""
    problem: str | None
    frames_shed: int
    """Since `run` began."""


def latest_arrivals(session: Session) -> list[Arrival]:
    """Return the visits whose first sightings were stored last, the newest first.

    Going by its first sighting, a visit keeps its place while it grows.
    """
    sightings = session.store.last_stored(_SIGHTINGS_READ)
    standing_of = standings(session, {sighting.person for sighting in sightings})
    visits: dict[tuple[Time, Time, PersonId], list[Sighting]] = {}
    for sighting in sightings:
        if standing := standing_of.get(sighting.person):
            first = standing.visit_at(sighting.start).sightings[0]
            visits.setdefault((first.stored, first.start, sighting.person), []).append(sighting)

    arrivals = []
    for (_, start, person), recent_sightings in sorted(visits.items(), reverse=True)[:ARRIVALS_SHOWN]:
        standing = standing_of[person]
        best = max(recent_sightings, key=lambda sighting: sighting.quality)
        arrivals.append(
            Arrival(
                person=person,
                start=session.local(start),
                camera=recent_sightings[0].camera,
                crop=f"{best.id:016x}",
                visits=len(standing.visits),
                flagged=standing.flagged_at is not None,
                newly_flagged=standing.flagged_at == start,
                mark=standing.mark.kind if standing.mark else None,
            )
        )
    return arrivals


def camera_health(session: Session) -> list[Camera]:
    """Return the health of every camera that has had a slice stored or that `run` follows, in order of name."""
    now = session.clock()
    heard = cameras_heard(session.store)
    followed = cameras_followed(session.store)
    cameras = []
    for name in sorted({*heard, *followed}):
        problem, shed, noted = followed.get(name, ("", 0, now))
        if (last := heard.get(name)) is None:
            state = CameraState.DOWN if problem else CameraState.SILENT
            cameras.append(Camera(name, state, None, max(now - noted, 0) / SECOND, None, problem or None, shed))
            continue
        # Slices that were in hand are stored after a camera has gone.
        is_down = bool(problem) and last.stored < noted + _LONGEST_SILENCE
        cameras.append(
            Camera(
                name=name,
                state=CameraState.DOWN if is_down else _state(last, now),
                last_frame=session.local(last.captured),
                silence_seconds=max(now - last.stored, 0) / SECOND,
                lag_seconds=(last.stored - last.captured) / SECOND if last.live else None,
                problem=problem if is_down else None,
                frames_shed=shed,
            )
        )
    return cameras


def _state(heard: Heard, now: Time) -> CameraState:
    if now - heard.stored > _LONGEST_SILENCE:
        return CameraState.SILENT if heard.live else CameraState.COUNTED
    if not heard.live:
        return CameraState.COUNTING
    lag = heard.stored - heard.captured
    if lag > _LONGEST_LAG:
        return CameraState.BEHIND
    if lag < -_LONGEST_LAG:
        return CameraState.AHEAD
    return CameraState.LIVE
