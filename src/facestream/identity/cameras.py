"""When each camera was last heard from."""

from typing import NamedTuple

from facestream.identity.batch import Batch
from facestream.records import STREAM, Slice
from facestream.store.contract import Store
from facestream.times import Time

_CAMERA = "camera"


class Heard(NamedTuple):
    captured: Time
    stored: Time
    live: bool
    """A stream, as opposed to a file."""


def note_slice(batch: Batch, slice_: Slice, now: Time) -> None:
    batch.put_document(_CAMERA, slice_.camera, Heard(slice_.end, now, slice_.source.startswith(STREAM)))


def cameras_heard(store: Store) -> dict[str, Heard]:
    horizon = store.horizon()
    return {name: heard for name, body in store.documents(_CAMERA).items() if (heard := Heard(*body)).stored > horizon}
