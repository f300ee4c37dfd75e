"""The graphs that a site has saved, and finding a graph by what a user calls it."""

import os
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from facestream.documents.collection import Collection
from facestream.documents.declarations import NEVER, OF_THE_SITE
from facestream.errors import NotFoundError, RefusedError, UsageError
from facestream.session.audit import audited
from facestream.session.session import Session
from facestream.tasks.checking import require_sound_graph
from facestream.tasks.graph_files import read_graph, ready_graphs
from facestream.tasks.graphs import Graph
from facestream.texts import one_line, valid_text
from facestream.times import Time
from facestream.watchlists.listings import folded

_LONGEST_NAME = 64


class SavedGraph(BaseModel, frozen=True):
    name: str
    version: int
    graph: Graph
    saved_by: str
    saved_at: Time

    @property
    def is_deleted(self) -> bool:
        """A deleted graph leaves its version behind, so that a later one of its name cannot be taken for it."""
        return not self.graph.nodes


class NamedGraph(NamedTuple):
    name: str
    version: int | None
    """Only a saved graph has one."""
    graph: Graph


GRAPHS = Collection("task graph", SavedGraph, owners=OF_THE_SITE, expiry=NEVER)
"""By the folded name."""


def saved_graphs(session: Session) -> list[SavedGraph]:
    return [saved for saved in GRAPHS.scan(session.store).values() if not saved.is_deleted]


def saved_graph(session: Session, name: str) -> SavedGraph:
    if (saved := GRAPHS.get(session.store, _key(name))) is None or saved.is_deleted:
        raise NotFoundError(f"there is no saved graph named {name!r}", "no_graph")
    return saved


def save_graph(session: Session, name: str, graph: Graph, version: int | None) -> SavedGraph:
    """`version` is the one that is replaced: 0 for a new graph, and None for whichever is there.

    Raises GraphError for a graph that cannot be run, and RefusedError if another version is there.
    """
    name = one_line(name, "a graph's name", _LONGEST_NAME)
    if "/" in name or not name.strip(".") or name.lower().endswith(".toml"):
        raise UsageError("a graph's name has no slash, and does not end in .toml", "bad_graph_name")
    require_sound_graph(graph)
    with audited(session, "save graph", details=[name]):
        return _replace(session, name, graph, version)


def delete_graph(session: Session, name: str, version: int | None) -> None:
    """Its jobs go on, since each has its own copy."""
    name = saved_graph(session, name).name
    with audited(session, "delete graph", details=[name]):
        _replace(session, name, Graph(), version)


def graph_named(session: Session, name: str) -> NamedGraph:
    """The saved graph of this name, or else the ready one."""
    if (saved := GRAPHS.get(session.store, _key(name))) and not saved.is_deleted:
        return NamedGraph(saved.name, saved.version, saved.graph)
    ready = ready_graphs()
    if _key(name) in ready:
        return NamedGraph(_key(name), None, ready[_key(name)])
    names = ", ".join([*(saved.name for saved in saved_graphs(session)), *ready])
    raise NotFoundError(f"there is no graph named {name!r}; there are {names}", "no_graph")


def graph_named_or_at(session: Session, given: str | os.PathLike[str]) -> NamedGraph:
    """For users of this machine, who may also give a TOML file's path."""
    path = Path(given)
    if not isinstance(given, str) or path.suffix.lower() == ".toml" or "/" in given:
        return NamedGraph(valid_text(path.stem), None, read_graph(path))
    return graph_named(session, given)


def _key(name: str) -> str:
    return folded(valid_text(name))


def _replace(session: Session, name: str, graph: Graph, seen: int | None) -> SavedGraph:
    def change(before: SavedGraph | None) -> SavedGraph:
        last = before.version if before else 0
        current = 0 if before is None or before.is_deleted else last
        if seen == 0 and current:
            raise RefusedError(f"there is already a graph named {name!r}", "name_taken")
        if seen not in (None, current):
            raise RefusedError("somebody else has changed or deleted that graph since you opened it", "stale")
        by = session.actor.name
        return SavedGraph(name=name, version=last + 1, graph=graph, saved_by=by, saved_at=session.clock())

    return GRAPHS.update(session.store, _key(name), change)
