"""`facestream watchlist`."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from facestream.cli.options import Config, Data, Format, FormatOption, Models, Yes
from facestream.cli.progress import ProgressDisplay
from facestream.cli.terminal import ask, say, show, show_json, show_table
from facestream.reports import phrases
from facestream.session.revisions import StaleViewError
from facestream.site import Site
from facestream.sources.dates import DateOrder
from facestream.watchlists.alerts import AlertStatus
from facestream.watchlists.editing import ListRecord
from facestream.watchlists.listings import ListKind, folded
from facestream.watchlists.outcomes import EnrolmentResult, Line, LineOutcome, Remark
from facestream.watchlists.reviewing import AlertRecord

watchlist = typer.Typer(name="watchlist", help="Manage lists of named people, and their alerts.", no_args_is_help=True)

List = Annotated[str, typer.Argument(metavar="LIST")]
Entry = Annotated[str, typer.Argument(metavar="NAME|ID")]
Status = Annotated[AlertStatus, typer.Option(case_sensitive=False)]
Alert = Annotated[str, typer.Argument(metavar="ALERT")]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why they are listed.")]
Expires = Annotated[str | None, typer.Option(metavar="DATE", help="Their last day on the list; at first, in a year.")]
Exempt = Annotated[bool, typer.Option("--exempt", help="A new list is of people who are never flagged.")]
Access = Annotated[bool, typer.Option("--access", help="A new list is for doors, and raises no alert.")]
Card = Annotated[str | None, typer.Option(metavar="NUMBER", help="The card that a door reports to its panel.")]
ReplaceTerms = Annotated[
    bool,
    typer.Option("--replace-terms", help="Whoever is on the list already takes the reason, expiry and card given."),
]

_PURPOSES = {
    ListKind.WATCH: "who raise alerts",
    ListKind.EXEMPT: "who are never flagged",
    ListKind.ACCESS: "for doors",
}
_TERMS_KEPT = ("reason_kept", "expiry_kept", "card_kept", "card_not_added")


@watchlist.command()
def add(
    name_of_list: List,
    name: Annotated[str, typer.Argument(metavar="NAME")],
    photos: Annotated[list[Path] | None, typer.Argument(metavar="PHOTO", readable=False)] = None,
    person: Annotated[str | None, typer.Option(metavar="ID", help="Enrol a person already seen.")] = None,
    reason: Reason = None,
    expires: Expires = None,
    card: Card = None,
    exempt: Exempt = False,
    access: Access = False,
    replace_terms: ReplaceTerms = False,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Put someone on a list, or add photos of them. A list that does not exist is made."""
    with Site(data, models=models, config=config) as site:
        result = site.watchlists.add(
            name_of_list,
            name,
            photos or (),
            person=person,
            reason=reason,
            expires=expires,
            card=card,
            exempt=exempt,
            access=access,
            replace_terms=replace_terms,
        )
        _show_enrolment(site, name_of_list, result, form)


@watchlist.command("import")
def import_(
    name_of_list: List,
    source: Annotated[Path, typer.Argument(metavar="FOLDER|SHEET", readable=False)],
    reason: Reason = None,
    expires: Expires = None,
    exempt: Exempt = False,
    access: Access = False,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="Of a CSV file, such as gb18030.")] = "utf-8",
    dates: Annotated[DateOrder | None, typer.Option(help="Whether 01/02/2027 has the day or the month first.")] = None,
    replace_terms: ReplaceTerms = False,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Enrol from a folder for each person, or a CSV or xlsx sheet with columns name, photo, reason, expires, card."""
    with Site(data, models=models, config=config) as site:
        bar = ProgressDisplay()
        with bar.shown():
            terms: dict[str, Any] = {"reason": reason, "expires": expires, "exempt": exempt, "dates": dates}
            result = site.watchlists.add_all(
                name_of_list,
                source,
                access=access,
                encoding=encoding,
                replace_terms=replace_terms,
                progress=bar,
                **terms,
            )
        _show_enrolment(site, name_of_list, result, form)


@watchlist.command("list")
def list_(
    name_of_list: Annotated[str | None, typer.Argument(metavar="LIST")] = None,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Show the lists, or the entries of one."""
    with Site(data, models=models, config=config, create=False) as site:
        if name_of_list is None:
            lists = site.watchlists.all()
            rows = ((listed.name, listed.kind, listed.entries, _threshold(listed)) for listed in lists)
            _show_records(form, lists, ("List", "Kind", "Entries", "Threshold"), rows, "There is no list.")
            return
        entries = site.watchlists.entries(name_of_list)
    headings: tuple[str, ...] = ("Id", "Name", "Photos", "Expires", "Added by", "Reason")
    if any(entry.card for entry in entries):
        headings += ("Card",)
    lines = (
        (entry.id, entry.name, len(entry.photos), entry.expires.date(), entry.added_by, entry.reason, entry.card or "")
        for entry in entries
    )
    _show_records(form, entries, headings, (line[: len(headings)] for line in lines), "The list has no entry.")


def _threshold(listed: ListRecord) -> str:
    """A door sets its own."""
    return "" if listed.kind is ListKind.ACCESS else f"{listed.threshold:.2f}"


@watchlist.command()
def change(
    name_of_list: List,
    entry: Entry,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Their corrected name.")] = None,
    reason: Reason = None,
    expires: Expires = None,
    card: Card = None,
    clear_card: Annotated[bool, typer.Option("--clear-card", help="They no longer have a card.")] = False,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Change an entry's name, reason, expiry or card."""
    with Site(data, models=models, config=config, create=False) as site:
        changed = site.watchlists.change(
            name_of_list, entry, name=name, reason=reason, expires=expires, card=card, clear_card=clear_card
        )
    with_card = f", with card {changed.card}" if changed.card else ""
    show(
        f"{changed.name} is on {changed.watchlist} until {changed.expires.date()}{with_card}. {changed.reason}".strip()
    )


@watchlist.command()
def drop_photo(
    name_of_list: List,
    entry: Entry,
    photo: Annotated[str, typer.Argument(metavar="PHOTO", help="Its id, from 'watchlist list LIST --format json'.")],
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Delete one of an entry's photos."""
    with Site(data, models=models, config=config, create=False) as site:
        changed = site.watchlists.drop_photo(name_of_list, entry, photo)
    show(f"Dropped the photo. {changed.name} has {phrases.counted(len(changed.photos), 'photo')} left.")


@watchlist.command()
def remove(name_of_list: List, entry: Entry, data: Data = None, models: Models = None, config: Config = None) -> None:
    """Take someone off a list, with their photos and alerts."""
    with Site(data, models=models, config=config, create=False) as site:
        removed = site.watchlists.remove(name_of_list, entry)
    show(f"Removed {removed.name} from {removed.watchlist}.")


@watchlist.command()
def delete(
    name_of_list: List, yes: Yes = False, data: Data = None, models: Models = None, config: Config = None
) -> None:
    """Delete a whole list, with its photos and alerts."""
    with Site(data, models=models, config=config, create=False) as site:
        if not yes:
            ask(f"Delete the list {name_of_list} and all its entries, for good?", "deleted")
        deleted = site.watchlists.delete(name_of_list)
        show(f"Deleted {name_of_list}: {phrases.counted(deleted, 'entry', 'entries')}.")


@watchlist.command("alerts")
def alerts_of_lists(
    status: Status = AlertStatus.OPEN,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Show the lists' alerts, the newest first. The console shows their pictures."""
    with Site(data, models=models, config=config, create=False) as site:
        found = site.watchlists.alerts(status)
    _show_alerts(form, found, status)


def alerts(
    status: Status = AlertStatus.OPEN,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Show the alerts of watchlists and of flagged people's returns, the newest first."""
    with Site(data, models=models, config=config, create=False) as site:
        found = site.alerts(status)
    _show_alerts(form, found, status)


def _show_alerts(form: Format, found: list[AlertRecord], status: AlertStatus) -> None:
    headings = ("Alert", "Seen", "Camera", "Why", "Score", "Person", "Instruction")
    rows = []
    for alert in found:
        seen = phrases.moment(alert.start)
        rows.append((alert.id, seen, alert.camera, _why(alert), f"{alert.score:.2f}", alert.person, alert.instruction))
    _show_records(form, found, headings, rows, f"No alert is {status}.")


def _why(alert: AlertRecord) -> str:
    if alert.entry:
        return f"{alert.entry.name}, on {alert.entry.watchlist}"
    if alert.lapsed:
        return "no longer flagged"
    return f"flagged: {', '.join(alert.rules)}" if alert.rules else "confirmed by an officer"


@watchlist.command()
def review(
    alert: Alert,
    status: Annotated[AlertStatus, typer.Argument(case_sensitive=False)],
    yes: Yes = False,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Say that an alert is confirmed or dismissed."""
    with Site(data, models=models, config=config, create=False) as site:
        try:
            reviewed = site.watchlists.review(alert, status)
        except StaleViewError as stale:
            last = stale.changes[-1]
            if not yes:
                ask(f"{last.by} has {last.values['status']} it, on {last.at:%Y-%m-%d %H:%M}. Overrule that?", "changed")
            reviewed = site.watchlists.review(alert, status, version=last.version)
    show(f"The alert for {reviewed.entry.name if reviewed.entry else reviewed.person} is {status}.")


def _show_records(form: Format, records: list[Any], headings: tuple[str, ...], rows: Iterable[Any], empty: str) -> None:
    """Print `records` as JSON, or their `rows` as a table, or the message `empty` in place of an empty table."""
    if form is Format.JSON:
        show_json(records)
    elif records:
        show_table(headings, rows)
    else:
        say(empty)


def _show_enrolment(site: Site, name: str, result: EnrolmentResult, form: Format) -> None:
    """Print what an enrolment into the list `name` did. Exits with status 1 if anything was refused."""
    if form is Format.JSON:
        show_json(result)
    else:
        for line in result.lines:
            _show_line(line)
        for note in result.notes:
            say(f"facestream: {note.text}", "yellow")
        _show_totals(site, name, result.lines)
    if result.refused:
        raise typer.Exit(1)


def _show_line(line: Line) -> None:
    """Print what became of one person. A line with a refusal goes to standard error."""
    who = line.name or "(no name)"
    if str(line.place) not in ("", line.name):
        who = f"{line.place} ({who})"
    outcome = str(line.outcome)
    if line.entry:
        outcome += f", entry {line.entry}"
    if line.photos_added:
        outcome += f", {phrases.counted(line.photos_added, 'new photo')}"
    remarks = [*map(_in_words, line.notes), *map(_in_words, line.refusals)]
    text = f"{who}: {outcome}: {'; '.join(remarks)}" if remarks else f"{who}: {outcome}"
    if line.refusals:
        say(text, "red")
    else:
        show(text, "yellow" if any(note.code in ("duplicate", "namesake") for note in line.notes) else "")


def _in_words(remark: Remark) -> str:
    return f"{remark.file}: {remark.text}" if remark.file else remark.text


def _show_totals(site: Site, name: str, lines: list[Line]) -> None:
    (listed,) = (known for known in site.watchlists.all() if folded(name) in (folded(known.name), known.id))
    counts = Counter(line.outcome for line in lines)
    added = phrases.counted(counts.pop(LineOutcome.ADDED, 0), "entry", "entries")
    photos = phrases.counted(sum(line.photos_added for line in lines), "photo")
    others = "".join(f"; {counts[outcome]:,} {outcome}" for outcome in LineOutcome if counts[outcome])
    purpose = _PURPOSES[listed.kind]
    show(f"Added {added} and {photos}{others}. {listed.name}, a list of people {purpose}, now has {listed.entries:,}.")
    if any(cause.code in _TERMS_KEPT for line in lines for cause in line.refusals):
        say("To change an entry's reason, last day or card, use 'watchlist change', or give --replace-terms.")
