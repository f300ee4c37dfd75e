"""`facestream person` and `search`."""

import json
from itertools import groupby
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from facestream.cli.options import Config, Data, Format, FormatOption, Models
from facestream.cli.terminal import say, show, show_table
from facestream.crossings import Direction
from facestream.people.marks import MarkKind
from facestream.reports import phrases
from facestream.reports.person_record import CrossingRecord, PersonRecord, VisitRecord, as_json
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
    """Show one person's crossings and visits day by day, with the rules that they met and the notes on them."""
    with Site(data, models=models, config=config, create=False) as site:
        record = site.person(person_id)
    if form is Format.JSON:
        print(as_json(record.as_dict()))
        return
    show(f"{summary(record)}. Times are in {site.settings.timezone}.", "bold")
    rules = {rule.name: rule for rule in site.settings.make_rulebook().rules}
    for flag in record.flags or record.rules_met:
        earlier = "" if record.flags else ", in an earlier window"
        show(f"Met {rules[flag.rule]} on {phrases.moment(flag.at)}{earlier}. {phrases.confidence(flag)}.")
    for check in record.to_check:
        met = f"{rules[check.rule]} on {phrases.moment(check.at)}"
        show(f"Not a flag, but one to check: {met}. {phrases.confidence(check)}.", "yellow")
        show(f"  Compare {phrases.pair(check)}.")
        show(f"  If they are one person: facestream mark {record.person} confirmed")
        show(f"  If they are two: facestream split {record.person} {' '.join(record.to_split[check.rule])}")
    if record.mark and record.mark.kind is MarkKind.EXEMPT:
        show(f"Exempt as {record.mark.note}, by {record.mark.by}.")
    if record.notes:
        show("Notes:")
        for note in record.notes:
            show(f"  {phrases.note(note)}")
    if len(record.mark_history) > 1:
        show("The mark's history:")
        for change in record.mark_history:
            show(f"  {phrases.revision(change)}")
    for correction in record.corrections:
        undone = " (undone)" if correction.undone else ""
        show(f"{phrases.correction(correction)}{undone}.")
    for done in record.reconciled:
        show(phrases.reconciled(done))
    for day, grouped in groupby(record.crossings, key=lambda crossing: crossing.day):
        crossings = list(grouped)
        visits = sum(len(crossing.visits) for crossing in crossings)
        show(f"\n{day:%Y-%m-%d %a}: {phrases.counted(visits, 'visit')} in {_counted(crossings)}", "bold")
        for crossing in crossings:
            show(f"  {phrases.crossing(crossing.direction).capitalize()} at {crossing.start:%H:%M:%S}")
            for visit in crossing.visits:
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
    """Word a person's crossings, flag and mark in one line, with no full stop."""
    inside = len(record.visits_in_window)
    outside = len(record.visits) - inside
    if inside:
        crossings = _counted(record.crossings_in_window)
        line = f"{record.person}: {crossings} and {phrases.counted(inside, 'visit')} in the window"
        if outside:
            line += f" and {outside} outside it"
    else:
        line = f"{record.person}: {phrases.on_record(record.totals)}, outside the window"
    if record.flagged:
        line += ", flagged"
    elif record.to_check:
        line += ", to check"
    if record.mark:
        line += f", {phrases.mark(record.mark)}"
    return line


def _counted(crossings: list[CrossingRecord]) -> str:
    directions = [crossing.direction for crossing in crossings]
    return phrases.crossings(len(crossings), directions.count(Direction.IN), directions.count(Direction.OUT))


def _visit_line(visit: VisitRecord) -> str:
    first = visit.sightings[0]
    line = f"    {visit.start:%H:%M:%S} to {visit.end:%H:%M:%S}  {visit.id}  {', '.join(visit.cameras)}"
    line += f"  {phrases.basis(visit.basis)}"
    if visit.least_certain:
        line += "  (least certain)"
    if visit.in_hold:
        line += "  (held past retention)" if visit.held else "  (held)"
    if visit.since_confirmed:
        line += "  (since the confirmation)"
    if not visit.in_window and not visit.held:
        line += "  (outside the window)"
    if first.file:
        line += f"\n        {first.file} at {phrases.duration(first.offset or 0)}"
    return line
