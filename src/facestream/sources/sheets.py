"""Reading spreadsheets, as CSV or xlsx: any table with known headings, and a list of people."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta, timezone, tzinfo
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
    "card": r"(access|door)?(card|badge)(number|num|no|id)?|(门禁|ic)?卡(号码?|编号)|门禁卡",
}
_ZONE = re.compile(
    r"(UTC|GMT)\s*((?P<sign>[-+])(?P<hours>[01]?\d)(:?(?P<minutes>[0-5]\d))?)?\s*[)\uff09]", re.IGNORECASE
)
_PHOTO_NAME = re.compile(r"\.(jpe?g|jfif|png|hei[cf]|avif|webp|tiff?|bmp|gif)\b", re.IGNORECASE)
_WORKBOOKS = (".xlsx", ".xlsm")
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
    expires_as_written: str
    worksheet: str | None
    """Its title, if several were read."""
    expires: date | None = None
    fault: UnreadableError | None = None
    card: object = None
    """The cell as the sheet holds it, text or number."""


@dataclass
class Sheet:
    rows: list[SheetRow]
    ignored: list[str] = field(default_factory=list)
    """The headings of columns that were not read."""
    passed_over: Sequence[str] = ()
    """The titles of worksheets that were not."""


@dataclass
class Table:
    """The rows under a row of headings, without the empty ones and those that repeat the headings."""

    title: str
    """That of its worksheet. Empty for CSV."""
    headings: Sequence[Any]
    columns: list[str | None]
    """What each heading stands for, or None."""
    rows: _Rows
    """Each with its number in the sheet, from 1."""
    passed_over: Sequence[str] = ()
    """The titles of the workbook's sheets that hold something, but are hidden or lack these headings."""

    @property
    def zone(self) -> tzinfo | None:
        """The zone that a heading gives its column's times, as in 'Time (UTC+8)'."""
        for heading, column in zip(map(cell_text, self.headings), self.columns, strict=True):
            if column and (named := _ZONE.search(heading)):
                offset = timedelta(hours=int(named["hours"] or 0), minutes=int(named["minutes"] or 0))
                return timezone(-offset if named["sign"] == "-" else offset)
        return None

    @property
    def ignored_headings(self) -> list[str]:
        """Those of columns that stand for nothing."""
        pairs = zip(map(cell_text, self.headings), self.columns, strict=True)
        return [heading for heading, column in pairs if heading and not column]

    @property
    def ignored(self) -> list[str]:
        """The headings of columns that stand for nothing, and the worksheets that were passed over."""
        return [*self.ignored_headings, *(f"all of the worksheet {title!r}" for title in self.passed_over)]

    def require_single(self, name: str, *columns: str, code: str = "no_headings") -> None:
        """Raises UnreadableError if two headings stand for one of these columns."""
        for column in columns:
            if self.columns.count(column) > 1:
                raise UnreadableError(f"{name}: two columns could be '{column}'; rename one", code)

    def by_column(self, cells: Sequence[Any]) -> dict[str | None, Any]:
        return dict(zip(self.columns, cells, strict=False))

    def require_fit(self, cells: Sequence[Any]) -> None:
        """Raises UnreadableError for a row that is too long, as one is with a comma in an unquoted cell."""
        if any(map(cell_text, cells[len(self.headings) :])):
            raise UnreadableError("it has more cells than there are headings", "extra_cells")


def read_tables(
    content: bytes, name: str, encoding: str, patterns: Mapping[str, str], needed: Sequence[str]
) -> Iterator[Table]:
    """Give the table of a CSV file, or of each visible worksheet, that has the `needed` columns.

    `name` is the file's, and tells its format. `patterns` has a regular expression for each column's heading. Raises
    UnreadableError if the file cannot be read, and UsageError for an unknown `encoding`.
    """
    if name.lower().endswith((".xls", ".ods")):
        raise UnreadableError(f"{name}: save it as xlsx or CSV", "not_a_sheet")
    if name.lower().endswith(_WORKBOOKS):
        tables = {
            title: _table_in(title, rows, patterns, needed) if is_visible else None
            for title, is_visible, rows in _worksheets(content, name)
            if any(any(cells) for _, cells in rows)
        }
        passed_over = [title for title, table in tables.items() if table is None]
        yield from (replace(table, passed_over=passed_over) for table in tables.values() if table)
        return
    for rows in _as_csv(content, name, encoding):
        if table := _table_in("", rows[:-1], patterns, needed):
            last_number, last_cells = rows[-1]
            if last_cells != [_END]:
                raise UnreadableError(f"{name}: row {last_number} has a quote that is never closed", "not_a_sheet")
            yield table
            return


def read_sheet(content: bytes, name: str, encoding: str = "utf-8", dates: DateOrder | None = None) -> Sheet:
    """Read every table that has a name and a photo column. `name` is the file's, and tells its format.

    Raises UnreadableError if there is no such table or the file cannot be read, and UsageError for an unknown
    `encoding`. What is wrong with a single row is left in its `fault`.
    """
    tables = list(read_tables(content, name, encoding, _HEADINGS, ("name", "photo")))
    if not tables:
        raise UnreadableError(f"{name}: no row has the headings 'name' and 'photo'", "no_headings")
    rows: list[SheetRow] = []
    for table in tables:
        table.require_single(name, "name", "reason", "expires", "card")
        rows += _people(table, dates, table.title if len(tables) > 1 else None)
    ignored = dict.fromkeys(heading for table in tables for heading in table.ignored_headings)
    return Sheet(rows, list(ignored), tables[0].passed_over)


def names_photos(content: bytes, name: str) -> bool:
    """Whether a spreadsheet seems to name photos, whatever its headings and encoding. One that cannot be opened may."""
    if name.lower().endswith((".xls", ".ods")):
        return True
    if not name.lower().endswith(_WORKBOOKS):
        # UTF-16 has a zero byte beside each Latin letter.
        return bool(_PHOTO_NAME.search(content.replace(b"\0", b"").decode("latin-1")))
    try:
        return bool(_PHOTO_NAME.search(str(_worksheets(content, name))))
    except UnreadableError:
        return True


def _worksheets(content: bytes, name: str) -> list[tuple[str, bool, _Rows]]:
    """Return the title of each sheet of a workbook, whether it is visible, and its numbered rows."""
    import openpyxl

    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()) > _MOST_UNZIPPED:
            raise UnreadableError(f"{name}: unzipped, it is over {_MOST_UNZIPPED // 10**6} MB", "too_large")
        # It warns of styles and extensions that it does not keep.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheets: list[Any] = book.worksheets
            for sheet in sheets:
                # Some programs write a wrong size, which would cut rows off.
                sheet.reset_dimensions()
            return [
                (sheet.title, sheet.sheet_state == "visible", list(enumerate(map(_values, sheet.iter_rows()), 1)))
                for sheet in sheets
            ]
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


def _values(cells: Sequence[Any]) -> list[Any]:
    """A whole number that is formatted with leading zeros is given as the text that the sheet shows."""
    return [
        str(cell.value).zfill(len(cell.number_format))
        if type(cell.value) is int and re.fullmatch("00+", cell.number_format)
        else cell.value
        for cell in cells
    ]


def _as_csv(content: bytes, name: str, encoding: str) -> Iterator[_Rows]:
    """Give the numbered rows as each possible delimiter would split them, with a row of _END added."""
    try:
        text, _ = webencodings.decode(content, encoding, "strict")
        # A quote that is never closed takes in every later row, and so this last one too.
        text = f"{text}\n{_END}"
        for delimiter in ",;\t|":
            yield list(
                enumerate(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True), 1)
            )
    except LookupError:
        raise UsageError(f"there is no encoding {encoding!r}; try gb18030 or windows-1252") from None
    except UnicodeDecodeError:
        raise UnreadableError(
            f"{name} is not in {encoding}; save it as xlsx or 'CSV UTF-8', or give its --encoding, such as gb18030",
            "bad_encoding",
        ) from None
    except csv.Error as error:
        raise UnreadableError(f"{name}: not CSV: {error}", "not_a_sheet") from None


def cell_text(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def _column(heading: object, patterns: Mapping[str, str]) -> str | None:
    """Return which column this heading stands for, or None. Case, punctuation and all after a bracket are ignored."""
    letters = re.sub(r"[(\uff08].*|[\W_]", "", cell_text(heading).casefold())
    return next((column for column, pattern in patterns.items() if re.fullmatch(pattern, letters)), None)


def _table_in(title: str, rows: _Rows, patterns: Mapping[str, str], needed: Sequence[str]) -> Table | None:
    """Find the first row that has the needed headings."""
    for place, (_, headings) in enumerate(rows):
        columns = [_column(heading, patterns) for heading in headings]
        if set(needed) <= set(columns):
            filled = [(number, cells) for number, cells in rows[place + 1 :] if any(map(cell_text, cells))]
            return Table(title, headings, columns, [row for row in filled if not _repeats(row[1], columns, patterns)])
    return None


def _repeats(cells: Sequence[Any], columns: Sequence[str | None], patterns: Mapping[str, str]) -> bool:
    """Whether a row is the headings again."""
    pairs = zip(cells, columns, strict=False)
    return len(cells) == len(columns) and all(_column(cell, patterns) == column for cell, column in pairs)


def _people(table: Table, dates: DateOrder | None, worksheet: str | None) -> Iterator[SheetRow]:
    named = [table.by_column(cells) for _, cells in table.rows]
    order = dates or order_of(cells.get("expires") for cells in named)
    for (number, cells), by_column in zip(table.rows, named, strict=True):
        row = SheetRow(
            number=number,
            name=cell_text(by_column.get("name")),
            photos=_photos(table.columns, cells),
            reason=cell_text(by_column.get("reason")),
            expires_as_written=cell_text(by_column.get("expires")),
            worksheet=worksheet,
            card=by_column["card"] if cell_text(by_column.get("card")) else None,
        )
        try:
            table.require_fit(cells)
            if row.expires_as_written:
                row.expires = read_date(by_column["expires"], order)
        except UnreadableError as error:
            row.fault = error
        yield row


def _photos(columns: Sequence[str | None], cells: Sequence[Any]) -> list[str]:
    """List the photos that a row names, in any number of columns and several to a cell."""
    listed = ";".join(cell_text(cell) for column, cell in zip(columns, cells, strict=False) if column == "photo")
    # A comma can be part of a name, so it divides only after an extension.
    photos = re.split(r"[;|\n\uff1b]|(?<=\.\w{3}),|(?<=\.\w{4}),", listed)
    return [photo.strip() for photo in photos if photo.strip()]
