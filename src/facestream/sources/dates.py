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
    """The order that the column's dates prove, such as 31/12/2027 does, if they agree."""
    proven = set()
    for cell in column:
        if found := re.match(r"(\d\d?)\W+(\d\d?)\W+\d{4}", _tidy(cell)):
            proven |= {order for order, part in zip(DateOrder, found.groups(), strict=True) if int(part) > 12}
    return proven.pop() if len(proven) == 1 else None


def read_date(cell: object, order: DateOrder | None) -> date:
    if isinstance(cell, date):
        return cell.date() if isinstance(cell, datetime) else cell
    text = _tidy(cell)
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(days=int(text[:5]))
    if not order and re.match(r"\d\d?\W+\d\d?\W+\d\d(?!\d)", text):
        raise UnreadableError(
            f"{text!r} could begin or end with its year; write it in full, or give --dates dmy or mdy"
        )
    orders = [DateOrder.MONTH_FIRST] if re.match(r"\d{4}", text) else [order] if order else DateOrder
    with suppress(ValueError, OverflowError):
        readings = [
            {
                parser.parse(text, default=own, dayfirst=way == DateOrder.DAY_FIRST, ignoretz=True).date()
                for own in _DEFAULTS
            }
            for way in orders
        ]
        if all(len(reading) == 1 for reading in readings):
            if len(days := set[date]().union(*readings)) == 1:
                return days.pop()
            raise UnreadableError(
                f"{text!r} could be day or month first; write it year first, or give --dates dmy or mdy"
            )
    raise UnreadableError(f"{text!r} is not a whole date; write it like 2027-12-31")


def _tidy(cell: object) -> str:
    text = re.sub(r"^(?=\d\d年)", "20", unicodedata.normalize("NFKC", str(cell)).strip().lstrip("'"))
    return re.sub("[年月]", "-", text).replace("日", " ").strip()
