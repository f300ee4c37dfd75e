"""Deleting by name what facestream has made in a folder. The folder may have been there before, with more in it."""

import shutil
from collections.abc import Iterable
from pathlib import Path


def with_logs(database: str) -> list[str]:
    """The names of an SQLite database's files. Its own comes first."""
    return [database + suffix for suffix in ("", "-wal", "-shm", "-journal")]


def delete_named(folder: Path, names: Iterable[str]) -> None:
    """Delete these files and folders, in this order. A link is left, since what it leads to could be anything."""
    for path in (folder / name for name in names):
        if path.is_symlink():
            continue
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def delete_if_empty(folder: Path) -> list[str]:
    """Delete a folder, or the link to one, if nothing is in it. Returns the paths of what is."""
    if not folder.is_dir():
        return []
    if left := sorted(map(str, folder.iterdir())):
        return left
    if folder.is_symlink():
        folder.unlink()
    elif not folder.is_mount():
        folder.rmdir()
    return []
