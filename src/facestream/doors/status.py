"""How a door is doing."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    code: str
    detail: str


@dataclass(frozen=True)
class DoorStatus:
    name: str
    camera: str | None
    kiosk: bool
    liveness: bool
    lists: list[str]
    listings: int
    threshold: float | None
    """The score that a usual face needs."""
    problems: list[Problem]
    """Empty while it works."""
