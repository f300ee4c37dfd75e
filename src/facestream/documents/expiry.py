"""Finding the documents and commits whose time has come. It goes by declarations alone."""

from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from facestream.documents.collection import SiteValue
from facestream.documents.declarations import Term
from facestream.documents.draft import BY_EXPIRY, Address, Draft, declaration_of, expiry_prefix, expiry_row
from facestream.documents.ownership import drop, read_documents
from facestream.documents.retention import Cutoff, audit_retention_of
from facestream.store.contract import Store
from facestream.times import DAY, END_OF_TIME, Time

_AT_ONCE = 1000
_REMNANTS_WIPED = SiteValue("remnants wiped", Time)


class Due(NamedTuple):
    """A row of the index of expiry whose time has come."""

    row: str
    address: Address
    is_the_writers: bool


def due_documents(store: Store, cutoff: Cutoff) -> Iterator[Due]:
    """All that may be deleted by now."""
    yield from dated_up_to(store, cutoff.now)
    yield from _between(store, Term.RETENTION, None, cutoff.horizon)
    if cutoff.ceiling < END_OF_TIME:
        yield from _between(store, Term.RETENTION, cutoff.ceiling + 1, END_OF_TIME)
    yield from _between(store, Term.AUDIT_RETENTION, None, cutoff.now - audit_retention_of(store))


def dated_up_to(store: Store, now: Time) -> Iterator[Due]:
    """The documents that have a date of their own, which has come by `now`."""
    return _between(store, Term.NONE, None, now)


def due_for_the_writer(store: Store, cutoff: Cutoff) -> list[Due]:
    """The next few due documents that belong to a person, a sighting or a listing."""
    return list(islice((due for due in due_documents(store, cutoff) if due.is_the_writers), _AT_ONCE))


def take_off_index(draft: Draft, dues: Iterable[Due]) -> list[Address]:
    """Delete these rows of the index. Returns the documents that they were right about, for the caller to drop.

    On HBase, a write outside a commit can be cut off between a document and its row.
    """
    rows = {due.row: due.address for due in dues}
    for row in rows:
        draft.delete_expiry_row(row)
    return [
        address
        for address, body in read_documents(draft, rows.values())
        if expiry_row(declaration_of(draft.store, address.collection), address.key, body) in rows
    ]


def drop_due_outside_commits(store: Store, cutoff: Cutoff) -> None:
    """Delete the due documents of the site and its accounts. The caller holds the writer's role."""
    remaining = (due for due in due_documents(store, cutoff) if not due.is_the_writers)
    has_dropped = False
    while dues := list(islice(remaining, _AT_ONCE)):
        draft = Draft(store)
        drop(draft, take_off_index(draft, dues))
        draft.save()
        has_dropped = True
    if has_dropped:
        store.purge()


def wipe_remnants_daily(store: Store, now: Time) -> None:
    """What has expired can leave stray copies, as what is erased can. The caller holds the writer's role."""
    last = _REMNANTS_WIPED.get(store)
    if last is not None and abs(now - last) < DAY:
        return
    _REMNANTS_WIPED.put(store, now)
    if last is not None:
        store.wipe_remnants()


def journal_is_due(store: Store, cutoff: Cutoff) -> bool:
    """Whether the journal still tells of a commit that is older than the retention."""
    for oldest in store.commits_after(0, limit=1):
        return cutoff.is_due(oldest.at) and not (oldest.is_empty and oldest.number == store.position())
    return False


def forget_due_commits(store: Store, cutoff: Cutoff) -> None:
    """Take what is older than the retention out of the journal, but for the last commit, which numbers the next."""
    last = store.position()
    reached = 0
    while due := list(takewhile(lambda old: old.number < last and cutoff.is_due(old.at), store.commits_after(reached))):
        store.forget_commits([commit.number for commit in due])
        reached = due[-1].number


def _between(store: Store, term: Term, first: Time | None, last: Time) -> Iterator[Due]:
    after = "" if first is None else expiry_prefix(term, first)
    end = expiry_prefix(term, last + 1)
    # Mostly nothing is due, and one row tells.
    limit = 1
    while rows := store.documents(BY_EXPIRY, f"{term}/", after=after, limit=limit):
        for row, (name, key) in rows.items():
            if row >= end:
                return
            yield Due(row, Address(name, key), declaration_of(store, name).is_the_writers)
        after = next(reversed(rows))
        limit = _AT_ONCE
