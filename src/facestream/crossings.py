"""Crossings: one person's walks through the site, as a pure function of their visits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, Protocol, TypeVar

from facestream.times import Time
from facestream.visits import Timed, Visit


class Direction(StrEnum):
    """The way that people walk who face a camera."""

    IN = "in"
    OUT = "out"


class OnCamera(Timed, Protocol):
    """A sighting, or as much of one as counting needs."""

    @property
    def camera(self) -> str: ...


Filmed = TypeVar("Filmed", bound=OnCamera)


@dataclass(slots=True)
class Crossing(Generic[Filmed]):
    """A run of visits in one direction. It belongs to the moment, and so the day, on which it began."""

    start: Time
    end: Time
    direction: Direction | None
    """IN for an entry and OUT for an exit. None if no camera told."""
    visits: list[Visit[Filmed]]

    @property
    def sightings(self) -> list[Filmed]:
        return [sighting for visit in self.visits for sighting in visit.sightings]


def crossings_of(
    visits: Iterable[Visit[Filmed]], directions: Mapping[str, Direction], gap: Time
) -> list[Crossing[Filmed]]:
    """Group one person's visits, given in order, into crossings.

    A crossing ends when the direction changes, or once the person has been out of sight for `gap`. A visit with no
    direction joins the crossing in hand.
    """
    crossings: list[Crossing[Filmed]] = []
    in_hand = None
    for visit in visits:
        direction = _direction_of(visit, directions) if directions else None
        if in_hand is None or visit.start - in_hand.end >= gap or _are_opposite(direction, in_hand.direction):
            in_hand = Crossing(visit.start, visit.end, direction, [visit])
            crossings.append(in_hand)
        else:
            in_hand.end = visit.end
            in_hand.direction = in_hand.direction or direction
            in_hand.visits.append(visit)
    return crossings


def _direction_of(visit: Visit[Filmed], directions: Mapping[str, Direction]) -> Direction | None:
    """A visit that cameras of both directions saw has none: a glance back must not make one entry into two."""
    found = None
    for sighting in visit.sightings:
        direction = directions.get(sighting.camera)
        if _are_opposite(direction, found):
            return None
        found = found or direction
    return found


def _are_opposite(one: Direction | None, other: Direction | None) -> bool:
    return one is not None and other is not None and one is not other
