"""What a feature registers. `facestream.features` lists the features of a site."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypeAlias

from facestream.documents.retention import Cutoff
from facestream.session.session import Session
from facestream.store.journal import Commit
from facestream.writer.parts import Part

Event: TypeAlias = dict[str, Any]
EventMaker: TypeAlias = Callable[[Session, Sequence[Commit]], Iterable[Iterable[Event | None]]]
"""Gives each commit's events in turn. An event's id is its place, so None stands for one whose subject has gone."""


class Level(StrEnum):
    FINE = "fine"
    ADVICE = "advice"
    PROBLEM = "problem"


@dataclass(frozen=True)
class Finding:
    """One sentence of `doctor`."""

    topic: str
    level: Level
    text: str


@dataclass(frozen=True)
class Feature:
    """Its collections need no registering: each declares itself to the store when it is first written."""

    name: str
    part: type[Part] | None = None
    """Its requests and hooks in the writer."""
    events: EventMaker | None = None
    checks: Sequence[Callable[[Session], Iterable[Finding]]] = ()
    sweep: Callable[[Session, Cutoff], None] | None = None
    """Deletes what it keeps outside the store, once that has expired."""
    usage: Callable[[Session], Mapping[str, int]] | None = None
    """Its share of what the site's quotas limit, by the names of the fields of `quotas.Usage`."""
    routes: Sequence[str] = ()
    """FastAPI routers, each as 'module:name', so that only a server imports them."""
    commands: Sequence[str] = ()
    """Functions for Typer, or named groups of them, in the same form."""
    upgrades: Mapping[int, Callable[[Session], None]] = field(default_factory=dict)
    """By format version: what brings its documents to that version from the one before. It may be run twice."""


def parts_of(features: Iterable[Feature]) -> list[type[Part]]:
    return [feature.part for feature in features if feature.part]
