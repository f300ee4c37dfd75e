"""Checking one line of a gate's log, whether it comes from a sheet, the API or Python."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime, tzinfo

from facestream.crossings import Direction
from facestream.errors import UsageError
from facestream.gates.records import Passage
from facestream.texts import one_line, paragraph
from facestream.times import parse_time

LONGEST_DOCUMENT = 64
LONGEST_NAME = 200
_DIRECTIONS = {
    Direction.IN: r"in|i|entry|enter|entering|inbound|arrivals?|arriving|[入进進](境|关|關|站|口)?",
    Direction.OUT: r"out|o|exit|exiting|outbound|departures?|departing|[出离離](境|关|關|站|口)?",
}


@dataclass(frozen=True)
class LogLine:
    """What a gate has logged of one traveller. A time with no offset is in the site's zone."""

    time: datetime | str
    gate: str
    document: str
    name: str = ""
    direction: str | None = None


def passage_of(line: LogLine, zone: tzinfo) -> Passage:
    """Raises UsageError, which never quotes the document or the name."""
    if isinstance(line.time, str) and not re.search(r"\d\d:\d\d:\d\d|T\d{6}", line.time):
        raise UsageError(f"{line.time[:40]!r} is not a time to the second; write it like 2027-12-31T23:59:30")
    time = parse_time(line.time, zone)
    if time <= 0:
        raise UsageError(f"the year of {line.time} is out of range")
    return Passage(
        time=time,
        gate=gate_name(line.gate),
        direction=_direction(line.direction or ""),
        document=document_number(line.document),
        name=" ".join(paragraph(line.name, "a name", LONGEST_NAME).split()),
    )


def gate_name(given: str) -> str:
    return one_line(given, "the gate", LONGEST_NAME)


def document_number(given: str) -> str:
    """Raises UsageError if it is none, or if a spreadsheet has rounded it."""
    number = unicodedata.normalize("NFKC", paragraph(given, "a document number", LONGEST_DOCUMENT))
    # Such a filler would make everyone without a document seem to share one.
    if not re.search("[1-9]", number):
        raise UsageError("the document number is missing", "bad_document")
    if re.fullmatch(r"\d([.,]\d+E\+?|E\+)\d+", number, re.IGNORECASE):
        raise UsageError(
            "a spreadsheet has rounded the document number, as in 1.23E+11; export it again, with that column as text",
            "bad_document",
        )
    return one_line(number, "a document number", LONGEST_DOCUMENT)


def _direction(given: str) -> Direction | None:
    word = unicodedata.normalize("NFKC", given).strip().casefold()
    for direction, pattern in _DIRECTIONS.items():
        if re.fullmatch(pattern, word):
            return direction
    if word:
        raise UsageError("the direction is neither in (entry, arrival, 入境) nor out (exit, departure, 出境)")
    return None
