"""Sheets that could be misread, or read only in part."""

import io
from datetime import UTC, date, timedelta, timezone

import openpyxl
import pytest

from facestream.errors import UnreadableError
from facestream.sources.dates import DateOrder, read_moment
from facestream.sources.sheets import read_tables

HEADINGS = {"time": "time", "gate": "gate"}


def test_a_worksheet_without_the_headings_is_named():
    book = openpyxl.Workbook()
    book.active.append(["Time", "Gate"])
    book.create_sheet("Tuesday").append(["2025-03-04 08:00:01", "7"])
    book.create_sheet("Empty")
    saved = io.BytesIO()
    book.save(saved)
    (table,) = read_tables(saved.getvalue(), "log.xlsx", "utf-8", HEADINGS, ["gate"])
    assert table.ignored == ["all of the worksheet 'Tuesday'"]


@pytest.mark.parametrize(
    ("heading", "zone"),
    [("Time", None), ("Time (UTC)", UTC), ("time (GMT-3:30)", timezone(-timedelta(hours=3.5))), ("Time (local)", None)],
)
def test_a_heading_can_name_the_zone(heading, zone):
    (table,) = read_tables(f"{heading},Gate".encode(), "log.csv", "utf-8", HEADINGS, ["gate"])
    assert table.zone == zone


def test_what_is_no_time_or_in_the_other_order_is_refused():
    with pytest.raises(UnreadableError, match="a whole number"):
        read_moment(80409, date(2025, 3, 3), None)
    with pytest.raises(UnreadableError, match="not in the order mdy"):
        read_moment("13/03/2025 08:04:09", None, DateOrder.MONTH_FIRST)
