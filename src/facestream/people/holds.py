"""The evidence that a confirmed mark holds past the retention: copies of sightings and crops, without features."""

import base64
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress

import numpy as np
from pydantic import BaseModel

from facestream.documents.collection import Collection, Place
from facestream.documents.declarations import KEY, SECOND_OF_KEY, OnMerge, Owner, at
from facestream.documents.draft import Draft
from facestream.errors import DamagedError, RefusedError, ServiceError
from facestream.records import SAMPLING_SHIFT, Box, Link, PersonId, Sighting, SightingId
from facestream.store.contract import Store
from facestream.times import Time
from facestream.writer.batch import Batch
from facestream.writer.recordings import path_of


class Held(BaseModel, frozen=True):
    """A sighting without its feature, so that nobody is matched against it."""

    id: SightingId
    source: str
    camera: str
    start: Time
    end: Time
    box: Box
    quality: float
    stored: Time
    link: Link
    file: str | None
    """The path of its recording, which the store otherwise forgets with the file's sightings."""
    until: Time
    joined: Time | None = None
    """When the count added it to the hold. None if it was there when an officer confirmed the person."""

    @property
    def key(self) -> str:
        return _key(self.link.person, self.id)

    def as_sighting(self) -> Sighting:
        return Sighting(
            id=self.id,
            source=self.source,
            camera=self.camera,
            start=self.start,
            end=self.end,
            box=self.box,
            first_box=self.box,
            last_box=self.box,
            quality=self.quality,
            feature=np.empty(0, np.float32),
            stored=self.stored,
            link=self.link,
        )


class HeldCrop(BaseModel, frozen=True):
    person: PersonId
    jpeg: str
    """In base64."""
    until: Time


class OwedCrops(BaseModel, frozen=True):
    """Held sightings whose crops could not be read. Its expiry tells the writer to try again."""

    sightings: list[SightingId]
    retry: Time


# The sighting is an owner too: a file that was counted afresh can leave one held under its former person.
HELD = Collection(
    "held",
    Held,
    owners={Owner.PERSON: KEY, Owner.SIGHTING: SECOND_OF_KEY},
    expiry=at("until"),
    on_merge=OnMerge.KEEP,
)
HELD_CROPS = Collection(
    "held crop",
    HeldCrop,
    owners={Owner.PERSON: "person", Owner.SIGHTING: KEY},
    expiry=at("until"),
    on_merge=OnMerge.KEEP,
)
OWED_CROPS = Collection(
    "owed crops", OwedCrops, owners={Owner.PERSON: KEY}, expiry=at("retry", Owner.PERSON), on_merge=OnMerge.KEEP
)


def held_of(store: Store, person: PersonId) -> list[Held]:
    """The caller checks that the hold is in force."""
    return list(HELD.scan(store, f"{person}/").values())


def held_by_person(store: Store, people: Iterable[PersonId]) -> dict[PersonId, list[Held]]:
    """The same for many. Those with nothing held are left out."""
    found: dict[PersonId, list[Held]] = {}
    for key, held in sorted(HELD.owned_by(Draft(store), Owner.PERSON, people).items()):
        found.setdefault(key.partition("/")[0], []).append(held)
    return found


def only_held(held: Iterable[Held], retained: Sequence[Sighting]) -> list[Held]:
    """One person's held evidence, less what one of their retained sightings shows anyway."""
    ids = {sighting.id for sighting in retained}
    return [evidence for evidence in held if evidence.id not in ids and not _was_recounted(evidence, retained)]


def held_past_retention(store: Store, person: PersonId) -> list[Sighting]:
    """The person's held sightings that are not otherwise retained. The caller checks that the hold is in force."""
    return [held.as_sighting() for held in only_held(held_of(store, person), store.sightings_of([person]))]


def owed_crops(place: Place, person: PersonId) -> set[SightingId]:
    """Their held sightings whose crops have yet to be copied."""
    owed = OWED_CROPS.get(place, person)
    return set(owed.sightings) if owed else set()


def held_from(store: Store, sources: Container[str]) -> list[Held]:
    """Everybody's held sightings of these files."""
    return [held for page in HELD.pages(store) for held in page.values() if held.source in sources]


def held_crop(store: Store, sighting: SightingId, now: Time) -> bytes | None:
    """None unless the sighting is in a hold that is in force."""
    return held_crops(store, [sighting], now).get(sighting)


def held_crops(store: Store, sightings: Iterable[SightingId], now: Time) -> dict[SightingId, bytes]:
    """The same for many. Those with none are left out."""
    saved = HELD_CROPS.get_many(store, map(str, sightings))
    return {int(id_): base64.b64decode(crop.jpeg) for id_, crop in saved.items() if now < crop.until}


def held_among(place: Place, person: PersonId, sightings: Iterable[SightingId]) -> list[Held]:
    """Those of the sightings that are in this person's hold."""
    return list(HELD.get_many(place, (_key(person, sighting) for sighting in sightings)).values())


def crop_if_whole(batch: Batch, sighting: Sighting) -> bytes | None:
    """One that is lost for good must not keep the rest from being held. Raises ServiceError while it cannot be read."""
    with suppress(DamagedError):
        return batch.crop(sighting.id)
    return None


def crops_of(batch: Batch, sightings: Iterable[Sighting]) -> list[tuple[Sighting, bytes | None]]:
    """Each with its crop, or with None if that is lost for good. Raises RefusedError while the crops cannot be read."""
    try:
        return [(sighting, crop_if_whole(batch, sighting)) for sighting in sightings]
    except ServiceError as error:
        # Left to stand, the request would stop the count for as long as one file is unreadable.
        raise RefusedError(f"the evidence cannot be held: {error}", "unavailable") from None


def hold(
    batch: Batch,
    person: PersonId,
    crops: Sequence[tuple[Sighting, bytes | None]],
    until: Time,
    joined: Time | None = None,
) -> None:
    """Add sightings to a person's hold. One that is there already keeps its crop if it comes with none."""
    paths = {source: path_of(batch, source) for source in {sighting.source for sighting, _ in crops}}
    for sighting, crop in crops:
        held = Held(
            id=sighting.id,
            source=sighting.source,
            camera=sighting.camera,
            start=sighting.start,
            end=sighting.end,
            box=sighting.box,
            quality=sighting.quality,
            stored=sighting.stored,
            link=sighting.link,
            file=paths[sighting.source],
            until=until,
            joined=joined,
        )
        HELD.put(batch, _key(person, sighting.id), held)
        if crop:
            jpeg = base64.b64encode(crop).decode()
            HELD_CROPS.put(batch, str(sighting.id), HeldCrop(person=person, jpeg=jpeg, until=until))


def bring_up_to_date(batch: Batch, person: PersonId, sightings: Sequence[Sighting]) -> list[Sighting]:
    """Give the held copies of these sightings their present ends and links. Returns the sightings that have none."""
    copies = {held.id: held for held in held_among(batch, person, (sighting.id for sighting in sightings))}
    for sighting in sightings:
        held = copies.get(sighting.id)
        if held and (held.end, held.link) != (sighting.end, sighting.link):
            HELD.put(batch, held.key, held.model_copy(update={"end": sighting.end, "link": sighting.link}))
    return [sighting for sighting in sightings if sighting.id not in copies]


def hold_if_whole(batch: Batch, sighting: Sighting, until: Time) -> bool:
    """Add a sighting to its person's hold. False, with nothing done, if its crop is lost."""
    if crop := crop_if_whole(batch, sighting):
        hold(batch, sighting.person, [(sighting, crop)], until)
    return bool(crop)


def redate(batch: Batch, person: PersonId, until: Time) -> None:
    """Give all that is held of a person the hold's new date."""
    for key, held in HELD.owned_by(batch, Owner.PERSON, [person]).items():
        HELD.put(batch, key, held.model_copy(update={"until": until}))
    for key, crop in HELD_CROPS.owned_by(batch, Owner.PERSON, [person]).items():
        HELD_CROPS.put(batch, key, crop.model_copy(update={"until": until}))


def release(batch: Batch, person: PersonId, sightings: Iterable[SightingId]) -> None:
    """Take these sightings out of the person's hold, where they are in it."""
    # Crops are kept by sighting alone, and after a recount the same sighting may be in another's hold.
    released = [held.id for held in held_among(batch, person, sightings)]
    batch.drop(HELD.addresses(_key(person, sighting) for sighting in released))
    batch.drop(HELD_CROPS.addresses(map(str, released)))


def _key(person: PersonId, sighting: SightingId) -> str:
    return f"{person}/{sighting}"


def _was_recounted(held: Held, retained: Sequence[Sighting]) -> bool:
    """A recount samples other frames, and can leave a held one at the edge of a visit that is shown anyway."""
    return any(
        sighting.start - SAMPLING_SHIFT <= held.end and held.start <= sighting.end + SAMPLING_SHIFT
        for sighting in retained
        if sighting.source == held.source
    )
