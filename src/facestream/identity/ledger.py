"""What the writer notes about each source: its file, its faces turned away, and where people were erased.

None of it is biometric, and all of it outlives the sightings.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from facestream.identity.batch import Batch
from facestream.records import Box, Face, Flaw, Recording, Sighting, Slice
from facestream.store.contract import Store
from facestream.times import DAY, SECOND

_RECORDING, _TURNED_AWAY, _ERASED = "recording", "turned away", "erased"
# A file counted again at another time is cut into other slices, so the marks of erasure must reach a little further.
_ERASED_MARGIN, _ERASED_STEP = SECOND, 1.0


def recording_of(store: Store, source: str) -> Recording | None:
    body = store.document(_RECORDING, source)
    return Recording(**body) if body else None


def all_recordings(store: Store) -> dict[str, Recording]:
    return {source: Recording(**body) for source, body in store.documents(_RECORDING).items()}


def turned_away(store: Store) -> dict[str, Counter[str]]:
    """Camera, then cause, to the number of faces."""
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for body in store.documents(_TURNED_AWAY).values():
        tallies[body["camera"]].update(body["causes"])
    return dict(tallies)


def note_recording(batch: Batch, recording: Recording) -> None:
    batch.put_document(_RECORDING, recording.source, asdict(recording))


def forget_recording(batch: Batch, store: Store, source: str) -> None:
    """The marks of erasure stay."""
    batch.put_document(_RECORDING, source, None)
    for key in store.documents(_TURNED_AWAY, f"{source}/"):
        batch.put_document(_TURNED_AWAY, key, None)


def tally(batch: Batch, slice_: Slice, causes: Sequence[Flaw]) -> None:
    if causes:
        key = f"{slice_.source}/{slice_.start // DAY}"
        totals = Counter(map(str, causes))
        totals.update((batch.document(_TURNED_AWAY, key) or {}).get("causes", {}))
        batch.put_document(_TURNED_AWAY, key, {"camera": slice_.camera, "causes": dict(totals)})


def mark_erased(batch: Batch, sightings: Iterable[Sighting]) -> None:
    """Note where in their files these were, so that counting a file afresh does not bring them back."""
    for sighting in sightings:
        if recording := batch.document(_RECORDING, sighting.source):
            offsets = [sighting.start - recording["start"], sighting.end - recording["start"]]
            marks = batch.document(_ERASED, sighting.source) or []
            batch.put_document(_ERASED, sighting.source, [*marks, [*offsets, sighting.box, sighting.last_box]])


def without_erased(batch: Batch, source: str, faces: Sequence[Face]) -> Sequence[Face]:
    marks = batch.document(_ERASED, source) if faces else None
    if not marks:
        return faces
    origin = batch.document(_RECORDING, source)["start"]
    return [
        face
        for face in faces
        if not any(
            start - _ERASED_MARGIN <= face.end - origin
            and face.start - origin <= end + _ERASED_MARGIN
            and min(Box(*box).distance(own) for box in boxes for own in (face.first_box, face.box, face.last_box))
            < _ERASED_STEP
            for start, end, *boxes in marks
        )
    ]
