"""Reading a spreadsheet of people, as CSV or xlsx."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import webencodings

from facestream.errors import UnreadableError, UsageError
from facestream.sources.dates import DateOrder, order_of, read_date

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")
_HEADINGS = {
    "name": r"(full|person|entry)?name|person|姓名|名字|名称",
    "photo": (
        r"(photo|picture|image|portrait)(s|files?|filenames?|paths?)?\d*|file(name)?s?\d*"
        r"|(照片|图片|相片)(文件名?|路径)?\d*"
    ),
    "reason": r"reasons?|(列入)?(原因|事由|理由)",
    "expires": (
        r"expires?(on|at)?|(expiry|expiration|end)(date)?|(valid)?until|validto"
        r"|(到期|截止|失效)(日期?|时间)?|有效期至?"
    ),
}
_MOST_UNZIPPED = 500_000_000
_END = "\uffff"
_Rows = Sequence[tuple[int, Sequence[Any]]]


@dataclass
class SheetRow:
    """One person's row. `number` is the row's in the sheet, from 1, and `fault` says why it cannot be used."""

    number: int
    name: str
    photos: list[str]
    reason: str
    expires: date | None = None
    fault: str | None = None


@dataclass
class Sheet:
    rows: list[SheetRow]
    ignored: list[str] = field(default_factory=list)
    """The headings of columns that were not read."""


def read_sheet(content: bytes, name: str, encoding: str = "utf-8", dates: DateOrder | None = None) -> Sheet:
    """Read the first table that has a name and a photo column. `name` is the file's, and tells its format.

    Raises UnreadableError if there is no such table or the file cannot be read, and UsageError for an unknown
    `encoding`. What is wrong with a single row is left in its `fault`.
    """
    if name.lower().endswith((".xls", ".ods")):
        raise UnreadableError(f"{name}: save it as xlsx or CSV", "not_a_sheet")
    is_workbook = name.lower().endswith((".xlsx", ".xlsm"))
    tables = _worksheets(content, name) if is_workbook else _as_csv(content, name, encoding)
    for rows in tables:
        for place, (_, cells) in enumerate(rows):
            if {"name", "photo"} <= set(map(_column, cells)):
                below = rows[place + 1 :]
                if not is_workbook:
                    last_number, last_cells = rows[-1]
                    if last_cells != [_END]:
                        raise UnreadableError(
                            f"{name}: row {last_number} has a quote that is never closed", "not_a_sheet"
                        )
                    below = below[:-1]
                return _table(name, cells, below, dates)
    raise UnreadableError(f"{name}: no row has the headings 'name' and 'photo'", "no_headings")


def _worksheets(content: bytes, name: str) -> list[_Rows]:
    """Return the numbered rows of each visible sheet of a workbook."""
    import openpyxl

    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()) > _MOST_UNZIPPED:
            raise UnreadableError(f"{name}: unzipped, it is over {_MOST_UNZIPPED // 10**6} MB", "too_large")
        # It warns of styles and extensions that it does not keep.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            shown: list[Any] = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            for sheet in shown:
                # Some programs write a wrong size, which would cut rows off.
                sheet.reset_dimensions()
            return [list(enumerate(sheet.iter_rows(values_only=True), 1)) for sheet in shown]
    except (
        zipfile.BadZipFile,
        KeyError,
        ValueError,
        SyntaxError,
        OSError,
        EOFError,
        RuntimeError,
        TypeError,
        zlib.error,
    ):
        raise UnreadableError(f"{name}: not an xlsx workbook, or damaged, or under a password", "not_a_sheet") from None


def _as_csv(content: bytes, name: str, encoding: str) -> list[_Rows]:
    """Return the numbered rows as each possible delimiter would split them, with a row of _END added."""
    try:
        text, _ = webencodings.decode(content, encoding, "strict")
        # A quote that is never closed takes in every later row, and so this last one too.
        text = f"{text}\n{_END}"
        readers = [
            csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
            for delimiter in ",;\t|"
        ]
        return [list(enumerate(reader, 1)) for reader in readers]
    except LookupError:
        raise UsageError(f"there is no encoding {encoding!r}; try gb18030 or windows-1252") from None
    except UnicodeDecodeError:
        raise UnreadableError(
            f"{name} is not in {encoding}; save it as xlsx or 'CSV UTF-8', or give its --encoding, such as gb18030",
            "bad_encoding",
        ) from None
    except csv.Error as error:
        raise UnreadableError(f"{name}: not CSV: {error}", "not_a_sheet") from None


def _text(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def _column(heading: object) -> str | None:
    """Return which of _HEADINGS this is, or None. Case, punctuation and all after a bracket are ignored."""
    letters = re.sub(r"[(\uff08].*|[\W_]", "", _text(heading).casefold())
    return next((column for column, pattern in _HEADINGS.items() if re.fullmatch(pattern, letters)), None)


def _table(name: str, headings: Sequence[Any], rows: _Rows, dates: DateOrder | None) -> Sheet:
    """Read the rows under the headings, passing over empty ones and those that repeat the headings."""
    columns = list(map(_column, headings))
    for column in ("name", "reason", "expires"):
        if columns.count(column) > 1:
            raise UnreadableError(f"{name}: two columns could be '{column}'; rename one", "no_headings")
    filled = [(n, cells) for n, cells in rows if any(map(_text, cells)) and list(map(_column, cells)) != columns]
    named = [dict(zip(columns, cells, strict=False)) for _, cells in filled]
    order = dates or order_of(cells.get("expires") for cells in named)
    ignored = [
        _text(heading) for heading, column in zip(headings, columns, strict=True) if _text(heading) and not column
    ]
    sheet = Sheet([], ignored)
    for (number, cells), by_column in zip(filled, named, strict=True):
        row = SheetRow(number, _text(by_column.get("name")), _photos(columns, cells), _text(by_column.get("reason")))
        sheet.rows.append(row)
        try:
            if any(map(_text, cells[len(headings) :])):
                raise UnreadableError("it has more cells than there are headings")
            if _text(by_column.get("expires")):
                row.expires = read_date(by_column["expires"], order)
        except UnreadableError as error:
            row.fault = str(error)
    return sheet


def _photos(columns: Sequence[str | None], cells: Sequence[Any]) -> list[str]:
    """List the photos that a row names, in any number of columns and several to a cell."""
    listed = ";".join(_text(cell) for column, cell in zip(columns, cells, strict=False) if column == "photo")
    # A comma can be part of a name, so it divides only after an extension.
    photos = re.split(r"[;|\n\uff1b]|(?<=\.\w{3}),|(?<=\.\w{4}),", listed)
    return [photo.strip() for photo in photos if photo.strip()]
