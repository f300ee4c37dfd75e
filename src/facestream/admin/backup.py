"""Copying a store on one machine while it is in use."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from facestream.documents.collection import Collection
from facestream.documents.declarations import NEVER, OF_THE_SITE
from facestream.errors import FacestreamError, UsageError
from facestream.session.audit import audit
from facestream.session.feature import Feature
from facestream.session.opening import open_site
from facestream.session.session import Session
from facestream.store.sqlite.locks import try_lock
from facestream.store.sqlite.store import DATABASE_NAME, SqliteStore
from facestream.words import phrase

_ATTEMPTS = 3
UNFINISHED_BACKUPS = Collection("unfinished backup", str, owners=OF_THE_SITE, expiry=NEVER)
"""By the name of a copy that is being made: the folder that it lies in."""
_LOCK = "backup.lock"


@dataclass(frozen=True)
class Backup:
    """A finished copy, with the number of its people and its size in bytes."""

    data: Path
    """A data folder."""
    people: int
    size: int


def back_up(session: Session, features: Sequence[Feature], folder: Path) -> Backup:
    """Copy the store into `folder`, with every collection and its declaration. The copy appears whole or not at all.

    What killed backups left behind is deleted first. Raises UsageError on a cluster, and FacestreamError if there is no
    store, if `folder` already has a copy, or if sightings are deleted during every try.
    """
    settings = session.settings
    store = session.store
    folder = folder.absolute()
    if not isinstance(store, SqliteStore):
        raise UsageError("a cluster is backed up with HBase's and HDFS's own snapshots")
    if not (settings.data / settings.site / DATABASE_NAME).exists():
        raise FacestreamError(f"there is no store in {settings.place}")
    target = folder / settings.site
    if target.exists():
        raise FacestreamError(f"{target} is already there; name a new folder for each copy")
    audit(session, "export", details=[phrase("detail.backup")], everyone=True)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for abandoned in abandoned_copies(session):
        shutil.rmtree(abandoned)
        UNFINISHED_BACKUPS.put(store, abandoned.name, None)
    for _ in range(_ATTEMPTS):
        with _unfinished_copy(session, folder) as scratch:
            if store.copy_to(scratch / settings.site):
                people = _finish(session, features, scratch)
                (scratch / settings.site).rename(target)
                size = sum(path.stat().st_size for path in target.rglob("*") if path.is_file())
                return Backup(folder, people, size)
    raise FacestreamError(f"sightings were erased or counted afresh during each of {_ATTEMPTS} tries; try again later")


def abandoned_copies(session: Session) -> Iterator[Path]:
    """Yield the folders that killed backups have left behind, wherever they were writing."""
    for name, saved in UNFINISHED_BACKUPS.scan(session.store).items():
        scratch = Path(saved, name)
        if not scratch.is_dir():
            continue
        # A backup that is still running holds this lock.
        with try_lock(scratch / _LOCK) as is_free:
            if is_free:
                yield scratch


@contextmanager
def _unfinished_copy(session: Session, folder: Path) -> Iterator[Path]:
    """Give the block a scratch folder within `folder`, and delete it afterwards.

    It holds faces, so it lies in plain sight, and the store knows of it until it is gone.
    """
    with TemporaryDirectory(prefix="unfinished-backup-", dir=folder) as scratch, try_lock(Path(scratch, _LOCK)):
        UNFINISHED_BACKUPS.put(session.store, Path(scratch).name, str(folder))
        try:
            yield Path(scratch)
        finally:
            UNFINISHED_BACKUPS.put(session.store, Path(scratch).name, None)


def _finish(session: Session, features: Sequence[Feature], data: Path) -> int:
    """Complete the commit that the copy caught under way, if any. Returns the number of people."""
    settings = session.settings.model_copy(update={"data": data})
    # Becoming the copy's writer is what completes the commit.
    with closing(open_site(settings, session.clock, features, create=False, adopt=False)) as copy, copy.client.writer():
        return copy.session.store.count_people()
