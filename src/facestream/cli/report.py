"""`facestream report` and `facestream export`."""

import csv
import json
import sys
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

import typer

from facestream.cli.options import Config, Data, Models
from facestream.cli.terminal import say, show, show_table
from facestream.reports import headings
from facestream.reports.report import Report
from facestream.settings import Settings
from facestream.site import Site
from facestream.writer.ledger import describe_lost


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    HTML = "html"


_DEFAULT_LIMITS = {Format.TABLE: 30, Format.HTML: 500}
_REPORTED = ("person", "visits", "sightings", "first_seen", "last_seen", "flagged")
_EXPORTED = ("id", "person", "camera", "start", "end", "box")


def report(
    min_visits: Annotated[int, typer.Option(min=0, metavar="N", help="List only people with this many visits.")] = 1,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="The window's end; else the newest sighting.")
    ] = None,
    window: Annotated[str | None, typer.Option(metavar="DAYS|all", help="The window's length; else 15 days.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="List at most N people; else 30 in a table, 500 in HTML.")
    ] = None,
    form: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="HTML shows the crops.")
    ] = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """List people by their visits in the window."""
    choices: dict[str, Any] = {"min_visits": min_visits, "until": until, "window": window and window.lower()}
    choices["limit"] = _DEFAULT_LIMITS.get(form) if limit is None else limit
    # A window that is no number, such as "all", goes on as it is.
    with suppress(ValueError, TypeError):
        choices["window"] = float(choices["window"])
    with Site(data, models=models, config=config, create=False) as site:
        if form is Format.HTML:
            sys.stdout.buffer.write(site.report_html(**choices).encode())
            return
        counts = site.report(**choices)
    if counts.frames_lost:
        say(describe_lost(counts.frames_lost), "yellow")
    if form is Format.TABLE:
        show_report(counts, site.settings)
        return
    rows = [{name: _plain(getattr(row, name)) for name in _REPORTED} for row in counts.people]
    if form is Format.JSON:
        print(json.dumps(rows, indent=1))
    else:
        writer = csv.DictWriter(sys.stdout, _REPORTED, lineterminator="\n")
        writer.writeheader()
        writer.writerows(row | {"flagged": json.dumps(row["flagged"])} for row in rows)
    say(
        _nothing_counted(counts, site.settings)
        or f"{headings.window(counts, site.settings)} {headings.outside(counts)}"
    )


def export(data: Data = None, models: Models = None, config: Config = None) -> None:
    """Print every sighting as JSON Lines."""
    with Site(data, models=models, config=config, create=False) as site:
        sighting = None
        for sighting in site.export():
            print(json.dumps({name: _plain(getattr(sighting, name)) for name in _EXPORTED}))
        if sighting is None:
            say(_no_sightings_message(site.settings))


def show_report(counts: Report, settings: Settings) -> None:
    """Print a report as a table with its window and totals, or say that nothing has been counted."""
    if message := _nothing_counted(counts, settings):
        show(message)
        return
    show(headings.window(counts, settings))
    if counts.people:
        rows = []
        for row in counts.people:
            flag = "flagged" if row.flagged else ""
            first_seen = f"{row.first_seen:%Y-%m-%d %H:%M}"
            last_seen = f"{row.last_seen:%Y-%m-%d %H:%M}"
            rows.append((row.person, row.visits, row.sightings, first_seen, last_seen, row.mark or flag))
        show_table(("Person", "Visits", "Sightings", "First seen", "Last seen", ""), rows)
    show(headings.totals(counts), "bold")
    show(headings.flag_rule(settings))
    show(headings.outside(counts))


def _nothing_counted(counts: Report, settings: Settings) -> str | None:
    """Return the message for a site with no visit in the window or outside it, and None for any other."""
    if counts.total_visits != 0 or counts.visits_before or counts.visits_after:
        return None
    return _no_sightings_message(settings)


def _no_sightings_message(settings: Settings) -> str:
    return f"There are no sightings in {settings.place}. Count some with 'facestream run'."


def _plain(value: object) -> object:
    """Write a datetime as ISO 8601 for JSON or CSV, and leave any other value as it is."""
    return value.isoformat(timespec="microseconds") if isinstance(value, datetime) else value
