"""`facestream gates`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from facestream.cli.options import Config, Data, Format, FormatOption, Models, Yes
from facestream.cli.terminal import ask, say, show, show_json, show_table
from facestream.errors import NotFoundError, UsageError
from facestream.gates.checks import Check, CheckKind
from facestream.gates.importing import GateTally
from facestream.gates.lookup import GateRecordView
from facestream.gates.reading import Dossier
from facestream.gates.records import TieOutcome
from facestream.settings import load_settings
from facestream.site import Site
from facestream.sources.dates import DateOrder
from facestream.store.sqlite.store import holds_store
from facestream.texts import counted

gates = typer.Typer(name="gates", help="Tie the passport gates' records to faces.", no_args_is_help=True)

Gate = Annotated[str, typer.Argument(metavar="GATE")]
Record = Annotated[str, typer.Argument(metavar="RECORD")]
Document = Annotated[str, typer.Argument(metavar="DOCUMENT")]
Person = Annotated[str, typer.Argument(metavar="PERSON")]

_ADVICE = {
    TieOutcome.NO_CAMERA: (
        "no camera of that direction names this gate. Give one its `gate` in the settings, "
        "and run 'facestream gates match' with them"
    ),
    TieOutcome.NO_OFFSET: (
        "the offset between its clock and the cameras' could not be established. More records or footage may do it; "
        "or give it with 'facestream gates set GATE --offset SECONDS'"
    ),
    TieOutcome.CROWDED: (
        "its cameras miss travellers and see passers-by, so some ties would be wrong. "
        "Narrow the cameras' `region`, or accept that with 'facestream gates set GATE --risk SHARE'"
    ),
}
_NO_FOOTAGE = (
    "no face was seen near its records. They are tied when their footage is counted. "
    "If it has been, the clocks are far apart: give 'facestream gates set GATE --offset SECONDS'"
)


@gates.command("import")
def import_(
    sheet: Annotated[Path, typer.Argument(metavar="SHEET", readable=False)],
    encoding: Annotated[str, typer.Option(metavar="NAME", help="Of a CSV file, such as gb18030.")] = "utf-8",
    dates: Annotated[DateOrder | None, typer.Option(help="Whether 01/02/2027 has the day or the month first.")] = None,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Take a CSV or xlsx log with columns time, gate, direction, document and name, and tie its records."""
    with _site_to_change(data, models, config) as site:
        result = site.gates.import_log(sheet, encoding=encoding, dates=dates)
    if result.ignored_columns:
        say(f"These columns were not read: {', '.join(result.ignored_columns)}.")
    for refusal in result.refused:
        say(f"facestream: refused {refusal.row}: {refusal.cause}", "red")
    if form is Format.JSON:
        show_json(result)
    else:
        rest = {"stored already": result.repeated, "erased earlier": result.erased, "refused": len(result.refused)}
        others = "".join(f"; {number:,} {what}" for what, number in rest.items() if number)
        show(f"Added {counted(result.added, 'record')}{others}.")
        _show_tallies(result.gates, form)
    if result.refused:
        raise typer.Exit(1)


@gates.command("list")
def list_(form: FormatOption = Format.TABLE, data: Data = None, models: Models = None, config: Config = None) -> None:
    """Show each gate's cameras, and how far its clock is ahead of theirs."""
    with Site(data, models=models, config=config, create=False) as site:
        found = site.gates.all()
    if form is Format.JSON:
        return show_json(found)
    if not found:
        return say("No camera and no log names a gate.")
    rows = (
        (
            gate.name,
            ", ".join(gate.cameras) or "none",
            _offset(gate.found_offset_seconds),
            "" if gate.given_offset_seconds is None else _offset(gate.given_offset_seconds),
            f"{gate.accepted_risk:g}",
            f"{gate.last_record:%Y-%m-%d %H:%M:%S}" if gate.last_record else "",
        )
        for gate in found
    )
    return show_table(("Gate", "Cameras", "Offset", "Given", "Accepted risk", "Last record"), rows)


@gates.command("set")
def set_(
    gate: Gate,
    offset: Annotated[
        str | None, typer.Option(metavar="SECONDS|auto", help="How far its clock is ahead; negative if it is behind.")
    ] = None,
    risk: Annotated[float | None, typer.Option(metavar="SHARE", help="Of its ties that may be to passers-by.")] = None,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Give a gate's offset, or the risk that you accept there, and match its records again."""
    with _site_to_change(data, models, config) as site:
        tallies = site.gates.set(gate, offset=_read_offset(offset), risk=risk)
    say(f"Changed the gate {gate}.")
    _show_tallies(tallies, form)


@gates.command()
def match(form: FormatOption = Format.TABLE, data: Data = None, models: Models = None, config: Config = None) -> None:
    """Compare every record with the faces again, and say how many are tied."""
    with Site(data, models=models, config=config, create=False) as site:
        tallies = site.gates.match()
    if not tallies:
        say("There is no gate record.")
    _show_tallies(tallies, form)


@gates.command()
def records(
    gate: Gate,
    day: Annotated[str | None, typer.Option(metavar="DATE", help="Only this day's, by the gate's clock.")] = None,
    outcome: Annotated[TieOutcome | None, typer.Option(case_sensitive=False)] = None,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Show one gate's records, and to whom each is tied."""
    with Site(data, models=models, config=config, create=False) as site:
        found = site.gates.records(gate, day, outcome)
    if form is Format.JSON:
        show_json(found)
    elif found:
        _show_records(found)
    else:
        say(f"The gate {gate} has no such record.")


@gates.command()
def find(
    document: Document,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Show a document's records, and the people to whom they are tied."""
    with Site(data, models=models, config=config, create=False) as site:
        dossier = site.gates.find(document)
    if not dossier.records:
        raise NotFoundError("no gate record has that document number")
    _show_dossier(dossier, form)


@gates.command("of")
def of_person(
    person: Person, form: FormatOption = Format.TABLE, data: Data = None, models: Models = None, config: Config = None
) -> None:
    """Show the records that are tied to a person."""
    with Site(data, models=models, config=config, create=False) as site:
        _show_dossier(site.gates.of(person), form)


@gates.command()
def checks(form: FormatOption = Format.TABLE, data: Data = None, models: Models = None, config: Config = None) -> None:
    """Show the faces that have two documents, and the documents that have two faces."""
    with Site(data, models=models, config=config, create=False) as site:
        found = site.gates.checks()
    if form is Format.JSON:
        show_json(found)
    elif found:
        _show_checks(found)
    else:
        say("There is nothing to check.")


@gates.command()
def tie(
    record: Record,
    person: Person,
    visit: Annotated[str | None, typer.Option(metavar="ID", help="Otherwise their nearest crossing.")] = None,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Tie a record to a person by hand."""
    with Site(data, models=models, config=config, create=False) as site:
        tied = site.gates.tie(record, person, visit)
    show(f"Tied {tied.document} to {tied.person}.")


@gates.command()
def untie(record: Record, data: Data = None, models: Models = None, config: Config = None) -> None:
    """Untie a record. It stays so until an officer ties it."""
    with Site(data, models=models, config=config, create=False) as site:
        untied = site.gates.untie(record)
    show(f"Untied {untied.document}.")


@gates.command()
def erase(
    document: Document, yes: Yes = False, data: Data = None, models: Models = None, config: Config = None
) -> None:
    """Delete every record of a document, for good. The faces stay."""
    with Site(data, models=models, config=config, create=False) as site:
        if not yes:
            ask(f"Erase every gate record of {document}, for good?", "erased")
        show(f"Erased {counted(site.gates.erase(document), 'record')}.")


def _site_to_change(data: Path | None, models: Path | None, config: Path | None) -> Site:
    """Only a settings file begins a new site, so that a mistyped --data leaves no passports in a stray folder."""
    settings = load_settings(config, data=data, models=models)
    # Opening the site names a folder that cannot be read.
    with suppress(OSError):
        if not (settings.has_file or settings.cluster or holds_store(settings.data / settings.site)):
            raise UsageError(f"there is no site in {settings.data}; check --data, or give --config to begin one there")
    return Site(data, models=models, config=config)


def _read_offset(given: str | None) -> float | Literal["auto"] | None:
    if given is None:
        return None
    try:
        return "auto" if given.strip().lower() == "auto" else float(given)
    except ValueError:
        raise UsageError(f"an offset is a number of seconds or 'auto', not {given!r}") from None


def _offset(seconds: float | None) -> str:
    return "not established" if seconds is None else f"{seconds:+g} s"


def _show_tallies(tallies: list[GateTally], form: Format) -> None:
    """Print how each gate's records stand, and what to do about those that could not be compared."""
    if form is Format.JSON:
        show_json(tallies)
        return
    always = (TieOutcome.TIED, TieOutcome.AMBIGUOUS, TieOutcome.NO_FACE)
    shown = [outcome for outcome in TieOutcome if outcome in always or any(outcome in own.outcomes for own in tallies)]
    rows = [(own.gate, *(f"{own.outcomes.get(outcome, 0):,}" for outcome in shown), _spread(own)) for own in tallies]
    if rows:
        show_table(("Gate", *(_words(outcome).capitalize() for outcome in shown), "Offset"), rows)
    for tally in tallies:
        for outcome, advice in _ADVICE.items():
            if number := tally.outcomes.get(outcome):
                say(f"Gate {tally.gate}, {counted(number, 'record')} not tied: {advice}.", "yellow")
        if tally.outcomes.keys() == {TieOutcome.NO_FACE} and tally.offset_seconds is None:
            say(f"Gate {tally.gate}: {_NO_FOOTAGE}.", "yellow")


def _spread(tally: GateTally) -> str:
    """The offset, with its range where the clock has drifted or jumped."""
    least, most = tally.offset_range or (0, 0)
    return _offset(tally.offset_seconds) + (f" ({least:+g} to {most:+g})" if most - least > 2 else "")


def _words(outcome: TieOutcome) -> str:
    return outcome.replace("_", " ")


def _show_records(found: Sequence[GateRecordView]) -> None:
    rows = []
    for record in found:
        officer = record.tied_by or record.untied_by
        outcome = _words(record.outcome) + (f" by {officer}" if officer else "")
        passage = (
            f"{record.time:%Y-%m-%d %H:%M:%S}",
            record.gate,
            record.direction or "",
            record.document,
            record.name,
        )
        rows.append((record.id, *passage, outcome, record.person or ""))
    show_table(("Record", "Time", "Gate", "Way", "Document", "Name", "Outcome", "Person"), rows)


def _show_dossier(dossier: Dossier, form: Format) -> None:
    if form is Format.JSON:
        show_json(dossier)
    elif dossier.records:
        _show_records(dossier.records)
        _show_checks(dossier.checks)
    else:
        say("No gate record is tied to them.")


def _show_checks(found: Sequence[Check]) -> None:
    for check in found:
        first = check.records[0]
        if check.kind is CheckKind.TWO_DOCUMENTS:
            documents = ", ".join(f"{record.document} {record.name}".strip() for record in check.records)
            show(f"{first.person} has {len(check.records)} documents: {documents}.")
        else:
            people = [str(record.person) for record in check.records]
            advice = f"If they are one person: facestream merge {people[0]} {people[1]}"
            show(f"{first.document} has {len(people)} faces: {', '.join(people)}. {advice}")
