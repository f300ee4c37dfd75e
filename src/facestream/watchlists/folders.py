"""All that an imported folder holds, on disk or uploaded. Unlike a count, an import must account for every file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from facestream.errors import UnreadableError, UsageError
from facestream.sources.discovery import printable
from facestream.sources.photos import Photo, Upload
from facestream.sources.reading import reader_process
from facestream.sources.reading.files import is_folder
from facestream.sources.reading.readers import call_on
from facestream.watchlists.outcomes import Remark, remark, remark_on

# What systems leave in folders. Office's lock files begin with "~$".
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "system volume information", "lost+found")
_HIDDEN = (".", "~$")


@dataclass
class Contents:
    """Both are by the path within the folder."""

    files: dict[PurePosixPath, Photo] = field(default_factory=dict)
    dead_ends: dict[PurePosixPath, Remark] = field(default_factory=dict)
    """The folders that are empty, and whatever cannot be opened."""


def contents_on_disk(folder: Path) -> Contents:
    contents = Contents()
    for path, found in _walk(folder, ()):
        within = PurePosixPath(printable(path.name if path == folder else path.relative_to(folder)))
        if isinstance(found, Remark):
            contents.dead_ends[within] = found
        else:
            contents.files[within] = found
    return contents


def contents_uploaded(uploads: Sequence[Upload]) -> Contents:
    """The uploads' names are paths within the folder that was chosen."""
    contents = Contents()
    for upload in uploads:
        path = PurePosixPath(upload.name.replace("\\", "/").lstrip("/"))
        if not path.name:
            raise UsageError(f"{upload.name!r} is no name for a file", "no_name")
        if any(map(_is_clutter, path.parts)):
            continue
        # A program can send two files under one name. The second must not replace the first.
        while path in contents.files:
            path = path.with_name(f"{path.stem} {path.suffix}")
        contents.files[path] = upload
    return contents


def _is_clutter(name: str) -> bool:
    return name.startswith(_HIDDEN) or name.casefold() in _CLUTTER


def _walk(path: Path, above: Sequence[str]) -> Iterator[tuple[Path, Path | Remark]]:
    """Yield each file at or under a path with itself, and each dead end with its cause.

    `above` has the real paths of the folders that it lies in, so that a link back to one is not followed.
    """
    try:
        if not is_folder(path):
            yield path, path
            return
        real_path = call_on(path, reader_process.real_path)[0]
        entries = [entry for entry in sorted(call_on(path, reader_process.entries)) if not _is_clutter(entry[0])]
    except UnreadableError as error:
        yield path, remark_on(error)
        return
    if real_path in above or not entries:
        yield path, remark("empty_folder")
        return
    for name, is_plain_folder, is_link in entries:
        if is_plain_folder or is_link:
            yield from _walk(path / name, [*above, real_path])
        else:
            yield path / name, path / name
