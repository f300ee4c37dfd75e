"""The crops of which the new model could make no feature."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Generic, TypeVar

from facestream.inference.crops import CropReading
from facestream.records import SightingId
from facestream.repacking import holders
from facestream.store.contract import Store
from facestream.watchlists.listings import LISTINGS, WATCHLISTS

Named = TypeVar("Named")
MOST_NAMED = 1000


@dataclass
class Listed(Generic[Named]):
    """How many there are, with the first 1,000 of them."""

    count: int = 0
    named: list[Named] = field(default_factory=list)

    def add(self, item: Named) -> None:
        self.count += 1
        if len(self.named) < MOST_NAMED:
            self.named.append(item)


class Cause(StrEnum):
    MISSING = "missing"
    """The crop is lost or damaged."""
    UNREADABLE = "unreadable"

    @staticmethod
    def of(reading: CropReading) -> "Cause":
        return Cause.MISSING if reading.feature is None else Cause.UNREADABLE


@dataclass(frozen=True)
class BlankSighting:
    """It stays with its person, and is matched with nobody."""

    sighting: str
    person: str
    cause: Cause


@dataclass(frozen=True)
class BlankPhoto:
    """It stays on its listing, and is matched with nobody."""

    watchlist: str
    entry: str
    name: str
    photo: str
    cause: Cause
    has_others: bool
    """Whether the listing has a photo that can be read. Without one, it matches nobody."""


class Failures:
    """Gathers them for the preview. What has been erased or has expired meanwhile is left out."""

    def __init__(self, store: Store) -> None:
        self.sightings = Listed[BlankSighting]()
        self.photos = Listed[BlankPhoto]()
        self.blank_listings = 0
        """Those with no photo that can be read."""
        self._store = store

    def note_sighting(self, id_: SightingId, reading: CropReading) -> None:
        if not reading.is_readable and (person := self._store.owners([id_]).get(id_)):
            self.sightings.add(BlankSighting(f"{id_:016x}", person, Cause.of(reading)))

    def note_document(self, holder: holders.Holder[Any], key: str, readings: Mapping[str, CropReading]) -> None:
        failed = {photo: reading for photo, reading in readings.items() if not reading.is_readable}
        if holder is not holders.LISTINGS or not failed:
            return
        listing = LISTINGS.get(self._store, key.partition("/")[2])
        if listing and (watchlist := WATCHLISTS.get(self._store, listing.watchlist)):
            has_others = len(failed) < len(readings)
            self.blank_listings += not has_others
            for photo, reading in failed.items():
                self.photos.add(
                    BlankPhoto(watchlist.name, listing.id, listing.name, photo, Cause.of(reading), has_others)
                )
