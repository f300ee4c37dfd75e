"""The options that commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from facestream.words import Language

_PANEL = "Site"

Data = Annotated[
    Path | None,
    typer.Option("--data", metavar="DIR", help="Where the counts are kept (FACESTREAM_DATA).", rich_help_panel=_PANEL),
]
Models = Annotated[
    Path | None,
    typer.Option(
        "--models",
        metavar="DIR",
        help="A folder with the model files, instead of the hub (FACESTREAM_MODELS).",
        rich_help_panel=_PANEL,
    ),
]
Config = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="A TOML settings file (FACESTREAM_CONFIG).", rich_help_panel=_PANEL),
]
Pack = Annotated[
    str | None,
    typer.Option(
        "--pack",
        metavar="NAME|FILE",
        help="sface, facenet, arcface or a manifest; a store remembers its own (FACESTREAM_PACK).",
        rich_help_panel=_PANEL,
    ),
]


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False)]
LanguageOption = Annotated[
    Language, typer.Option("--language", case_sensitive=False, help="Of the file that is made; zh is Chinese.")
]

Photos = Annotated[Path, typer.Argument(metavar="PHOTOS", help="A folder with one folder of photos for each person.")]
Camera = Annotated[
    str | None, typer.Option(metavar="NAME", help="The camera of all the sources; else each file's channel or folder.")
]
Start = Annotated[
    str | None, typer.Option(metavar="TIME", help="When the recording began, as in 2025-03-03T23:59:30+08:00.")
]
Sequential = Annotated[bool, typer.Option("--sequential", help="Lay out files that carry no time one after another.")]
Pattern = Annotated[
    str | None,
    typer.Option(
        metavar="TEXT", help="Where paths hold the camera and time, as in {camera}/{year}{month}{day}/{hour}/*."
    ),
]
Redo = Annotated[bool, typer.Option("--redo", help="Replace the sightings of files counted before.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
