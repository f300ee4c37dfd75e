"""Visits and the window: pure functions of a person's sightings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from facestream.times import Time


class Timed(Protocol):
    """Anything with a start and an end, such as a sighting or a visit."""

    @property
    def start(self) -> Time: ...
    @property
    def end(self) -> Time: ...


Seen = TypeVar("Seen", bound=Timed)


@dataclass(slots=True)
class Visit(Generic[Seen]):
    """A run of one person's sightings with no long gap, in the order of their starts."""

    start: Time
    end: Time
    sightings: list[Seen]


@dataclass(frozen=True, slots=True)
class Window:
    """The time after `start`, up to and including `end`. None is no bound."""

    start: Time | None
    end: Time | None

    def holds(self, visit: Timed) -> bool:
        """Whether a visit began in the window. Where it ended does not matter."""
        if self.start is not None and visit.start <= self.start:
            return False
        return self.end is None or visit.start <= self.end


def visits_of(sightings: Iterable[Seen], gap: Time) -> list[Visit[Seen]]:
    """Group one person's sightings into visits, earliest first. Only a gap longer than `gap` ends a visit."""
    visits: list[Visit[Seen]] = []
    for sighting in sorted(sightings, key=lambda sighting: sighting.start):
        if not visits or sighting.start - visits[-1].end > gap:
            visits.append(Visit(sighting.start, sighting.end, []))
        visits[-1].end = max(visits[-1].end, sighting.end)
        visits[-1].sightings.append(sighting)
    return visits
