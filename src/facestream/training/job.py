"""What a worker is told, and what it tells."""

from dataclasses import dataclass, field

from pydantic import BaseModel

from facestream.training.options import Options
from facestream.vision.pack import EmbedderModel


class Job(BaseModel, frozen=True):
    """It has no path, since JSON cannot hold every one. A worker is started in the training's folder instead."""

    machine: int
    model: EmbedderModel
    options: Options
    workers: int
    """On this machine."""


class News(BaseModel, frozen=True):
    """One line of a worker's output."""

    resumed_at: int | None = None
    step: int | None = None
    """So many are done."""
    is_saved: bool = False
    is_finished: bool = False
    error: str | None = None
    """Trying again would not help."""


@dataclass
class History:
    losses: list[float] = field(default_factory=list)
    """Of each step so far."""
    seconds: list[float] = field(default_factory=list)
    """That each took."""
