"""What a site holds, for someone who is about to remove it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from facestream.accounts.records import SAVED_ACCOUNTS
from facestream.admin.backup import abandoned_copies
from facestream.documents.collection import Collection, stored_pages
from facestream.gates.records import RECORDS
from facestream.people.marks import HOLD_ENDS, MARKS
from facestream.quotas.storage import size_of_jobs
from facestream.session.audit import AUDIT_LOG
from facestream.session.session import Session
from facestream.tasks.folder import JobFolder
from facestream.texts import counted
from facestream.watchlists.listings import LISTINGS

# An audit log can hold ten years, and nobody should wait for that to be counted.
_MOST_COUNTED = 100_000


@dataclass(frozen=True)
class Belongings:
    """What only the store can tell of the site's files elsewhere."""

    home_of_jobs: str | None = None
    has_jobs: bool = False
    unfinished_backups: tuple[Path, ...] = ()
    is_damaged: bool = False
    """Then it tells nothing, and never will."""


def belongings_of(session: Session) -> Belongings:
    jobs = JobFolder.if_begun(session)
    return Belongings(jobs.home if jobs else None, size_of_jobs(session.store) > 0, tuple(abandoned_copies(session)))


def describe_contents(session: Session) -> Iterator[str]:
    def amount(collection: Collection[Any], one: str, many: str | None = None) -> str:
        number = 0
        for page in stored_pages(session.store, collection.name):
            number += len(page)
            if number > _MOST_COUNTED:
                return f"over {counted(_MOST_COUNTED, one, many)}"
        return counted(number, one, many)

    yield f"{counted(session.store.count_people(), 'person', 'people')}, with their sightings and crops"
    yield f"{amount(HOLD_ENDS, 'held case')} and {amount(MARKS, 'mark')}, with the officers' notes"
    yield amount(LISTINGS, "listing")
    yield amount(RECORDS, "gate record")
    yield f"{amount(SAVED_ACCOUNTS, 'account')}, with their tokens"
    yield f"the audit log, of {amount(AUDIT_LOG, 'entry', 'entries')}"
