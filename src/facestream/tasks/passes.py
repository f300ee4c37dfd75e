"""A pass: some tasks run side by side on one input, which is decoded once for them all."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from facestream.errors import FacestreamError
from facestream.settings import Settings
from facestream.tasks.causes import as_cause
from facestream.tasks.contract import Result, Task
from facestream.tasks.media.decoding import PictureReader, SharedDecoding
from facestream.tasks.media.info import MediaInfo
from facestream.tasks.work import Work
from facestream.words import phrase

if TYPE_CHECKING:
    from facestream.session.opening import OpenSite


@dataclass(frozen=True)
class Pass:
    tasks: Mapping[str, Task]
    """By the names of their nodes."""
    drafts: Mapping[str, Path]
    """An empty folder for each."""
    source: Path
    media: MediaInfo
    original: Path
    settings: Settings
    site: Callable[[], AbstractContextManager[OpenSite]]
    on_progress: Callable[[str, float], None]
    on_end: Callable[[str, Result | FacestreamError], None]
    """Called on the node's own thread, as soon as it ends."""

    def run(self) -> None:
        """Return when every task has ended. One that fails does not disturb the others."""
        decoding = SharedDecoding(self.source)
        readers = {node: decoding.reader() for node, task in self.tasks.items() if task.shares_pictures}
        threads = [
            threading.Thread(target=self._run_node, args=(node, decoding, readers.get(node)), name=node)
            for node in self.tasks
        ]
        for thread in threads:
            thread.start()
        if readers:
            decoding.run()
        for thread in threads:
            thread.join()

    def _run_node(self, node: str, decoding: SharedDecoding, reader: PictureReader | None) -> None:
        progress = partial(self.on_progress, node)
        draft = self.drafts[node]
        work = Work(node, self.source, self.media, self.original, self.settings, progress, self.site, draft, reader)
        outcome: Result | FacestreamError
        try:
            outcome = self.tasks[node].run(work)
            if reader and (decoding.damaged or self.media.cut_short):
                outcome = replace(outcome, warnings=[*outcome.warnings, phrase("job.warning.damaged")])
        except BaseException as error:
            outcome = as_cause(error)
        if reader:
            reader.close()
        self.on_end(node, outcome)
