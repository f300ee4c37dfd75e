"""`facestream person` and `search`."""

import json
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from facestream.cli.options import Config, Data, Format, FormatOption, Models
from facestream.cli.terminal import say, show, show_table
from facestream.reports import phrases
from facestream.reports.person import PersonRecord, VisitRecord
from facestream.reports.search import SearchMatch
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
    show(f"{summary(record)}. Times are in {site.settings.timezone}.", "bold")
    if record.mark and record.mark.note:
        # A colleague may have given the mark a new date since, and an exemption's note has no history.
        writers = [change.by for change in record.mark_history if change.values.get("note") == record.mark.note]
        show(f"Note by {writers[-1] if writers else record.mark.by}: {record.mark.note}")
    if len(record.mark_history) > 1:
        show("The mark's history:")
        for change in record.mark_history:
            show(f"  {phrases.revision(change)}")
    for correction in record.corrections:
        undone = " (undone)" if correction.undone else ""
        show(f"{phrases.correction(correction)}{undone}.")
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
    rows = [_match_row(match) for match in result.matches]
    if form is Format.JSON:
        print(json.dumps([row._asdict() for row in rows], indent=1))
    elif rows:
        cells = ((row.person, f"{row.score:.2f}", row.visits, "flagged" if row.flagged else "") for row in rows)
        show_table(("Person", "Score", "Visits", ""), cells)
        show(f"A match needs a score of {result.threshold:.2f}.")
    else:
        show(f"Nobody matches. A match needs a score of {result.threshold:.2f}.")


class _MatchRow(NamedTuple):
    """One match of a search. The fields are the keys of its JSON."""

    person: str
    score: float
    visits: int
    flagged: bool


def _match_row(match: SearchMatch) -> _MatchRow:
    return _MatchRow(match.person, round(match.score, 3), len(match.record.visits_in_window), match.record.flagged)


def summary(record: PersonRecord) -> str:
    """Word a person's visits, flag and mark in one line, with no full stop."""
    inside = len(record.visits_in_window)
    outside = len(record.visits) - inside
    line = f"{record.person}: {phrases.counted(inside, 'visit')} in the window"
    if outside:
        line += f" and {outside} outside it"
    if record.flagged:
        line += ", flagged"
    if record.mark:
        line += f", {phrases.mark(record.mark)}"
    return line


def _visit_line(visit: VisitRecord) -> str:
    first = visit.sightings[0]
    line = f"  {visit.start:%H:%M:%S} to {visit.end:%H:%M:%S}  {visit.id}  {', '.join(visit.cameras)}"
    line += f"  {phrases.link(visit.link)}"
    if visit.least_certain:
        line += "  (least certain)"
    if not visit.in_window:
        line += "  (held past retention)" if visit.held else "  (outside the window)"
    if first.file:
        line += f"\n      {first.file} at {phrases.duration(first.offset or 0)}"
    return line
