"""`facestream retention`."""

from typing import Annotated

import typer

from facestream.admin.retention import RetentionChange
from facestream.cli.options import Config, Data, Models, Yes
from facestream.cli.terminal import ask, show
from facestream.reports import phrases
from facestream.site import Site


def retention(
    days: Annotated[float, typer.Argument(metavar="DAYS", help="How long a sighting is kept after it is stored.")],
    audit: Annotated[bool, typer.Option("--audit", help="Of the audit log's entries instead.")] = False,
    yes: Yes = False,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Change how long sightings are kept. It first says what that deletes."""
    with Site(data, models=models, config=config) as site:
        if audit:
            _change_for_audit_log(site, days, yes)
            return
        change = site.set_retention(days, dry_run=True)
        kept = f"Sightings in {site.settings.place} are kept for {phrases.counted(days, 'day')}"
        if days == change.former_days:
            show(f"{kept} already.")
            return
        if days < change.former_days:
            show(_consequence(change))
            if not yes:
                ask("Shorten the retention?", "changed")
        site.set_retention(days)
    show(f"{kept} from now on.")


def _change_for_audit_log(site: Site, days: float, yes: bool) -> None:
    change = site.set_audit_retention(days, dry_run=True)
    if days < change.former_days:
        show(
            f"Going from {change.former_days:,g} to {phrases.counted(days, 'day')} deletes what was logged by "
            f"{phrases.moment(change.made_by)}: {phrases.counted(change.entries, 'entry', 'entries')}."
        )
        if not yes:
            ask("Shorten the audit log's retention?", "changed")
    site.set_audit_retention(days)
    show(f"The audit log of {site.settings.place} is kept for {phrases.counted(days, 'day')}.")


def _consequence(change: RetentionChange) -> str:
    return (
        f"Going from {change.former_days:g} to {phrases.counted(change.days, 'day')} deletes what was stored by "
        f"{phrases.moment(change.stored_by)}: {phrases.counted(change.sightings, 'sighting')}. "
        f"That leaves nothing of {phrases.counted(change.people, 'person', 'people')}, "
        "nor of their marks and notes, unless they hold evidence."
    )
