"""Documents that hold features. Each model's lie in a collection of their own, so a repack can prepare the next."""

from functools import cache
from typing import Generic

from pydantic import BaseModel

from facestream.documents.collection import Body, Collection, Place, SiteValue
from facestream.documents.draft import Address
from facestream.records import FIRST_MODEL, ModelId
from facestream.store.contract import Turn


class Repack(BaseModel, frozen=True):
    """A repack that has been begun, and of which something is still to be done."""

    id: str
    pack: str
    """The name of the one that it moves to."""
    spare: ModelId
    """The model whose features are kept but not used: the new one, and after the switch the old."""
    is_switched: bool = False
    cleared_to: Turn | None = None
    """From the switch, or from when it is abandoned: the last sighting that has lost its spare feature."""

    @property
    def is_clearing(self) -> bool:
        return self.cleared_to is not None


REPACK = SiteValue("repack", Repack)


class PerModel(Generic[Body]):
    """One collection for each model, all declared as the first model's is. So erasure and expiry reach them all."""

    def __init__(self, first: Collection[Body]) -> None:
        self._first = first
        self.of = cache(self._collection_of)

    def spare_addresses(self, place: Place, keys: list[str]) -> list[Address]:
        """Where a repack may keep second copies of these. Whoever changes or deletes a document drops those."""
        repack = REPACK.get(place)
        return self.of(repack.spare).addresses(keys) if repack else []

    def _collection_of(self, model: ModelId) -> Collection[Body]:
        return self._first if model == FIRST_MODEL else self._first.renamed(f"{self._first.name} {model}")
