"""A screening as JSON, CSV, WebVTT or one self-contained page."""

import base64
import html
import json
from collections.abc import Iterator
from enum import StrEnum
from typing import Any

from facestream.errors import UsageError
from facestream.reports import phrases
from facestream.reports.page import template
from facestream.reports.spreadsheets import as_spreadsheet
from facestream.screening.screen import ScreenedFile, Screening, Sighted
from facestream.words import Language, Words, words_in

_COLUMNS = ("name", "start", "end", "score", "file", "in", "out", "thumbnail")


class ScreeningFormat(StrEnum):
    JSON = "json"
    CSV = "csv"
    VTT = "vtt"
    HTML = "html"


def render_screening(
    screening: Screening, form: ScreeningFormat, thumbnails: list[str] | None = None, language: Language = Language.EN
) -> bytes:
    """Return a screening as the content of a file. WebVTT of more than one video raises UsageError.

    `thumbnails` says where each appearance's picture was saved, in order. JSON and CSV then have a column for it.
    JSON and WebVTT are the same in every language.
    """
    if form is ScreeningFormat.HTML:
        return template("screening.html", language).render(screening=screening, jpeg=data_address).encode()
    if form is ScreeningFormat.VTT:
        return _as_vtt(screening).encode()
    words = words_in(Language.EN if form is ScreeningFormat.JSON else language)
    rows = [_row(file, found, words) for file, found in appearances_in(screening)]
    for row, thumbnail in zip(rows, thumbnails or (), strict=False):
        row["thumbnail"] = thumbnail
    if form is ScreeningFormat.JSON:
        return f"{json.dumps(rows, indent=1)}\n".encode()
    columns = _COLUMNS if thumbnails is not None else _COLUMNS[:-1]
    return as_spreadsheet(columns, (row.values() for row in rows), language)


def appearances_in(screening: Screening) -> Iterator[tuple[ScreenedFile, Sighted]]:
    """Go through every appearance with its file, in the order in which all formats list them."""
    return ((file, found) for file in screening.files for found in file.appearances)


def data_address(jpeg: bytes) -> str:
    """Return a JPEG as a data: URL, so that a page needs no other file."""
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def require_one_video(files: int) -> None:
    """Raise UsageError if there are several files, as WebVTT can describe only one."""
    if files > 1:
        raise UsageError(f"a WebVTT file goes with one video, not {files}; screen each by itself")


def _row(file: ScreenedFile, found: Sighted, words: Words) -> dict[str, Any]:
    """Lay out an appearance in the order of _COLUMNS, without the thumbnail."""
    return {
        "name": found.name,
        "start": found.start,
        "end": found.end,
        "score": round(found.score, 3),
        "file": file.name_in(words),
        "in": phrases.timecode(found.start),
        "out": phrases.timecode(found.end),
    }


def _as_vtt(screening: Screening) -> str:
    require_one_video(len(screening.files))
    cues = (
        f"{number}\n{phrases.timecode(found.start)} --> {phrases.timecode(found.end)}\n"
        f"{html.escape(found.name, quote=False)} ({found.score:.2f})\n"
        for number, (_, found) in enumerate(appearances_in(screening), 1)
    )
    return "\n".join(["WEBVTT\n", *cues])
