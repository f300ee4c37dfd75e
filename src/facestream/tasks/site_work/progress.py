"""Passing on the progress of a count or a screening to a node."""

from facestream.ingest.plan import Progress
from facestream.tasks.work import Work


class ShareDone(Progress):
    def __init__(self, work: Work) -> None:
        self._work = work

    def counting(self, seconds_counted: float, seconds: float) -> None:
        if seconds:
            self._work.progress(min(seconds_counted / seconds, 1))
