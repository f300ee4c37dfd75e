"""Hiding the faces in a video."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from facestream.tasks.contract import Kind, Result, Task

if TYPE_CHECKING:
    from facestream.tasks.work import Work


class Blur(Task, frozen=True):
    name = "blur"

    keep: str | None = Field(None, min_length=1, max_length=200)
    smallest_face: int = Field(20, ge=10, le=200)

    def gives(self) -> Kind:
        return Kind.VIDEO

    def uses_site(self) -> bool:
        return self.keep is not None

    def run(self, work: Work) -> Result:
        from facestream.tasks.blurring.video import blur

        return blur(work, self.keep, self.smallest_face)
