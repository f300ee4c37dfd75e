"""Dates as people write them in spreadsheets. Where one could be read two ways, none is guessed."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from enum import StrEnum

from dateutil import parser

from facestream.errors import UnreadableError

_SPREADSHEET_EPOCH = date(1899, 12, 30)
# Whatever a date leaves out would come from these, and so differ.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 2))  # noqa: DTZ001


class DateOrder(StrEnum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


def order_of(column: Iterable[object]) -> DateOrder | None:
    """Return the order that a column's dates prove, as 31/12/2027 does. None if they prove neither, or both."""
    proven = set()
    for cell in column:
        if found := re.match(r"(\d\d?)\W+(\d\d?)\W+\d{4}", _tidy(cell)):
            if int(found[1]) > 12:
                proven.add(DateOrder.DAY_FIRST)
            if int(found[2]) > 12:
                proven.add(DateOrder.MONTH_FIRST)
    return proven.pop() if len(proven) == 1 else None


def read_date(cell: object, order: DateOrder | None) -> date:
    """Read a cell that holds a date, a spreadsheet's serial number of a day, or text.

    Raises UnreadableError if it is not a whole date, or if it could be read two ways and there is no `order`.
    """
    if isinstance(cell, datetime):
        return cell.date()
    if isinstance(cell, date):
        return cell
    text = _tidy(cell)
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(days=int(text[:5]))
    if not order and re.match(r"\d\d?\W+\d\d?\W+\d\d(?!\d)", text):
        raise UnreadableError(
            f"{text!r} could begin or end with its year; write it in full, or give --dates dmy or mdy"
        )
    if re.match(r"\d{4}", text):
        # After a year, the month always comes before the day.
        orders = [DateOrder.MONTH_FIRST]
    elif order:
        orders = [order]
    else:
        orders = list(DateOrder)
    with suppress(ValueError, OverflowError):
        readings = [_readings(text, possible_order) for possible_order in orders]
        if all(len(reading) == 1 for reading in readings):
            days = set[date]().union(*readings)
            if len(days) == 1:
                return days.pop()
            raise UnreadableError(
                f"{text!r} could be day or month first; write it year first, or give --dates dmy or mdy"
            )
    raise UnreadableError(f"{text!r} is not a whole date; write it like 2027-12-31")


def _readings(text: str, order: DateOrder) -> set[date]:
    """Parse the text with each of the defaults. A whole date gives one result, and one with a part missing two."""
    day_first = order == DateOrder.DAY_FIRST
    return {parser.parse(text, default=default, dayfirst=day_first, ignoretz=True).date() for default in _DEFAULTS}


def _tidy(cell: object) -> str:
    """Return a cell's text in plain digits, with a Chinese date such as 27年12月31日 written as 2027-12-31."""
    text = unicodedata.normalize("NFKC", str(cell)).strip().lstrip("'")
    text = re.sub(r"^(?=\d\d年)", "20", text)
    return re.sub("[年月]", "-", text).replace("日", " ").strip()
