"""`facestream merge`, `split`, `undo` and `erase`."""

from contextlib import suppress
from typing import Annotated

import typer

from facestream.cli.options import Config, Data, Models, Yes
from facestream.cli.people import PersonId, summary
from facestream.cli.terminal import ask, say, show
from facestream.errors import NotFoundError, RefusedError
from facestream.people.lookup import as_id
from facestream.reports import phrases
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
        if not yes:
            both = f"{summary(site.person(person_id))}.\n{summary(site.person(other_id))}."
            ask(
                f"{both}\nA merge vouches for every crossing that it brings.\nMerge them?",
                "merged",
            )
        merged = site.merge(person_id, other_id)
        show(f"Merged {merged.other} into {summary(site.person(merged.person))}.")
    say(f"'facestream undo {merged.person}' parts them again.")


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
        if not yes:
            ask(f"{summary(site.person(person_id))}. Split off {', '.join(visits)}?", "split")
        parted = site.split(person_id, visits)
        show(f"{summary(site.person(parted.person))}.\nSplit off {summary(site.person(parted.other))}.")
    say(f"'facestream undo {parted.person}' joins them again.")


def undo(
    person_id: PersonId, yes: Yes = False, data: Data = None, models: Models = None, config: Config = None
) -> None:
    """Undo a person's last merge or split."""
    with Site(data, models=models, config=config, create=False) as site:
        if not yes and (standing := [done for done in site.person(person_id).corrections if not done.undone]):
            ask(f"{phrases.correction(standing[-1])}. Undo that?", "undone")
        try:
            undone = site.undo(person_id, release=yes)
        except RefusedError as refusal:
            if refusal.code != "drops_held":
                raise
            ask("That deletes held evidence of which there is no other copy. Undo it all the same?", "undone")
            undone = site.undo(person_id, release=True)
        show(f"Undone. {summary(site.person(undone.person))}.")
        with suppress(NotFoundError):
            show(f"{summary(site.person(undone.other))}.")


def erase(
    person_id: PersonId, yes: Yes = False, data: Data = None, models: Models = None, config: Config = None
) -> None:
    """Delete one person's sightings, crops, features and codes, for good."""
    with Site(data, models=models, config=config, create=False) as site:
        person = as_id(person_id)
        if not yes:
            ask(f"{_described(site, person)}. Erase for good, with any watchlist photo taken from them?", "erased")
        show(f"Erased {person}: {phrases.counted(site.erase(person), 'sighting')}.")


def _described(site: Site, person: str) -> str:
    try:
        return summary(site.person(person))
    except NotFoundError as error:
        return f"Only what is hidden, or on a watchlist, can be left, as {error}"
