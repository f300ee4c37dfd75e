"""`facestream doors`."""

from dataclasses import asdict
from typing import Annotated

import typer

from facestream.cli.options import Config, Data, Format, FormatOption, Models, Yes
from facestream.cli.terminal import ask, say, show, show_table
from facestream.doors.reading import AttemptRecord
from facestream.doors.records import Outcome
from facestream.reports import phrases
from facestream.reports.person_record import as_json
from facestream.site import Site
from facestream.words import Language, words_in

doors = typer.Typer(name="doors", help="Read the attempts at the doors, which 'serve' runs.", no_args_is_help=True)


@doors.command()
def attempts(
    door: Annotated[str | None, typer.Argument(metavar="[DOOR]", help="Only those at this door.")] = None,
    outcome: Annotated[Outcome | None, typer.Option(case_sensitive=False, help="Only those that ended so.")] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N")] = 50,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """List the latest attempts, the newest first."""
    with Site(data, models=models, config=config, create=False) as site:
        found = site.doors.attempts(door, outcome=outcome, limit=limit)
    if form is Format.JSON:
        print(as_json(list(map(asdict, found))))
    elif found:
        show_table(("Time", "Door", "Outcome", "Who", "Why", "Id"), map(_row, found))
    else:
        say(f"{site.settings.place} has no such attempt.")


def _row(attempt: AttemptRecord) -> tuple[str, ...]:
    words = words_in(Language.EN)
    who = f"by hand: {attempt.by}" if attempt.by else attempt.name or attempt.entry or ""
    why = [words(f"door.cause.{attempt.cause}")] if attempt.cause else []
    if attempt.fault:
        why.append(words.texts.get(f"error.{attempt.fault}", attempt.fault))
    return phrases.moment(attempt.time), attempt.door, attempt.outcome, who, " ".join(why), attempt.id


@doors.command()
def erase(
    attempt: Annotated[str, typer.Argument(metavar="ID", help="As 'facestream doors attempts' lists it.")],
    yes: Yes = False,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Delete one attempt with its face, for good."""
    with Site(data, models=models, config=config, create=False) as site:
        if not yes:
            ask(f"Erase the attempt {attempt} for good?", "erased")
        site.doors.erase(attempt)
    show("Erased.")
