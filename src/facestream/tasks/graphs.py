"""A task graph, in the one shape that it has in TOML, in the API and in a job's record."""

import json
from graphlib import TopologicalSorter
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from facestream.errors import UsageError
from facestream.tasks.catalog import find_task
from facestream.tasks.contract import Task

DONE = "done"
"""The condition that holds after any answer."""


class Node(BaseModel, frozen=True, extra="allow"):
    """Its other fields are its task's parameters."""

    task: str
    optional: bool = Field(False, strict=True)
    """Whether it is skipped, where it would fail its job, if the input lacks the picture or sound that it needs."""
    position: tuple[FiniteFloat, FiniteFloat] | None = None
    """In the editor."""

    @property
    def parameters(self) -> dict[str, Any]:
        return self.model_extra or {}


class Edge(BaseModel):
    """With no `when`, the source's output is the target's input. With one, the target only waits for that answer."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_by_name=True, serialize_by_alias=True)

    source: str = Field(alias="from")
    target: str = Field(alias="to")
    when: str | None = None


class Graph(BaseModel, frozen=True, extra="forbid"):
    """`checking.require_sound_graph` says whether it can be run. Its methods assume so."""

    nodes: dict[str, Node] = {}
    edges: list[Edge] = []

    @model_validator(mode="after")
    def _can_be_stored(self) -> Self:
        try:
            self.model_dump_json()
        except ValueError:
            raise ValueError("it is nested too deeply, or has text that is not Unicode") from None
        return self

    def task_of(self, node: str) -> Task:
        """The node's task, with its parameters."""
        name = self.nodes[node].task
        if (task := find_task(name)) is None:
            raise UsageError(f"the task {name!r} is not installed here", "no_task")
        return task.model_validate(self.nodes[node].parameters, strict=True)

    def edges_into(self, node: str) -> list[Edge]:
        return [edge for edge in self.edges if edge.target == node]

    def feeder_of(self, node: str) -> str | None:
        """The node whose output it reads, or None if it reads the job's file."""
        return next((edge.source for edge in self.edges_into(node) if edge.when is None), None)

    def sorter(self) -> TopologicalSorter[str]:
        return TopologicalSorter({node: [edge.source for edge in self.edges_into(node)] for node in self.nodes})

    def uses_site(self) -> bool:
        return any(self.task_of(node).uses_site() for node in self.nodes)

    def meaning(self) -> str:
        """A text that is the same for graphs that do the same, however they are written or laid out."""
        nodes = {
            name: [node.task, node.optional, self.task_of(name).model_dump(mode="json")]
            for name, node in self.nodes.items()
        }
        edges = sorted([edge.source, edge.target, edge.when or ""] for edge in self.edges)
        return json.dumps([nodes, edges], sort_keys=True)
