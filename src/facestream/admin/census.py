"""Counting a site's people, visits and sightings for `doctor`: by reading everyone, or from the store's summaries."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from facestream.cameras.health import CameraHealth
from facestream.cameras.survey import UNSET_CLOCK
from facestream.documents.retention import FAR_AHEAD
from facestream.records import Reason
from facestream.session.session import Session
from facestream.session.windows import CLOCK_SLACK
from facestream.store.contract import Store, Timeline
from facestream.store.tallies import QUARTER
from facestream.times import DAY, Time
from facestream.visits import Window, visits_of

MOST_READ = 2000
"""An estimate reads so many people, or sightings, of each kind that it looks for."""


@dataclass
class Census:
    """`people` are those with a visit in the window."""

    people: int = 0
    retained: int = 0
    visits: Counter[int] = field(default_factory=Counter)
    """In the window, by whole days before its end."""
    sightings: Counter[str] = field(default_factory=Counter)
    """In the window, by camera."""
    ahead: Counter[str] = field(default_factory=Counter)
    """Sightings dated in the future, by camera."""
    unset: Counter[str] = field(default_factory=Counter)
    """Sightings dated so early that the camera's clock cannot have been set, by camera."""
    stored_ahead: int = 0
    """Sightings stored while this machine's clock was far ahead of where it is now."""
    is_exact: bool = True
    """If not, `people` is at most that, `visits` and `sightings` about that, and the last three at least that."""


def take_census(session: Session, window: Window) -> Census:
    """Read everyone's sightings once."""
    census = Census()
    latest = session.clock() + CLOCK_SLACK
    for timeline in session.store.timelines():
        presences = timeline.presences
        visits = [visit for visit in visits_of(presences, session.settings.visit_gap) if window.holds(visit)]
        census.retained += 1
        census.people += bool(visits)
        census.visits.update(_days_before_end(window, visit.start) for visit in visits)
        census.sightings.update(presence.camera for visit in visits for presence in visit.sightings)
        census.stored_ahead += sum(presence.stored > latest + FAR_AHEAD for presence in presences)
        _note_misdated(census, timeline, latest)
    return census


def estimate_census(session: Session, window: Window, cameras: Sequence[CameraHealth]) -> Census:
    """Go by the summaries, and look only for the misdated. It takes as long at any size of site."""
    assert window.start is not None and window.end is not None
    store = session.store
    census = Census(retained=store.count_people(), is_exact=False)
    for quarter, visits in store.tallies(window.start // QUARTER, window.end // QUARTER, None).items():
        census.visits[_days_before_end(window, max(quarter * QUARTER, window.start + 1))] += visits
    census.people = min(census.retained, census.visits.total())

    # The cameras' summaries count a face once, however many slices it was followed through.
    newest = store.last_stored(MOST_READ)
    tracks = sum(sighting.link.reason is not Reason.CONTINUED for sighting in newest)
    for camera in cameras:
        census.sightings[camera.name] = round(sum(day.faces for day in camera.days) * len(newest) / max(tracks, 1))

    latest = session.clock() + CLOCK_SLACK
    census.stored_ahead = sum(sighting.stored > latest + FAR_AHEAD for sighting in newest)
    for timeline in _misdated_people(store, latest):
        _note_misdated(census, timeline, latest)
    return census


def _misdated_people(store: Store, latest: Time) -> Iterable[Timeline]:
    """Each side is asked for by itself, so that many on one cannot hide those on the other."""
    early = store.people_outside(UNSET_CLOCK - 1, None, MOST_READ)
    late = store.people_outside(None, latest, MOST_READ)
    return {timeline.person: timeline for timeline in (*early, *late)}.values()


def _note_misdated(census: Census, timeline: Timeline, latest: Time) -> None:
    for presence in timeline.presences:
        if presence.start > latest:
            census.ahead[presence.camera] += 1
        elif presence.start < UNSET_CLOCK:
            census.unset[presence.camera] += 1


def _days_before_end(window: Window, moment: Time) -> int:
    return ((window.end or 0) - moment) // DAY
