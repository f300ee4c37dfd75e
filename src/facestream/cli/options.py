"""The options that every command takes."""

from pathlib import Path
from typing import Annotated

import typer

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
        help="A folder with the two model files, instead of the hub (FACESTREAM_MODELS).",
        rich_help_panel=_PANEL,
    ),
]
Config = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="A TOML settings file (FACESTREAM_CONFIG).", rich_help_panel=_PANEL),
]
