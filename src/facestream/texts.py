"""Checking what users type, wording numbers, and keeping it text in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import TypeVar

from facestream.errors import UsageError

Choice = TypeVar("Choice", bound=StrEnum)

# Where a spreadsheet would see a formula begin, also one that splits cells at semicolons or tabs.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])")


def counted(number: float, one: str, many: str | None = None) -> str:
    """Word a number with its noun, such as '1 visit' or '2,000 visits'. Give `many` if the plural is irregular."""
    plural = many or f"{one}s"
    return f"{number:,.10g} {one if number == 1 else plural}"


def duration(seconds: float) -> str:
    """Word a length of time in whole seconds, such as '1:02:03'."""
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def timecode(seconds: float) -> str:
    """Word a place in a video, such as '01:02:03.450'."""
    whole, thousandths = divmod(round(seconds * 1000), 1000)
    return f"{duration(whole):0>8}.{thousandths:03}"


def valid_text(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot hold. A command line's undecodable bytes arrive as those."""
    return text.encode(errors="replace").decode()


def paragraph(given: str, noun: str, longest: int) -> str:
    """Return typed text, trimmed and fit to store. Raises UsageError, which calls it `noun`, if it is too long."""
    text = valid_text(given).strip()
    if len(text) > longest:
        raise UsageError(f"{noun} is at most {longest:,} characters long, not {len(text):,}", "too_long")
    return text


def one_line(given: str, noun: str, longest: int) -> str:
    """Return typed text as one line, with each run of white space made one space.

    Raises UsageError, which calls it `noun`, if it is too long, is empty or holds a control character.
    """
    text = " ".join(paragraph(given, noun, longest).split())
    if not text or re.search("[\x00-\x1f\x7f]", text):
        raise UsageError(f"{noun} cannot be empty, or hold a control character", "no_name")
    return text


def choice(kind: type[Choice], given: str, noun: str) -> Choice:
    """Return the member of an enum whose value is `given`. Raises UsageError, listing the values, if none is."""
    if given not in list(kind):
        raise UsageError(f"{noun} is one of {', '.join(kind)}, not {given!r}")
    return kind(given)


def as_csv(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Return a CSV file in which no row's text can run as a formula. A byte order mark makes Excel read it as UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(headings)
    writer.writerows(map(as_cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def as_cell(value: object) -> object:
    """Return a value as a spreadsheet's cell, in which no text can run as a formula."""
    if isinstance(value, list):
        value = " | ".join(str(as_cell(item)) for item in value)
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    if isinstance(value, bool):
        return str(value).lower()
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value
