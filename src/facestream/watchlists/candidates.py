"""Who is to be enrolled, from a folder a person or from a spreadsheet, on disk or uploaded."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from pathlib import Path, PurePosixPath

from facestream.errors import UnreadableError, UsageError
from facestream.sources.dates import DateOrder
from facestream.sources.discovery import is_media, printable
from facestream.sources.photos import Photo, Upload
from facestream.sources.reading.files import is_folder, read_file, status_of
from facestream.sources.sheets import SUFFIXES, Sheet, names_photos, read_sheet
from facestream.watchlists.cards import card_in_cell
from facestream.watchlists.folders import Contents, contents_on_disk, contents_uploaded
from facestream.watchlists.outcomes import Place, Remark, remark, remark_on

_Files = Mapping[PurePosixPath, Photo]


@dataclass(frozen=True)
class Candidate:
    """Someone to be enrolled, with the terms of their listing."""

    name: str
    photos: Sequence[Photo] = ()
    reason: str | None = None
    expires: date | str | None = None
    person: str | None = None
    """Someone already seen, whose best sightings stand for photos."""
    place: Place = field(default_factory=Place)
    refusals: Sequence[Remark] = ()
    """What is known to be wrong before any photo is read. With no photo, this is why they are refused."""
    has_subfolders: bool = False
    version: str | None = None
    """That of `person`, as the officer saw them."""
    card: int | None = None


@dataclass
class Candidates:
    """Everyone whom a folder or a spreadsheet names, whether or not they can be enrolled, and what was not read."""

    people: list[Candidate]
    notes: list[Remark] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)


def candidates_at(path: Path, encoding: str, dates: DateOrder | None) -> Candidates:
    """Read candidates from a folder, or from a spreadsheet that names their photos.

    `encoding` and `dates` say how to read a spreadsheet. Raises UsageError if `path` is neither, and UnreadableError if
    it is a spreadsheet that cannot be read.
    """
    if is_folder(path):
        folder = _absolute(path)
        return _in_folder(contents_on_disk(folder), encoding, dates, folder)
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"{printable(path)} is neither a folder nor a CSV or xlsx file")
    sheet = read_sheet(_content(path), printable(path), encoding, dates)
    return _by_row(sheet, path.parent, lambda: contents_on_disk(path.parent).files)


def candidates_among(uploads: Sequence[Upload], encoding: str, dates: DateOrder | None) -> Candidates:
    """Read candidates from the files of an uploaded folder. Its spreadsheet can name nothing but these."""
    return _in_folder(contents_uploaded(uploads), encoding, dates, None)


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (resolving links could stall on a share)


def _content(file: Photo) -> bytes:
    try:
        return file.content if isinstance(file, Upload) else read_file(file)
    except UnreadableError as error:
        raise UnreadableError(f"{printable(str(file))}: {error}") from None


def _in_folder(contents: Contents, encoding: str, dates: DateOrder | None, on_disk: Path | None) -> Candidates:
    """Go by the folder's list of people if it has one, and otherwise by the names of its folders and files."""
    sheets = {}
    for path, file in contents.files.items():
        if path.suffix.lower() not in SUFFIXES:
            continue
        content = b""
        try:
            content = _content(file)
            sheets[path] = read_sheet(content, str(path), encoding, dates)
        except UnreadableError as error:
            # It was meant as the list. Going on would enrol people under the names of their files.
            if len(path.parts) == 1 and path.suffix.lower() != ".txt" and names_photos(content, path.name):
                return Candidates([_refused(path, remark_on(error))])
    if not sheets:
        return _by_folder(contents)
    path, sheet = next(iter(sheets.items()))
    if len(sheets) > 1:
        return Candidates([_refused(path, remark("several_sheets", sheets=", ".join(map(str, sheets))))])

    home = path.parent
    beside = {own.relative_to(home): file for own, file in contents.files.items() if own.is_relative_to(home)}
    candidates = _by_row(sheet, on_disk and on_disk / home, lambda: beside)
    _add_left_out(candidates, contents, path, sheet)
    return candidates


def _add_left_out(candidates: Candidates, contents: Contents, sheet_path: PurePosixPath, sheet: Sheet) -> None:
    """Account for the files of a folder that its spreadsheet does not name."""
    used = {
        _absolute(photo) if isinstance(photo, Path) else photo
        for candidate in candidates.people
        for photo in candidate.photos
    }
    # The photos of a refused row are accounted for by that row.
    of_faulty_rows = {_parts(cell)[-1:] for row in sheet.rows if row.fault for cell in row.photos}
    for path, file in contents.files.items():
        if path == sheet_path or file in used or _parts(path.name) in of_faulty_rows:
            continue
        if is_media(path):
            candidates.people.append(_refused(path, remark("not_in_sheet", sheet=sheet_path)))
        else:
            candidates.notes.append(remark("unread_file", name=path))


def _refused(path: PurePosixPath, cause: Remark) -> Candidate:
    return Candidate(path.name, place=Place(path=str(path)), refusals=[cause])


def _by_folder(contents: Contents) -> Candidates:
    """Make a candidate of each top folder. A file that lies in no person's folder is named after its person.

    A file's content tells whether it is a photo, so one with no suffix is tried too.
    """
    result = Candidates([])
    by_top = defaultdict(list)
    for path in sorted([*contents.files, *contents.dead_ends]):
        by_top[PurePosixPath(path.parts[0]), len(path.parts) > 1].append(path)
    for (top, is_filled_folder), paths in by_top.items():
        place = Place(path=str(top))
        if is_filled_folder:
            result.people += _in_top_folder(top, paths, contents)
        elif top in contents.dead_ends:
            result.people.append(_refused(top, contents.dead_ends[top]))
        elif top.suffix.lower() in SUFFIXES:
            result.notes.append(remark("unread_file", name=top))
        else:
            # In "J. Smith", what follows the dot is no suffix.
            name = top.stem if re.fullmatch(r"\.\w{1,4}", top.suffix) else top.name
            result.people.append(Candidate(name, [contents.files[top]], place=place))
    return result


def _in_top_folder(top: PurePosixPath, paths: Sequence[PurePosixPath], contents: Contents) -> list[Candidate]:
    """Return the person of a top folder. One that holds only folders may be a month or a case, so it is refused."""
    files = [path for path in paths if path in contents.files]
    subfolders = dict.fromkeys(top / path.parts[1] for path in files if path.parent != top)
    if subfolders and not any(path.parent == top and is_media(path) for path in files):
        below = dict.fromkeys(top / path.parts[1] for path in paths)
        return [_refused(path, remark("too_deep", folder=top)) for path in below]
    dead_ends = [replace(contents.dead_ends[path], file=str(path)) for path in paths if path in contents.dead_ends]
    photos = [contents.files[path] for path in files]
    return [
        Candidate(top.name, photos, place=Place(path=str(top)), refusals=dead_ends, has_subfolders=bool(subfolders))
    ]


def _photo_at(folder: Path | None, cell: str) -> Photo | None:
    """Look a path up on disk just as it is written. An upload has no `folder`, and so reaches no file of the server."""
    if folder is None:
        return None
    try:
        status_of(folder / cell)
    except UnreadableError:
        return None
    return folder / cell


def _find_photos(sheet: Sheet, folder: Path | None, files: Callable[[], _Files]) -> dict[str, list[Photo]]:
    """Return, for each path that the sheet gives, the photos that it could mean.

    `files` lists everything in the sheet's folder, and is called only if some path is not found as it is written.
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

    cells = {cell: _photo_at(folder, cell) for row in sheet.rows for cell in row.photos}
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


def _by_row(sheet: Sheet, folder: Path | None, files: Callable[[], _Files]) -> Candidates:
    """Make a candidate of each row. A faulty row's has no photo."""
    found = _find_photos(sheet, folder, files)
    result = Candidates([], ignored_columns=sheet.ignored)
    result.notes += (remark("unread_worksheet", worksheet=title) for title in sheet.passed_over)
    if sheet.ignored:
        result.notes.append(remark("unread_columns", columns=", ".join(sheet.ignored)))
    for row in sheet.rows:
        photos = []
        refusals = []
        if row.fault:
            refusals.append(remark_on(row.fault, given=row.expires_as_written))
        elif not row.photos:
            refusals.append(remark("no_photo"))
        else:
            for cell in row.photos:
                if len(found[cell]) == 1:
                    photos += found[cell]
                else:
                    refusals.append(remark("unclear_photo" if found[cell] else "missing_photo", photo=cell))
        card = None
        try:
            card = None if row.card is None else card_in_cell(row.card)
        except UsageError as error:
            # They are still enrolled: in a sheet that was not made for doors, 'card' can mean something else.
            refusals.append(remark_on(error))
        place = Place(row.number, row.worksheet)
        result.people.append(
            Candidate(row.name, photos, row.reason or None, row.expires, place=place, refusals=refusals, card=card)
        )
    return result


def _parts(path: str) -> tuple[str, ...]:
    """Split a path at either kind of slash, into parts that compare alike in any letter case or Unicode form."""
    folded = unicodedata.normalize("NFC", path).casefold()
    return tuple(part for part in re.split(r"[/\\]", folded) if part not in ("", "."))
