"""Who is to be enrolled, from a folder a person or from a spreadsheet, on disk or uploaded."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path, PurePosixPath

from facestream.errors import UnreadableError, UsageError
from facestream.sources.dates import DateOrder
from facestream.sources.discovery import find_files, is_media, printable
from facestream.sources.photos import Photo, Upload
from facestream.sources.reading.files import is_folder, read_file, status_of
from facestream.sources.sheets import SUFFIXES, Sheet, read_sheet

_Files = Mapping[PurePosixPath, Photo]


@dataclass(frozen=True)
class Candidate:
    """Someone to be enrolled, with the terms of their listing. `row` says where a spreadsheet names them."""

    name: str
    photos: Sequence[Photo] = ()
    reason: str | None = None
    expires: date | str | None = None
    person: str | None = None
    """Someone already seen, whose best sightings stand for photos."""
    row: str | None = None


@dataclass(frozen=True)
class Refusal:
    source: str
    """A photo, or a spreadsheet's row."""
    cause: str
    code: str | None = None


@dataclass
class Candidates:
    """Everyone whom a folder or a spreadsheet names, and what of it could not be used."""

    people: list[Candidate]
    refused: list[Refusal] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)


def candidates_at(path: Path, encoding: str, dates: DateOrder | None) -> Candidates:
    """Read candidates from a folder with a folder for each person, or from a spreadsheet that names their photos.

    `encoding` and `dates` say how to read a spreadsheet. Raises UsageError if `path` is neither, and UnreadableError if
    the spreadsheet's file cannot be read.
    """
    if is_folder(path):
        found = find_files([path])
        people = _by_folder(_relative(path, found.files))
        return Candidates(people, [Refusal(printable(file), cause) for file, cause in found.problems])
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"{printable(path)} is neither a folder nor a CSV or xlsx file")
    try:
        content = read_file(path)
    except UnreadableError as error:
        raise UnreadableError(f"{printable(path)}: {error}") from None
    sheet = read_sheet(content, printable(path), encoding, dates)

    def photo_on_disk(cell: str) -> Photo | None:
        try:
            status_of(path.parent / cell)
        except UnreadableError:
            return None
        return path.parent / cell

    return _by_row(sheet, photo_on_disk, lambda: _relative(path.parent, find_files([path.parent]).files))


def candidates_among(uploads: Sequence[Upload], encoding: str, dates: DateOrder | None) -> Candidates:
    """Read candidates from uploaded files: by their spreadsheet if there is one, or else by folder.

    The uploads' names are paths within the folder that was chosen. A spreadsheet can name nothing but these. Raises
    UsageError if there are several spreadsheets.
    """
    files = {PurePosixPath(upload.name.replace("\\", "/")): upload for upload in uploads}
    files = {path: upload for path, upload in files.items() if not _is_hidden(path)}
    photos = {path: upload for path, upload in files.items() if is_media(path)}
    sheets = [path for path in files if path.suffix.lower() in SUFFIXES and path.suffix.lower() != ".txt"]
    if not sheets:
        return Candidates(_by_folder(photos))
    if len(sheets) > 1:
        raise UsageError("there are several spreadsheets; send one at a time", "several_sheets")
    sheet = read_sheet(files[sheets[0]].content, sheets[0].name, encoding, dates)
    folder = sheets[0].parent
    beside = {path.relative_to(folder): photo for path, photo in photos.items() if path.is_relative_to(folder)}
    return _by_row(sheet, lambda _: None, lambda: beside)


def _is_hidden(path: PurePosixPath) -> bool:
    """Whether it is, or lies in, a dot file or one of the lock files that Office leaves beside an open document."""
    return any(part.startswith((".", "~$")) for part in path.parts)


def _relative(folder: Path, files: Sequence[Path]) -> _Files:
    top = Path(os.path.abspath(folder))  # noqa: PTH100 (as find_files does)
    return {PurePosixPath(printable(file.relative_to(top))): file for file in files}


def _by_folder(files: _Files) -> list[Candidate]:
    """Make a candidate of each top folder. A photo that lies in no person's folder is named by its file."""
    people: dict[str, list[Photo]] = defaultdict(list)
    for path, photo in files.items():
        name = path.parts[0] if len(path.parts) > 1 else path.stem
        people[name].append(photo)
    return [Candidate(name, photos) for name, photos in people.items()]


def _find_photos(
    sheet: Sheet, photo_on_disk: Callable[[str], Photo | None], files: Callable[[], _Files]
) -> dict[str, list[Photo]]:
    """Return, for each path that the sheet gives, the photos that it could mean.

    `photo_on_disk` looks a path up just as it is written. `files` lists everything in the sheet's folder, and is called
    only if that fails for some path.
    """

    @cache
    def by_path() -> dict[tuple[str, ...], list[Photo]]:
        paths = defaultdict(list)
        for path, photo in files().items():
            paths[_parts(str(path))].append(photo)
        return dict(paths)

    def homes_of(cell: str) -> Iterator[tuple[str, ...]]:
        """Yield the places where the sheet's folder could have been, on the machine that wrote this path."""
        parts = _parts(cell)
        return (parts[:first] for first in range(1, len(parts)) if parts[first:] in by_path())

    cells = {cell: photo_on_disk(cell) for row in sheet.rows for cell in row.photos}
    # Absolute paths that lead nowhere were written before the folder moved. Its old home is the one that fits most.
    moved = dict.fromkeys(cell for cell, photo in cells.items() if photo is None and re.match(r"[/\\]|[A-Za-z]:", cell))
    homes = Counter(home for cell in moved for home in homes_of(cell))
    old_home = homes.most_common(1)[0][0] if homes else ()

    def find(cell: str) -> list[Photo]:
        """Find a path in any letter case, as Windows would. No other file of its name stands in for a missing one."""
        parts = _parts(cell)
        above = old_home if cell in moved else ()
        if parts[: len(above)] != above:
            return []
        return by_path().get(parts[len(above) :], [])

    return {cell: [photo] if photo else find(cell) for cell, photo in cells.items()}


def _by_row(sheet: Sheet, photo_on_disk: Callable[[str], Photo | None], files: Callable[[], _Files]) -> Candidates:
    """Make a candidate of each row that has a photo, and a refusal of each faulty row and each photo not found."""
    found = _find_photos(sheet, photo_on_disk, files)
    result = Candidates([], ignored_columns=sheet.ignored)
    for row in sheet.rows:
        where = f"row {row.number} ({row.name})" if row.name else f"row {row.number}"
        if row.fault or not row.photos:
            result.refused.append(Refusal(where, row.fault or "it names no photo"))
            continue
        photos = []
        for cell in row.photos:
            if not found[cell]:
                result.refused.append(Refusal(where, f"there is no photo {cell} beside the sheet", "missing_photo"))
            elif len(found[cell]) > 1:
                result.refused.append(Refusal(where, f"it is unclear which file {cell} is", "missing_photo"))
            else:
                photos += found[cell]
        if photos:
            result.people.append(Candidate(row.name, photos, row.reason or None, row.expires, row=where))
    return result


def _parts(path: str) -> tuple[str, ...]:
    """Split a path at either kind of slash, into parts that compare alike in any letter case or Unicode form."""
    folded = unicodedata.normalize("NFC", path).casefold()
    return tuple(part for part in re.split(r"[/\\]", folded) if part not in ("", "."))
