"""The documents that hold features, and the crops from which those can be made again."""

import base64
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Generic

from facestream.documents.collection import Body
from facestream.documents.per_model import PerModel
from facestream.doors import records as doors
from facestream.store.contract import Store
from facestream.watchlists import listings


class Holder(ABC, Generic[Body]):
    """One kind of document, which has a feature for each of its pictures."""

    name: str
    collections: PerModel[Body]
    notice: str
    """The kind of a commit's notices of the keys that it has written."""
    is_matched: bool
    """Whether faces are matched against it. If so, a picture that the model cannot read gets a blank feature."""

    @abstractmethod
    def features_of(self, document: Body) -> Mapping[str, str]:
        """By picture, in base64."""

    @abstractmethod
    def with_features(self, document: Body, features: dict[str, str]) -> Body: ...

    @abstractmethod
    def crop(self, store: Store, key: str, picture: str) -> bytes | None: ...


class _Listings(Holder[listings.Features]):
    name = "listings"
    collections = listings.FEATURES_BY_MODEL
    notice = listings.CHANGED
    is_matched = True

    def features_of(self, document: listings.Features) -> Mapping[str, str]:
        return document.by_photo

    def with_features(self, document: listings.Features, features: dict[str, str]) -> listings.Features:
        return document._replace(by_photo=features)

    def crop(self, store: Store, key: str, picture: str) -> bytes | None:
        return listings.listing_crop(store, key.partition("/")[2], picture)


class _DoorAttempts(Holder[doors.OfAttempt]):
    name = "door attempts"
    collections = doors.FEATURES_BY_MODEL
    notice = doors.FEATURE_KEPT
    # Only an erasure looks at it, and must have every chance to find the crop.
    is_matched = False

    def features_of(self, document: doors.OfAttempt) -> Mapping[str, str]:
        return {"": document.content}

    def with_features(self, document: doors.OfAttempt, features: dict[str, str]) -> doors.OfAttempt:
        return document.model_copy(update={"content": features[""]})

    def crop(self, store: Store, key: str, picture: str) -> bytes | None:
        saved = doors.CROPS.get(store, key)
        return base64.b64decode(saved.content) if saved else None


LISTINGS = _Listings()
HOLDERS: list[Holder[Any]] = [LISTINGS, _DoorAttempts()]
