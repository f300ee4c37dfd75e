"""Reading the gates' log from a spreadsheet."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any

from facestream.errors import FacestreamError, UnreadableError, UsageError, code_of
from facestream.gates.passages import NO_ZONE, LogLine, passage_of, slot_of_refused
from facestream.gates.records import Passage, document_key, place_of, slots_like
from facestream.sources.dates import DateOrder, order_of, read_moment
from facestream.sources.sheets import Table, cell_text, read_tables
from facestream.times import END_OF_TIME, MINUTE, Time
from facestream.words import Language, Phrase, phrase, words_in

_NUMBER = "(number|num|no|nr|id)"
_PASSING = "(通关|过关|通行|过闸|查验|验放|出入境|刷证|通關|過關|查驗)?"
_HEADINGS = {
    "time": rf"(event|crossing|passage|scan|local)?(date(and)?)?time(stamp)?|{_PASSING}(日期)?(时间|時間|时刻)",
    "date": rf"(event|crossing|passage|scan|local)?date|day|{_PASSING}日期",
    "gate": rf"(e?gate|lane|booth)({_NUMBER}|name)?|(闸机|闸口|通道|閘機|閘口)(号|號|编号|編號|名称)?",
    "direction": r"direction|dir|inout|entryexit|(通行|出入境?|进出)?方向|(出入境?|进出)(类型|标志|标识|類型)?",
    "document": rf"(traveldocument|document|doc|passport){_NUMBER}?|(证件|护照|證件|護照)(号码?|號碼?|编号)?",
    "name": r"(full|passenger|travell?er|holder)?name|passenger|travell?er|(旅客|中文)?姓名",
    "surname": r"surname|(last|family)name|姓",
    "given name": r"(first|given|fore)names?|名",
}
_MOST_EXACT = 10**15
"""A spreadsheet keeps 15 digits of a number."""
_FEWEST_ROUND_TIMES = 5


@dataclass(frozen=True)
class RefusedRow:
    row: str
    """Such as 'row 7'. In a workbook of several sheets, it names the sheet too."""
    cause: str
    place: Phrase
    code: str
    """These two say the same for other languages."""

    @staticmethod
    def at(place: Phrase, error: FacestreamError) -> "RefusedRow":
        return RefusedRow(words_in(Language.EN).say(place), str(error), place, code_of(error))


@dataclass
class Log:
    """The usable lines of a log, and what was not used."""

    passages: list[Passage] = field(default_factory=list)
    refused: list[RefusedRow] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)
    refused_slots: list[str] = field(default_factory=list)
    """Of the refused rows whose gate and time could be read."""

    def note_refused(self, line: LogLine, zone: tzinfo | None, now: Time) -> None:
        if slot := slot_of_refused(line, zone, now):
            self.refused_slots.append(slot)

    def rows_by_refused_slot(self) -> dict[str, int]:
        """How many rows each has, with the usable ones."""
        rows = Counter(self.refused_slots)
        if rows:
            usable = {(place_of(own), own.direction, document_key(own.document)) for own in self.passages}
            rows.update(slot for place, direction, _ in usable for slot in slots_like(place, direction) if slot in rows)
        return dict(rows)


def read_log(
    content: bytes,
    name: str,
    zone: tzinfo | None,
    encoding: str = "utf-8",
    dates: DateOrder | None = None,
    now: Time = END_OF_TIME,
) -> Log:
    """Read every worksheet that has a time, a gate and a document column. `name` is the file's.

    Raises UnreadableError if there is none or the file cannot be read, and UsageError for an unknown `encoding`,
    or for a time with no offset when there is no `zone`.
    """
    tables = list(read_tables(content, name, encoding, _HEADINGS, ("gate", "document")))
    if not tables or not all({"time", "date"}.intersection(table.columns) for table in tables):
        raise UnreadableError(f"{name}: no row has the headings 'time', 'gate' and 'document'", "no_gate_headings")
    log = Log()
    for table in tables:
        table.require_single(name, *_HEADINGS, code="no_gate_headings")
        _read_table(table, log, table.zone or zone, now, dates, table.title if len(tables) > 1 else "")
    if len(log.passages) >= _FEWEST_ROUND_TIMES and not any(passage.time % MINUTE for passage in log.passages):
        raise UnreadableError(f"{name}: every time is a whole minute, and tying needs the seconds", "no_seconds")
    return log


def _read_table(table: Table, log: Log, zone: tzinfo | None, now: Time, dates: DateOrder | None, title: str) -> None:
    named = [table.by_column(cells) for _, cells in table.rows]
    order = dates or order_of({cell_text(row.get(column))[:12] for row in named for column in ("date", "time")})
    log.ignored_columns += (heading for heading in table.ignored if heading not in log.ignored_columns)
    for (number, cells), row in zip(table.rows, named, strict=True):
        try:
            table.require_fit(cells)
            line = _line(row, order)
            _require_exact(row.get("document"))
            log.passages.append(passage_of(line, zone, now))
        except (UnreadableError, UsageError) as error:
            if error.code == NO_ZONE:
                raise
            place = phrase("gates.worksheetRow" if title else "gates.row", worksheet=title, row=str(number))
            log.refused.append(RefusedRow.at(place, error))
            with suppress(UnreadableError):
                log.note_refused(_line(row, order), zone, now)


def _require_exact(document: object) -> None:
    if isinstance(document, int | float) and document >= _MOST_EXACT:
        raise UnreadableError(
            "a spreadsheet has rounded the document number to 15 digits; that column must be text", "bad_document"
        )


def _line(row: Mapping[str | None, Any], order: DateOrder | None) -> LogLine:
    # A column that is headed "date" can hold the time too.
    time = row.get("time", row.get("date"))
    if not cell_text(time):
        raise UnreadableError("the time is missing", "bad_time")
    name = cell_text(row.get("name")) or cell_text(row.get("given name"))
    return LogLine(
        time=read_moment(time, row.get("date"), order),
        gate=_code(row.get("gate")),
        document=_code(row.get("document")),
        name=f"{cell_text(row.get('surname'))} {name}",
        direction=cell_text(row.get("direction")),
    )


def _code(cell: object) -> str:
    """Without what spreadsheets add to a code: a number's .0 or commas, and the ' or ="" that keeps it text."""
    text = cell_text(cell)
    if wrapped := re.fullmatch(r"""="(.*)"|'(.*)|(\d+)\.0+""", text):
        return wrapped[wrapped.lastindex or 0]
    return text.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+", text) else text
