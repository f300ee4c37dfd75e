"""What reconciling has done to each person, kept for their page."""

from collections.abc import Iterable
from enum import StrEnum

from pydantic import BaseModel

from facestream.documents.collection import Collection
from facestream.documents.declarations import KEY, SECOND_OF_KEY, OnMerge, Owner, with_its
from facestream.documents.draft import Draft
from facestream.records import Link, PersonId, SightingId
from facestream.store.contract import Store
from facestream.times import Time
from facestream.writer.batch import Batch


class Change(StrEnum):
    """What happened to a visit, as one of its two records sees it."""

    JOINED = "joined"
    """It came from another record."""
    TAKEN_OFF = "taken off"
    """It went to another."""
    SET_APART = "set apart"
    """It was taken off another, and this record begins with it."""


class Reconciled(BaseModel, frozen=True):
    change: Change
    at: Time
    score: float
    threshold: float


RECONCILED = Collection(
    "reconciled",
    Reconciled,
    owners={Owner.PERSON: KEY, Owner.SIGHTING: SECOND_OF_KEY},
    expiry=with_its(Owner.PERSON, Owner.SIGHTING),
    on_merge=OnMerge.DROP,
)
"""Keyed by the person, and the visit's first sighting."""


def note_reconciled(batch: Batch, sighting: SightingId, change: Change, link: Link, now: Time) -> None:
    """`link` names the person whose page will tell of it, with the visit's score against them."""
    done = Reconciled(change=change, at=now, score=link.score, threshold=link.threshold)
    RECONCILED.put(batch, f"{link.person}/{sighting}", done)


def reconciled_of(store: Store, people: Iterable[PersonId]) -> dict[tuple[PersonId, SightingId], Reconciled]:
    found = RECONCILED.owned_by(Draft(store), Owner.PERSON, people)
    return {(key.partition("/")[0], int(key.partition("/")[2])): done for key, done in found.items()}
