"""The gates' log, as people save it."""

import io
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from facestream.errors import UnreadableError
from facestream.gates.log_sheet import read_log
from facestream.gates.records import document_key, gate_key
from facestream.sources.dates import DateOrder
from facestream.times import parse_time

ZONE = ZoneInfo("Europe/Berlin")
MOMENT = parse_time("2025-03-13T14:04:09", ZONE)


def read(text, encoding="utf-8", **choices):
    return read_log(text.encode(encoding), "log.csv", ZONE, encoding, **choices)


def workbook(**sheets):
    """A cell that is a pair has its value and its format."""
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for number, row in enumerate(rows, 1):
            for column, given in enumerate(row, 1):
                cell = sheet.cell(number, column, given[0] if isinstance(given, tuple) else given)
                if isinstance(given, tuple):
                    cell.number_format = given[1]
    book.save(content := io.BytesIO())
    return read_log(content.getvalue(), "log.xlsx", ZONE)


@pytest.mark.parametrize(
    "written",
    [
        "2025-03-13 14:04:09",
        "2025-03-13T14:04:09",
        "2025-03-13T13:04:09Z",
        "2025-03-13 21:04:09.000+08:00",
        "2025/3/13 14:04:09",
        "13.03.2025 14:04:09",
        "3/13/2025 2:04:09 PM",
        "13 Mar 2025 14:04:09",
        "2025年3月13日 下午2:04:09",
        "2025年3月13日14时04分09秒",
        "20250313140409",
        "45729.5862152778",
    ],
)
def test_a_time_is_read_in_any_usual_form(written):
    assert [own.time for own in read(f"time,gate,document\n{written},1,E1").passages] == [MOMENT]


def test_a_chinese_log_with_a_title_and_separate_columns_for_date_and_time():
    log = read(
        "口岸通关记录\n\n序号;日期;时间;通道号;出入境类型;证件号码;姓名\n"
        "1;2025/3/13;14:04:09;07;入境;E12345678;王 伟\n\n2;2025/3/13;14:04:19;7;出境;'00123;\n",
        "gb18030",
    )
    assert [tuple(dict(own).values()) for own in log.passages] == [
        (MOMENT, "07", "in", "E12345678", "王 伟"),
        (MOMENT + 10**7, "7", "out", "00123", ""),
    ]
    assert (log.refused, log.ignored_columns) == ([], ["序号"])


def test_every_worksheet_is_read_with_its_own_dates_and_numbers():
    log = workbook(
        East=[
            ["Date", "Time", "Gate No.", "Passport No.", "Surname", "Given names"],
            [date(2025, 3, 13), time(14, 4, 9), 1, (123, "00000000"), "WANG", "Wei"],
        ],
        West=[
            ["Timestamp", "Lane", "Document"],
            [datetime(2025, 3, 13, 14, 4, 9), 2.0, 123456789012],  # noqa: DTZ001
            [45729.5862152778, 2, 440301199001011234],
        ],
    )
    assert [(own.time, own.gate, own.document, own.name) for own in log.passages] == [
        (MOMENT, "1", "00000123", "WANG Wei"),
        (MOMENT, "2", "123456789012", ""),
    ]
    assert [(own.row, "15 digits" in own.cause) for own in log.refused] == [("West, row 3", True)]


def test_what_a_spreadsheet_or_a_typist_changes_makes_no_other_document_or_gate():
    assert {document_key(number) for number in ("00123456", "123456", "123 456")} == {document_key("123456")}
    assert {document_key(number) for number in ("e1234567", "Ｅ123-4567")} == {document_key("E1234567")}  # noqa: RUF001
    assert document_key("E0123") != document_key("E123")
    assert gate_key("07") == gate_key("7") != gate_key("70")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2025-03-13 14:04,1,in,E1", "no seconds"),
        ("14:04:09,1,in,E1", "no date"),
        ("2025-03-13,1,in,E1", "not a time"),
        ("2025-03-13 25:04:09,1,in,E1", "not a time"),
        ("01/02/2025 14:04:09,1,in,E1", "day or month first"),
        ("2025-10-26 02:30:09,1,in,E1", "came twice or not at all"),
        ("2025-03-30 02:30:09,1,in,E1", "came twice or not at all"),
        ("1900-01-01 00:00:09,1,in,E1", "out of range"),
        (",1,in,E1", "time is missing"),
        ("2025-03-13 14:04:09,,in,E1", "the gate cannot be empty"),
        ("2025-03-13 14:04:09,1,up,E1", "direction"),
        ("2025-03-13 14:04:09,1,in,N/A", "number is missing"),
        ("2025-03-13 14:04:09,1,in,1.23E+11", "rounded"),
        (f"2025-03-13 14:04:09,1,in,{'1' * 65}", "at most 64"),
        ("2025-03-13 14:04:09,1,in,E1,Wang", "more cells"),
    ],
)
def test_a_row_that_will_not_do_is_named_and_the_rest_are_read(row, cause):
    log = read(f"time,gate,direction,document\n{row}\n2025-10-26 02:30:09+01:00,1,in,12E45678")
    [refused] = log.refused
    assert (refused.row, cause in refused.cause, len(log.passages)) == ("row 2", True, 1), refused


def test_the_order_of_dates_is_proved_by_the_column_or_given():
    rows = "time,gate,document\n03/04/2025 14:04:09,1,E1\n"
    assert read(f"{rows}13/04/2025 14:04:09,1,E1").passages[0].time == parse_time("2025-04-03T14:04:09", ZONE)
    assert read(rows, dates=DateOrder.MONTH_FIRST).passages[0].time == parse_time("2025-03-04T14:04:09", ZONE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no row has the headings"),
        ("gate,document\n1,E1", "no row has the headings"),
        ("time,gate,lane,document", "two columns could be 'gate'"),
        ('time,gate,document\n"2025', "never closed"),
        ("time,gate,document\n" + "2025-03-13 14:04:00,1,E1\n" * 5, "whole minute"),
    ],
)
def test_a_sheet_that_will_not_do_is_refused_whole(text, cause):
    with pytest.raises(UnreadableError, match=cause):
        read(text)
