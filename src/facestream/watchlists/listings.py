"""Watchlists and listings, as the store keeps them."""

import base64
import unicodedata
from collections.abc import Collection as Several
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from pydantic import BaseModel

from facestream.documents.collection import Collection
from facestream.documents.declarations import BODY, KEY, NEVER, OF_THE_SITE, SECOND_OF_KEY, OnMerge, Owner, at, with_its
from facestream.documents.expiry import dated_up_to
from facestream.documents.per_model import PerModel
from facestream.documents.revisions import Revision
from facestream.records import PersonId, SightingId
from facestream.store.contract import Store
from facestream.times import Time

_READ_AT_ONCE = 10_000
_DROPPED = "dropped_photo"
CHANGED = "listings changed"
"""The kind of a commit's notices of listings' `features_key`, by which a door keeps its index up to date."""


class ListKind(StrEnum):
    WATCH = "watch"
    EXEMPT = "exempt"
    ACCESS = "access"
    """For doors alone: it raises no alert and exempts nobody, so the writer never loads it."""


class Watchlist(BaseModel, frozen=True):
    id: str
    name: str
    kind: ListKind
    entries: int = 0


class Listing(BaseModel, frozen=True):
    id: str
    watchlist: str
    name: str
    reason: str
    by: str
    at: Time
    expires: Time
    photos: list[str] = []
    card: int | None = None
    """The number that a door reports to the site's panel."""
    revisions: list[Revision] = []
    """Empty until it is first changed."""

    @property
    def history(self) -> list[Revision]:
        """Its name and terms as they were first given, and each change since."""
        values: dict[str, str | Time | None] = {"name": self.name, "reason": self.reason, "expires": self.expires}
        if self.card is not None:
            values["card"] = str(self.card)
        return self.revisions or [Revision(by=self.by, at=self.at, values=values)]

    @property
    def dropped_photos(self) -> set[object]:
        """The ids of the photos that officers have dropped from it."""
        return {revision.values[_DROPPED] for revision in self.revisions if _DROPPED in revision.values}

    def with_terms(
        self,
        reason: str | None,
        expires: Time | None,
        by: str,
        now: Time,
        name: str | None = None,
        *,
        card: int | None = None,
        clear_card: bool = False,
    ) -> "Listing":
        """With the terms and the name that are given, and a revision if any of them differs. The rest stays."""
        given = {"name": name, "reason": reason, "expires": expires, "card": card}
        changed: dict[str, str | int | None] = {
            field: value for field, value in given.items() if value not in (None, getattr(self, field))
        }
        if clear_card and self.card is not None:
            changed["card"] = None
        if not changed:
            return self
        # In a revision a number is a time, so a card is kept there as text.
        values = changed | ({"card": str(card)} if changed.get("card") else {})
        return self.model_copy(update={**changed, "revisions": [*self.history, Revision(by=by, at=now, values=values)]})

    def noting_dropped(self, photo: str, by: str, now: Time) -> "Listing":
        """With a revision that tells of a dropped photo."""
        return self.model_copy(update={"revisions": [*self.history, Revision(by=by, at=now, values={_DROPPED: photo})]})

    @property
    def name_key(self) -> str:
        return f"{self.watchlist}/{folded(self.name)}\t{self.id}"

    @property
    def features_key(self) -> str:
        return f"{self.watchlist}/{self.id}"


class Features(NamedTuple):
    """All that matching needs of a listing."""

    expires: Time
    by_photo: dict[str, str]
    """In base64. That of a photo which a repack could not read is all zeros, and matches nobody."""


class Origin(BaseModel, frozen=True):
    """The sighting that a listing's photo was made from. Erasing its person removes the photo."""

    photo: str
    person: PersonId
    sighting: SightingId


_WITH_IT = with_its(Owner.LISTING)
WATCHLISTS = Collection("watchlist", Watchlist, owners=OF_THE_SITE, expiry=NEVER)
LISTINGS = Collection("entry", Listing, owners={Owner.LISTING: KEY}, expiry=at("expires"), stands_for=Owner.LISTING)
BY_NAME = Collection("entry by name", str, owners={Owner.LISTING: BODY}, expiry=_WITH_IT)
FEATURES = Collection("entry features", Features, owners={Owner.LISTING: SECOND_OF_KEY}, expiry=_WITH_IT)
FEATURES_BY_MODEL = PerModel(FEATURES)
# These two are under 'listing/photo'.
CROPS = Collection("entry crop", str, owners={Owner.LISTING: KEY}, expiry=_WITH_IT)
ORIGINS = Collection(
    "photo's origin",
    Origin,
    owners={Owner.LISTING: KEY, Owner.PERSON: "person", Owner.SIGHTING: "sighting"},
    expiry=_WITH_IT,
    on_merge=OnMerge.KEEP,
)


def folded(name: str) -> str:
    """A name as it is compared: without regard to case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def all_watchlists(store: Store) -> list[Watchlist]:
    return sorted(WATCHLISTS.scan(store).values(), key=lambda watchlist: folded(watchlist.name))


def listings_at(store: Store, ids: Several[str], now: Time) -> dict[str, Listing]:
    """Those that exist and have not expired."""
    return {id_: listing for id_, listing in LISTINGS.get_many(store, ids).items() if listing.expires > now}


def listing_ids(
    store: Store, watchlist: str, name_prefix: str = "", after: str = "", limit: int | None = None
) -> dict[str, str]:
    """In the order of names, each under its place in that order."""
    return BY_NAME.scan(store, f"{watchlist}/{name_prefix}", after=after, limit=limit)


def expired_listings(store: Store, now: Time) -> Iterator[str]:
    """The ids of the listings that are hidden, and wait for the sweep."""
    return (due.address.key for due in dated_up_to(store, now) if due.address.collection == LISTINGS.name)


def count_expired(store: Store, watchlist: str, now: Time) -> int:
    expired = LISTINGS.get_many(store, expired_listings(store, now))
    return sum(listing.watchlist == watchlist for listing in expired.values())


def listing_crop(store: Store, listing: str, photo: str) -> bytes | None:
    saved = CROPS.get(store, f"{listing}/{photo}")
    return base64.b64decode(saved) if saved else None


def saved_features(store: Store, watchlist: str) -> Iterator[dict[str, Features]]:
    """By listing, some thousands at a time."""
    for page in FEATURES_BY_MODEL.of(store.model).pages(store, f"{watchlist}/", size=_READ_AT_ONCE):
        yield {key.partition("/")[2]: features for key, features in page.items()}
