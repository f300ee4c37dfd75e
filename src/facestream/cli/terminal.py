"""Printing. Names come from files and users, so nothing in them is read as markup or as a terminal's control code."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import zip_longest
from typing import Any

import typer
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from facestream.errors import FacestreamError

_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# Fitting a table to the terminal takes a second for some thousands of rows.
_MOST_ROWS_FITTED = 500
_NUMERIC_HEADINGS = (
    "Visits",
    "Sightings",
    "Score",
    "Length",
    "True visits",
    "Counted",
    "Before",
    "Refitted",
    "After",
    "Share",
    "Entries",
    "Exits",
    "Crossings",
    "Photos",
)

messages = Console(stderr=True)


def _plain(text: object, style: str = "") -> Text:
    return Text(_UNPRINTABLE.sub("\ufffd", str(text)), style)


def _results() -> Console:
    # A file or a pipe has no width to wrap at.
    return Console(width=None if sys.stdout.isatty() else 10_000)


def say(message: str, style: str = "") -> None:
    """Print a message for the user on standard error, apart from the command's result."""
    messages.print(_plain(message, style), soft_wrap=True)


def ask(question: str, done: str) -> None:
    """Ask a question of yes or no. Any answer but yes raises FacestreamError, saying that nothing was `done`."""
    try:
        typer.confirm(_plain(question).plain, abort=True, err=True)
    except typer.Abort:
        raise FacestreamError(f"nothing was {done}; --yes skips the question") from None


def show(line: str, style: str = "") -> None:
    """Print a line of the command's result on standard output."""
    _results().print(_plain(line, style), soft_wrap=True)


def show_json(result: Any) -> None:
    """Print a dataclass, or a list of them, as JSON on standard output."""
    plain = list(map(asdict, result)) if isinstance(result, list) else asdict(result)
    print(json.dumps(plain, indent=1, default=lambda when: when.isoformat()))


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table on standard output. Columns of numbers, known by their headings, are aligned right."""
    rows = list(rows)
    if len(rows) > _MOST_ROWS_FITTED:
        _show_long_table(headings, rows)
        return
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, justify="right" if heading in _NUMERIC_HEADINGS else "left", overflow="fold")
    for row in rows:
        table.add_row(*(_plain(cell, "bold red" if cell in ("flagged", "confirmed") else "") for cell in row))
    _results().print(table)


def _show_long_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table with no colour, and as wide as its cells are."""
    lines = [tuple(headings)]
    for row in rows:
        lines += zip_longest(*(_plain(cell).plain.split("\n") for cell in row), fillvalue="")
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, tuple("-" * width for width in widths))
    for line in lines:
        cells = []
        for heading, width, cell in zip(headings, widths, line, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if heading in _NUMERIC_HEADINGS else cell + padding)
        print(" " + "  ".join(cells).rstrip())
