"""Placeholders: where somebody stood in a file that is being counted afresh.

The file's sightings are withdrawn, and come back under other ids. Each sighting of someone whom an officer has dealt
with leaves a placeholder. The same face at the same place in the file then goes back to that person.
"""

import numpy as np
from pydantic import BaseModel

from facestream.documents.collection import Collection
from facestream.documents.declarations import OnMerge, Owner, Term, after
from facestream.records import SAMPLING_SHIFT, Box, Link, PersonId, Recording, Sighting, SightingId
from facestream.store.contract import Store
from facestream.times import MINUTE, Time
from facestream.watchlists.alerts import Alert
from facestream.writer.recordings import recordings_of


class Placeholder(BaseModel, frozen=True):
    person: PersonId
    sighting: SightingId
    source: str
    start: Time
    end: Time
    """Both from the beginning of the file."""
    box: Box
    area: Box
    quality: float
    feature: str
    """In base64. It is empty for held evidence in whose crop no face was found, and after a repack."""
    link: Link
    stored: Time
    """It lasts as long as its sighting would have."""
    verdicts: list[Alert]
    """The reviewed alerts of its visit."""

    @property
    def key(self) -> str:
        return f"{self.source}/{self.sighting}"

    def has_passed(self, sighting: Sighting, origin: Time) -> bool:
        """Whether the count has come so far that no later sighting stands for this one better."""
        return (self.start + self.end) // 2 <= sighting.end - origin

    def is_at(self, sighting: Sighting, origin: Time) -> bool:
        """Whether a sighting is at this time and place, in a file that begins at `origin`."""
        begins_in_time = sighting.start - origin <= self.end + SAMPLING_SHIFT
        lasts_until_then = self.start - SAMPLING_SHIFT <= sighting.end - origin
        return begins_in_time and lasts_until_then and sighting.area.overlap(self.area) > 0.5

    def as_sighting(self, recording: Recording) -> Sighting:
        """Without a feature, at the place that the file has now."""
        return Sighting(
            id=self.sighting,
            source=self.source,
            camera=recording.camera,
            start=recording.start + self.start,
            end=recording.start + self.end,
            box=self.area,
            first_box=self.area,
            last_box=self.area,
            quality=self.quality,
            feature=np.empty(0, np.float32),
            stored=self.stored,
            link=self.link,
        )


PLACEHOLDERS = Collection(
    "placeholder",
    Placeholder,
    owners={Owner.PERSON: "person"},
    expiry=after(Term.RETENTION, "stored"),
    on_merge=OnMerge.KEEP,
    keeps_person=True,
)


def unfinished_recounts(store: Store) -> list[str]:
    """Return the paths of the files whose count has yet to reach one of their placeholders."""
    waiting = PLACEHOLDERS.scan(store).values()
    recordings = recordings_of(store, {placeholder.source for placeholder in waiting})
    counted = {source: store.receipts(source) for source in recordings}
    unfinished = {
        own.source
        for own in waiting
        if (file := recordings.get(own.source))
        and not counted[own.source].covers(file.start + own.start, file.start + own.end + 1)
    }
    return sorted(recordings[source].path for source in unfinished)


class Awaited:
    """The placeholders in the writer's memory, found by sighting or by their place in a file."""

    def __init__(self) -> None:
        self._by_sighting: dict[SightingId, Placeholder] = {}
        self._by_minute: dict[str, dict[int, set[SightingId]]] = {}
        """By source, and then by each minute of the file that a placeholder touches."""

    def __bool__(self) -> bool:
        return bool(self._by_sighting)

    def get(self, sighting: SightingId) -> Placeholder | None:
        return self._by_sighting.get(sighting)

    def has_any_in(self, source: str) -> bool:
        return source in self._by_minute

    def at(self, sighting: Sighting, origin: Time) -> list[Placeholder]:
        """Return those at a sighting's time and place, the earliest first. Its file begins at `origin`."""
        minutes = self._by_minute.get(sighting.source, {})
        touched = _minutes(sighting.start - origin - SAMPLING_SHIFT, sighting.end - origin + SAMPLING_SHIFT)
        near = (self._by_sighting[id_] for id_ in {id_ for minute in touched for id_ in minutes.get(minute, ())})
        here = (placeholder for placeholder in near if placeholder.is_at(sighting, origin))
        return sorted(here, key=lambda placeholder: (placeholder.start, placeholder.sighting))

    def put(self, placeholder: Placeholder) -> None:
        """Add a placeholder, or replace the one of its sighting, which has the same place."""
        self._by_sighting[placeholder.sighting] = placeholder
        minutes = self._by_minute.setdefault(placeholder.source, {})
        for minute in _minutes(placeholder.start, placeholder.end):
            minutes.setdefault(minute, set()).add(placeholder.sighting)

    def discard(self, sighting: SightingId) -> None:
        if (placeholder := self._by_sighting.pop(sighting, None)) is None:
            return
        minutes = self._by_minute[placeholder.source]
        for minute in _minutes(placeholder.start, placeholder.end):
            minutes[minute].discard(sighting)
            if not minutes[minute]:
                del minutes[minute]
        if not minutes:
            del self._by_minute[placeholder.source]


def _minutes(start: Time, end: Time) -> range:
    return range(start // MINUTE, end // MINUTE + 1)
