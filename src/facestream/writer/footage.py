"""Which minutes each camera has footage of, whether it was dark, and how many faces it gave, which way up.

It is a summary for speed, with one document for each camera and UTC day. It names nobody.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from pydantic import BaseModel, Field

from facestream.documents.collection import Collection
from facestream.documents.declarations import OF_THE_SITE, Term, after
from facestream.records import Observation, Reason, Recording, Sighting
from facestream.store.contract import Store
from facestream.store.tallies import QUARTER
from facestream.times import DAY, END_OF_TIME, HOUR, MINUTE, Spans, Time
from facestream.writer.batch import Batch
from facestream.writer.recordings import recordings_during

DARKEST_USABLE = 25
"""A picture with no face is dark if its brightness is below this."""
_HOURS = DAY // HOUR
_QUARTERS = DAY // QUARTER


class DayOfFootage(BaseModel):
    """One camera's UTC day. Minutes are bits: one number for each hour, with its first minute as the lowest bit."""

    filmed: list[int] = Field(default_factory=lambda: [0] * _HOURS)
    """The minutes with any frame."""
    lit: list[int] = Field(default_factory=lambda: [0] * _HOURS)
    """The minutes with any frame that was not dark."""
    faces: list[int] = Field(default_factory=lambda: [0] * _QUARTERS)
    """The tracks that began in each quarter of an hour. So a poster counts once, however long it is seen."""
    turns: dict[int, int] = Field(default_factory=dict)
    """Those of the day's tracks that had to be turned otherwise than the settings said, by degrees clockwise."""
    hours_stored: list[int] = Field(default_factory=lambda: [0] * _HOURS)
    """For each hour, the last whole hour since 1970 in which some of it was stored. Its sightings expire by that."""
    stored: Time = 0
    """All of it was stored by this whole hour."""

    def add(self, start: Time, end: Time, stored: Time, *, is_lit: bool = True) -> bool:
        """Add a span that lies within the day. Returns whether that changed anything."""
        has_changed = False
        for hour, minutes in _minutes_by_hour(start, end):
            before = (self.filmed[hour], self.lit[hour], self.hours_stored[hour])
            self.filmed[hour] |= minutes
            if is_lit:
                self.lit[hour] |= minutes
            self.hours_stored[hour] = stored // HOUR
            has_changed |= before != (self.filmed[hour], self.lit[hour], self.hours_stored[hour])
        self.stored = (max(self.hours_stored) + 1) * HOUR
        return has_changed

    def remove(self, start: Time, end: Time) -> None:
        """Take out every minute that a span within the day touches."""
        for hour, minutes in _minutes_by_hour(start, end):
            self.filmed[hour] &= ~minutes
            self.lit[hour] &= ~minutes


FOOTAGE = Collection("footage", DayOfFootage, owners=OF_THE_SITE, expiry=after(Term.RETENTION, "stored"))


def footage_key(day: int, camera: str) -> str:
    """Keys sort by day, which is counted from 1970 and can be negative."""
    return f"{END_OF_TIME // DAY + day:09}/{camera}"


def footage_between(store: Store, start: Time, end: Time) -> Iterator[tuple[str, int, DayOfFootage]]:
    """Yield the camera, the day and the footage of every UTC day that the time from `start` up to `end` touches."""
    last_day = (end - 1) // DAY
    before_first = footage_key(max(start, DAY - END_OF_TIME) // DAY, "")
    for page in FOOTAGE.pages(store, after=before_first, size=64):
        for key, footage in page.items():
            number, _, camera = key.partition("/")
            day = int(number) - END_OF_TIME // DAY
            if day > last_day:
                return
            yield camera, day, footage


def split_by_day(start: Time, end: Time) -> Iterator[tuple[int, Time, Time]]:
    """Yield each UTC day that a span touches, with the start and end of the span's part in it."""
    for day in range(start // DAY, (end - 1) // DAY + 1):
        yield day, max(start, day * DAY), min(end, (day + 1) * DAY)


class FootageLog:
    """Keeps the summary up to date in the writer's batch. Most slices change nothing, and cost no read or write."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._in_hand: dict[str, tuple[int, DayOfFootage]] = {}
        """Each camera's day that was last used."""

    def note(self, observation: Observation, tracks_begun: int, now: Time) -> None:
        """Add a slice that has just been given its receipt."""
        slice_ = observation.slice
        is_lit = not _is_dark(observation)
        for day, start, end in split_by_day(slice_.start, slice_.end):
            footage = self._day(slice_.camera, day)
            has_changed = footage.add(start, end, now, is_lit=is_lit)
            if tracks_begun and start == slice_.start:
                footage.faces[start % DAY // QUARTER] += tracks_begun
                if observation.turn is not None:
                    footage.turns[observation.turn] = footage.turns.get(observation.turn, 0) + tracks_begun
                has_changed = True
            if has_changed:
                FOOTAGE.put(self._batch, footage_key(day, slice_.camera), footage)

    def withdraw(self, recording: Recording, sightings: Sequence[Sighting]) -> None:
        """Take out a file that is to be counted afresh. `recording` gives the place that it had."""
        camera = recording.camera
        self._in_hand.pop(camera, None)
        faces = Counter(sighting.start // QUARTER for sighting in sightings if sighting.link.reason != Reason.CONTINUED)
        for day, start, end in split_by_day(recording.start, recording.end):
            if (footage := FOOTAGE.get(self._batch, footage_key(day, camera))) is None:
                continue
            for span in self._filmed_only_by(recording, start, end):
                footage.remove(*span)
            faces_before = max(sum(footage.faces), 1)
            for number, count in enumerate(footage.faces):
                is_filmed = footage.filmed[number * QUARTER // HOUR]
                footage.faces[number] = max(count - faces[day * _QUARTERS + number], 0) if is_filmed else 0
            # Which of the tracks were turned is not kept, so the file takes its share.
            left = {turn: count * sum(footage.faces) // faces_before for turn, count in footage.turns.items()}
            footage.turns = {turn: count for turn, count in left.items() if count}
            FOOTAGE.put(self._batch, footage_key(day, camera), footage if any(footage.filmed) else None)

    def _filmed_only_by(self, recording: Recording, start: Time, end: Time) -> list[tuple[Time, Time]]:
        """The minutes of a span of which the camera has no file that stays.

        A photo or a clip is not looked into: there can be thousands, and a minute that is lost makes no outage.
        """
        if recording.duration <= MINUTE:
            return [(start, end)]
        store = self._batch.store
        others = Spans(
            span
            for other in recordings_during(store, recording.camera, start - MINUTE, end + MINUTE)
            if other.source not in self._batch.pending.withdrawn and other.camera == recording.camera
            for span in store.receipts(other.source).spans
        )
        minutes = [(minute, minute + MINUTE) for minute in range(start - start % MINUTE, end, MINUTE)]
        return [minute for minute in minutes if not others.touches(*minute)]

    def _day(self, camera: str, day: int) -> DayOfFootage:
        if camera not in self._in_hand or self._in_hand[camera][0] != day:
            self._in_hand[camera] = day, FOOTAGE.get(self._batch, footage_key(day, camera)) or DayOfFootage()
        return self._in_hand[camera][1]


def _is_dark(observation: Observation) -> bool:
    if observation.faces or observation.brightness is None:
        return False
    return observation.brightness < DARKEST_USABLE


def _minutes_by_hour(start: Time, end: Time) -> Iterator[tuple[int, int]]:
    """Yield each hour of the day that a span touches, with the bits of the minutes that it touches."""
    for hour in range(start // HOUR, (end - 1) // HOUR + 1):
        first = max(start - hour * HOUR, 0) // MINUTE
        last = min(end - 1 - hour * HOUR, HOUR - 1) // MINUTE
        yield hour % _HOURS, (1 << (last + 1)) - (1 << first)
