"""Paired tablets and pairing codes, as the store keeps them. It keeps only digests of codes and tokens."""

from pydantic import BaseModel

from facestream.documents.collection import Collection
from facestream.documents.declarations import NEVER, OF_THE_SITE, at
from facestream.times import Time


class SavedCode(BaseModel, frozen=True):
    """Stored under the code's digest."""

    door: str
    label: str
    by: str
    """The admin who made it."""
    expires: Time


class SavedKiosk(BaseModel, frozen=True):
    """Stored under the kiosk's id."""

    door: str
    label: str
    by: str
    paired: Time
    token_digest: str


PAIRING_CODES = Collection("pairing code", SavedCode, owners=OF_THE_SITE, expiry=at("expires"))
KIOSKS = Collection("kiosk", SavedKiosk, owners=OF_THE_SITE, expiry=NEVER)
