"""`facestream screen` and `facestream verify`."""

import hashlib
import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from facestream.cli import options
from facestream.cli.liveness import show_verdict
from facestream.cli.options import Config, Data, FormatOption, LanguageOption, Models
from facestream.cli.progress import ProgressDisplay
from facestream.cli.terminal import say, show, show_table
from facestream.errors import UsageError
from facestream.recognition.comparing import DEFAULT_RATE
from facestream.reports import phrases
from facestream.screening.results import ScreeningFormat, appearances_in, render_screening, require_one_video
from facestream.screening.screen import Screening
from facestream.screening.verification import LIVENESS_LIMITS, NO_LIVENESS
from facestream.site import Site
from facestream.sources.discovery import find_files
from facestream.store.sqlite.crop_files import open_private
from facestream.words import Language


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    VTT = "vtt"
    WEBVTT = "webvtt"
    HTML = "html"


def screen(
    videos: Annotated[list[str], typer.Argument(metavar="VIDEO", help="Videos, photos and folders.")],
    watchlist: Annotated[str, typer.Option(metavar="LIST", help="Whom to look for.")],
    form: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="HTML has a timeline and the thumbnails.")
    ] = Format.TABLE,
    language: LanguageOption = Language.EN,
    thumbnails: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save each appearance's thumbnail here, and name it in the list.")
    ] = None,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Find where a watchlist's people appear in recordings. Nothing is counted or stored."""
    if form is Format.TABLE and language is not Language.EN:
        raise UsageError("the table is in English; --language goes with --format html or csv")
    if form is Format.WEBVTT:
        form = Format.VTT
    if form is Format.VTT:
        require_one_video(len(find_files(videos).files))
    if thumbnails:
        thumbnails.mkdir(mode=0o700, parents=True, exist_ok=True)
    display = ProgressDisplay("Screening")
    with Site(data, models=models, config=config, create=False) as site, display.shown():
        result = site.screen(videos, watchlist, progress=display)
    saved = _save_thumbnails(result, thumbnails) if thumbnails else None
    if form is Format.TABLE:
        _show(result, saved)
    else:
        sys.stdout.buffer.write(render_screening(result, ScreeningFormat(form.value), saved, language))
    for file in result.files:
        if file.error:
            say(f"facestream: cannot screen {file.name}: {file.error}", "red")
        elif file.damaged:
            say(f"{file.name} is damaged or cut short; what could be read was screened.", "yellow")
    if result.failed:
        raise typer.Exit(1)


def verify(
    document: Annotated[Path, typer.Argument(metavar="DOCUMENT", readable=False, help="An ID card, or a portrait.")],
    live: Annotated[Path, typer.Argument(metavar="LIVE", readable=False, help="A photo, or with --liveness a video.")],
    liveness: Annotated[bool, typer.Option("--liveness", help="Match only if the video shows a live person.")] = False,
    false_match_rate: Annotated[
        float, typer.Option(metavar="RATE", help="The most pairs of different people that may match.")
    ] = DEFAULT_RATE,
    form: FormatOption = options.Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Say whether two pictures show the same person. It stores nothing. Only --liveness tests that they are live."""
    with Site(data, models=models, config=config, create=False) as site:
        result = site.verify(document, live, false_match_rate=false_match_rate, liveness=liveness)
    if result.live_faces > 1:
        shown = "video shows several" if liveness else f"live picture shows {result.live_faces}"
        say(f"The {shown} faces. The most prominent was compared.", "yellow")
    if form is options.Format.JSON:
        figures = {"score": round(result.score, 4), "threshold": round(result.threshold, 4)}
        judged = result.liveness._asdict() if result.liveness else {}
        print(json.dumps({"match": result.match, **figures, "false_match_rate": result.false_match_rate, **judged}))
    else:
        verdict = "Match" if result.match else "No match"
        show(f"{verdict}: the score is {result.score:.2f}.", "bold")
        # Rounded to two significant digits.
        odds = float(f"{1 / result.false_match_rate:.2g}")
        show(f"A match needs {result.threshold:.2f}, which about 1 in {odds:,.0f} pairs of different people reaches.")
        if result.liveness:
            show_verdict(result.liveness)
    say(LIVENESS_LIMITS if liveness else NO_LIVENESS)


def _save_thumbnails(result: Screening, folder: Path) -> list[str]:
    """Save each appearance's thumbnail where only its owner can read it, and return the paths in order."""
    saved = []
    for _, found in appearances_in(result):
        # Named by content, so that a second screening into the folder overwrites nothing else.
        digest = hashlib.sha256(found.thumbnail).hexdigest()[:10]
        path = str(folder / f"{found.entry}-{digest}.jpg")
        with open(path, "wb", opener=open_private) as file:
            file.write(found.thumbnail)
        saved.append(path)
    return saved


def _show(result: Screening, thumbnails: list[str] | None) -> None:
    rows = [
        [file.name, found.name, phrases.timecode(found.start), phrases.timecode(found.end), f"{found.score:.2f}"]
        for file, found in appearances_in(result)
    ]
    for row, thumbnail in zip(rows, thumbnails or (), strict=False):
        row.append(thumbnail)
    if rows:
        headings = ["File", "Name", "In", "Out", "Score"]
        if thumbnails:
            headings.append("Thumbnail")
        show_table(headings, rows)
    people = phrases.counted(len({found.entry for _, found in appearances_in(result)}), "person", "people")
    show(f"{phrases.counted(len(rows), 'appearance')} of {people} from the list {result.watchlist}.", "bold")
