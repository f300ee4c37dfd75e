"""`facestream person`, `search` and `erase`."""

import json
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from facestream.cli.options import Config, Data, Format, FormatOption, Models
from facestream.cli.terminal import say, show, show_table
from facestream.errors import FacestreamError
from facestream.operations import phrases
from facestream.operations.people import PersonRecord, VisitRecord
from facestream.site import Site

PersonId = Annotated[str, typer.Argument(metavar="ID", help="As 'facestream report' lists it.")]


def person(
    person_id: PersonId,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Show one person's visits, day by day."""
    with Site(data, models=models, config=config, create=False) as site:
        record = site.person(person_id)
    if form is Format.JSON:
        print(json.dumps(asdict(record), indent=1, default=lambda when: when.isoformat(timespec="microseconds")))
        return
    show(f"{_summary(record)}. Times are in {site.settings.timezone}.", "bold")
    for day, grouped in groupby(record.visits, key=lambda visit: visit.day):
        visits = list(grouped)
        show(f"\n{day:%Y-%m-%d %a}: {phrases.counted(len(visits), 'visit')}", "bold")
        for visit in visits:
            show(_visit_line(visit))


def search(
    photo: Annotated[Path, typer.Argument(metavar="PHOTO", readable=False)],
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """List the people who match a photo."""
    with Site(data, models=models, config=config, create=False) as site:
        result = site.search(photo)
    if result.faces > 1:
        say(f"The photo shows {result.faces} faces. Searched for the most prominent, at {list(result.box)}.")
    rows = [(m.person, round(m.score, 3), len(m.record.visits_in_window), m.record.flagged) for m in result.matches]
    if form is Format.JSON:
        print(
            json.dumps(
                [dict(zip(("person", "score", "visits", "flagged"), row, strict=True)) for row in rows], indent=1
            )
        )
    elif rows:
        show_table(("Person", "Score", "Visits", ""), ((p, f"{s:.2f}", n, "flagged" * f) for p, s, n, f in rows))
        show(f"A match needs a score of {result.threshold:.2f}.")
    else:
        show(f"Nobody matches. A match needs a score of {result.threshold:.2f}.")


def erase(
    person_id: PersonId,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Delete one person's sightings, crops, features and codes, for good."""
    with Site(data, models=models, config=config, create=False) as site:
        record = site.person(person_id)
        try:
            if not yes:
                typer.confirm(f"{_summary(record)}. Erase for good?", abort=True, err=True)
        except typer.Abort:
            raise FacestreamError("nothing was erased; --yes skips the question") from None
        show(f"Erased {record.person}: {phrases.counted(site.erase(record.person), 'sighting')}.")


def _summary(record: PersonRecord) -> str:
    inside, outside = len(record.visits_in_window), len(record.visits) - len(record.visits_in_window)
    more = f" and {outside} outside it" if outside else ""
    return f"{record.person}: {phrases.counted(inside, 'visit')} in the window{more}{', flagged' * record.flagged}"


def _visit_line(visit: VisitRecord) -> str:
    first = visit.sightings[0]
    line = f"  {visit.start:%H:%M:%S} to {visit.end:%H:%M:%S}  {', '.join(visit.cameras)}  {phrases.link(first)}"
    if not visit.in_window:
        line += "  (outside the window)"
    return line + (f"\n      {first.file} at {phrases.duration(first.offset or 0)}" if first.file else "")
