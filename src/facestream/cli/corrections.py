"""`facestream merge`, `split`, `undo` and `erase`."""

from contextlib import suppress
from typing import Annotated

import typer

from facestream.cli.options import Config, Data, Models, Yes
from facestream.cli.people import PersonId, summary
from facestream.cli.terminal import ask, say, show
from facestream.errors import NotFoundError, RefusedError
from facestream.people.lookup import as_id
from facestream.people.marks import MarkKind
from facestream.reports import phrases
from facestream.reports.person_record import PersonRecord
from facestream.site import Site


def merge(
    person_id: PersonId,
    other_id: PersonId,
    yes: Yes = False,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Make two people one. The first keeps their id, unless only the second is marked."""
    with Site(data, models=models, config=config, create=False) as site:
        if yes:
            merged = site.merge(person_id, other_id)
        else:
            one = site.person(person_id)
            other = site.person(other_id)
            ask(f"{_what_a_merge_does(one, other)}\nMerge them?", "merged")
            merged = site.merge(person_id, other_id, version=one.version, other_version=other.version)
        show(f"Merged {merged.other} into {summary(site.person(merged.person))}.")
    say(f"'facestream undo {merged.person}' parts them again.")


def _what_a_merge_does(one: PersonRecord, other: PersonRecord) -> str:
    lines = [f"{summary(one)}.", f"{summary(other)}.", "A merge vouches for every crossing that it brings."]
    for marked, unmarked in ((one, other), (other, one)):
        if marked.mark and marked.mark.kind is not MarkKind.CONFIRMED and unmarked.flagged and not unmarked.mark:
            lines.append(f"That takes the flag off {unmarked.person}, since {marked.person} is {marked.mark.kind}.")
    return "\n".join(lines)


def split(
    person_id: PersonId,
    visits: Annotated[
        list[str], typer.Argument(metavar="VISIT", help="As 'facestream person' lists it, or any of its sightings.")
    ],
    yes: Yes = False,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Make some of a person's visits one new person."""
    with Site(data, models=models, config=config, create=False) as site:
        seen = None if yes else site.person(person_id)
        if seen:
            ask(f"{summary(seen)}. Split off {', '.join(visits)}?", "split")
        parted = site.split(person_id, visits, version=seen.version if seen else None)
        show(f"{summary(site.person(parted.person))}.\nSplit off {summary(site.person(parted.other))}.")
    say(f"'facestream undo {parted.person}' joins them again.")


def undo(
    person_id: PersonId, yes: Yes = False, data: Data = None, models: Models = None, config: Config = None
) -> None:
    """Undo a person's last merge or split."""
    with Site(data, models=models, config=config, create=False) as site:
        seen = None if yes else site.person(person_id)
        corrections = seen.corrections if seen else []
        standing = [done for done in corrections if done.person and done.other and not done.undone]
        other = None
        if seen and standing:
            last = standing[-1]
            ask(f"{summary(seen)}.\n{phrases.correction(last)}. Undo that?", "undone")
            other = last.person if last.other == as_id(person_id) else last.other
        version = seen.version if seen else None
        try:
            undone = site.undo(person_id, other=other, version=version, release=yes)
        except RefusedError as refusal:
            if refusal.code != "drops_held":
                raise
            ask("That deletes held evidence of which there is no other copy. Undo it all the same?", "undone")
            undone = site.undo(person_id, other=other, version=version, release=True)
        show(f"Undone. {summary(site.person(undone.person))}.")
        with suppress(NotFoundError):
            show(f"{summary(site.person(undone.other))}.")


def erase(
    person_id: PersonId, yes: Yes = False, data: Data = None, models: Models = None, config: Config = None
) -> None:
    """Delete one person's sightings, crops, features and codes, for good."""
    with Site(data, models=models, config=config, create=False) as site:
        person = as_id(person_id)
        version = None if yes else _ask_before_erasing(site, person)
        show(f"Erased {person}: {phrases.counted(site.erase(person, version=version), 'sighting')}.")


def _ask_before_erasing(site: Site, person: str) -> str | None:
    """Returns the version of the record that was shown."""
    try:
        seen = site.person(person)
        described = summary(seen)
    except NotFoundError as error:
        seen = None
        described = f"Only what is hidden, or on a watchlist, can be left, as {error}"
    ask(f"{described}. Erase for good, with any watchlist photo taken from them?", "erased")
    return seen.version if seen else None
