"""A package with one task, which a test can hold up, fail or crash."""

import itertools
import os
import signal
import time
from pathlib import Path
from typing import Literal

from pydantic import Field

from facestream import FacestreamError
from facestream.tasks.contract import Kind, Result, Task


class Step(Task, frozen=True):
    """Writes a text."""

    name = "step"
    answers = ("yes", "no")

    control: str
    """A folder. The step adds a line to NODE.runs there, waits while NODE.hold is there, and fails if NODE.fail is."""
    reply: Literal["yes", "no"] = Field("yes", description="What it answers.")
    suffix: str = ".txt"
    mischief: Literal["crash", "fill", "hog", "escape", "link", "bug", "churn", "folder"] | None = None

    def gives(self):
        return Kind.REPORT

    def run(self, work):
        control = Path(self.control)
        output = work.output(self.suffix)
        output.write_text("half")
        with (control / f"{work.node}.runs").open("a") as runs:
            print(os.getpid(), file=runs)
        work.progress(0.5)
        while (control / f"{work.node}.hold").exists():
            time.sleep(0.02)
        if (control / f"{work.node}.fail").exists():
            raise FacestreamError("it was told to fail", "refused")
        self._make_mischief(work)
        output.write_text(f"<script>{work.node}</script>")
        return Result(answer=self.reply)

    def _make_mischief(self, work):
        if self.mischief == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        elif self.mischief == "fill":
            Path("/dev/full").write_text("more than fits")
        elif self.mischief == "hog":
            # Outside its draft, as the nodes that are done would have.
            (work.output(".txt").parents[1] / "hog").write_bytes(bytes(2_000_000))
        elif self.mischief == "escape":
            work.output_in_folder("../../../escaped").write_text("out")
        elif self.mischief == "link":
            work.output(".link").symlink_to(self.control)
        elif self.mischief == "churn":
            for number in itertools.count():
                work.output_in_folder(f"{number % 2000}.txt").write_text("picture")
        elif self.mischief == "folder":
            work.output_in_folder("part.txt").write_text("part")
        elif self.mischief == "bug":
            raise KeyError("oops")
