"""Starting a job for each file that arrives in a watched folder."""

import hashlib
import logging
import os
import threading
from pathlib import Path

from facestream.documents.collection import Collection
from facestream.documents.declarations import NEVER, OF_THE_SITE
from facestream.errors import FacestreamError, UsageError
from facestream.quotas.limits import QuotaError
from facestream.session.session import Session
from facestream.settings.tasks import WatchedFolder
from facestream.sources.discovery import printable
from facestream.sources.reading.files import status_of
from facestream.sources.watching import Watch
from facestream.tasks.checking import require_sound_graph
from facestream.tasks.folder import JobFolder
from facestream.tasks.places import tasks_folder
from facestream.tasks.saved_graphs import graph_named_or_at
from facestream.tasks.submitting import submit_file
from facestream.tasks.transitions import Starter
from facestream.tasks.usage import require_room

log = logging.getLogger("facestream")

WATCHED_FILES = Collection("watched file", bool, owners=OF_THE_SITE, expiry=NEVER)
"""By a digest of the file's path, size and time, and of what is done with it. It outlasts the job."""


def check_watched(session: Session, watched: WatchedFolder) -> None:
    """Raises FacestreamError if the folder or its graph cannot be used."""
    if not watched.folder.is_dir():
        raise UsageError("it is not a folder")
    if tasks_folder(session.settings).resolve().is_relative_to(watched.folder.resolve()):
        raise UsageError("it holds the jobs' own files, which would start more jobs")
    require_sound_graph(graph_named_or_at(session, watched.graph).graph)


class FolderWatch:
    """Call `submit_arrivals` again and again. It raises until the folder is there, and its graph has been saved."""

    def __init__(self, watched: WatchedFolder, stopping: threading.Event) -> None:
        self.name = f"the watched folder {watched.folder}"
        self._watched = watched
        self._stopping = stopping
        self._watch: Watch | None = None
        self._told: dict[Path, str] = {}
        self._is_full = False

    def submit_arrivals(self, session: Session, start: Starter) -> None:
        if self._watch is None:
            check_watched(session, self._watched)
            self._watch = Watch([self._watched.folder])
        arrived = self._watch.arrived()
        for path, cause in self._watch.problems.items() - self._told.items():
            log.warning("%s cannot be watched: %s", printable(str(path)), cause)
        self._told = dict(self._watch.problems)
        for place, path in enumerate(arrived):
            if self._stopping.is_set():
                return
            try:
                self._submit(session, path, start)
            except QuotaError as error:
                if not self._is_full:
                    log.warning("the files in %s wait: %s", self.name, error)
                self._is_full = True
                self._watch.try_again_later(set(arrived[place:]), soon=True)
                return
            except (FacestreamError, OSError) as error:
                log.warning("no job was started for %s: %s; trying again later", printable(str(path)), error)
                self._watch.try_again_later([path])

    def _submit(self, session: Session, path: Path, start: Starter) -> None:
        status = status_of(path)
        out = self._watched.out and self._watched.out.resolve()
        state = (path.resolve(), status.st_size, status.st_mtime_ns, self._watched.graph, out)
        key = hashlib.sha256(os.fsencode("\0".join(map(str, state)))).hexdigest()[:32]
        if not WATCHED_FILES.get(session.store, key):
            # Before the file is read for its digest, since this is tried every few seconds.
            require_room(session, JobFolder.of(session))
            self._is_full = False
            submit_file(session, graph_named_or_at(session, self._watched.graph), path, self._watched.out, start)
            WATCHED_FILES.put(session.store, key, True)
