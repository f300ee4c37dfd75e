"""Counting a job's file into the site."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from facestream.tasks.contract import Kind, Result, Task

if TYPE_CHECKING:
    from facestream.tasks.work import Work


class Count(Task, frozen=True):
    name = "count"
    # Another node's output has no true capture time, and would count the same people again.
    takes_original_only = True

    camera: str | None = Field(None, min_length=1, max_length=200)

    def gives(self) -> Kind:
        return Kind.REPORT

    def uses_site(self) -> bool:
        return True

    def run(self, work: Work) -> Result:
        from facestream.tasks.site_work.counting import count

        return count(work, self.camera)
