"""Making, reading and changing watchlists."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, datetime

from facestream.documents.revisions import Revision
from facestream.errors import NotFoundError, RefusedError, UsageError
from facestream.session.audit import audit, audited
from facestream.session.pinned_pack import PinnedPack
from facestream.session.revisions import RevisionRecord, describe_revisions, explaining_staleness
from facestream.session.session import Session
from facestream.session.windows import end_of
from facestream.session.writer_client import WriterClient
from facestream.texts import one_line, paragraph, valid_text
from facestream.times import DAY, Time
from facestream.watchlists import listings as kept
from facestream.watchlists.cards import optional_card
from facestream.watchlists.list_index import list_threshold
from facestream.watchlists.listings import LISTINGS, Listing, ListKind, Watchlist, folded
from facestream.watchlists.requests import ChangeListing, CreateList, DeleteList, DropPhoto, RemoveListings
from facestream.words import phrase

DEFAULT_DAYS = 365
MOST_DAYS = 3660
LONGEST_NAME = 200
LONGEST_REASON = 2000
_REMOVED_AT_ONCE = 1000


@dataclass(frozen=True)
class ListRecord:
    id: str
    name: str
    kind: ListKind
    entries: int
    threshold: float


@dataclass(frozen=True)
class EntryRecord:
    id: str
    watchlist: str
    name: str
    reason: str
    added_by: str
    added: datetime
    expires: datetime
    photos: list[str]
    version: int
    history: list[RevisionRecord]
    """Its name and terms as they were first given, and each change since."""
    card: int | None = None


@dataclass(frozen=True)
class EntryPage:
    entries: list[EntryRecord]
    next: str | None
    """Where to read on, if anywhere."""


def new_id(letter: str) -> str:
    return letter + secrets.token_hex(6)


def list_watchlists(session: Session, pinned: PinnedPack) -> list[ListRecord]:
    return [describe_list(session, pinned, watchlist) for watchlist in kept.all_watchlists(session.store)]


def describe_list(session: Session, pinned: PinnedPack, watchlist: Watchlist) -> ListRecord:
    needed = list_threshold(pinned.fit.calibration, watchlist.entries, session.settings)
    listings = watchlist.entries - kept.count_expired(session.store, watchlist.id, session.clock())
    return ListRecord(watchlist.id, watchlist.name, watchlist.kind, listings, needed)


def find_list(session: Session, given: str) -> Watchlist:
    """By its name or its id."""
    lists = kept.all_watchlists(session.store)
    for watchlist in lists:
        if folded(given) in (folded(watchlist.name), watchlist.id):
            return watchlist
    known = f"there are {', '.join(own.name for own in lists)}" if lists else "'facestream watchlist add' makes one"
    raise NotFoundError(f"there is no list {given!r} in {session.settings.place}; {known}", "no_list")


def create_list(session: Session, client: WriterClient, name: str, kind: ListKind) -> Watchlist:
    watchlist = Watchlist(id=new_id("w"), name=one_line(name, "a list's name", LONGEST_NAME), kind=kind)
    with audited(session, "make list", details=[watchlist.name, phrase(f"lists.{kind}")]):
        client.request(CreateList(watchlist=watchlist))
    return watchlist


def delete_list(session: Session, client: WriterClient, given: str) -> int:
    """Returns the number of listings that it had."""
    watchlist = find_list(session, given)
    removed = 0
    with audited(session, "delete list", details=[watchlist.name]):
        while ids := list(kept.listing_ids(session.store, watchlist.id, limit=_REMOVED_AT_ONCE).values()):
            removed += client.request(RemoveListings(entries=ids))
        client.request(DeleteList(watchlist=watchlist.id))
        session.store.wipe_remnants()
        session.store.purge()
    return removed


def page_of_listings(
    session: Session, given: str, name: str = "", after: str = "", limit: int | None = None
) -> EntryPage:
    """In the order of names; with `name`, those that begin so."""
    watchlist = find_list(session, given)
    after = after and f"{watchlist.id}/{after}"
    places = list(kept.listing_ids(session.store, watchlist.id, folded(name), after, limit and limit + 1).items())
    found = kept.listings_at(session.store, [id_ for _, id_ in places[:limit]], session.clock())
    audit(session, "read list", details=[watchlist.name])
    return EntryPage(
        [describe_listing(session, found[id_], watchlist) for _, id_ in places if id_ in found],
        places[limit - 1][0].partition("/")[2] if limit and len(places) > limit else None,
    )


def describe_listing(session: Session, listing: Listing, watchlist: Watchlist) -> EntryRecord:
    history = describe_revisions(session, listing.history)
    return EntryRecord(
        id=listing.id,
        watchlist=watchlist.name,
        name=listing.name,
        reason=listing.reason,
        added_by=listing.by,
        added=session.local(listing.at),
        expires=session.local(listing.expires),
        photos=listing.photos,
        version=len(history),
        history=history,
        card=listing.card,
    )


def without_card(entry: EntryRecord) -> EntryRecord:
    """The entry as an alert shows it, since those who see alerts need not be allowed to read the lists."""
    history = [
        replace(revision, values={field: value for field, value in revision.values.items() if field != "card"})
        for revision in entry.history
    ]
    return replace(entry, card=None, history=history)


def listings_named(session: Session, watchlist: Watchlist, name: str) -> list[Listing]:
    ids = kept.listing_ids(session.store, watchlist.id, f"{folded(name)}\t").values()
    return list(kept.listings_at(session.store, list(ids), session.clock()).values())


def find_listing(session: Session, watchlist: Watchlist, given: str) -> Listing:
    """By its id, or by a name that only it has."""
    given = paragraph(given, "a name", LONGEST_NAME)
    by_id = kept.listings_at(session.store, [given.lower()], session.clock()).values()
    found = [listing for listing in by_id if listing.watchlist == watchlist.id] or listings_named(
        session, watchlist, given
    )
    if not found:
        raise NotFoundError(f"the list {watchlist.name} has no entry {given!r}", "no_entry")
    if len(found) > 1:
        raise RefusedError(
            f"{len(found)} entries have that name; give one of their ids: {', '.join(e.id for e in found)}"
        )
    return found[0]


def change_entry(
    session: Session,
    client: WriterClient,
    given: str,
    listing: str,
    reason: str | None,
    expires: date | str | None,
    version: int | None = None,
    name: str | None = None,
    *,
    card: int | str | None = None,
    clear_card: bool = False,
) -> EntryRecord:
    """Change the name and the terms that are given. Raises StaleViewError if the listing is no longer at `version`."""
    if clear_card and card is not None:
        raise UsageError("give a card number or clear it, not both")
    watchlist = find_list(session, given)
    id_ = find_listing(session, watchlist, listing).id
    reason, end = checked_terms(session, reason, expires)
    name = None if name is None else one_line(name, "a name", LONGEST_NAME)
    change = ChangeListing(
        listing=id_,
        name=name,
        reason=reason,
        expires=end,
        card=optional_card(card),
        clear_card=clear_card,
        by=session.actor.name,
        version=version,
    )
    with _changing(session, "change entry", watchlist, id_, version):
        client.request(change)
    return describe_listing(session, find_listing(session, watchlist, id_), watchlist)


def drop_photo(
    session: Session, client: WriterClient, given: str, listing: str, photo: str, version: int | None = None
) -> EntryRecord:
    """Delete one photo's crop and feature. Raises StaleViewError if the listing is no longer at `version`."""
    watchlist = find_list(session, given)
    found = find_listing(session, watchlist, listing)
    # With a stale view, the officer is told instead who has dropped it.
    if photo not in found.photos and version in (None, len(found.history)):
        raise NotFoundError(f"that entry has no photo {photo!r}; it has {', '.join(found.photos)}", "no_entry_photo")
    with _changing(session, "drop photo", watchlist, found.id, version):
        client.request(DropPhoto(listing=found.id, photo=valid_text(photo), by=session.actor.name, version=version))
        session.store.wipe_remnants()
        session.store.purge()
    return describe_listing(session, find_listing(session, watchlist, found.id), watchlist)


def remove_entry(
    session: Session, client: WriterClient, given: str, listing: str, version: int | None = None
) -> EntryRecord:
    """Delete a listing, with its photos and alerts. Raises StaleViewError if it is no longer at `version`."""
    watchlist = find_list(session, given)
    found = find_listing(session, watchlist, listing)
    with _changing(session, "remove entry", watchlist, found.id, version):
        client.request(RemoveListings(entries=[found.id], version=version))
        session.store.wipe_remnants()
        session.store.purge()
    return describe_listing(session, found, watchlist)


@contextmanager
def _changing(session: Session, action: str, watchlist: Watchlist, id_: str, version: int | None) -> Iterator[None]:
    """Log a change to a listing, and explain its refusal if the officer's view was stale."""

    def history() -> list[Revision]:
        listing = LISTINGS.get(session.store, id_)
        return listing.history if listing else []

    # In this order, since the explanation can quote a name or a card, which the audit log must not hold.
    with explaining_staleness(session, version, history), audited(session, action, details=[watchlist.name, id_]):
        yield


def listing_photo(session: Session, listing: str, photo: str) -> bytes | None:
    is_listed = kept.listings_at(session.store, [listing], session.clock())
    return kept.listing_crop(session.store, listing, photo) if is_listed else None


def checked_terms(session: Session, reason: str | None, expires: date | str | None) -> tuple[str | None, Time | None]:
    """A reason and a date as they are stored, with None for what is not given. Raises UsageError for a bad one."""
    checked_reason = None if reason is None else paragraph(reason, "a reason", LONGEST_REASON)
    return checked_reason, None if expires is None else expiry(session, expires)


def expiry(session: Session, given: date | str | None) -> Time:
    end = end_of(session, given or session.local(session.clock() + DEFAULT_DAYS * DAY).date())
    if not 0 < end - session.clock() <= (MOST_DAYS + 1) * DAY:
        raise UsageError(f"an entry expires within the next {MOST_DAYS:,} days, not on {given}", "bad_until")
    return end
