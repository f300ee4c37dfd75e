"""`facestream mark`, `note`, `holds`, `unhold` and `case`."""

from collections import Counter
from dataclasses import asdict
from datetime import UTC, date, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from facestream.cases.listing import HeldCase
from facestream.cli.options import Config, Data, Format, FormatOption, LanguageOption, Models, Yes
from facestream.cli.people import PersonId, summary
from facestream.cli.terminal import ask, say, show
from facestream.errors import NotFoundError, UsageError
from facestream.people.marks import MarkKind
from facestream.people.notes import Outcome
from facestream.reports import phrases
from facestream.reports.person_record import PersonRecord, as_json
from facestream.site import Site
from facestream.times import parse_time
from facestream.words import Language


class Kind(StrEnum):
    CONFIRMED = "confirmed"
    DISMISSED = "dismissed"
    STAFF = "staff"
    POSTER = "poster"
    NONE = "none"


OutcomeOption = Annotated[Outcome | None, typer.Option(case_sensitive=False, help="What came of stopping them.")]


def mark(
    person_id: PersonId,
    kind: Annotated[
        Kind,
        typer.Argument(metavar="MARK", case_sensitive=False, help="confirmed, dismissed, staff, poster or none."),
    ],
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last day of a dismissal, or of holding the evidence.")
    ] = None,
    text: Annotated[str | None, typer.Option("--note", metavar="TEXT", help="It is added to the notes.")] = None,
    yes: Yes = False,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Mark anyone, flagged or not. 'confirmed' with --until holds their evidence, and 'none' clears the mark."""
    chosen = None if kind is Kind.NONE else str(kind)
    if text and not chosen:
        raise UsageError("no mark is left to take that note; add it with 'facestream note'")
    with Site(data, models=models, config=config, create=False) as site:
        seen = site.person(person_id)
        if not yes and (question := _what_is_lost(seen, chosen, until)):
            ask(f"{summary(seen)}.\n{question}", "changed")
        site.mark(seen.person, chosen, until=until, note=text, version=seen.version, release=not chosen)
        try:
            show(f"{summary(site.person(seen.person))}.")
        except NotFoundError:
            show(f"The hold is released, and nothing is left of {seen.person}.")
    if chosen == MarkKind.CONFIRMED and not until and not seen.held_until:
        say("No evidence is held: their visits expire as usual. --until DATE holds them.")


def _what_is_lost(seen: PersonRecord, kind: str | None, until: str | None) -> str | None:
    """The question to ask before a hold is cut short or a mark replaced. A change that will be refused has none."""
    if not seen.mark or seen.mark.kind is MarkKind.EXEMPT:
        return None
    if not seen.held_until:
        return None if kind == seen.mark.kind else f"Change the mark that {seen.mark.by} gave?"
    if kind is None:
        return "Release the hold? Evidence that is past retention is deleted for good."
    if kind == MarkKind.CONFIRMED and until and _day_of(until) < seen.held_until.date():
        return f"End the hold earlier, on {until}?"
    return None


def _day_of(until: str) -> date:
    """The day of a date or a time. Raises UsageError if it is neither."""
    parse_time(until, UTC)
    return datetime.fromisoformat(until.strip()).date()


def note(
    person_id: PersonId,
    text: Annotated[str, typer.Argument(metavar="TEXT", show_default=False)] = "",
    outcome: OutcomeOption = None,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Add a note on anyone, with the time and your name. It replaces no other."""
    with Site(data, models=models, config=config, create=False) as site:
        record = site.person(site.cases.note(person_id, text, outcome=outcome))
    show(f"{record.person} has {phrases.counted(len(record.notes), 'note')}.")
    if not record.held_until:
        say(f"Notes expire with the last visit. 'facestream mark {record.person} confirmed --until DATE' holds both.")


def holds(
    find: Annotated[str | None, typer.Argument(metavar="[DOCUMENT|ID]", help="Only the cases with this.")] = None,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """List the cases whose evidence is held, also after their sightings have expired."""
    with Site(data, models=models, config=config, create=False) as site:
        cases = site.cases.holds(find)
    if form is Format.JSON:
        print(as_json(list(map(asdict, cases))))
    elif not cases:
        show("No held case has that document or id." if find else "No evidence is held.")
    else:
        for held in cases:
            _show_case(held)


def _show_case(held: HeldCase) -> None:
    show(f"{held.person}: {phrases.on_record(held.totals)}", "bold")
    show(f"  Held until {held.until:%Y-%m-%d}, confirmed by {held.by} on {held.at:%Y-%m-%d}")
    details = {
        "Visits since then": held.visits_since_confirmed,
        "Rules met": ", ".join(flag.rule for flag in held.rules_met),
        "Documents": ", ".join(held.documents),
        "Outcome": held.outcome,
        "Note": " ".join(held.note.split()),
    }
    for label, value in details.items():
        if value:
            show(f"  {label}: {value}")


def unhold(
    person_id: PersonId,
    visits: Annotated[list[str], typer.Argument(metavar="VISIT", help="As 'facestream person' lists it.")],
    yes: Yes = False,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Delete held visits that show somebody else, and are too old to be split off."""
    with Site(data, models=models, config=config, create=False) as site:
        if not yes:
            ask(f"{summary(site.person(person_id))}. Delete {', '.join(visits)} for good?", "deleted")
        deleted = site.cases.unhold(person_id, visits)
        show(f"Deleted {phrases.counted(deleted, 'visit')}. {summary(site.person(person_id))}.")


def case(
    person_id: PersonId,
    out: Annotated[Path, typer.Option(metavar="FILE.zip", help="Where the case file goes.", readable=False)],
    no_frames: Annotated[bool, typer.Option("--no-frames", help="Open no recording: give the crops alone.")] = False,
    sharp: Annotated[bool, typer.Option("--sharp", help="Show bags and clothes: hide only the faces found.")] = False,
    language: LanguageOption = Language.EN,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Replace FILE.zip if it is there.")] = False,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Save a person's case file: a record to print, the pictures, their sources and a manifest of hashes."""
    is_there = out.is_file()
    if is_there and not yes:
        ask(f"{out} is already there. Replace it?", "written")
    with Site(data, models=models, config=config, create=False) as site:
        made = site.cases.save(
            person_id, out, frames=not no_frames, sharp=sharp, overwrite=yes or is_there, language=language
        )
    pictures = f"{phrases.counted(made.crops, 'crop')} and {phrases.counted(made.frames, 'frame')}"
    show(f"Saved {out}: {phrases.on_record(made.totals)}, with {pictures}.\nSHA-256 {made.sha256}")
    if made.lost_crops:
        say(f"Lost: {phrases.counted(made.lost_crops, 'crop')}.", "yellow")
    for cause, number in Counter(made.missing_frames.values()).items():
        say(f"No frame for {phrases.counted(number, 'visit')}: {cause}.", "yellow")
    if sharp and made.frames:
        say("Look through frames/ before you hand it on: a face that the detector missed is not hidden.", "yellow")
    say("Open record.html in it to print. It holds faces, and a later erasure does not reach it.")
