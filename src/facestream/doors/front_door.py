"""The library's doors, as `Site.doors`. A door itself runs in the server."""

from collections.abc import Callable

from facestream.doors.reading import AttemptRecord, crop_of_attempt, erase_attempt, log_look, read_attempts
from facestream.doors.records import Outcome
from facestream.session.opening import OpenSite
from facestream.texts import choice


class Doors:
    """The attempts at a site's doors."""

    def __init__(self, swept: Callable[[], OpenSite]) -> None:
        self._swept = swept

    def attempts(self, door: str | None = None, *, outcome: str | None = None, limit: int = 50) -> list[AttemptRecord]:
        """The latest attempts, the newest first. `outcome` is 'opened', 'shut' or 'unfinished'."""
        session = self._swept().session
        page = read_attempts(session, limit, door, choice(Outcome, outcome, "an outcome") if outcome else None)
        log_look(session, door)
        return page.attempts

    def crop(self, attempt: str) -> bytes | None:
        """The face of the attempt with this id as a JPEG, or None if it has none or is gone."""
        return crop_of_attempt(self._swept().session, attempt)

    def erase(self, attempt: str) -> None:
        """Delete the attempt with this id, and its face."""
        site = self._swept()
        erase_attempt(site.session, site.client, attempt)
