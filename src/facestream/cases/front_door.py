"""The library's cases, as `Site.cases`."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from facestream.cases.case_file import CaseFile, make_case_file
from facestream.cases.listing import HeldCase, held_cases
from facestream.people.corrections import add_note, unhold_visits
from facestream.people.notes import Outcome
from facestream.session.opening import OpenSite
from facestream.texts import choice
from facestream.words import Language


class Cases:
    """Notes on people, the holds that are in force, and case files. `Site.mark` begins and ends a hold."""

    def __init__(self, swept: Callable[[], OpenSite]) -> None:
        self._swept = swept

    def note(self, person: str, text: str = "", *, outcome: str | None = None) -> str:
        """Add a note on anyone, marked or not. Returns their id, which is another if they have just been merged.

        `outcome` is 'nothing-found', 'warned', 'duty-paid', 'seized' or 'referred'. Raises UsageError if there is
        neither a text nor an outcome.
        """
        site = self._swept()
        chosen = None if outcome is None else choice(Outcome, outcome, "an outcome")
        return add_note(site.session, site.client, person, text, chosen)

    def holds(self, find: str | None = None) -> list[HeldCase]:
        """List the held cases, the last confirmed first. With `find`, only those with that document or id."""
        return held_cases(self._swept().session, find).cases

    def unhold(self, person: str, visits: str | Iterable[str]) -> int:
        """Delete held visits that show somebody else and are past the retention. Returns how many they were.

        Raises RefusedError for a visit that is still retained, which `Site.split` takes out of the hold.
        """
        site = self._swept()
        return unhold_visits(site.session, site.client, person, [visits] if isinstance(visits, str) else visits)

    def save(
        self,
        person: str,
        out: str | os.PathLike[str],
        *,
        frames: bool = True,
        sharp: bool = False,
        overwrite: bool = False,
        language: str = "en",
    ) -> CaseFile:
        """Write anyone's case file, a ZIP. The result names the frames that could not be had.

        Raises RefusedError if `out` exists, unless `overwrite`. With `frames=False`, no recording is opened.
        With `sharp`, frames show clothes and bags, and also any bystander whose face the detector misses.
        `language` is that of the record to print: 'en' or 'zh'.
        """
        chosen = choice(Language, language, "a language")
        return make_case_file(
            self._swept(), person, Path(out), frames=frames, sharp=sharp, overwrite=overwrite, language=chosen
        )
