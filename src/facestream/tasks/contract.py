"""What a task is. A package adds one by naming a subclass of `Task` under the entry point `facestream.tasks`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pydantic import BaseModel

from facestream.words import Phrase

if TYPE_CHECKING:
    from facestream.tasks.work import Work


class Need(StrEnum):
    """What a task's input must hold."""

    PICTURE = "picture"
    SOUND = "sound"


class Kind(StrEnum):
    """What a task gives. Only a video or an audio file can be another task's input."""

    VIDEO = "video"
    AUDIO = "audio"
    STREAM = "stream"
    IMAGES = "images"
    SUBTITLES = "subtitles"
    REPORT = "report"


@dataclass(frozen=True)
class Result:
    """What a task has to say, beside its files."""

    answer: str | None = None
    """One of the task's `answers`, on which later nodes can depend."""
    facts: Sequence[Phrase | str] = field(default_factory=list)
    """A few short lines to show with the node, such as the size of its picture. They name nobody."""
    warnings: Sequence[Phrase | str] = field(default_factory=list)
    """What was skipped or guessed at."""


class Task(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A subclass's fields are its template: the form, the checks and the manual's entry are all made from them.

    Its module is imported wherever a graph is checked, so heavy libraries are best imported within `run`.
    """

    name: ClassVar[str]
    """What a graph calls it."""
    needs: ClassVar[frozenset[Need]] = frozenset({Need.PICTURE})
    answers: ClassVar[tuple[str, ...]] = ()
    shares_pictures: ClassVar[bool] = False
    """Whether it calls `work.pictures`. Such tasks run in one pass over their input, which is decoded once."""
    takes_original_only: ClassVar[bool] = False
    """Whether its input must be the job's own file, and not another node's output."""

    @abstractmethod
    def gives(self) -> Kind:
        """What its output is, with these parameters."""

    def uses_site(self) -> bool:
        """Whether it calls `work.site`. Its job then runs only on workers that have the site's store."""
        return False

    @abstractmethod
    def run(self, work: Work) -> Result:
        """Write the outputs. Raise FacestreamError to fail with a cause.

        It is run again from the start if its worker is lost, and is killed if its job is cancelled.
        """

    def score(self, source: Path, outputs: Sequence[Path]) -> float | None:
        """How like the input its finished outputs look, from 0 to 1, or None if that has no meaning for it."""
        return None
