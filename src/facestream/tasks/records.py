"""A job's record. The API gives nearly the same."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import quote, unquote_to_bytes

from pydantic import BaseModel, PlainSerializer, PlainValidator

from facestream.errors import FacestreamError, code_of
from facestream.session.session import Actor
from facestream.tasks.contract import Kind
from facestream.tasks.graphs import Graph
from facestream.tasks.media.info import MediaInfo
from facestream.texts import valid_text
from facestream.times import Time
from facestream.words import Phrase

SavedPath = Annotated[
    Path,
    PlainValidator(lambda path: path if isinstance(path, Path) else Path(os.fsdecode(unquote_to_bytes(path)))),
    PlainSerializer(lambda path: quote(os.fsencode(path))),
]
"""A file's name can be any bytes, which JSON cannot hold as they are."""


class Status(StrEnum):
    """Of a job, or of one of its nodes. Only a node is skipped."""

    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def has_ended(self) -> bool:
        return self not in (Status.WAITING, Status.RUNNING)


class Cause(BaseModel, frozen=True):
    """Why something failed. The code has words under `error.CODE`."""

    detail: str
    code: str

    @classmethod
    def of(cls, error: FacestreamError) -> Self:
        return cls(detail=valid_text(str(error)), code=code_of(error))


class Output(BaseModel, frozen=True):
    path: str
    """Within the job's folder of outputs: `NODE.SUFFIX`, or `NODE/NAME`."""
    bytes: int


class NodeState(BaseModel):
    status: Status = Status.WAITING
    share_done: float = 0
    runs: int = 0
    """How often it has been started."""
    seconds: float | None = None
    """How long it took."""
    kind: Kind | None = None
    outputs: list[Output] = []
    answer: str | None = None
    facts: list[Phrase | str] = []
    warnings: list[Phrase | str] = []
    skipped_for: Phrase | None = None
    failure: Cause | None = None


class Source(BaseModel, frozen=True):
    """A job's file, as it was when it was submitted."""

    path: SavedPath
    bytes: int
    modified: int
    is_upload: bool = False
    """If so, `path` is only its name, and it lies in the job's own folder."""


class Job(BaseModel):
    id: str
    """A digest of the file's content, the graph's meaning and the chosen folder."""
    source: Source
    graph_name: str
    graph_version: int | None
    graph: Graph
    out: SavedPath | None
    """The job's folder within the one that was chosen. With none, the outputs lie in the job's own folder."""
    submitted_by: Actor
    stored: Time
    """From when its retention runs."""
    nodes: dict[str, NodeState]
    status: Status = Status.WAITING
    attempt: int = 0
    run: str = ""
    """Changes whenever it is given to another process, so that the one before can change nothing more."""
    is_queued: bool = False
    """Whether it was left to the workers. If not, whoever submitted it runs it."""
    runner: str | None = None
    """The process that has taken it up, by the name under which that is `present`."""
    media: MediaInfo | None = None
    ended: Time | None = None
    failure: Cause | None = None

    @property
    def name(self) -> str:
        return valid_text(self.source.path.name)

    @property
    def share_done(self) -> float:
        shares = [1 if node.status.has_ended else node.share_done for node in self.nodes.values()]
        return sum(shares) / len(shares)
