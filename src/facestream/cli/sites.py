"""`facestream site`."""

import re
import sys
from typing import Annotated

import typer

from facestream import provisioning
from facestream.cli.options import Config, Data, Format, FormatOption, Models, Yes
from facestream.cli.terminal import say, show, show_json, show_table
from facestream.errors import FacestreamError, UsageError
from facestream.provisioning import RemovalPlan
from facestream.quotas import Resource, Usage, parse_size
from facestream.settings import load_settings

site = typer.Typer(name="site", help="Manage the sites that share a data folder or a cluster.", no_args_is_help=True)

_NO_QUOTA = "none"
_OUT_OF_REACH = (
    "This does not reach backups, snapshots, exported files, the recordings themselves, "
    "or what webhooks and doors have been sent."
)

Name = Annotated[str, typer.Argument(metavar="NAME")]
Cameras = Annotated[str | None, typer.Option(metavar="N|none", help="The most cameras that it counts.")]
Storage = Annotated[str | None, typer.Option(metavar="SIZE|none", help="The most that it stores, as in 500GB.")]
Listings = Annotated[str | None, typer.Option(metavar="N|none", help="The most listings, on all its watchlists.")]
Jobs = Annotated[str | None, typer.Option(metavar="N|none", help="The most jobs that run at once.")]


@site.command("list")
def list_(
    format_: FormatOption = Format.TABLE, data: Data = None, models: Models = None, config: Config = None
) -> None:
    """List the sites, with what each uses of its quotas. It changes none of them."""
    listed = provisioning.list_sites(load_settings(config, data=data, models=models))
    if format_ is Format.JSON:
        show_json(listed)
    elif not listed:
        say("There is no site here. Add one with 'facestream site add NAME'.")
    elif usages := [own.usage for own in listed if own.usage]:
        _show_usages(usages)
    unread = [own for own in listed if own.problem]
    for own in unread:
        say(f"The site {own.site} cannot be read: {own.problem}", "red")
    if unread:
        raise typer.Exit(1)


@site.command()
def add(
    name: Name,
    cameras: Cameras = None,
    storage: Storage = None,
    listings: Listings = None,
    jobs: Jobs = None,
    exist_ok: Annotated[bool, typer.Option("--exist-ok", help="If the site exists, set the quotas given.")] = False,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Add a site. It takes the settings' zone, pack and retention only if they name this site."""
    quotas = _read_quotas(cameras, storage, listings, jobs)
    settings = load_settings(config, data=data, models=models)
    added = provisioning.add_site(settings, name, quotas, exist_ok=exist_ok)
    if not added.is_new:
        show(f"There is {added.place} already{'; its quotas are as given' if quotas else ''}.")
        return
    show(f"Added {added.place}.")
    if name != settings.site:
        say(f'To use it, put site = "{name}" at the top of its own settings, or set FACESTREAM_SITE={name}.')


@site.command()
def quota(
    name: Name,
    cameras: Cameras = None,
    storage: Storage = None,
    listings: Listings = None,
    jobs: Jobs = None,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Change a site's quotas, and show them. Whatever runs goes by them at once, and nothing is deleted."""
    quotas = _read_quotas(cameras, storage, listings, jobs)
    _show_usages([provisioning.change_quotas(load_settings(config, data=data, models=models), name, quotas)])


@site.command()
def remove(name: Name, yes: Yes = False, data: Data = None, models: Models = None, config: Config = None) -> None:
    """Delete a site and all that it holds, from every server, for good. It asks first."""

    def confirm(plan: RemovalPlan) -> None:
        _tell_plan(plan)
        if not yes:
            _ask_for_name(name)

    left = provisioning.remove_site(load_settings(config, data=data, models=models), name, confirm)
    show(f"Removed the site {name}.")
    for path in left:
        say(f"Left, since it may not be this site's: {path}", "yellow")


def _read_quotas(*given: str | None) -> dict[str, int | None]:
    """The quotas that were given, from their options in the order of `Resource`."""
    texts = zip(Resource, given, strict=True)
    return {resource.value: _read_quota(resource, text) for resource, text in texts if text is not None}


def _read_quota(resource: Resource, text: str) -> int | None:
    if text.strip().lower() == _NO_QUOTA:
        return None
    if resource is not Resource.STORAGE:
        if not re.fullmatch("[0-9]{1,12}", text.strip()):
            raise UsageError(f"--{resource} takes a whole number, or {_NO_QUOTA}; not {text!r}")
        return int(text)
    # Whoever types 500 does not mean bytes, and would stop the count.
    if re.fullmatch(r"[0-9.]*[1-9][0-9.]*", text.strip()):
        raise UsageError(f"--storage needs a unit, as in {text.strip()}GB")
    return parse_size(text)


def _show_usages(usages: list[Usage]) -> None:
    def cell(usage: Usage, resource: Resource) -> str:
        used = resource.amount_text(usage.of(resource))
        most = usage.quotas.of(resource)
        return used if most is None else f"{used} of {resource.amount_text(most)}"

    show_table(
        ("Site", "Cameras", "Storage", "Listings", "Jobs running", "Jobs waiting", "At its quota of"),
        (
            (
                usage.site,
                *(cell(usage, resource) for resource in Resource),
                usage.jobs_waiting,
                ", ".join(usage.reached),
            )
            for usage in usages
        ),
    )


def _tell_plan(plan: RemovalPlan) -> None:
    for heading, lines in ((f"This deletes {plan.place} for good:", plan.contents), ("All this goes:", plan.parts)):
        say(heading)
        for line in lines:
            say(f"  {line}")
    say(_OUT_OF_REACH)
    for warning in plan.warnings:
        say(warning, "yellow")


def _ask_for_name(name: str) -> None:
    if not sys.stdin.isatty():
        raise UsageError("nothing was removed: there is no terminal to ask at; --yes skips the question")
    try:
        typed = typer.prompt("Type the site's name to remove it", default="", show_default=False, err=True)
    except typer.Abort:
        typed = ""
    if typed.strip() != name:
        raise FacestreamError(f"nothing was removed, since {name} was not typed")
