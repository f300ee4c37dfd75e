"""The history of something that several officers may change: a mark, a listing, a verdict or a role.

Its version is the length of its history. A change may name the version that its author saw.
"""

from collections.abc import Sequence

from pydantic import BaseModel

from facestream.errors import RefusedError
from facestream.times import Time

STALE = "stale"


class Revision(BaseModel, frozen=True):
    by: str
    at: Time
    values: dict[str, str | Time | None]
    """The fields that it changed, as they became."""


def require_version(history: Sequence[Revision], seen: int | None) -> None:
    """Raises RefusedError if there has been a change since the version that the caller saw, where they name one."""
    if seen is not None and seen != len(history):
        raise RefusedError("somebody else has changed that since you looked", STALE)
