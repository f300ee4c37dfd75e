"""How far each webhook has taken the events."""

from facestream.documents.collection import Collection
from facestream.documents.declarations import NEVER, OF_THE_SITE
from facestream.events.events import Cursor

WEBHOOK_CURSORS = Collection("webhook", Cursor, owners=OF_THE_SITE, expiry=NEVER)
"""By the digest of the address."""
