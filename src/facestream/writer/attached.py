"""The fields that users' bolts attach to a face. They are kept with its sighting, for its events."""

from collections.abc import Iterable

from facestream.documents.collection import Collection
from facestream.documents.declarations import KEY, Owner, with_its
from facestream.records import Fields, SightingId
from facestream.store.contract import Store
from facestream.writer.batch import Batch

ATTACHED_FIELDS = Collection(
    "attached fields",
    dict[str, str | int | float | bool | None],
    owners={Owner.SIGHTING: KEY},
    expiry=with_its(Owner.SIGHTING),
)


def attach_fields(batch: Batch, sighting: SightingId, fields: Fields) -> None:
    if fields:
        ATTACHED_FIELDS.put(batch, str(sighting), dict(fields))


def fields_of(store: Store, sightings: Iterable[SightingId]) -> dict[SightingId, Fields]:
    """Give the fields of those of the sightings that have any."""
    return {int(key): fields for key, fields in ATTACHED_FIELDS.get_many(store, map(str, sightings)).items()}
