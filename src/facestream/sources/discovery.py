"""Which files to count, and which camera each came from."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from facestream.errors import UnreadableError, UsageError
from facestream.sources.reading import reader_process
from facestream.sources.reading.files import is_folder
from facestream.sources.reading.readers import call_on

PathLike = str | os.PathLike[str]

_VIDEO_SUFFIX = re.compile(
    r"""\.( mp4 | m4v | mov | mkv | webm | avi | ts | mts | m2ts | mpe?g | ps | vob | dav | flv | asf | wmv | 3gp | ogv
          | mxf | h?26[45] | hevc | mjpe?g )""",
    re.VERBOSE | re.IGNORECASE,
)
_PHOTO_SUFFIX = re.compile(r"\.(jpe?g|jfif|png|hei[cf]|avif|webp|tiff?|bmp|gif|p[gp]m)", re.IGNORECASE)
# Folders in which systems keep thumbnails and deleted files.
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")
# Some recorders sort by these within each camera and day.
_KINDS_OF_FILE = ("dav", "jpg")
_FOLDERS_READ = 6
NO_MEDIA = "there are no videos or photos in this folder"
_ADDRESS = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)
_DATE_OR_HOUR = re.compile(
    r"""(19|20)\d\d ([年y] | [-_. 年y]? \d\d? ([月m] | [-_. 月m]? \d\d? [日d]?
            ([-_ T]? \d\d ([-_.:]? \d\d){0,2} Z? | [-_ T]? \d\d? [h时点] (\d\d? [m分]? (\d\d? [s秒]?)? )? )? )? )?
      | \d\d [-_.] \d\d [-_.] \d\d | \d\d? [h时点] \d\d? [m分] (\d\d? [s秒])?
      | \d\d? [-_.] \d\d? [-_.] (19|20)\d\d
      | ([012]\d | 3[01]) ([-_.:h]? [0-5]\d)? h?
      | \d\d? [月日时点] | \d\d[md] | (上午|下午) \d\d? [时点] | \d\d? [-_ ]? [ap]m""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass
class Found:
    """The files to count, and the paths that could not be searched, each with the cause.

    `passed_over` counts the files under folders that are thumbnails, or are not named like a video or photo.
    """

    files: list[Path] = field(default_factory=list)
    problems: list[tuple[Path, str]] = field(default_factory=list)
    passed_over: int = 0


def find_files(sources: Iterable[str | os.PathLike[str]], *, with_thumbnails: bool = False) -> Found:
    """Gather the files that are named, and the videos and photos under folders: each once, in natural order.

    Raises UsageError for a source that is empty or is an address. A folder that is unreadable or holds no media is
    among the result's problems. A picture that is named after a video is left out, unless `with_thumbnails`.
    """
    found = Found()
    for source in sources:
        if address := _ADDRESS.match(os.fspath(source)):
            # The rest of an address may hold a password.
            raise UsageError(
                f"{address[1]}:// addresses cannot be counted: give files, folders, or rtsp:// or http:// cameras"
            )
        if not os.fspath(source):
            raise UsageError("a source is empty; write '.' for this folder")
        path = Path(os.path.abspath(source))  # noqa: PTH100 (resolving links would lose the camera's folder)
        with _noting_problem(path, found):
            if is_folder(path):
                _walk(path, found, with_thumbnails)
            else:
                found.files.append(path)
    found.files = sorted(set(found.files), key=_natural_order)
    return found


def is_media(path: PurePath) -> bool:
    """Whether the name ends like a video's or a photo's. The content is not looked at."""
    return bool(_VIDEO_SUFFIX.fullmatch(path.suffix) or _PHOTO_SUFFIX.fullmatch(path.suffix))


def folder_camera(path: Path) -> str:
    """Name a file's camera by its nearest folder.

    Folders named by a date, an hour or a kind of file are passed over. With no other folder, the name is "camera".
    """
    dated = dated_folders(path)
    folders = [
        folder for folder in path.parents if folder.name and folder not in dated and folder.name not in _KINDS_OF_FILE
    ]
    if not folders:
        return "camera"
    nearest = folders[0]
    # A recorder numbers its channels within each day, and the next recorder has the same numbers.
    if len(folders) > 1 and nearest.name.isdecimal() and nearest.parent in dated:
        recorder = folders[1]
        return printable(f"{recorder.name}-{nearest.name}")
    return printable(nearest.name)


def dated_folders(path: Path) -> dict[Path, str]:
    """Return those of a file's nearest folders that are named by a date or an hour, the outermost first."""
    dated: dict[Path, str] = {}
    for folder in reversed(path.parents[:_FOLDERS_READ]):
        if _DATE_OR_HOUR.fullmatch(folder.name) or (re.fullmatch(r"\d", folder.name) and folder.parent in dated):
            dated[folder] = folder.name
    return dated


def printable(name: str | Path) -> str:
    """A file name as text that any store or screen takes, whatever bytes it holds."""
    return os.fsencode(name).decode(errors="backslashreplace")


def shortest_name(path: Path) -> str:
    """The path for a message: relative to the working folder, unless that would be longer."""
    return min(os.path.relpath(path), str(path), key=len)


@contextmanager
def _noting_problem(path: Path, found: Found) -> Iterator[None]:
    """Add an UnreadableError in the block to the problems of `found`, and go on."""
    try:
        yield
    except UnreadableError as error:
        found.problems.append((path, str(error)))


def _listings(folder: Path, real_path: str, visited: set[str], found: Found) -> Iterator[list[Path]]:
    """Yield the files of a folder, and then of each one under it.

    Links are followed, but not back to a folder that has been visited.
    """
    visited.add(real_path)
    files: list[Path] = []
    folders: dict[Path, str] = {}
    with _noting_problem(folder, found):
        for name, is_plain_folder, is_link in sorted(call_on(folder, reader_process.entries)):
            if name.startswith(".") or name in _SYSTEM_FOLDERS:
                continue
            path = folder / name
            with _noting_problem(path, found):
                if is_plain_folder or (is_link and is_folder(path)):
                    target = _real_path(path)
                    if target not in visited:
                        folders[path] = target
                else:
                    files.append(path)
    yield files
    for below, target in folders.items():
        yield from _listings(below, target, visited, found)


def _real_path(path: Path) -> str:
    return call_on(path, reader_process.real_path)[0]


def _walk(top: Path, found: Found, with_thumbnails: bool) -> None:
    """Add the videos and photos under `top` to `found`, or a problem if there are none."""
    before = len(found.files)
    for paths in _listings(top, _real_path(top), set(), found):
        media = list(filter(is_media, paths)) if with_thumbnails else _media_among(paths)
        found.files += media
        found.passed_over += len(paths) - len(media)
    if len(found.files) == before and top not in dict(found.problems):
        found.problems.append((top, NO_MEDIA))


def _media_among(paths: list[Path]) -> list[Path]:
    """Pick out one folder's videos and photos. A picture named after a video is its thumbnail, and is left out."""
    video_names = set()
    for path in paths:
        if _VIDEO_SUFFIX.fullmatch(path.suffix):
            video_names.add(path.stem.lower())
            video_names.add(path.name.lower())
    return [
        path
        for path in paths
        if _VIDEO_SUFFIX.fullmatch(path.suffix) or (is_media(path) and path.stem.lower() not in video_names)
    ]


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    """A sort key that compares runs of digits as numbers, so that 2.mp4 comes before 10.mp4."""
    parts = re.split(r"([0-9]+)", str(path).lower())
    return [int(part) if n % 2 else part for n, part in enumerate(parts)], str(path)
