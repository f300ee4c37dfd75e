"""Starting a job for each file that arrives in a watched folder."""

import hashlib
import logging
import os
from pathlib import Path

from facestream.documents.collection import Collection
from facestream.documents.declarations import NEVER, OF_THE_SITE
from facestream.errors import FacestreamError, UsageError
from facestream.session.session import Session
from facestream.settings.tasks import WatchedFolder
from facestream.sources.discovery import printable
from facestream.sources.reading.files import status_of
from facestream.sources.watching import Watch
from facestream.tasks.checking import require_sound_graph
from facestream.tasks.places import tasks_folder
from facestream.tasks.saved_graphs import graph_named_or_at
from facestream.tasks.submitting import submit_file
from facestream.tasks.transitions import Starter

log = logging.getLogger("facestream")

WATCHED_FILES = Collection("watched file", bool, owners=OF_THE_SITE, expiry=NEVER)
"""By a digest of the file's path, size and time, and the graph's name. It outlasts the job, which must not return."""


class FolderWatch:
    """Call `submit_arrivals` again and again. Raises UsageError if the folder or its graph cannot be used."""

    def __init__(self, session: Session, watched: WatchedFolder) -> None:
        if not watched.folder.is_dir():
            raise UsageError(f"the watched folder {watched.folder} is not a folder")
        if tasks_folder(session.settings).resolve().is_relative_to(watched.folder.resolve()):
            raise UsageError(f"the watched folder {watched.folder} holds the jobs' own files, which would start more")
        self._watched = watched
        self._watch = Watch([watched.folder])
        self._told: dict[Path, str] = {}
        try:
            require_sound_graph(graph_named_or_at(session, watched.graph).graph)
        except FacestreamError as error:
            # A graph may yet be saved under that name, in the console of this very server.
            log.warning("the watched folder %s can start no job yet: %s", watched.folder, error)

    def submit_arrivals(self, session: Session, start: Starter) -> None:
        arrived = self._watch.arrived()
        for path, cause in self._watch.problems.items() - self._told.items():
            log.warning("%s cannot be watched: %s", printable(str(path)), cause)
        self._told = dict(self._watch.problems)
        for path in arrived:
            try:
                self._submit(session, path, start)
            except (FacestreamError, OSError) as error:
                log.warning("no job was started for %s: %s; trying again later", printable(str(path)), error)
                self._watch.try_again_later([path])

    def _submit(self, session: Session, path: Path, start: Starter) -> None:
        status = status_of(path)
        state = f"{path.absolute()}\0{status.st_size}\0{status.st_mtime_ns}\0{self._watched.graph}"
        key = hashlib.sha256(os.fsencode(state)).hexdigest()[:32]
        if not WATCHED_FILES.get(session.store, key):
            submit_file(session, graph_named_or_at(session, self._watched.graph), path, self._watched.out, start)
            WATCHED_FILES.put(session.store, key, True)
