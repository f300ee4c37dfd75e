"""Showing an officer the history of a record, and what they missed when their view of it was stale."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from facestream.documents.revisions import STALE, Revision
from facestream.errors import RefusedError
from facestream.session.session import Session

# The audit log keeps the messages of refusals, and must hold no text of an officer's.
_NOT_QUOTED = ("note", "reason")


@dataclass(frozen=True, slots=True)
class RevisionRecord:
    version: int
    """The record's version once this change was made."""
    by: str
    at: datetime
    values: dict[str, str | None]
    """The fields that changed, as they became. A date is in ISO 8601."""


class StaleViewError(RefusedError):
    """A change was refused because its author had not seen `changes`. With none, `otherwise` is the message."""

    def __init__(self, changes: list[RevisionRecord], otherwise: str) -> None:
        self.changes = changes
        told = "; ".join(map(_in_words, changes))
        message = f"that has changed since you looked, so nothing was saved: {told}" if changes else otherwise
        super().__init__(message, STALE)


def describe_revisions(session: Session, history: Sequence[Revision]) -> list[RevisionRecord]:
    """The oldest first."""
    records = []
    for version, revision in enumerate(history, 1):
        values = {
            field: session.local(value).date().isoformat() if isinstance(value, int) else value
            for field, value in revision.values.items()
        }
        records.append(RevisionRecord(version, revision.by, session.local(revision.at), values))
    return records


@contextmanager
def explaining_staleness(
    session: Session, seen: int | None, history: Callable[[], Sequence[Revision]]
) -> Iterator[None]:
    """Turn the block's refusal of a stale view into a StaleViewError, with what has changed since version `seen`."""
    try:
        yield
    except RefusedError as refusal:
        if refusal.code != STALE:
            raise
        raise StaleViewError(describe_revisions(session, history())[seen or 0 :], str(refusal)) from None


def _in_words(change: RevisionRecord) -> str:
    fields = [
        f"the {field}" if field in _NOT_QUOTED else f"'{field}' to {value or 'none'}"
        for field, value in change.values.items()
    ]
    return f"on {change.at:%Y-%m-%d %H:%M}, {change.by} changed {' and '.join(fields)}"
