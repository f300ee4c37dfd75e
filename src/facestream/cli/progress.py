"""Showing a count's progress: a bar on a terminal, a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars

from facestream.cli.terminal import messages, say
from facestream.ingest.plan import Progress
from facestream.reports import phrases

_LOG_SECONDS = 10


class ProgressDisplay(Progress):
    """Shows progress among the messages. `doing` names the main stage. Run the work within `shown`."""

    def __init__(self, doing: str = "Counting") -> None:
        self._doing = doing
        columns = (
            "{task.description}",
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            "left",
        )
        self._bar = bars.Progress(
            *columns, console=messages, transient=True, redirect_stdout=False, refresh_per_second=4
        )
        self._task = self._bar.add_task("")
        self._stage = ""
        self._done_at_first = 0.0
        self._began = time.monotonic()
        self._logged = self._began

    def reading(self, files_read: int, files: int) -> None:
        self._update("Reading", files_read, files)

    def counting(self, seconds_counted: float, seconds: float) -> None:
        self._update(self._doing, seconds_counted, seconds)

    def waiting(self, frames_stored: int, frames: int) -> None:
        self._update("Waiting for the topology", frames_stored, frames)

    def repacking(self, stage: str, done: float, total: float) -> None:
        if total:
            self._update(stage, done, total)
        elif stage != self._stage:
            self._stage = stage
            self.hide()
            say(f"{stage}.")

    training = repacking

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Take the bar off the terminal when the block ends. It appears only once there is progress to show."""
        try:
            yield
        finally:
            self.hide()

    def hide(self) -> None:
        """Take the bar off the terminal until there is more progress."""
        if messages.is_terminal:
            self._bar.stop()

    def _update(self, stage: str, done: float, total: float) -> None:
        now = time.monotonic()
        if stage != self._stage:
            self._stage = stage
            self._began = now
            self._logged = now
            self._done_at_first = done
            self._bar.reset(self._task, description=stage)
        if messages.is_terminal:
            # Not before now, or it would fight with the bar of the models' download.
            self._bar.start()
            self._bar.update(self._task, completed=done, total=total)
        elif total and now - self._logged >= _LOG_SECONDS:
            self._logged = now
            gained = done - self._done_at_first
            left = ""
            if gained > 0:
                seconds_left = (now - self._began) * (total - done) / gained
                left = f", {phrases.duration(seconds_left)} left"
            say(f"{stage}: {done / total:.0%}{left}")
