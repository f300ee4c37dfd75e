"""When each camera was last heard from, and what is wrong with it."""

from collections.abc import Mapping
from typing import NamedTuple

from facestream.documents.collection import Collection
from facestream.documents.declarations import NEVER, OF_THE_SITE
from facestream.records import Slice
from facestream.store.contract import Store
from facestream.times import Time
from facestream.writer.batch import Batch


class Heard(NamedTuple):
    captured: Time
    stored: Time
    live: bool
    """A stream, as opposed to a file."""


class Followed(NamedTuple):
    """As `run` last found it."""

    problem: str
    shed: int
    noted: Time
    problem_code: str | None = None


HEARD = Collection("camera", Heard, owners=OF_THE_SITE, expiry=NEVER, in_journal=True)
FOLLOWED = Collection("camera state", Followed, owners=OF_THE_SITE, expiry=NEVER)


def note_slice(batch: Batch, slice_: Slice, now: Time) -> None:
    HEARD.put(batch, slice_.camera, Heard(slice_.end, now, slice_.is_live))


def cameras_heard(store: Store) -> dict[str, Heard]:
    """The cameras that have had a slice stored within the retention."""
    horizon = store.horizon()
    return {name: heard for name, heard in HEARD.scan(store).items() if heard.stored > horizon}


def note_states(store: Store, states: Mapping[str, Followed]) -> None:
    FOLLOWED.put_many(store, states)


def cameras_followed(store: Store) -> dict[str, Followed]:
    """The live cameras that `run` has followed within the retention."""
    horizon = store.horizon()
    return {name: state for name, state in FOLLOWED.scan(store).items() if state.noted > horizon}
