"""Dates and times as people write them in spreadsheets. Where one could be read two ways, none is guessed."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from enum import StrEnum
from functools import lru_cache

from dateutil import parser

from facestream.errors import UnreadableError

_SPREADSHEET_EPOCH = date(1899, 12, 30)
# Whatever a date leaves out would come from these, and so differ.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 2))  # noqa: DTZ001
_CLOCK = re.compile(
    r"(?:T|\s*(?P<half>上午|下午)\s*)?(?<![\d:+])(?P<hour>\d\d?)[:时点](?P<minute>\d\d?)"
    r"(?:[:分](?P<second>\d\d?(?:[.,]\d+)?)秒?|分)?\s*(?P<suffix>[AP]\.?M\.?)?\s*(?P<zone>Z|UTC|[-+]\d\d:?\d\d)?$",
    re.IGNORECASE,
)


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
            f"{text!r} could begin or end with its year; write it in full, or give --dates dmy or mdy", "unclear_date"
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
                f"{text!r} could be day or month first; write it year first, or give --dates dmy or mdy", "unclear_date"
            )
    raise UnreadableError(f"{text!r} is not a whole date; write it like 2027-12-31", "bad_date")


def read_moment(cell: object, day: object, order: DateOrder | None) -> datetime:
    """Read a time to the second. `day` is the cell with its date, for a time that lacks one.

    The result has a zone only if the cell names one. Raises UnreadableError if the date or the seconds are missing, or
    if the date could be read two ways and there is no `order`.
    """
    own_day, clock = _day_and_clock(cell)
    if not own_day and (day is None or not _tidy(day)):
        raise UnreadableError(f"{_tidy(cell)!r} has no date", "bad_date")
    return datetime.combine(_date_in_order(own_day or day, order), clock)


# A log has the same date on thousands of rows.
@lru_cache(maxsize=1024)
def _date_in_order(cell: object, order: DateOrder | None) -> date:
    """A date that can only be read the other way shows that its neighbours are being misread."""
    if order and order_of([cell]) not in (None, order):
        raise UnreadableError(f"{_tidy(cell)!r} is not in the order {order}; check --dates", "date_order")
    return read_date(cell, order)


def _day_and_clock(cell: object) -> tuple[date | str | None, time]:
    if isinstance(cell, datetime):
        return cell.date(), cell.timetz()
    if isinstance(cell, time):
        return None, cell
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    text = _tidy(cell)
    try:
        if serial := re.fullmatch(r"(\d{5}|0)[.,](\d{5,})", text if isinstance(cell, str) else f"{cell:.10f}"):
            if not int(serial[2]) and not isinstance(cell, str):
                raise UnreadableError(
                    f"{text!r} is a whole number, and no time; write it like 2027-12-31 23:59:30", "bad_time"
                )
            # A spreadsheet's days since 1900, with enough decimals for the second.
            seconds = min(round(float(f"0.{serial[2]}") * 86_400), 86_399)
            return None if serial[1] == "0" else serial[1], time(seconds // 3600, seconds // 60 % 60, seconds % 60)
        if packed := re.fullmatch(r"(\d{8})?[T ]?(\d{6}(Z|[-+]\d{4})?)", text):
            return packed[1], time.fromisoformat(packed[2])
        if found := _CLOCK.search(text):
            return text[: found.start()].strip(" ,"), _clock(found)
    except (ValueError, TypeError):
        pass
    raise UnreadableError(f"{text!r} is not a time; write it like 2027-12-31 23:59:30", "bad_time")


def _clock(found: re.Match[str]) -> time:
    if not found["second"]:
        raise UnreadableError(
            f"{found.string!r} has no seconds; a spreadsheet drops those that it does not show when it saves CSV",
            "time_without_seconds",
        )
    hour = int(found["hour"])
    if half := (found["half"] or found["suffix"] or "").upper():
        hour = hour % 12 + (12 if half[0] in "下P" or hour > 12 else 0)
    whole, _, fraction = found["second"].replace(",", ".").partition(".")
    zone = (found["zone"] or "").upper().replace("UTC", "Z")
    return time.fromisoformat(f"{hour:02}:{int(found['minute']):02}:{int(whole):02}.{fraction or 0}{zone}")


def _readings(text: str, order: DateOrder) -> set[date]:
    """Parse the text with each of the defaults. A whole date gives one result, and one with a part missing two."""
    day_first = order == DateOrder.DAY_FIRST
    return {parser.parse(text, default=default, dayfirst=day_first, ignoretz=True).date() for default in _DEFAULTS}


def _tidy(cell: object) -> str:
    """Return a cell's text in plain digits, with a Chinese date such as 27年12月31日 written as 2027-12-31."""
    text = unicodedata.normalize("NFKC", str(cell)).strip().lstrip("'")
    text = re.sub(r"^(?=\d\d年)", "20", text)
    return re.sub("[年月]", "-", text).replace("日", " ").strip()
