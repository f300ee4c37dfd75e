"""`facestream train`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from facestream.cli.options import Config, Data, Format, FormatOption, Models, Photos
from facestream.cli.progress import ProgressDisplay
from facestream.cli.terminal import say, show, show_json, show_table
from facestream.training import front_door
from facestream.training.comparing import Verdict
from facestream.training.options import Options, Start
from facestream.training.result import TrainingResult, notes_on, table_of, verdict_of


class _Display(ProgressDisplay):
    def notice(self, message: str) -> None:
        say(message, "yellow")


def train(
    photos: Photos,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the pack, its report and the logs go.")],
    steps: Annotated[int, typer.Option(metavar="N", help="How many batches to learn from.")],
    start: Annotated[
        Start, typer.Option(case_sensitive=False, help="Fine-tune the pack, or train a ResNet-50 from nothing.")
    ] = Start.PACK,
    batch: Annotated[int, typer.Option(metavar="N", help="Faces in a step, on all workers together.")] = Options.batch,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="At its peak; 0.0006 for a pack, and 0.01 from nothing.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Of the batches, and of a new network's weights.")] = 0,
    workers: Annotated[int, typer.Option(metavar="N", help="Processes that share each batch on this machine.")] = 1,
    pack: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="The pack to start from and compare with (FACESTREAM_PACK); else sface."
        ),
    ] = None,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Train the embedder on a folder of photos, and write a pack. The store is neither read nor changed."""
    display = _Display()
    with display.shown():
        try:
            result = front_door.train(
                photos,
                out,
                steps=steps,
                start=start,
                batch=batch,
                learning_rate=learning_rate,
                seed=seed,
                workers=workers,
                progress=display,
                config=config,
                data=data,
                models=models,
                pack=pack,
            )
        except KeyboardInterrupt:
            say("Stopped. The same command goes on from the last checkpoint.")
            raise typer.Exit(1) from None
    if result is None:
        say("This machine's part is done. The first machine writes the pack.")
    elif form is Format.JSON:
        show_json(result)
    else:
        _show(result)


def _show(result: TrainingResult) -> None:
    show(verdict_of(result), "bold red" if result.verdict is Verdict.WORSE else "bold")
    headings, *rows = table_of(result)
    show_table(headings, rows)
    for note in notes_on(result):
        show(note)
    show(f"The pack is {result.manifest}, and the report {result.report}.")
    if result.verdict is Verdict.BETTER:
        show(f"To see what it would change at a site: facestream repack {shlex.quote(result.manifest)} --dry-run")
