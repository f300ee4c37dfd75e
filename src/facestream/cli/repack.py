"""`facestream repack`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from facestream.cli.options import Config, Data, Format, FormatOption, Models, Yes
from facestream.cli.progress import ProgressDisplay
from facestream.cli.terminal import ask, say, show, show_json, show_table
from facestream.errors import UsageError
from facestream.repacking.failures import BlankPhoto, BlankSighting, Cause, Listed
from facestream.repacking.fitting import Basis
from facestream.repacking.preview import Changes, Matching
from facestream.repacking.repack import RepackResult, Status
from facestream.reports.phrases import counted
from facestream.session.pinned_pack import PackMismatchError
from facestream.site import Site

Named = TypeVar("Named")
_SHOWN = 10
_BASES = {
    Basis.PACK: "The new space and calibration are the pack's own.",
    Basis.TIGHTENED: "The new calibration is the pack's own, made stricter for this site's faces.",
    Basis.CROPS: "The new space and calibration were fitted on this site's crops.",
    Basis.PHOTOS: "The new space and calibration were fitted on the photos.",
}
_CAUSES = {Cause.MISSING: "its crop is missing", Cause.UNREADABLE: "the new model cannot read it"}


def repack(
    pack: Annotated[str | None, typer.Argument(metavar="[PACK]", help="sface, facenet, arcface or a manifest.")] = None,
    photos: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Fit the new pack on these portraits, not on the site's crops.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Embed and show the change, but do not switch.")] = False,
    abandon: Annotated[bool, typer.Option("--abandon", help="Give up a repack, and delete what it has made.")] = False,
    yes: Yes = False,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Move the site to another pack, with its history. It shows what will change, and then asks."""
    if abandon == bool(pack) or (abandon and (photos or dry_run)):
        raise UsageError("name the pack to move to, or give --abandon alone")
    display = ProgressDisplay()

    def confirm(preview: RepackResult) -> bool:
        display.hide()
        if form is Format.TABLE:
            _show_preview(preview)
        if not yes and not dry_run:
            ask(f"Switch to {preview.after.pack}, and delete the features of {preview.before.pack}?", "switched")
        return not dry_run

    with _open(pack, data, models, config) as site, display.shown():
        try:
            if pack is None:
                abandoned = site.abandon_repack(progress=display)
                display.hide()
                show(f"The repack to {abandoned} is abandoned, and its features deleted.")
                return
            result = site.repack(pack, photos=photos, confirm=confirm, progress=display)
        except KeyboardInterrupt:
            say("Stopped. Nothing is lost: the same command goes on from here.")
            raise typer.Exit(1) from None
    if form is Format.JSON:
        show_json(result)
    else:
        show(_ending(result, site), "bold")
    if result.status is Status.SWITCHED and site.settings.pack:
        say(
            f"Your settings name the pack {site.settings.pack}. Take that out before anything is started again.",
            "yellow",
        )


def _open(pack: str | None, data: Path | None, models: Path | None, config: Path | None) -> Site:
    try:
        return Site(data, models=models, config=config, create=False)
    except PackMismatchError:
        # The settings still name the pack from which an earlier try has switched.
        return Site(data, models=models, config=config, create=False, pack=pack)


def _ending(result: RepackResult, site: Site) -> str:
    place = site.settings.place
    if result.status is Status.UNCHANGED:
        return f"{place} uses {result.after.pack} already."
    if result.status is Status.READY:
        return f"{place} still uses {result.before.pack}. The new features are kept; --abandon deletes them."
    return f"{place} now uses {result.after.pack}, and has no feature of {result.before.pack} left."


def _show_preview(result: RepackResult) -> None:
    assert result.basis
    assert result.changes
    assert result.blank_sightings
    assert result.blank_photos
    people = counted(result.people, "person", "people")
    entries = counted(result.entries, "watchlist entry", "watchlist entries")
    show(f"{counted(result.sightings, 'sighting')} of {people}, and {entries}, are ready for {result.after.pack}.")
    show(_BASES[result.basis])
    changes = result.changes
    flagged_after = changes.flagged - changes.flags_lost.count + changes.flags_gained.count
    rows = [
        ("Pack", result.before.pack, result.after.pack),
        ("Threshold", f"{result.before.threshold:.3f}", f"{result.after.threshold:.3f}"),
        ("First returns missed", _missed(result.before), _missed(result.after)),
        ("Flagged people", f"{changes.flagged:,}", f"{flagged_after:,}"),
    ]
    show_table(("", "Before", "After"), rows)
    _show_changes(changes)
    _show_listed(result.blank_sightings, "Sightings that stay counted, but will match nobody", _sighting)
    _show_listed(result.blank_photos, "Photos that stay on their entries, but will match nobody", _photo)
    if not result.blank_sightings.count and not result.blank_photos.count:
        show("Every crop and photo could be read.")


def _show_changes(changes: Changes) -> None:
    _show_listed(changes.flags_lost, "Flagged people who become ones to check", str)
    _show_listed(changes.flags_gained, "People to check who become flagged", str)
    checked = f"{counted(changes.records_checked, 'record')} with several visits"
    _show_listed(changes.records_doubted, f"Of {checked}, those that the new model may part at their next visit", str)
    if not changes.records_doubted.count:
        show(f"The new model doubts none of {checked}.")


def _show_listed(listed: Listed[Named], heading: str, describe: Callable[[Named], str]) -> None:
    if listed.count:
        show(f"{heading}: {listed.count:,}", "yellow")
    for item in listed.named[:_SHOWN]:
        show(f"  {describe(item)}")
    if listed.count > _SHOWN:
        show(f"  and {listed.count - _SHOWN:,} more; --format json names up to 1,000")


def _missed(matching: Matching) -> str:
    return "unknown" if matching.missed_returns is None else f"{matching.missed_returns:.1%}"


def _sighting(blank: BlankSighting) -> str:
    return f"{blank.sighting} of {blank.person}: {_CAUSES[blank.cause]}"


def _photo(blank: BlankPhoto) -> str:
    advice = "" if blank.has_others else ". The entry has no other; give it a better photo before the switch"
    return f"{blank.name} ({blank.entry}) on {blank.watchlist}, photo {blank.photo}: {_CAUSES[blank.cause]}{advice}"
