"""`facestream report` and `facestream export`."""

import csv
import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

import typer

from facestream.cli.options import Config, Data, LanguageOption, Models
from facestream.cli.terminal import say, show, show_table
from facestream.errors import UsageError
from facestream.reports import headings, phrases
from facestream.reports.day_list import DayList
from facestream.reports.headings import DAY_COLUMNS, REPORT_COLUMNS
from facestream.reports.report import PersonCount, Report
from facestream.reports.spreadsheets import as_cells
from facestream.settings import Settings
from facestream.site import Site
from facestream.starting import collect_garbage_rarely
from facestream.texts import as_cell, counted
from facestream.words import Language
from facestream.writer.ledger import describe_lost


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    HTML = "html"


_DEFAULT_LIMITS = {Format.TABLE: 30, Format.HTML: 500}
_EXPORTED = ("id", "person", "camera", "start", "end", "box")


def report(
    day: Annotated[
        str | None,
        typer.Option(metavar="DATE|yesterday", help="List who crossed on this day, judged on the window up to it."),
    ] = None,
    flagged: Annotated[bool, typer.Option("--flagged", help="List only those who are flagged.")] = False,
    rule: Annotated[str | None, typer.Option(metavar="NAME", help="List only those flagged under this rule.")] = None,
    to_check: Annotated[
        bool, typer.Option("--to-check", help="List only those who meet a rule through a doubtful link.")
    ] = False,
    min_visits: Annotated[int, typer.Option(min=0, metavar="N", help="List only people with this many visits.")] = 1,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="The window's end; else the newest sighting.")
    ] = None,
    window: Annotated[str | None, typer.Option(metavar="DAYS|all", help="The window's length; else 15 days.")] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="N", help="List at most N people; else 30 in a table, 500 in HTML, and all of a day's flags."
        ),
    ] = None,
    form: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="HTML shows the crops.")
    ] = Format.TABLE,
    language: LanguageOption = Language.EN,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """List people by their visits in the window, or those who crossed on one day."""
    if day is not None and until is not None:
        raise UsageError("--day ends the window with that day, so leave out --until")
    if flagged and to_check:
        raise UsageError("--flagged and --to-check are two lists; ask for one at a time")
    if form is not Format.HTML and language is not Language.EN:
        raise UsageError("--language goes with --format html")
    # Nobody may drop off the end of the morning list.
    if limit is None and not (day is not None and (flagged or rule or to_check)):
        limit = _DEFAULT_LIMITS.get(form)
    choices: dict[str, Any] = {"min_visits": min_visits, "limit": limit, "flagged": flagged, "rule": rule}
    choices["window"] = window and window.lower()
    # A window that is no number, such as "all", goes on as it is.
    with suppress(ValueError, TypeError):
        choices["window"] = float(choices["window"])
    collect_garbage_rarely()
    with Site(data, models=models, config=config, create=False) as site:
        if day is not None:
            choices["flagged"] = flagged or to_check
            listed = site.day_list(day, **choices)
            _print_day_list(site, replace(listed, people=[]) if to_check else listed, form, to_check, language)
        elif form is Format.HTML:
            page = site.report_html(until=until, to_check=to_check, language=language, **choices)
            sys.stdout.buffer.write(page.encode())
        else:
            _print_report(site.report(until=until, to_check=to_check, **choices), site.settings, form, to_check)


def export(data: Data = None, models: Models = None, config: Config = None) -> None:
    """Print every sighting as JSON Lines."""
    with Site(data, models=models, config=config, create=False) as site:
        sighting = None
        for sighting in site.export():
            print(json.dumps({name: getattr(sighting, name) for name in _EXPORTED}, default=_plain))
        if sighting is None:
            say(_no_sightings_message(site.settings))


def _print_report(counts: Report, settings: Settings, form: Format, to_check: bool) -> None:
    if counts.frames_lost:
        say(describe_lost(counts.frames_lost), "yellow")
    if form is Format.TABLE:
        show_report(counts, settings, to_check)
        return
    _print_rows(counts.people, REPORT_COLUMNS, form)
    if counts.total_to_check and not to_check:
        say(_how_to_check(counts.total_to_check))
    say(_nothing_counted(counts, settings) or f"{headings.window(counts, settings)} {headings.outside(counts)}")


def show_report(counts: Report, settings: Settings, to_check: bool = False) -> None:
    """Print a report as a table with its window and totals, or say that nothing has been counted."""
    if message := _nothing_counted(counts, settings):
        show(message)
        return
    show(headings.window(counts, settings))
    crossings = ("entries", "exits") if settings.make_rulebook().directions else ("crossings",)
    rows = [
        (
            row.person,
            row.visits,
            *(getattr(row, name) for name in crossings),
            f"{row.last_seen:%Y-%m-%d %H:%M}",
            row.mark or ("flagged" if row.flagged else "to check" if row.to_check else ""),
            "\n".join(f"{headings.flag(flag)}\n{phrases.confidence(flag)}" for flag in row.flags),
        )
        for row in counts.people
    ]
    if rows:
        show_table(("Person", "Visits", *map(str.capitalize, crossings), "Last seen", "", "Rule met"), rows)
    doubtful = [row for row in counts.people if row.to_check]
    _show_to_check(doubtful)
    show(headings.totals(counts, to_check), "bold")
    if counts.total_to_check and counts.total_to_check > len(doubtful) and not to_check:
        show(_how_to_check(counts.total_to_check))
    show(headings.flag_rule(settings))
    show(headings.outside(counts))


def _print_day_list(site: Site, listed: DayList, form: Format, to_check: bool, language: Language) -> None:
    if form is Format.HTML:
        sys.stdout.buffer.write(site.day_list_html(listed, language=language).encode())
        return
    # Only a table has room for anything but rows.
    tell = show if form is Format.TABLE else say
    if not listed.outages:
        tell(headings.no_outage(listed))
    for line in headings.warnings(listed, site.cameras.wrong_clocks()):
        tell(line, "yellow")
    if form is Format.TABLE:
        _show_day_rows(listed)
        _show_to_check(listed.to_check)
    else:
        _print_rows(listed.to_check if to_check else listed.people, DAY_COLUMNS, form)
    tell(headings.day_totals(listed), "bold")
    if listed.total_to_check and not to_check and form is not Format.TABLE:
        tell(_how_to_check(listed.total_to_check))
    tell(headings.window(listed, site.settings))
    tell(headings.flag_rule(site.settings))


def _show_day_rows(listed: DayList) -> None:
    """A few lines for each person, since a row of all this would not fit a terminal."""
    for row in listed.people:
        flag = "NEW FLAG" if row.new else "flagged" if row.flagged else None
        state = ", ".join(filter(None, (flag, row.mark)))
        show(f"\n{row.person}  {state}".rstrip(), "bold red" if row.new else "bold")
        facts = {
            "Rule met": " ".join(map(headings.flag_and_confidence, row.flags)),
            **{kind: "; ".join(times) for kind, times in headings.crossing_times(row).items()},
            "Document": ", ".join(row.documents),
            "Note": " ".join(row.note.split()),
            "Best face": row.crop,
        }
        for name, text in facts.items():
            if text:
                show(f"  {name + ':':<13} {text}")
    show("")


def _show_to_check(people: Sequence[PersonCount]) -> None:
    if not people:
        return
    show("To check", "bold yellow")
    show(phrases.ENGLISH("report.notFlags"))
    for row in people:
        show(f"\n{row.person}", "bold")
        for check in row.to_check:
            show(f"  {headings.flag_and_confidence(check)}")
            show(f"  Compare {phrases.pair(check)}.")
    show("\nThe console and --format html show the pictures, and 'facestream person ID' says how to settle each.\n")


def _how_to_check(people: int) -> str:
    return f"--to-check lists the {counted(people, 'person', 'people')} with a rule that rests on a doubtful link."


def _print_rows(people: Sequence[PersonCount], columns: Sequence[str], form: Format) -> None:
    if form is Format.JSON:
        print(json.dumps([{name: getattr(row, name) for name in columns} for row in people], indent=1, default=_plain))
        return
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    for row in people:
        cells = as_cells(row, columns)
        writer.writerow(_plain(value) if isinstance(value, datetime) else as_cell(value) for value in cells)


def _nothing_counted(counts: Report, settings: Settings) -> str | None:
    """Return the message for a site with no visit in the window or outside it, and None for any other."""
    if counts.total_visits != 0 or counts.visits_before or counts.visits_after:
        return None
    return _no_sightings_message(settings)


def _no_sightings_message(settings: Settings) -> str:
    return f"There are no sightings in {settings.place}. Count some with 'facestream run'."


def _plain(value: Any) -> object:
    """What JSON lacks: a datetime as ISO 8601, and a record as its fields."""
    return value.isoformat(timespec="microseconds") if isinstance(value, datetime) else asdict(value)
