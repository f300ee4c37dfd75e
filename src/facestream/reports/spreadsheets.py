"""CSV files. In English they are for programs too. In another language they are for people, and are worded."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from facestream.people.marks import MarkKind
from facestream.reports import phrases
from facestream.reports.flags import CheckRecord, FlagRecord
from facestream.reports.report import PersonCount
from facestream.rules import shown_name
from facestream.texts import as_csv
from facestream.words import Language, Words, words_in

# These are headed as they are elsewhere. Any other column's words are under `report.column.`.
_HEADINGS = {
    "cameras": "people.cameras",
    "crossings": "people.crossings",
    "documents": "cases.documents",
    "entries": "people.entries",
    "exits": "people.exits",
    "in": "screening.in",
    "last_seen": "lastSeen",
    "mark": "caseFile.mark",
    "name": "entry.name",
    "note": "dialog.note",
    "out": "screening.out",
    "person": "merge.id",
    "rules": "people.rule",
    "score": "screening.score",
    "to_check": "check.title",
    "visits": "people.visits",
}
# Excel reads these as numbers, and so drops a document's leading zeros or the end of an identity card's 18 digits.
_SPOILT_AS_A_NUMBER = re.compile(r"0\d+|\d{12,}|\d+[eE]\d+")


def as_spreadsheet(columns: Sequence[str], rows: Iterable[Iterable[object]], language: Language) -> bytes:
    if language is Language.EN:
        return as_csv(columns, rows)
    words = words_in(language)
    headings = [words(_HEADINGS.get(column, f"report.column.{column}")) for column in columns]

    def cell(column: str, value: Any) -> object:
        return _worded([words.say(shown_name(rule)) for rule in value] if column == "rules" else value, words)

    return as_csv(headings, (list(map(cell, columns, row)) for row in rows))


def as_cells(row: PersonCount, columns: Sequence[str], language: Language = Language.EN) -> list[object]:
    """Return a row's values for a CSV file, where a flag is its rule and its time."""
    worded = {
        "flags": [_rule_and_time(flag, language) for flag in row.flags],
        "to_check": check_cells(row.to_check, language),
    }
    return [worded[name] if name in worded else getattr(row, name) for name in columns]


def check_cells(to_check: Sequence[CheckRecord], language: Language) -> list[str]:
    """Each is its rule, its time, and the ids of the two sightings to compare."""
    return [" ".join([_rule_and_time(check, language), *check.sightings]) for check in to_check]


def _rule_and_time(met: FlagRecord | CheckRecord, language: Language) -> str:
    time = met.at.isoformat(timespec="seconds") if language is Language.EN else phrases.moment(met.at)
    return f"{words_in(language).say(shown_name(met.rule))} {time}"


def _worded(value: object, words: Words) -> object:
    match value:
        case list():
            return [_worded(item, words) for item in value]
        case bool():
            return words("report.cell.true" if value else "report.cell.false")
        case MarkKind():
            return phrases.mark_kind(value, words)
        case datetime():
            # Excel reads no time that has a T or an offset.
            return phrases.moment(value)
        case str() if _SPOILT_AS_A_NUMBER.fullmatch(value):
            # A tab keeps it text, and does not show.
            return f"{value}\t"
    return value
