"""`facestream liveness`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from facestream.cli.options import Config, Data, Format, FormatOption, Models
from facestream.cli.terminal import say, show
from facestream.recognition.liveness.verdict import Verdict
from facestream.screening.verification import LIVENESS_LIMITS, liveness_of
from facestream.settings import load_settings
from facestream.words import Language, words_in


def liveness(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", readable=False, help="Its first 10 s are judged.")],
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Say whether the nearest face in a video is live, and why. It needs no store, and stores nothing."""
    verdict = liveness_of(load_settings(config, data=data, models=models), video)
    if form is Format.JSON:
        print(json.dumps(verdict._asdict()))
    else:
        show_verdict(verdict)
    say(LIVENESS_LIMITS)


def show_verdict(verdict: Verdict) -> None:
    show("Live." if verdict.live else "Not shown to be live.", "bold")
    for reason in verdict.reasons:
        show(words_in(Language.EN)(f"liveness.{reason}"))
