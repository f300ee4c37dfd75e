"""Checking one line of a gate's log, whether it comes from a sheet, the API or Python."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from facestream.crossings import Direction
from facestream.errors import UsageError
from facestream.gates.records import Passage, gate_key, slot_of, time_key
from facestream.texts import one_line, paragraph
from facestream.times import DAY, END_OF_TIME, Time, parse_time

LONGEST_DOCUMENT = 64
LONGEST_NAME = 200
FURTHEST_AHEAD = 3 * DAY
"""Of the present. It is more than any offset that a gate can be given."""
NO_ZONE = "no_zone"
_MASK = r"[*?•●○■□\u00d7]|[X#]{3}|\w#+\w|[._-]{3}"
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


def passage_of(line: LogLine, zone: tzinfo | None, now: Time = END_OF_TIME) -> Passage:
    """`zone` is None while the site has none. Raises UsageError, which never quotes the document or the name."""
    return Passage(
        time=_time(line.time, zone, now),
        gate=gate_name(line.gate),
        direction=_direction(line.direction or ""),
        document=document_number(line.document),
        name=" ".join(paragraph(line.name, "a name", LONGEST_NAME).split()),
    )


def slot_of_refused(line: LogLine, zone: tzinfo | None, now: Time) -> str | None:
    """Where and when somebody passed, by a line that will not do. None if it does not tell even that."""
    direction = None
    with suppress(UsageError):
        direction = _direction(line.direction or "")
    try:
        return slot_of(gate_key(gate_name(line.gate)) + time_key(_time(line.time, zone, now)), direction)
    except UsageError:
        return None


def gate_name(given: str) -> str:
    return one_line(given, "the gate", LONGEST_NAME)


def document_number(given: str) -> str:
    """Raises UsageError if it is none, is masked, or has been rounded by a spreadsheet."""
    number = unicodedata.normalize("NFKC", paragraph(given, "a document number", LONGEST_DOCUMENT))
    # Such a filler would make everyone without a document seem to share one.
    if not re.search("[1-9]", number) or re.fullmatch(r"-\d+|\W*(\d)(\W|\1)*", number):
        raise UsageError("the document number is missing", "bad_document")
    if re.search(_MASK, number, re.IGNORECASE):
        raise UsageError("the document number is masked, so strangers could share it; export it whole", "bad_document")
    if re.fullmatch(r"\d([.,]\d+E\+?|E\+)\d+", number, re.IGNORECASE):
        raise UsageError(
            "a spreadsheet has rounded the document number, as in 1.23E+11; export it again, with that column as text",
            "bad_document",
        )
    return one_line(number, "a document number", LONGEST_DOCUMENT)


def _time(given: datetime | str, zone: tzinfo | None, now: Time) -> Time:
    if isinstance(given, str) and not re.search(r"\d\d:\d\d:\d\d|T\d{6}", given):
        raise UsageError(f"{given[:40]!r} is not a time to the second; write it like 2027-12-31T23:59:30", "bad_time")
    time = parse_time(given, zone or UTC)
    if zone is None and (datetime.fromisoformat(given.strip()) if isinstance(given, str) else given).tzinfo is None:
        raise UsageError(
            "a time has no offset, and the site has no time zone yet; give --config a settings file with `timezone`",
            NO_ZONE,
        )
    if time <= 0:
        raise UsageError(f"the year of {given} is out of range", "bad_time")
    if time > now + FURTHEST_AHEAD:
        raise UsageError(f"{given} is over {FURTHEST_AHEAD // DAY} days in the future", "future_time")
    return time


def _direction(given: str) -> Direction | None:
    word = unicodedata.normalize("NFKC", given).strip().casefold()
    for direction, pattern in _DIRECTIONS.items():
        if re.fullmatch(pattern, word):
            return direction
    if word:
        raise UsageError(
            "the direction is neither in (entry, arrival, 入境) nor out (exit, departure, 出境)", "bad_direction"
        )
    return None
