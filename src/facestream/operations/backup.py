"""Copying a store on one machine while it is in use."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from facestream.errors import FacestreamError, UsageError
from facestream.operations.audit import audit
from facestream.operations.context import Context
from facestream.store.sqlite import DATABASE_NAME, SqliteStore


@dataclass(frozen=True)
class Backup:
    data: Path
    """A data folder."""
    people: int
    size: int


def back_up(context: Context, folder: Path) -> Backup:
    """The copy appears whole or not at all."""
    settings, store, folder = context.settings, context.store, folder.absolute()
    if not isinstance(store, SqliteStore):
        raise UsageError("a cluster is backed up with HBase's and HDFS's own snapshots")
    if not (settings.data / settings.site / DATABASE_NAME).exists():
        raise FacestreamError(f"there is no store in {settings.place}")
    if (target := folder / settings.site).exists():
        raise FacestreamError(f"{target} is already there; name a new folder for each copy")
    audit(context, "export", detail="a backup of the whole store")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unfinished-", dir=folder) as scratch:
        overtaken = store.copy_to(Path(scratch, settings.site))
        with closing(Context(settings.model_copy(update={"data": Path(scratch)}), context.clock, create=False)) as copy:
            with copy.writer() as writer:
                writer.drop(overtaken)
            people = copy.store.count_people()
        Path(scratch, settings.site).rename(target)
    return Backup(folder, people, sum(path.stat().st_size for path in target.rglob("*") if path.is_file()))
