"""The version of a person's record, by which an action applies only to what the officer saw.

It changes with their visits, mark, notes and corrections. A visit that only grows longer is the same visit.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from facestream.documents.revisions import STALE, Revision
from facestream.errors import RefusedError, UsageError
from facestream.people.history import Correction, history_of
from facestream.people.marks import Mark, mark_history, marks_in_force
from facestream.people.notes import Note, notes_by_person
from facestream.records import PersonId, Sighting
from facestream.session.revisions import StaleViewError, describe_revisions
from facestream.session.session import Session
from facestream.store.contract import Store
from facestream.times import Time
from facestream.visits import visits_of
from facestream.writer.requests import View

_DIGEST_BYTES = 6


def version_of(
    retained: Iterable[Sighting],
    gap: Time,
    mark: Mark | None,
    revisions: Sequence[Revision],
    notes: Sequence[Note],
    corrections: Sequence[Correction],
) -> str:
    """It begins with the length of the mark's history, so that a refusal can tell which changes were missed."""
    in_order = sorted(retained, key=lambda sighting: sighting.id)
    visits = [visit.sightings[0].id for visit in visits_of(in_order, gap)]
    # An exemption comes, and a dismissal lapses, with no revision.
    kind = mark and str(mark.kind)
    state = [visits, kind, len(notes), [done.undone for done in corrections]]
    digest = hashlib.blake2b(repr(state).encode(), digest_size=_DIGEST_BYTES)
    return f"{len(revisions)}-{digest.hexdigest()}"


def view_at(session: Session, version: str | None) -> View | None:
    """What the writer needs to check a version that a user gave. Raises UsageError if it is not one."""
    if version is None:
        return None
    if not re.fullmatch("[0-9]{1,9}-[0-9a-f]{12}", str(version)):
        raise UsageError(f"{str(version)[:40]!r} is not the version of a person; their record has it")
    return View(version=version, gap=session.settings.visit_gap, horizon=session.store.horizon())


def require_as_seen(store: Store, person: PersonId, view: View | None, now: Time) -> None:
    """Raises RefusedError if the person is no longer as the officer saw them, where the officer said how that was."""
    if view is None:
        return
    version = version_of(
        [sighting for sighting in store.sightings_of([person]) if sighting.stored > view.horizon],
        view.gap,
        marks_in_force(store, [person], now).get(person),
        mark_history(store, person),
        notes_by_person(store, [person])[person],
        history_of(store, person),
    )
    if version != view.version:
        raise RefusedError(f"{person} has changed since you looked, so nothing was done; look again", STALE)


@contextmanager
def explaining_stale_person(session: Session, person: PersonId, view: View | None) -> Iterator[None]:
    """Turn the block's refusal of a stale view into a StaleViewError, with the changes of the mark that were missed."""
    try:
        yield
    except RefusedError as refusal:
        if refusal.code != STALE or view is None:
            raise
        revisions_seen = int(view.version.partition("-")[0])
        missed = describe_revisions(session, mark_history(session.store, person))[revisions_seen:]
        raise StaleViewError(missed, str(refusal)) from None
