"""Screening a video for a watchlist's people."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from facestream.tasks.contract import Kind, Result, Task

if TYPE_CHECKING:
    from facestream.tasks.work import Work


class Screen(Task, frozen=True):
    name = "screen"
    answers = ("somebody", "nobody")

    watchlist: str = Field(min_length=1, max_length=200)

    def gives(self) -> Kind:
        return Kind.REPORT

    def uses_site(self) -> bool:
        return True

    def run(self, work: Work) -> Result:
        from facestream.tasks.site_work.screening import screen

        return screen(work, self.watchlist)
