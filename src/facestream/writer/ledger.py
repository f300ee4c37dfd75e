"""What the writer notes about each source: its faces turned away, its frames lost, and where people were erased.

None of it is biometric, or names anybody.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from facestream.documents.collection import Collection, SiteValue
from facestream.documents.declarations import NEVER, OF_THE_SITE, Term, after
from facestream.records import SAMPLING_SHIFT, Box, Face, Flaw, Sighting, Slice
from facestream.store.contract import Store
from facestream.times import DAY, Time
from facestream.words import Language, words_in
from facestream.writer.batch import Batch
from facestream.writer.recordings import RECORDINGS


class _TurnedAway(BaseModel, frozen=True):
    """One source's faces on one UTC day of capture."""

    camera: str
    causes: dict[str, int]


class _LostFrames(BaseModel, frozen=True):
    frames: int
    noticed: Time


class _ErasedPlace(NamedTuple):
    """Times are from the beginning of the file."""

    start: Time
    end: Time
    area: Box


TURNED_AWAY = Collection("turned away", _TurnedAway, owners=OF_THE_SITE, expiry=NEVER, in_journal=True)
LOST_FRAMES = Collection("lost frames", _LostFrames, owners=OF_THE_SITE, expiry=after(Term.RETENTION, "noticed"))
ERASED_PLACES = Collection("erased", list[_ErasedPlace], owners=OF_THE_SITE, expiry=NEVER)
_EXPIRED_UNTIL = SiteValue("expired until", Time)


def turned_away(store: Store, since: Time | None = None) -> dict[str, Counter[str]]:
    """Camera, then cause, to the number of faces; from the UTC day of capture that holds `since` on."""
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for key, day in TURNED_AWAY.scan(store).items():
        if since is None or int(key.rpartition("/")[2]) >= since // DAY:
            tallies[day.camera].update(day.causes)
    return dict(tallies)


def tally_turned_away(batch: Batch, slice_: Slice, causes: Sequence[Flaw]) -> None:
    key = f"{slice_.source}/{slice_.start // DAY}"
    totals = Counter(map(str, causes))
    if earlier := TURNED_AWAY.get(batch, key):
        totals.update(earlier.causes)
    TURNED_AWAY.put(batch, key, _TurnedAway(camera=slice_.camera, causes=totals))


def forget_turned_away(batch: Batch, source: str) -> None:
    TURNED_AWAY.put_many(batch, dict.fromkeys(TURNED_AWAY.scan(batch.store, f"{source}/")))


def note_lost_frames(store: Store, partition: int, first: int, count: int, now: Time) -> None:
    LOST_FRAMES.put(store, f"{partition}/{first}", _LostFrames(frames=count, noticed=now))


def lost_frames(store: Store) -> int:
    """Frames that expired in Kafka unread, for as long as their sightings would have been kept."""
    return sum(lost.frames for lost in LOST_FRAMES.scan(store).values() if lost.noticed > store.horizon())


def note_expired(batch: Batch, sightings: Iterable[Sighting]) -> None:
    # One that a wrong clock dated in the future says nothing of that time.
    last = max(min(sighting.start, sighting.stored) for sighting in sightings)
    _EXPIRED_UNTIL.put(batch, max(last, _EXPIRED_UNTIL.get(batch) or last))


def expired_until(store: Store) -> Time | None:
    """The time of capture up to which sightings have expired, if any have."""
    # Those that wait for the sweep are taken to have been stored as soon after their capture as the oldest was.
    hidden = [store.horizon() - max(oldest.stored - oldest.start, 0) for oldest in store.expired(1)]
    return max(filter(None, [*hidden, _EXPIRED_UNTIL.get(store)]), default=None)


def describe_lost(frames: int, language: Language = Language.EN) -> str:
    return words_in(language)("report.framesLost", n=frames)


def mark_erased(batch: Batch, sightings: Iterable[Sighting]) -> None:
    """Note where in their files these were, so that counting a file afresh does not bring them back."""
    by_source = defaultdict(list)
    for sighting in sightings:
        by_source[sighting.source].append(sighting)
    for source, recording in RECORDINGS.get_many(batch, by_source).items():
        places = ERASED_PLACES.get(batch, source) or []
        for sighting in by_source[source]:
            places.append(_ErasedPlace(sighting.start - recording.start, sighting.end - recording.start, sighting.area))
        ERASED_PLACES.put(batch, source, places)


def without_erased(batch: Batch, slice_: Slice, faces: Sequence[Face]) -> Sequence[Face]:
    """The faces of a slice, less those at a place in its file where somebody was erased."""
    places = ERASED_PLACES.get(batch, slice_.source) if faces and not slice_.is_live else None
    if not places or (recording := RECORDINGS.get(batch, slice_.source)) is None:
        return faces
    return [face for face in faces if not any(_is_at(face, place, recording.start) for place in places)]


def _is_at(face: Face, place: _ErasedPlace, origin: Time) -> bool:
    """Whoever steps into the same place just afterwards is somebody else."""
    start = origin + place.start
    end = origin + place.end
    just_beside = start - SAMPLING_SHIFT <= face.start and face.end <= end + SAMPLING_SHIFT
    is_then = just_beside or (face.start <= end and start <= face.end)
    return is_then and any(box.overlap(place.area) > 0.5 for box in (face.first_box, face.box, face.last_box))
